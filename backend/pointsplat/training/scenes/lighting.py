"""Lights that are fixed in the world, baked into the vertices with shadows from the distance field."""

from dataclasses import dataclass

import numba
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pointsplat.training.scenes.distance import Distance
from pointsplat.training.scenes.mesh import unit

GAMMA = 2.2


@dataclass(frozen=True, eq=False)
class Lights:
    directions: NDArray  # [L, 3], towards each light
    colours: NDArray  # [L, 3], linear
    sky: NDArray  # [3]
    bounce: float  # the floor's brightness, relative to the sky's
    softness: float = 0.25  # the lights' angular radius
    sheen: float = 0.0
    gloss: float = 12.0


def random_lights(rng: Generator) -> Lights:
    count, ambient = rng.integers(1, 4), rng.uniform(0.2, 0.95)
    directions = unit(unit(rng.normal(size=(count, 3))) * [1, 1, 0.6] + [0, 0, 0.5])
    cast = np.exp(rng.normal(0, 0.07, 3) + rng.normal(0, 0.25))
    colours = (
        rng.dirichlet(np.full(count, 2.0))[:, None] * np.exp(rng.normal(0, 0.08, (count, 3))) * (1 - ambient) * 2.2
    )
    sheen = rng.uniform(0.02, 0.13) * (rng.random() < 0.35)
    bounce, softness, gloss = rng.uniform(0.25, 0.9), rng.uniform(0.12, 0.5), rng.uniform(4, 30)
    return Lights(directions, colours * cast, ambient * cast * 1.1, bounce, softness, sheen, gloss)


def illumination(vertices: NDArray, normals: NDArray, distance: Distance, lights: Lights) -> NDArray:
    """The factor [V, 3] on each vertex's sRGB colour."""
    metres = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)
    grid, starts = distance.values.view(np.uint16), (vertices + 0.006 * normals - distance.origin) / distance.voxel

    def clear(directions: NDArray, cone: float, reach: float) -> NDArray:
        return _clearance(grid, metres, distance.voxel, starts, directions, cone, reach)

    openness = 0.3 + 0.7 * clear(normals, 0.9, 0.07)
    light = (openness * np.interp(normals[:, 2], [-1, 1], [lights.bounce, 1]))[:, None] * lights.sky
    for direction, colour in zip(lights.directions, lights.colours, strict=True):
        facing = np.maximum(normals @ direction + 0.15, 0) / 1.15
        light += (facing * clear(unit(direction + 0.25 * normals), lights.softness, 0.9))[:, None] * colour
    return light.astype(np.float32) ** np.float32(1 / GAMMA)


@numba.njit(cache=True, fastmath=True)
def _clearance(
    grid: NDArray, metres: NDArray, voxel: float, starts: NDArray, directions: NDArray, cone: float, reach: float
) -> NDArray:
    """How much [V] of a cone from each start is free of the subject."""
    result = np.ones(len(starts))
    for i in range(len(starts)):
        travelled = 0.02
        while travelled < reach and result[i] > 0:
            x = int(starts[i, 0] + directions[i, 0] * travelled / voxel + 0.5)
            y = int(starts[i, 1] + directions[i, 1] * travelled / voxel + 0.5)
            z = int(starts[i, 2] + directions[i, 2] * travelled / voxel + 0.5)
            if not (0 <= x < grid.shape[0] and 0 <= y < grid.shape[1] and 0 <= z < grid.shape[2]):
                break
            gap = metres[grid[x, y, z]]
            result[i] = max(min(result[i], gap / min(cone * travelled, 0.058)), 0.0)
            travelled += max(gap, 0.012)
    return result
