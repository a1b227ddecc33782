"""Turns a folder of rigged GLB people, and bodies from `anny`, into one avatar file."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from pointsplat.capture.camera import Camera, look_at
from pointsplat.errors import PointSplatError
from pointsplat.training.scenes.avatars import POSITION_STEP, UV_STEPS, Avatar, decode, save_avatars
from pointsplat.training.scenes.gltf import Glb, Primitive
from pointsplat.training.scenes.mesh import Mesh, caps, compact, edges_of, islands, unit
from pointsplat.training.scenes.raster import faces_seen
from pointsplat.training.scenes.skeleton import BONES, SIDES, Pose, bone_transforms, frame, share, skinned

SAMPLE_AVATAR = "MENA_M_1_Casual"
HIDDEN_PARTS = ("teeth", "gland", "tongue")
WHITE = np.full((4, 4, 3), 255, np.uint8)

Skin = tuple[Mesh, NDArray]  # a mesh and its bone weights [V, B]


def pack_avatars(folder: Path | str, out_file: Path | str, bodies: int = 18) -> None:
    files = [file for file in sorted(Path(folder).glob("*.glb")) if file.stem != SAMPLE_AVATAR]
    if not files:
        raise PointSplatError(f"{folder} holds no .glb avatars to train on.")
    avatars = [read_avatar(file) for file in files]
    save_avatars(avatars + (_anny_bodies(bodies, avatars) if bodies else []), Path(out_file))


def read_avatar(file: Path) -> Avatar:
    glb = Glb(file)
    names = [name.split(":")[-1] for name in glb.names]
    if missing := [bone for bone in BONES if bone not in names]:
        raise PointSplatError(f"{file} has no bone named {missing[0]}; avatars need Mixamo's bone names.")

    def bone_of(node: int) -> int:
        return BONES[names[node]] if names[node] in BONES else bone_of(glb.parents.get(node, names.index("Hips")))

    bones = np.array([bone_of(node) for node in range(len(names))])
    parts = [part for part in glb.primitives() if not any(word in part.name.lower() for word in HIDDEN_PARTS)]
    body = [_welded(part, bones) for part in parts if part.texture == parts[0].texture]
    wig = [_welded(part, bones) for part in parts if part.texture != parts[0].texture]
    joints = np.array([glb.to_world(names.index(bone))[:3, 3] for bone in BONES])
    return _avatar(file.stem, body, wig, joints, dressed=True)


def _welded(part: Primitive, bone_of_node: NDArray) -> Skin:
    """Texture seams split vertices, and would crack open when the surface is displaced."""
    _, first, same = np.unique(part.vertices.round(5) + 0.0, axis=0, return_index=True, return_inverse=True)
    kept, renumbered = np.unique(first[same], return_inverse=True)
    weights = _dense(bone_of_node[part.nodes[kept]], part.weights[kept])
    texture = decode(np.frombuffer(part.texture, np.uint8))
    return Mesh(
        part.vertices[kept], renumbered[part.faces], part.uv[part.faces], texture, np.ones((len(kept), 3))
    ), weights


def _without_mouth(mesh: Mesh, weights: NDArray) -> Skin:
    """Drops the head's largest hidden patch. Left in, the mouth would be a cave that no camera can see into."""
    on_head = (weights[mesh.faces, BONES["Head"]] + weights[mesh.faces, BONES["Neck"]] > 0.5).all(1)
    head, views = mesh.faces[on_head].astype(np.uint32), np.zeros(len(mesh.faces))
    centre = mesh.vertices[head].mean((0, 1))
    for direction in unit(np.random.default_rng(0).normal([0, -0.3, 0], [1, 1, 0.6], (40, 3))):
        camera = Camera("", 600, 600, 1600, 1600, 300, 300, look_at(centre + direction, centre))
        views[on_head] += np.bincount(faces_seen(mesh.vertices, head, camera), minlength=len(head)) > 0
    hidden = np.ones(len(weights), bool)
    hidden[mesh.faces[~on_head | (views > 4)]] = False
    edges = edges_of(mesh.faces)
    patches = islands(edges[hidden[edges].all(1)], len(weights))
    kept = ~(hidden & (patches == np.bincount(patches).argmax()))[mesh.faces].any(1)
    return mesh.part(kept), weights[compact(mesh.faces[kept])[0]]


def _dense(bones: NDArray, weights: NDArray) -> NDArray:
    dense = np.zeros((len(bones), len(BONES)))
    np.add.at(dense, (np.arange(len(bones))[:, None], bones), weights)
    return dense


