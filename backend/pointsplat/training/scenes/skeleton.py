"""The one skeleton that drives every avatar. At rest it stands in a T, palms down, facing -Y, its left to +X."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from pointsplat.training.scenes.mesh import unit

SIDES = {"Left": 1, "Right": -1}
FINGERS = ("Thumb", "Index", "Middle", "Ring", "Pinky")


def _parents() -> dict[str, str]:
    chains = [["", "Hips", "Spine", "Spine1", "Spine2", "Neck", "Head"]]
    for side in SIDES:
        chains.append(["Hips", *(side + bone for bone in ("UpLeg", "Leg", "Foot", "ToeBase"))])
        chains.append(["Spine2", *(side + bone for bone in ("Shoulder", "Arm", "ForeArm", "Hand"))])
        chains += [[f"{side}Hand", *(f"{side}Hand{finger}{i}" for i in (1, 2, 3))] for finger in FINGERS]
    return {child: parent for chain in chains for parent, child in zip(chain, chain[1:], strict=False)}


PARENTS = _parents()
BONES = {name: index for index, name in enumerate(PARENTS)}

Pose = dict[str, NDArray]  # each bone's turn [3, 3] from its parent, in the rest pose's axes


def frame(x: ArrayLike, z: ArrayLike) -> NDArray:
    """The rotation [3, 3] that takes +X to `x`, and +Z as near to `z` as it can."""
    first = unit(x)
    second = unit(np.cross(np.asarray(z), first))
    return np.stack([first, second, np.cross(first, second)], axis=1)


def bone_transforms(joints: NDArray, pose: Pose) -> NDArray:
    """Each bone's move [B, 4, 4] from rest."""
    moves = np.tile(np.eye(4), (len(BONES), 1, 1))
    for name, bone in BONES.items():
        if name in pose:
            moves[bone, :3, :3], moves[bone, :3, 3] = pose[name], joints[bone] - pose[name] @ joints[bone]
        if PARENTS[name]:
            moves[bone] = moves[BONES[PARENTS[name]]] @ moves[bone]
    return moves


def skinned(points: NDArray, weights: sparse.csr_array, moves: NDArray) -> NDArray:
    """Points [V, 3] carried by their blend [V, B] of the bones' moves."""
    blend = (weights @ moves[:, :3].reshape(-1, 12)).reshape(-1, 3, 4)
    return np.einsum("vij,vj->vi", blend[..., :3], points) + blend[..., 3]


def share(weights: sparse.csr_array, *words: str) -> NDArray:
    """How much [V] each vertex follows the bones whose names hold any of the words."""
    return weights @ np.array([any(word in name for word in words) for name in BONES], float)
