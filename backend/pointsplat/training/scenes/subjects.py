"""What stands in front of the cameras: one person, a group, or an object."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from pointsplat.training.scenes.accessories import belongings, headwear, seat
from pointsplat.training.scenes.avatars import Avatar
from pointsplat.training.scenes.clothes import outfit
from pointsplat.training.scenes.fabrics import fabric, recoloured
from pointsplat.training.scenes.figures import at_rest, reshaped
from pointsplat.training.scenes.mesh import Mesh
from pointsplat.training.scenes.noise import log_uniform, pick, waves
from pointsplat.training.scenes.poses import STANCES, random_pose, turn
from pointsplat.training.scenes.shapes import ball, block, lumpy, rod


def random_subject(rng: Generator, avatars: Sequence[Avatar], alone: bool) -> list[Mesh]:
    kind = "one" if alone else pick(rng, {"one": 75, "two": 15, "three": 5, "object": 5})
    if kind == "object":
        return _object(rng)
    count = {"one": 1, "two": 2, "three": 3}[kind]
    # Groups line up roughly along X, which keeps the distance grid small; the rig is turned freely.
    gaps = [log_uniform(rng, 0.45, 2.4 if count == 2 else 1.1) for _ in range(count)]
    meshes = []
    for x in np.cumsum(gaps):
        facing, place = turn(z=rng.uniform(0, 360)), [x, rng.uniform(-0.3, 0.3), 0]
        meshes += [mesh.moved(facing, place) for mesh in _person(rng, avatars[int(rng.integers(len(avatars)))])]
    if count > 1 and rng.random() < 0.2:
        place = [np.cumsum(gaps).mean(), rng.uniform(-0.4, 0.4), rng.uniform(0.15, 1.9)]
        meshes.append(ball(rng.uniform(0.06, 0.15), fabric(rng)).moved(np.eye(3), place))
    vertices = np.concatenate([mesh.vertices[::20] for mesh in meshes])
    return [mesh.moved(np.eye(3), (vertices.min(0) + vertices.max(0)) * [-0.5, -0.5, 0]) for mesh in meshes]


def _person(rng: Generator, avatar: Avatar) -> list[Mesh]:
    stance, girth = pick(rng, STANCES), rng.uniform(0.01, 0.035) if rng.random() < 0.2 else rng.uniform(-0.01, 0.006)
    figure = reshaped(rng, at_rest(avatar), girth).posed(random_pose(rng, stance, 2.5 * max(girth, 0)))
    body, *wig = figure.body_and_wig()
    if avatar.dressed and rng.random() < 0.5:
        body = replace(body, texture=recoloured(rng, body.texture))
    mottle = 1 + rng.uniform(0, 0.025) * waves(rng, body.vertices, 0.07)[:, None]
    meshes = [replace(body, tint=body.tint * mottle * rng.normal(1, 0.03, 3) * rng.uniform(0.8, 1.08)), *wig]
    meshes += outfit(rng, figure) + belongings(rng, figure) + ([] if wig else headwear(rng, figure))
    return meshes + (seat(rng, figure) if stance == "sit" and rng.random() < 0.93 else [])


def _object(rng: Generator) -> list[Mesh]:
    parts, centre, texture, tilted = [], np.zeros(3), fabric(rng), rng.random() < 0.5
    for _ in range(rng.integers(1, 8)):
        size, texture = (
            np.exp(rng.uniform(np.log(0.04), np.log(0.35), 3)),
            fabric(rng) if rng.random() < 0.5 else texture,
        )
        match pick(rng, {"box": 3, "cylinder": 2, "blob": 3, "rod": 1}):
            case "box":
                part = block(size, texture)
            case "cylinder":
                part = block(size[[0, 0, 2]], texture, 2, min(rng.uniform(0.1, 2), 1))
            case "blob":
                part = lumpy(rng, ball(size, texture, rng.uniform(2, 4)), size.min() * rng.uniform(0, 0.2), size.max())
            case _:
                part = rod(-size * 1.5, size * 1.5, rng.uniform(0.01, 0.04), texture)
        parts.append(part.moved(turn(*rng.uniform(0, 360, 3) * [tilted, tilted, 1]), centre))
        centre = parts[-1].vertices[rng.integers(len(part.vertices))] * [0.7, 0.7, 1]
    vertices = np.concatenate([part.vertices for part in parts])
    scale = rng.uniform(0.6, 1.5) / np.ptp(vertices, axis=0).max()
    return [part.moved(scale * np.eye(3), [0, 0, -scale * vertices[:, 2].min()]) for part in parts]