def _avatar(name: str, body: list[Skin], wig: list[Skin], joints: NDArray, dressed: bool) -> Avatar:
    tables: list[NDArray] = []
    faces, uv = [], []
    for mesh, weights in [_without_mouth(*body[0]), *body[1:], *wig]:
        table, start = np.hstack([mesh.vertices, mesh.tint, weights]), sum(len(rows) for rows in tables)
        hubs, fans, corners = caps(mesh.faces, len(table))
        tables += [table, hubs @ table]
        faces.append(np.concatenate([mesh.faces, fans]) + start)
        uv += [mesh.uv, mesh.uv.reshape(-1, 1, 2)[corners].repeat(3, axis=1)]
    vertices, tint, weights = np.split(np.concatenate(tables), [3, 6], axis=1)
    if len(vertices) > 2**16:
        raise PointSplatError(f"Avatar {name} has more than {2**16} vertices.")
    bones = np.argsort(-weights, axis=1, kind="stable")[:, :4]
    return Avatar(
        name,
        dressed,
        sum(len(part) for part in faces[: len(body)]),
        np.rint(vertices / POSITION_STEP).astype(np.int16),
        np.concatenate(faces).astype(np.uint16),
        np.rint(np.concatenate(uv) * UV_STEPS).astype(np.uint16).reshape(-1, 2),
        np.rint(tint * 255).astype(np.uint8),
        bones.astype(np.uint8),
        np.rint(np.take_along_axis(weights, bones, 1) * 255).astype(np.uint8),
        joints,
        _jpeg(body[0][0].texture, 1024),
        _jpeg(wig[0][0].texture if wig else WHITE, 256),
    )


def _jpeg(texture: NDArray, most: int) -> NDArray:
    size = min(most, 1 << int(np.log2(len(texture))))
    small = cv2.resize(texture[..., ::-1], (size, size), interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 85])[1]


def _anny_bodies(count: int, donors: list[Avatar]) -> list[Avatar]:
    import anny  # Only packing needs it, and it is slow to import.

    model, rng, bodies = anny.Anny(rig="mixamo"), np.random.default_rng(0), []
    order = [BONES[label.split(":")[-1]] for label in model.bone_labels]
    weights = _dense(np.array(order)[model.vertex_bone_indices.numpy()], model.vertex_bone_weights.numpy())
    uv = model.texture_coordinates[model.face_texture_coordinate_indices].numpy()
    for number, age in enumerate(np.linspace(0.1, 1, count) ** 0.8):
        shape = {"age": age, "gender": number % 2, "weight": (1, 0.1, 0.75)[number % 3], "muscle": rng.random()}
        output = model(
            phenotype_kwargs={key: float(x) for key, x in (shape | {"height": rng.uniform(0.3, 0.55)}).items()}
        )
        vertices, joints = output["rest_vertices"][0].numpy(), output["rest_bone_heads"][0].numpy()[np.argsort(order)]
        vertices, joints = _in_t_pose(vertices, weights, joints)
        tint = _borrowed_skin(vertices, weights[:, BONES["Head"]], donors[rng.integers(len(donors))])
        mesh = Mesh(vertices, model.faces.numpy(), uv, WHITE, tint)
        bodies.append(_avatar(f"anny_{number:02}", [(mesh, weights)], [], joints, dressed=False))
    return bodies


def _in_t_pose(vertices: NDArray, weights: NDArray, joints: NDArray) -> tuple[NDArray, NDArray]:
    def along(start: str, end: str) -> NDArray:
        return joints[BONES[end]] - joints[BONES[start]]

    pose: Pose = {}
    for side, sign in SIDES.items():
        arm, forearm, hand = (side + bone for bone in ("Arm", "ForeArm", "Hand"))
        thigh, foot = f"{side}UpLeg", f"{side}Foot"
        upper = Rotation.align_vectors([sign, 0, 0], along(arm, forearm))[0].as_matrix()
        across = along(f"{hand}Index1", f"{hand}Pinky1")
        lower, palm = (
            frame([sign, 0, 0], [0, 1, 0]) @ frame(along(*ends), across).T
            for ends in ((forearm, hand), (hand, f"{hand}Middle1"))
        )
        leg = Rotation.align_vectors([0, 0, -1], along(thigh, foot))[0].as_matrix()
        pose |= {arm: upper, forearm: upper.T @ lower, hand: lower.T @ palm, thigh: leg, foot: leg.T}
    moves = bone_transforms(joints, pose)
    vertices = skinned(vertices, sparse.csr_array(weights), moves)
    floor = np.array([0, 0, vertices[:, 2].min()])
    return vertices - floor, skinned(joints, sparse.eye_array(len(BONES), format="csr"), moves) - floor


def _borrowed_skin(vertices: NDArray, head: NDArray, donor: Avatar) -> NDArray:
    """Colours [V, 3] for an untextured body: the donor's face, lined up on the nose, and its skin tone elsewhere."""

    def from_nose(points: NDArray) -> NDArray:
        middle = points[np.abs(points[:, 0]) < 0.01]
        nose = middle[middle[:, 1].argmin()]
        return (points - nose) / (points[:, 2].max() - nose[2])

    texture, corners = decode(donor.body_image), donor.faces[: donor.body_faces].ravel()
    x, y = (donor.uv[: len(corners)] / UV_STEPS * (len(texture) - 1)).astype(int).T
    colours, on_head = texture[y, x] / 255, share(donor.skin_weights(), "Head")[corners] > 0.5
    tint = np.tile(np.median(colours[on_head], axis=0), (len(vertices), 1))
    tree = KDTree(from_nose(donor.positions[corners[on_head]] * POSITION_STEP))
    nearest = tree.query(from_nose(vertices[head > 0.5]), k=8)[1]
    tint[head > 0.5] = colours[on_head][nearest].mean(1)
    return tint
