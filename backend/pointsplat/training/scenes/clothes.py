"""Procedural clothes: shells cut from the posed body and loosened, and skirts hung around the legs."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pointsplat.training.scenes.fabrics import TILE, fabric
from pointsplat.training.scenes.figures import Figure
from pointsplat.training.scenes.mesh import (
    Mesh,
    capped,
    compact,
    edges_of,
    metres_per_uv,
    neighbour_mean,
    number_edges,
    vertex_normals,
)
from pointsplat.training.scenes.noise import log_uniform, pick, waves
from pointsplat.training.scenes.shapes import circle, loft
from pointsplat.training.scenes.skeleton import SIDES, frame, share

LONGEST_EDGE = 0.012  # metres, on average; coarser cloth cannot hold folds


def outfit(rng: Generator, figure: Figure) -> list[Mesh]:
    """Clothes over the figure's own, if it has any."""
    dressed, clothes = figure.avatar.dressed, []
    # A skirt is solid, which is far from true once the knees are apart or raised.
    hangs = 1 if figure.place("Hips")[2] > 0.93 * figure.joint("Hips")[2] and _stride(figure) < 0.4 else 0.25
    odds = {"own": 2.2 * dressed, "separates": 5, "untucked": 1.8 * hangs}
    style = pick(rng, odds | dict.fromkeys(("skirt", "dress", "coat"), 0.9 * hangs))
    if style == "own":
        return []
    upper, lower, waist = fabric(rng), fabric(rng), figure.joint("Hips")[2] + rng.uniform(-0.02, 0.06)
    ease = rng.uniform(0.012, 0.03) if style == "coat" else log_uniform(rng, 0.003, 0.026)
    hem = waist - rng.uniform(0.02, 0.1)
    if style != "separates" or not dressed or rng.random() < 0.85:
        clothes.append(_shirt(rng, figure, hem, ease, upper))
    if style not in ("skirt", "dress") and (not dressed or rng.random() < 0.75):
        clothes.append(_trousers(rng, figure, waist, lower))
    if style != "separates":
        length = rng.uniform(0.12, 0.25) if style == "untucked" else rng.uniform(0.3, 0.88)
        flare = rng.uniform(0, 0.25 if style in ("skirt", "dress") else 0.08)
        cloth = lower if style == "skirt" else upper
        clothes.append(_skirt(rng, figure, waist + 0.06, waist * (1 - length), ease, flare, cloth))
    return clothes + (_shoes(rng, figure) if rng.random() < (0.2 if dressed else 0.85) else [])


def _stride(figure: Figure) -> float:
    return float(np.linalg.norm(figure.place("LeftLeg") - figure.place("RightLeg")))


def _shoes(rng: Generator, figure: Figure) -> list[Mesh]:
    """Rings that wrap each foot from the sole up."""
    texture, shoes, around = fabric(rng), [], np.pad(circle(48), ((0, 0), (0, 1)))
    levels = np.linspace(0, figure.joint("LeftFoot")[2] + log_uniform(rng, 0.005, 0.1), 14)
    tint = np.ones((len(levels) * 48 + 2, 3))
    tint[: 3 * 48] = log_uniform(rng, 0.3, 2.5)  # the sole
    for side, sign in SIDES.items():
        foot, rings = figure.rest[(figure.rest[:, 0] * sign > 0) & (figure.rest[:, 2] < levels[-1] + 0.04)], []
        for level in levels:
            above = foot[foot[:, 2] > level - 0.012]
            centre = np.append(above[:, :2].mean(0), level - 0.003)
            rings.append(centre + (_wrapped(above - centre, around) + 0.005)[:, None] * around)
        shoes.append(figure.attach(replace(loft(_smoothed(np.array(rings), 1), texture), tint=tint), f"{side}Foot"))
    return shoes


def _wrapped(points: NDArray, directions: NDArray) -> NDArray:
    """How far [S] the points' convex outline reaches in each of a plane's directions [S, 3]."""
    return ((points @ directions.T).max(0) / np.maximum(directions @ directions.T, 1e-3)).min(1)


