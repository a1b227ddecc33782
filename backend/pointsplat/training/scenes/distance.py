"""The signed distance to the outer surface of a union of closed meshes.

Winding numbers give the sign. Voxels just outside find their exact nearest points, which can only lie on the outer
surface; every other voxel measures to a small tangent disc at the nearest of those points.
"""

from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray

TRUNCATION = 0.06  # metres
FINEST, COARSEST = 0.006, 0.009
VOXEL_BUDGET = 5e6
DISC_RADIUS = 0.75  # voxels

Point = tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class Distance:
    values: NDArray[np.float16]  # [X, Y, Z], metres, negative inside
    origin: NDArray[np.float64]  # [3], the centre of voxel 0, 0, 0
    voxel: float


def signed_distance(vertices: NDArray, faces: NDArray) -> Distance:
    low, high = vertices.min(0) - TRUNCATION, vertices.max(0) + TRUNCATION
    voxel = float(np.clip(np.cbrt(np.prod(high - low) / VOXEL_BUDGET), FINEST, COARSEST))
    low -= voxel * np.array([0.1234, 0.2345, 0.3456])  # Keeps flat faces and straight edges off the voxel centres.
    points, shape = (vertices - low) / voxel, tuple(np.ceil((high - low) / voxel).astype(int) + 1)
    outside = _open_air(_windings(points, faces, np.zeros(shape, np.int8)))
    nearest, discs = _nearest_discs(points, faces, outside)
    _spread(nearest, discs, TRUNCATION / voxel + 3)
    levels = np.linspace(-TRUNCATION, TRUNCATION, 2**16 - 1).astype(np.float16).view(np.uint16)
    values = _measure(nearest, discs, outside, TRUNCATION / voxel, levels)
    return Distance(values.view(np.float16), low, voxel)


@numba.njit(cache=True, inline="always")
def _corner(points: NDArray, index: int) -> Point:
    return points[index, 0], points[index, 1], points[index, 2]


@numba.njit(cache=True, inline="always")
def _minus(a: Point, b: Point) -> Point:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@numba.njit(cache=True, inline="always")
def _times(a: Point, factor: float) -> Point:
    return a[0] * factor, a[1] * factor, a[2] * factor


@numba.njit(cache=True, inline="always")
def _dot(a: Point, b: Point) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@numba.njit(cache=True, inline="always")
def _cross(a: Point, b: Point) -> Point:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@numba.njit(cache=True)
def _span(a: float, b: float, c: float, margin: float) -> range:
    return range(int(np.ceil(min(a, b, c) - margin)), int(max(a, b, c) + margin) + 1)


@numba.njit(cache=True)
def _windings(points: NDArray, faces: NDArray, grid: NDArray) -> NDArray:
    for face in range(len(faces)):
        a, b, c = _corner(points, faces[face, 0]), _corner(points, faces[face, 1]), _corner(points, faces[face, 2])
        for x in _span(a[0], b[0], c[0], 0.0):
            for y in _span(a[1], b[1], c[1], 0.0):
                column = (float(x), float(y), 0.0)
                p, q, r = _minus(a, column), _minus(b, column), _minus(c, column)
                u, v, w = _cross(q, r)[2], _cross(r, p)[2], _cross(p, q)[2]
                if min(u, v, w) > 0 or max(u, v, w) < 0:
                    grid[x, y, int((u * a[2] + v * b[2] + w * c[2]) / (u + v + w)) + 1] += 1 if u < 0 else -1
    for x in range(grid.shape[0]):
        for y in range(grid.shape[1]):
            total = 0
            for z in range(grid.shape[2]):
                total += grid[x, y, z]
                grid[x, y, z] = total
    return grid


@numba.njit(cache=True)
def _open_air(windings: NDArray) -> NDArray:
    """The empty voxels that connect to the grid's corner, flooded a vertical run at a time."""
    outside, (width, depth, height) = np.zeros(windings.shape, np.bool_), windings.shape
    stack = [(0, 0, 0)]
    while stack:
        x, y, low = stack.pop()
        if outside[x, y, low]:
            continue
        high = low
        while low > 0 and windings[x, y, low - 1] == 0:
            low -= 1
        while high < height and windings[x, y, high] == 0:
            high += 1
        outside[x, y, low:high] = True
        for i, j in ((x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)):
            if 0 <= i < width and 0 <= j < depth:
                if high - low == height and outside[i, j].all():
                    continue
                was_open = False
                for z in range(low, high):
                    is_open = windings[i, j, z] == 0 and not outside[i, j, z]
                    if is_open and not was_open:
                        stack.append((i, j, z))
                    was_open = is_open
    return outside


