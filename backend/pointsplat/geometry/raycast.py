"""Voxel DDA ray casting: which cameras' rays reach a point."""

import numpy as np
from numba import prange
from torch import Tensor

from pointsplat.footage.atlas import Atlas
from pointsplat.geometry.field import Field
from pointsplat.geometry.projection import (
    Floats,
    Ints,
    Ray,
    frame_clearance,
    project,
    towards,
)
from pointsplat.kernels.jit import inline
from pointsplat.kernels.lanes import WIDTH, Lanes, any_of, floor, full, gather, load, store, where
from pointsplat.kernels.portable import HALF, ONE, TINY, ZERO, Kernel, single

OPAQUE = single(12)  # voxels of solid at which a ray gives up
OPEN = single(2.5)  # voxels from any solid, beyond which a ray leaps
THROUGH_WALL = single(0.01)  # voxels that a step goes on for, so that rounding leaves no ray behind a wall
ENDLESS = single(1e4)
HIDDEN_PER_FACING = single(4)  # in ranking views, this many voxels in the way cost as much as seeing edge-on
UNRANKED = single(-100)


def rank_views(
    atlas: Atlas, field: Field, lenses: Tensor, points: Tensor, normals: Tensor, count: int
) -> tuple[Tensor, Tensor]:
    """The `count` views that see each grid point [N, 3] best, or else -1, and the voxels of solid in their way."""
    ranks, solids, views = (points.new_full((len(points), count), value) for value in (UNRANKED, 0, -1))
    _rank_views([ranks, solids, views], points, normals, field.distances, lenses, atlas.crops)
    return views.int(), solids


def in_the_open(field: Field, points: Tensor, normals: Tensor) -> Tensor:
    """Whether a ray from outside reaches each point [N, 3], along its normal or an axis of the grid."""
    solids = points.new_empty(len(points), 1)
    _least_solid([solids], points + normals, normals, field.distances)
    return solids[:, 0] < 1


@inline
def _voxel_at(position: Lanes, direction: Lanes, size: int) -> tuple[Lanes, Lanes, Lanes]:
    """On one axis: the voxel that a ray is in, how far it is from leaving that, and whether the grid has it."""
    voxel = floor(position)
    left = where(direction < ZERO, position - voxel, voxel + ONE - position)
    return voxel, left * (ONE / max(abs(direction), TINY)), (voxel >= ZERO) & (voxel < np.float32(size))


@inline
def _solid_along(field: Floats, x: Lanes, y: Lanes, z: Lanes, ray: Ray, limit: Lanes) -> Lanes:
    """Voxels of solid along rays, up to `limit`. They step from wall to wall, and leap over open space."""
    dx, dy, dz, length = ray
    solid, t, going = full(ZERO), full(ZERO), limit > ZERO
    while any_of(going):
        i, left_x, has_x = _voxel_at(x + HALF + t * dx, dx, field.shape[0])
        j, left_y, has_y = _voxel_at(y + HALF + t * dy, dy, field.shape[1])
        k, left_z, has_z = _voxel_at(z + HALF + t * dz, dz, field.shape[2])
        going = going & has_x & has_y & has_z & (t < length)
        distance, step = gather(field, i, j, k, going), min(left_x, min(left_y, left_z)) + THROUGH_WALL
        solid = where(going, solid + step * min(max(HALF - distance, ZERO), ONE), solid)
        t = t + where(distance > OPEN, distance - ONE, step)
        going = going & (solid < limit)
    return min(solid, limit)


@inline
def _load_points(points: Floats, n: int) -> tuple[Lanes, Lanes, Lanes]:
    return load(points, n, 0), load(points, n, 1), load(points, n, 2)


@inline
def _swap(table: Floats, n: int, slot: int, value: Lanes, mask: Lanes) -> Lanes:
    old = load(table, n, slot)
    store(table, n, slot, where(mask, value, old))
    return where(mask, old, value)


@Kernel
def _rank_views(
    ranks: Floats,
    solids: Floats,
    views: Floats,
    points: Floats,
    normals: Floats,
    field: Floats,
    lenses: Floats,
    crops: Ints,
) -> None:
    for bundle in prange((len(points) + WIDTH - 1) // WIDTH):
        n, count, least = bundle * WIDTH, ranks.shape[1], full(UNRANKED)
        (x, y, z), (nx, ny, nz) = _load_points(points, n), _load_points(normals, n)
        # The cameras in front go first: their ranks spare most of the rays to those behind.
        for behind in range(2):
            for view in range(len(lenses)):
                ray = towards(lenses, view, x, y, z)
                facing = ray[0] * nx + ray[1] * ny + ray[2] * nz
                limit = (facing - least) * HIDDEN_PER_FACING  # of solid, to be worth a slot
                u, v, pixel = project(lenses, view, x, y, z)
                due = facing < ZERO if behind else facing >= ZERO
                limit = where(due & (pixel > ZERO) & (frame_clearance(crops, view, u, v) >= ZERO), limit, ZERO)
                solid = _solid_along(field, x, y, z, ray, min(limit, OPAQUE))
                if any_of(solid < limit):
                    rank, number = where(solid < limit, facing - solid / HIDDEN_PER_FACING, UNRANKED), full(view)
                    for slot in range(count):
                        better = rank > load(ranks, n, slot)
                        rank, solid = _swap(ranks, n, slot, rank, better), _swap(solids, n, slot, solid, better)
                        number = _swap(views, n, slot, number, better)
                    least = load(ranks, n, count - 1)


@Kernel
def _least_solid(solids: Floats, points: Floats, normals: Floats, field: Floats) -> None:
    for bundle in prange((len(points) + WIDTH - 1) // WIDTH):
        n = bundle * WIDTH
        (x, y, z), (nx, ny, nz) = _load_points(points, n), _load_points(normals, n)
        least = _solid_along(field, x, y, z, (nx, ny, nz, ENDLESS), full(ONE))
        for way in range(6):
            sign, axis = -ONE if way % 2 else ONE, way // 2
            dx, dy, dz = sign if axis == 0 else ZERO, sign if axis == 1 else ZERO, sign if axis == 2 else ZERO
            least = _solid_along(field, x, y, z, (full(dx), full(dy), full(dz), ENDLESS), least)
        store(solids, n, 0, least)
