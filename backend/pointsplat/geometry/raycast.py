"""Voxel DDA ray casting: which cameras' rays reach a point, and through which pixels."""

import math
from dataclasses import dataclass

import torch
from numba import prange
from torch import Tensor

from pointsplat.footage.atlas import WIDTH, Atlas
from pointsplat.geometry.field import Field
from pointsplat.geometry.kernel import Kernel, inline
from pointsplat.geometry.projection import (
    Floats,
    Ints,
    crop_corner,
    frame_clearance,
    lenses_of,
    outline_distance,
    project,
    towards,
)

OPAQUE = 12.0  # voxels of solid at which a ray gives up
HIDDEN_PER_FACING = 4.0  # in ranking views, this many voxels in the way cost as much as seeing edge-on
UNRANKED = -100.0
DIRECTION = slice(0, 3)  # the columns of Sightings.rays; the direction points at the camera
FACING, SOLID, OUTLINE, PIXEL, PRESENT = range(3, 8)


@dataclass(frozen=True, eq=False)
class Sightings:
    """The K views that see each point best, best first. Slots that no view fills are all zero."""

    views: Tensor  # [N, K] int32
    rays: Tensor  # [N, K, 8]; SOLID (in the way) and PIXEL (its width) are in voxels, OUTLINE in pixels
    rows: Tensor  # [N, K, 4] int32, the atlas rows around the point's image
    weights: Tensor  # [N, K, 4], their bilinear weights, zero off the subject


def sight(atlas: Atlas, field: Field, points: Tensor, normals: Tensor, count: int, lift: float = 0.0) -> Sightings:
    """Casts a ray between each grid point [N, 3] and each camera, leaving from `lift` voxels along the normal."""
    shape, lenses = (len(points), count), lenses_of(atlas.cameras, field.grid, points.device)
    ranks, solids = points.new_full(shape, UNRANKED), points.new_zeros(shape)
    views = points.new_zeros(shape, dtype=torch.int32)
    _rank_views([ranks, solids, views], points + lift * normals, normals, field.distances, lenses, atlas.crops)
    rays, weights = points.new_zeros(*shape, 8), points.new_zeros(*shape, 4)
    rows = points.new_empty((*shape, 4), dtype=torch.int32)
    _describe([rays], ranks, solids, views, points, normals, lenses, atlas.crops, atlas.outline)
    _find_pixels([rows, weights], ranks, views, points, lenses, atlas.crops, atlas.rows, len(atlas.rgba))
    return Sightings(views, rays, rows, weights)


def in_the_open(field: Field, points: Tensor, normals: Tensor) -> Tensor:
    """Whether a ray from outside reaches each point [N, 3], along its normal or an axis of the grid."""
    solids = points.new_empty(len(points))
    _least_solid([solids], points + normals, normals, field.distances)
    return solids < 1


@inline
def _to_wall(position: float, voxel: int, direction: float) -> float:
    return (0.5 + (voxel - position if direction > 0 else position - voxel)) / max(abs(direction), 1e-9)


@inline
def _solid_along(field: Floats, x: float, y: float, z: float, ray: tuple[float, float, float, float]) -> float:
    """Voxels of solid along a ray (direction and length). It steps from wall to wall, and leaps over open space."""
    dx, dy, dz, length = ray
    solid, t = 0.0, 0.0
    while t < length and solid < OPAQUE:
        px, py, pz = x + t * dx, y + t * dy, z + t * dz
        i, j, k = int(math.floor(px + 0.5)), int(math.floor(py + 0.5)), int(math.floor(pz + 0.5))
        if min(i, min(j, k)) < 0 or i >= field.shape[0] or j >= field.shape[1] or k >= field.shape[2]:
            break
        step = min(_to_wall(px, i, dx), min(_to_wall(py, j, dy), _to_wall(pz, k, dz))) + 0.01
        solid += step * min(max(0.5 - field[i, j, k], 0.0), 1.0)
        t += max(step, field[i, j, k] - 1.0)
    return min(solid, OPAQUE)