def _shirt(rng: Generator, figure: Figure, hem: float, ease: float, texture: NDArray) -> Mesh:
    (x, y, z), neck = figure.rest.T, figure.joint("Neck")
    reach = rng.choice([rng.uniform(0, 0.45), rng.uniform(0.45, 0.9), 0.97], p=[0.4, 0.1, 0.5])
    cuff = np.interp(reach, [0, 1], [figure.joint("LeftArm")[0], figure.joint("LeftHand")[0]])
    collar = neck[2] + rng.uniform(-0.015, 0.03) + rng.uniform(0.2, 0.6) * np.minimum(y - neck[1], 0) + 6 * x**2
    inside = np.minimum.reduce([z - hem, cuff - np.abs(x), collar - z, 0.1 * (0.4 - share(figure.weights, "Head"))])
    slack = np.interp(z, [neck[2] - 0.3, neck[2]], [1, 0.4]) + np.clip(np.abs(x) - 0.2, 0, 0.15) * rng.uniform(0, 4)
    return _shell(rng, figure, inside, ease * slack, texture, lift=0.007)


def _trousers(rng: Generator, figure: Figure, waist: float, texture: NDArray) -> Mesh:
    z, knee, ankle = figure.rest[:, 2], figure.joint("LeftLeg")[2], figure.joint("LeftFoot")[2]
    hem = knee * rng.uniform(0.7, 1.4) if rng.random() < 0.27 else ankle + rng.uniform(0, 0.05)
    slack = np.interp(z, [ankle, knee, waist - 0.15, waist], [rng.uniform(0.4, 1.8), 1, 0.4, 0.05])
    return _shell(rng, figure, np.minimum(waist - z, z - hem), log_uniform(rng, 0.003, 0.028) * slack, texture)


def _shell(
    rng: Generator,
    figure: Figure,
    inside: NDArray,
    ease: NDArray | float,
    texture: NDArray,
    lift: float = 0.003,
) -> Mesh:
    """Cloth over the vertices where `inside` [V] is positive, `lift` plus about `ease` metres off the skin."""
    body = slice(figure.avatar.body_faces)
    vertices, faces, uv = figure.mesh.vertices, figure.mesh.faces[body], figure.mesh.uv[body]
    normals = vertex_normals(vertices, faces)
    table = np.column_stack([vertices, normals, figure.rest, np.broadcast_to(ease, len(vertices)), inside])
    chosen = (inside > 0)[faces].any(1)
    (used, faces), uv = compact(faces[chosen]), uv[chosen]
    table = _trimmed(table[used], faces)
    if np.linalg.norm(table[faces[:, 0], :3] - table[faces[:, 1], :3], axis=1).mean() > LONGEST_EDGE:
        table, faces, uv = _subdivided(table, faces, uv)
    skin, normals, rest, ease = table[:, :3], table[:, 3:6], table[:, 6:9], table[:, 9]
    mean, smooth = neighbour_mean(edges_of(faces), len(table)), table[:, :6]
    for _ in range(8):
        smooth = (smooth + mean @ smooth) / 2
    # Cloth bridges hollows, lies on what faces up, and hangs below what faces down.
    bridge = np.maximum(np.einsum("vi,vi->v", smooth[:, :3] - skin, normals), 0)
    folds = _folds(rng, rest)
    depth = (0.004 + 0.55 * ease) * rng.uniform(0.4, 1.6)
    offset = lift + bridge + ease * 0.7 * (1 - 0.7 * smooth[:, 5]) + depth * folds
    tint = 1 + np.minimum(depth * 25, 0.35) * rng.uniform(0.2, 1) * (np.minimum(folds, 0.7) - 0.6)
    uv = uv * np.median(metres_per_uv(skin, faces[::8], uv[::8])) / TILE + rng.random(2)
    vertices = skin + lift * normals + (offset - lift)[:, None] * smooth[:, 3:]
    return capped(Mesh(vertices, faces, uv, texture, np.tile(tint[:, None], 3)))


def _trimmed(table: NDArray, faces: NDArray) -> NDArray:
    """Slides vertices whose last column is negative to where it is zero, which makes a hem straight."""
    edges = edges_of(faces)
    edges = np.concatenate([edges, edges[:, ::-1]])
    outer, inner = edges[(table[edges[:, 0], -1] <= 0) & (table[edges[:, 1], -1] > 0)].T
    fraction = table[outer, -1] / (table[outer, -1] - table[inner, -1])
    slides = np.zeros_like(table)
    np.add.at(slides, outer, (table[inner] - table[outer]) * 0.95 * fraction[:, None])
    return table + slides / np.maximum(np.bincount(outer, minlength=len(table)), 1)[:, None]


