"""Closed meshes swept through rings: props, hats, hair and skirts are all made of these."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from pointsplat.training.scenes.fabrics import TILE
from pointsplat.training.scenes.mesh import Mesh, capped, unit, vertex_normals
from pointsplat.training.scenes.noise import waves
from pointsplat.training.scenes.skeleton import frame


def circle(count: int) -> NDArray:
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


def loft(rings: NDArray, texture: NDArray) -> Mesh:
    """A skin over rings [R, S, 3], each anticlockwise as seen from the next."""
    count, around, _ = rings.shape
    row, column = (index.reshape(-1, 1) for index in np.indices((count - 1, around)))
    rows, columns = (row + [0, 0, 1, 0, 1, 1]).reshape(-1, 3), (column + [0, 1, 1, 0, 1, 0]).reshape(-1, 3)
    girth = np.linalg.norm(rings - np.roll(rings, 1, axis=1), axis=2).mean(1).max()
    along = np.cumsum(np.linalg.norm(np.diff(rings, axis=0, prepend=rings[:1]), axis=2).mean(1))
    uv = np.stack([columns * girth, along[rows]], axis=2) / TILE
    return capped(
        Mesh(rings.reshape(-1, 3), rows * around + columns % around, uv, texture, np.ones((count * around, 3)))
    )


def lathe(profile: ArrayLike, size: ArrayLike, texture: NDArray, squareness: float = 2.0) -> Mesh:
    """A profile of (radius, height) from the bottom up, turned about Z; `squareness` 2 is round and 60 a box."""
    corners = np.asarray(profile, float)
    steps = np.linspace(0, len(corners) - 1, (len(corners) - 1) * max(24 // len(corners), 1) + 1)
    radii, heights = (np.interp(steps, np.arange(len(corners)), values) for values in corners.T)
    section = circle(48) / np.linalg.norm(circle(48), squareness, axis=1, keepdims=True)
    rings = np.dstack([radii[:, None, None] * section, np.tile(heights[:, None], len(section))])
    return loft(rings * np.asarray(size), texture)


def ball(radii: ArrayLike, texture: NDArray, squareness: float = 2.0) -> Mesh:
    angles = np.linspace(0.02, np.pi - 0.02, 33)
    profile = np.stack([np.sin(angles), -np.cos(angles)], axis=1)
    return lathe(profile / np.linalg.norm(profile, squareness, axis=1, keepdims=True), radii, texture, squareness)


def block(half_size: ArrayLike, texture: NDArray, squareness: float = 200.0, taper: float = 1.0) -> Mesh:
    """A box, cylinder or cone with sharp rims."""
    return lathe([(0.02, -1), (1, -1), (1, 0), (taper, 1), (0.02 * taper, 1)], half_size, texture, squareness)


def tube(path: NDArray, radii: ArrayLike, texture: NDArray) -> Mesh:
    """A round cord along a path [R, 3]."""
    tangents = unit(np.gradient(path, axis=0))
    side = np.linalg.svd(tangents, full_matrices=True)[2][-1]
    axes = np.array([frame(tangent, side)[:, 1:].T for tangent in tangents])
    return loft(path[:, None] + np.reshape(radii, (-1, 1, 1)) * (circle(16) @ axes), texture)


def rod(start: ArrayLike, end: ArrayLike, radius: float, texture: NDArray) -> Mesh:
    return tube(np.linspace(np.asarray(start), np.asarray(end), 16), radius, texture)


def lumpy(rng: Generator, mesh: Mesh, depth: float, wavelength: ArrayLike) -> Mesh:
    lumps = depth * waves(rng, mesh.vertices, wavelength)
    return replace(mesh, vertices=mesh.vertices + lumps[:, None] * vertex_normals(mesh.vertices, mesh.faces))