@Kernel
def _rank_views(
    ranks: Floats,
    solids: Floats,
    views: Ints,
    points: Floats,
    normals: Floats,
    field: Floats,
    lenses: Floats,
    crops: Ints,
) -> None:
    for n in prange(len(points)):
        x, y, z, count = points[n, 0], points[n, 1], points[n, 2], ranks.shape[1]
        for view in range(len(lenses)):
            u, v, pixel = project(lenses, view, x, y, z)
            ray = towards(lenses, view, x, y, z)
            facing = ray[0] * normals[n, 0] + ray[1] * normals[n, 1] + ray[2] * normals[n, 2]
            if pixel <= 0 or frame_clearance(crops, view, u, v) < 0 or facing <= ranks[n, count - 1]:
                continue
            solid = _solid_along(field, x, y, z, ray)
            rank, slot = facing - solid / HIDDEN_PER_FACING, count
            while slot > 0 and rank > ranks[n, slot - 1]:
                slot -= 1
                if slot + 1 < count:
                    ranks[n, slot + 1], solids[n, slot + 1] = ranks[n, slot], solids[n, slot]
                    views[n, slot + 1] = views[n, slot]
                ranks[n, slot], solids[n, slot], views[n, slot] = rank, solid, view


@Kernel
def _describe(
    rays: Floats,
    ranks: Floats,
    solids: Floats,
    views: Ints,
    points: Floats,
    normals: Floats,
    lenses: Floats,
    crops: Ints,
    outline: Floats,
) -> None:
    for n in prange(len(points)):
        x, y, z = points[n, 0], points[n, 1], points[n, 2]
        for slot in range(ranks.shape[1]):
            if ranks[n, slot] > UNRANKED:
                u, v, pixel = project(lenses, views[n, slot], x, y, z)
                dx, dy, dz, _ = towards(lenses, views[n, slot], x, y, z)
                rays[n, slot, 0], rays[n, slot, 1], rays[n, slot, 2] = dx, dy, dz
                rays[n, slot, FACING] = dx * normals[n, 0] + dy * normals[n, 1] + dz * normals[n, 2]
                rays[n, slot, OUTLINE] = outline_distance(crops, outline, views[n, slot], u, v)
                rays[n, slot, SOLID], rays[n, slot, PIXEL], rays[n, slot, PRESENT] = solids[n, slot], pixel, 1


@Kernel
def _find_pixels(
    rows: Ints,
    weights: Floats,
    ranks: Floats,
    views: Ints,
    points: Floats,
    lenses: Floats,
    crops: Ints,
    atlas_rows: Ints,
    row_count: int,
) -> None:
    for n in prange(len(points)):
        for slot in range(ranks.shape[1]):
            view = views[n, slot]
            u, v, _ = project(lenses, view, points[n, 0], points[n, 1], points[n, 2])
            index, right, down, _ = crop_corner(crops, view, u, v)
            for corner in range(4):
                row = atlas_rows[index + corner // 2 * crops[view, WIDTH] + corner % 2]
                if row >= 0 and ranks[n, slot] > UNRANKED:
                    rows[n, slot, corner] = row
                    weights[n, slot, corner] = (right if corner % 2 else 1 - right) * (
                        down if corner // 2 else 1 - down
                    )
                else:
                    rows[n, slot, corner] = n % row_count  # spread out, or gradients would queue for one row


@Kernel
def _least_solid(solids: Floats, points: Floats, normals: Floats, field: Floats) -> None:
    for n in prange(len(points)):
        x, y, z = points[n, 0], points[n, 1], points[n, 2]
        least = _solid_along(field, x, y, z, (1.0 * normals[n, 0], 1.0 * normals[n, 1], 1.0 * normals[n, 2], 1e4))
        for way in range(6):
            if least > 0:
                sign, axis = 1.0 - 2 * (way % 2), way // 2
                ray = sign * (axis == 0), sign * (axis == 1), sign * (axis == 2), 1e4
                least = min(least, _solid_along(field, x, y, z, ray))
        solids[n] = least