def _subdivided(table: NDArray, faces: NDArray, uv: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    edges, index = number_edges(faces)
    quarters = [0, 3, 5, 3, 1, 4, 5, 4, 2, 3, 4, 5]
    faces = np.hstack([faces, len(table) + index.reshape(-1, 3)])[:, quarters].reshape(-1, 3)
    uv = np.hstack([uv, (uv + uv[:, [1, 2, 0]]) / 2])[:, quarters].reshape(-1, 3, 2)
    return np.vstack([table, (table[edges[:, 0]] + table[edges[:, 1]]) / 2]), faces, uv


def _folds(rng: Generator, rest: NDArray) -> NDArray:
    """Heights [V] from 0 to about 1.5: long drapes, and patches of creases across the limbs."""
    warped = rest + 0.012 * np.stack([waves(rng, rest, 0.22, 4) for _ in range(3)], axis=1)
    on_arm = np.abs(rest[:, :1]) > 0.24
    warped = np.where(on_arm, warped[:, ::-1], warped)  # Z now runs along every limb.
    width = rng.uniform(0.1, 0.2)
    drapes = np.abs(waves(rng, warped, (width, width, rng.uniform(0.3, 0.8))))
    creases = np.abs(waves(rng, warped, (0.35, 0.35, rng.uniform(0.07, 0.14))))
    bunched = np.clip(0.45 + 0.5 * waves(rng, rest, 0.5, 4), 0, 1)
    if rng.random() < 0.35:  # Padded cloth puffs up between furrows; thin cloth stands in ridges.
        return 1.5 * np.tanh(0.6 * (drapes * (1 - bunched) + creases * bunched))
    return 1.3 * (np.exp(-2.5 * drapes**2) * (1 - bunched) + np.exp(-2.5 * creases**2) * bunched) * rng.uniform(0.5, 1)


def _skirt(
    rng: Generator, figure: Figure, top: float, bottom: float, ease: float, flare: float, texture: NDArray
) -> Mesh:
    """Rings that wrap slices of the hips and legs, wherever the pose has put them."""
    legs = share(figure.weights, "Hips", "Spine", "Leg", "Foot") > 0.5
    points, heights = figure.mesh.vertices[legs], figure.rest[legs, 2]
    levels = np.linspace(top, bottom, int((top - bottom) / 0.025) + 4)
    slices = [points[np.argpartition(np.abs(heights - level), 220)[:220]] for level in levels]
    centres = _smoothed(np.array([(part.min(0) + part.max(0)) / 2 for part in slices]), 5)
    ups = _smoothed(-np.gradient(centres, axis=0) + [0, 0, 0.008], 8)
    around, rings, radii = circle(96), [], np.zeros(96)
    pleats = np.stack([*(around.T * rng.uniform(1, 3.2)), np.zeros(96)], axis=1)
    pleats = np.concatenate([pleats + [0, 0, 1.5 * level] for level in levels])
    pleats = np.abs(waves(rng, pleats, 1.0)).reshape(len(levels), -1)
    for level, part, centre, up, pleat in zip(levels, slices, centres, ups, pleats, strict=True):
        directions, drop = around @ frame(up, [1, 0, 0])[:, 1:].T, top - level
        radii = np.maximum(_wrapped(part - centre, directions), radii * 0.985)
        room = np.interp(drop, [0, 0.1], [0.002, ease + 0.01]) + flare * drop + pleat * drop * (0.02 + 0.15 * flare)
        rings.append(centre + (radii + room)[:, None] * directions)
    inward = (rings[-1] - centres[-1]) * 0.9 + centres[-1]
    mesh = loft(np.array([inward, *_smoothed(np.array(rings), 1)[::-1]]), texture)
    tint = np.pad(0.88 + 0.12 * np.minimum(pleats[::-1].ravel(), 1), (96, 2), constant_values=0.6)
    return replace(mesh, tint=np.tile(tint[:, None], 3))


def _smoothed(rows: NDArray, passes: int) -> NDArray:
    for _ in range(passes):
        rows[1:-1] = (rows[:-2] + 2 * rows[1:-1] + rows[2:]) / 4
    return rows
