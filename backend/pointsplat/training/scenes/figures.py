"""An avatar, reshaped and posed."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import sparse

from pointsplat.training.scenes.avatars import POSITION_STEP, UV_STEPS, Avatar, decode
from pointsplat.training.scenes.mesh import Mesh, vertex_normals
from pointsplat.training.scenes.noise import waves
from pointsplat.training.scenes.skeleton import BONES, Pose, bone_transforms, share, skinned


@dataclass(frozen=True, eq=False)
class Figure:
    avatar: Avatar
    mesh: Mesh  # posed, with the body's texture
    rest: NDArray  # [V, 3]
    joints: NDArray  # [B, 3], at rest
    weights: sparse.csr_array  # [V, B]
    moves: NDArray  # [B, 4, 4]

    def joint(self, bone: str) -> NDArray:
        return self.joints[BONES[bone]]

    def attach(self, mesh: Mesh, bone: str) -> Mesh:
        """A mesh that was built around the rest pose, carried by a bone."""
        return mesh.moved(self.moves[BONES[bone], :3, :3], self.moves[BONES[bone], :3, 3])

    def place(self, bone: str) -> NDArray:
        return self.moves[BONES[bone], :3] @ np.append(self.joint(bone), 1)

    def posed(self, pose: Pose) -> "Figure":
        """In the pose, with its lowest point on the floor."""
        moves = bone_transforms(self.joints, pose)
        vertices = skinned(self.rest, self.weights, moves)
        floor = vertices[:, 2].min()
        moves[:, 2, 3] -= floor
        return replace(self, mesh=replace(self.mesh, vertices=vertices - [0, 0, floor]), moves=moves)

    def body_and_wig(self) -> list[Mesh]:
        split = self.avatar.body_faces
        meshes = [self.mesh.part(slice(split))]
        if split < len(self.mesh.faces):
            meshes.append(replace(self.mesh.part(slice(split, None)), texture=decode(self.avatar.wig_image)))
        return meshes


def at_rest(avatar: Avatar) -> Figure:
    rest, uv = avatar.positions * POSITION_STEP, avatar.uv.reshape(-1, 3, 2) / np.float32(UV_STEPS)
    mesh = Mesh(rest, avatar.faces.astype(np.int64), uv, decode(avatar.body_image), avatar.colours / 255)
    return Figure(avatar, mesh, rest, avatar.joints, avatar.skin_weights(), bone_transforms(avatar.joints, {}))


def reshaped(rng: Generator, figure: Figure, girth: float) -> Figure:
    """Other proportions, with `girth` metres of flesh added to the trunk."""
    rest, weights = figure.rest, figure.weights
    flesh = share(weights, "Hips", "Spine") + 0.6 * share(weights, "UpLeg") + 0.35 * share(weights, "Arm", "Shoulder")
    belly = np.exp(-(((rest - figure.joint("Spine") - [0, -0.15, 0.03]) / 0.16) ** 2).sum(1))
    swell = girth * flesh + max(girth, 0) * rng.uniform(0, 2) * belly
    swell += 0.003 * waves(rng, np.abs(rest), 0.25) * (1 - share(weights, "Hand"))
    swell += rng.uniform(0, 0.003) * figure.avatar.dressed * flesh * waves(rng, rest, (0.12, 0.12, 0.08))  # wrinkles
    scale = rng.uniform(0.9, 1.06) * rng.normal(1, [0.03, 0.05, 0.015])
    rest = (rest + swell[:, None] * vertex_normals(rest, figure.mesh.faces)) * scale
    return replace(figure, rest=rest, joints=figure.joints * scale)
