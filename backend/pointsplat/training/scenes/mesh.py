"""Textured triangle meshes. Every mesh in a scene is closed, so that inside and outside are well defined."""

from dataclasses import dataclass, replace

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: NDArray  # [V, 3], metres
    faces: NDArray  # [F, 3], anticlockwise from outside
    uv: NDArray  # [F, 3, 2], wrapping
    texture: NDArray  # [S, S, 3], sRGB bytes; S is a power of two
    tint: NDArray  # [V, 3], multiplies the texture

    def moved(self, rotation: NDArray, offset: ArrayLike = 0.0) -> "Mesh":
        return replace(self, vertices=self.vertices @ rotation.T + np.asarray(offset))

    def part(self, chosen: NDArray | slice) -> "Mesh":
        """The chosen faces, without the vertices that they do not use."""
        used, faces = compact(self.faces[chosen])
        return Mesh(self.vertices[used], faces, self.uv[chosen], self.texture, self.tint[used])


def unit(vectors: ArrayLike) -> NDArray:
    array = np.asarray(vectors)
    return array / np.sqrt(np.einsum("...i,...i", array, array) + 1e-30)[..., None]


def compact(faces: NDArray) -> tuple[NDArray, NDArray]:
    """The vertices that the faces use, and the faces renumbered to match."""
    used = np.bincount(faces.ravel()) > 0
    return np.flatnonzero(used), (np.cumsum(used) - 1)[faces]


def edges_of(faces: NDArray) -> NDArray:
    """Directed edges [3F, 2]; row 3f + c leaves corner c of face f."""
    return np.stack([faces.ravel(), faces[:, [1, 2, 0]].ravel()], axis=1).astype(np.int64)


@numba.njit(cache=True)
def area_vectors(vertices: NDArray, faces: NDArray) -> NDArray:
    """Each face's normal [F, 3], as long as the face is large."""
    result = np.empty((len(faces), 3))
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        for axis in range(3):
            i, j = (axis + 1) % 3, (axis + 2) % 3
            result[face, axis] = 0.5 * (
                (vertices[b, i] - vertices[a, i]) * (vertices[c, j] - vertices[a, j])
                - (vertices[b, j] - vertices[a, j]) * (vertices[c, i] - vertices[a, i])
            )
    return result


def vertex_normals(vertices: NDArray, faces: NDArray) -> NDArray:
    columns = np.arange(0, faces.size + 1, 3)
    touching = sparse.csc_array((np.ones(faces.size), faces.ravel(), columns), (len(vertices), len(faces)))
    return unit(touching @ area_vectors(vertices, faces))


def metres_per_uv(vertices: NDArray, faces: NDArray, uv: NDArray) -> NDArray:
    """How far [F] one repeat of the texture stretches on each face."""
    a, b, areas = uv[:, 1] - uv[:, 0], uv[:, 2] - uv[:, 0], area_vectors(vertices, faces)
    uv_areas = np.abs(a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]) / 2
    return np.sqrt(np.sqrt(np.einsum("fi,fi->f", areas, areas)) / (uv_areas + 1e-12))


def neighbour_mean(edges: NDArray, count: int) -> sparse.csr_array:
    """The matrix [V, V] that gives each vertex the mean over the edges [E, 2] that leave it."""
    weights = 1 / np.bincount(edges[:, 0], minlength=count)[edges[:, 0]]
    return sparse.csr_array((weights, (edges[:, 0], edges[:, 1])), (count, count))


def number_edges(faces: NDArray) -> tuple[NDArray, NDArray]:
    """The undirected edges [E, 2], and which of them [3F] each directed edge lies on."""
    a, b = edges_of(faces).T
    keys, index = np.unique(np.minimum(a, b) << 32 | np.maximum(a, b), return_inverse=True)
    return np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1), index


def islands(edges: NDArray, count: int) -> NDArray:
    """A label [V] that vertices share if the edges [E, 2] connect them."""
    graph = sparse.csr_array((np.ones(len(edges)), (edges[:, 0], edges[:, 1])), (count, count))
    return connected_components(graph, directed=False)[1]


def caps(faces: NDArray, count: int) -> tuple[sparse.csr_array, NDArray, NDArray]:
    """Fans that close every hole: a matrix [H, V] that gives their hubs, their faces, and the corners they leave."""
    edges, (_, index) = edges_of(faces), number_edges(faces)
    direction = np.sign(edges[:, 1] - edges[:, 0])
    excess = np.bincount(index, direction)[index] * direction
    corners = np.flatnonzero(excess > 0)
    # Where more than two faces meet, only the surplus of edges in one direction is open.
    corners = corners[np.argsort(index[corners], kind="stable")]
    rank = np.arange(len(corners)) - np.searchsorted(index[corners], index[corners])
    corners = corners[rank < excess[corners]]
    a, b = edges[corners].T
    holes, hole, sizes = np.unique(islands(edges[corners], count)[a], return_inverse=True, return_counts=True)
    hubs = sparse.csr_array((1 / sizes[hole], (hole, a)), (len(holes), count))
    return hubs, np.stack([b, a, count + hole], axis=1), corners


def capped(mesh: Mesh) -> Mesh:
    hubs, faces, corners = caps(mesh.faces, len(mesh.vertices))
    vertices, tint = (np.concatenate([values, hubs @ values]) for values in (mesh.vertices, mesh.tint))
    uv = mesh.uv.reshape(-1, 1, 2)[corners].repeat(3, axis=1)
    return Mesh(vertices, np.concatenate([mesh.faces, faces]), np.concatenate([mesh.uv, uv]), mesh.texture, tint)