@numba.njit(cache=True, fastmath=True, error_model="numpy", inline="always")
def _from_segment(offset: Point, edge: Point) -> Point:
    return _minus(offset, _times(edge, min(max(_dot(offset, edge) / (_dot(edge, edge) + 1e-20), 0.0), 1.0)))


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _from_triangle(point: Point, a: Point, b: Point, c: Point, normal: Point) -> Point:
    """The vector to `point` from the nearest point of the triangle."""
    best, shortest = _times(normal, _dot(_minus(point, a), normal)), 1e9
    for start, end in ((a, b), (b, c), (c, a)):
        offset, edge = _minus(point, start), _minus(end, start)
        if _dot(_cross(edge, offset), normal) < 0:
            away = _from_segment(offset, edge)
            if _dot(away, away) < shortest:
                best, shortest = away, _dot(away, away)
    return best


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _nearest_discs(points: NDArray, faces: NDArray, outside: NDArray) -> tuple[NDArray, NDArray]:
    """For outside voxels within one voxel of a face: their disc's number, and the discs' centres and normals [N, 6]."""
    nearest, count = np.zeros(outside.shape, np.int32), 1  # Disc 0 stands for none, far away.
    discs, exact = np.empty((outside.size + 1, 6), np.float32), np.empty(outside.size + 1, np.float32)
    discs[0], exact[0] = -1e4, 1.0
    for face in range(len(faces)):
        a, b, c = _corner(points, faces[face, 0]), _corner(points, faces[face, 1]), _corner(points, faces[face, 2])
        normal = _cross(_minus(b, a), _minus(c, a))
        if _dot(normal, normal) < 1e-14:
            continue
        normal = _times(normal, 1 / np.sqrt(_dot(normal, normal)))
        for x in _span(a[0], b[0], c[0], 1.0):
            for y in _span(a[1], b[1], c[1], 1.0):
                for z in _span(a[2], b[2], c[2], 1.0):
                    voxel = (float(x), float(y), float(z))
                    height = abs(_dot(_minus(voxel, a), normal))
                    if height >= 1 or not outside[x, y, z] or height >= exact[nearest[x, y, z]]:
                        continue
                    away, disc = _from_triangle(voxel, a, b, c, normal), nearest[x, y, z]
                    length = np.sqrt(_dot(away, away)) + 1e-12
                    if length < exact[disc]:
                        if disc == 0:
                            disc, count = count, count + 1
                        nearest[x, y, z], exact[disc] = disc, length
                        for axis in range(3):
                            discs[disc, axis], discs[disc, 3 + axis] = voxel[axis] - away[axis], away[axis] / length
    return nearest, discs[:count]


@numba.njit(cache=True, fastmath=True, inline="always")
def _gap(discs: NDArray, disc: int | np.uint32, x: int, y: int, z: int) -> float:
    return (x - discs[disc, 0]) ** 2 + (y - discs[disc, 1]) ** 2 + (z - discs[disc, 2]) ** 2


@numba.njit(cache=True, fastmath=True)
def _spread(nearest: NDArray, discs: NDArray, reach: float) -> None:
    """Sweeps both ways along each axis, each voxel taking over its neighbour's disc where that is nearer."""
    width, depth, height = nearest.shape
    for dx, dy, dz in ((0, 0, 1), (0, 0, -1), (0, 1, 0), (0, -1, 0), (1, 0, 0), (-1, 0, 0)):
        for x in range(width - 2, -1, -1) if dx < 0 else range(dx, width):
            for y in range(depth - 2, -1, -1) if dy < 0 else range(dy, depth):
                column, source = nearest[x, y], nearest[x - dx, y - dy]
                if source.max() == 0:
                    continue
                for z in range(height - 2, -1, -1) if dz < 0 else range(dz, height):
                    offered = source[np.uint32(z - dz)]
                    if offered != 0:
                        held = column[np.uint32(z)]
                        limit = min(_gap(discs, np.uint32(held), x, y, z), reach * reach)
                        column[np.uint32(z)] = offered if _gap(discs, np.uint32(offered), x, y, z) < limit else held


@numba.njit(cache=True, fastmath=True, inline="always")
def _from_disc(discs: NDArray, disc: int, x: int, y: int, z: int) -> tuple[Point, Point, float]:
    """The voxel's offset from the disc's centre, the disc's normal, and the voxel's height above it."""
    offset = _minus((float(x), float(y), float(z)), _corner(discs, disc))
    normal = discs[disc, 3], discs[disc, 4], discs[disc, 5]
    return offset, normal, _dot(offset, normal)


@numba.njit(cache=True, fastmath=True)
def _measure(nearest: NDArray, discs: NDArray, outside: NDArray, reach: float, levels: NDArray) -> NDArray:
    """Distances as entries of `levels`, which run from -reach to reach: numba has no float16."""
    values, middle = np.empty(nearest.shape, levels.dtype), len(levels) // 2
    width, depth, top = nearest.shape
    for x in range(width):
        for y in range(depth):
            for z in range(top):
                disc, level = nearest[x, y, z], middle
                if disc != 0:
                    # Sweeps leave discs off to one side: look again where this one's plane is nearest.
                    offset, normal, height = _from_disc(discs, disc, x, y, z)
                    foot = _minus((x + 0.5, y + 0.5, z + 0.5), _times(normal, height - 0.5))
                    i, j, k = min(int(foot[0]), width - 1), min(int(foot[1]), depth - 1), min(int(foot[2]), top - 1)
                    other = nearest[max(i, 0), max(j, 0), max(k, 0)]
                    if _gap(discs, other, x, y, z) < _dot(offset, offset):
                        offset, normal, height = _from_disc(discs, other, x, y, z)
                    beyond = max(np.sqrt(max(_dot(offset, offset) - height**2, 0.0)) - DISC_RADIUS, 0.0)
                    level = int(min(np.sqrt(height**2 + beyond**2) / reach, 1.0) * middle + 0.5)
                values[x, y, z] = levels[middle + level if outside[x, y, z] else middle - level]
    return values
