"""What the networks are told about a point. None of it depends on units or on the order of the cameras."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import torch
import torch.nn.functional as F
from torch import Tensor

from pointsplat.footage.atlas import Atlas
from pointsplat.geometry.field import Field, Grid, slopes
from pointsplat.geometry.projection import lenses_of
from pointsplat.geometry.raycast import OPAQUE
from pointsplat.geometry.sightings import sight
from pointsplat.geometry.silhouettes import Verdicts, judge
from pointsplat.kernels.graphs import replayed
from pointsplat.network.pointwise import by_rows

BLOCK = 4  # voxels along each side
RAY_WIDTH = 9
SILHOUETTE_WIDTH = 15
SHAPE_WIDTH = SILHOUETTE_WIDTH + 6


@dataclass(frozen=True, eq=False)
class Evidence:
    """About the voxels that one pass of the tightener may change."""

    voxels: Tensor  # [N, 3]
    distances: Tensor  # [N], as they stand
    shape: Tensor  # [N, SHAPE_WIDTH]
    rays: Tensor  # [N, K * RAY_WIDTH]
    rows: Tensor  # [N, K, 4]
    weights: Tensor  # [N, K, 4]

    @staticmethod
    def of(atlas: Atlas, field: Field, chosen: Tensor, views: int) -> "Evidence":
        voxels = _in_blocks(chosen)
        points = voxels.float()
        where, gradients = voxels.unbind(1), slopes(field.distances, points)
        normals = gradients / (gradients.norm(dim=1, keepdim=True) + 0.1)
        distances = field.distances[where]
        own = torch.stack([distances / 2, distances.tanh(), field.doubt[where]], 1)
        shape = torch.cat([own, normals, silhouette_features(atlas, field.grid, points)], 1)
        seen = sight(atlas, field, points, normals, views)
        return Evidence(voxels, distances, shape, replayed(by_rows, ray_features, seen.rays), seen.rows, seen.weights)

    @staticmethod
    def joined(parts: Sequence["Evidence"], pixel_counts: Sequence[int]) -> "Evidence":
        """Several frames as one, far enough apart that no level of a U-Net links them."""
        lengths = [(int(part.voxels[:, 0].max()) // 16 + 2) * 16 for part in parts]
        columns: list[list[Tensor]] = []
        for part, x, row in zip(parts, accumulate([0, *lengths]), accumulate([0, *pixel_counts]), strict=False):
            voxels = part.voxels + part.voxels.new_tensor([x, 0, 0])
            columns.append([voxels, part.distances, part.shape, part.rays, part.rows + row, part.weights])
        return Evidence(*(torch.cat(column) for column in zip(*columns, strict=True)))


def _in_blocks(chosen: Tensor) -> Tensor:
    """The chosen voxels [N, 3], block by block. Those that follow each other then cast like rays and share pixels."""
    padded = F.pad(chosen, [pad for side in reversed(chosen.shape) for pad in (0, -side % BLOCK)])
    places = padded.unfold(0, BLOCK, BLOCK).unfold(1, BLOCK, BLOCK).unfold(2, BLOCK, BLOCK).nonzero()
    return (BLOCK * places[:, :3] + places[:, 3:]).contiguous()


def ray_features(rays: Tensor) -> Tensor:
    """Sightings' rays [N, K, 8] as numbers near one, [N, K * RAY_WIDTH]."""
    aim, solid, outline, pixel, present = rays.split([4, 1, 1, 1, 1], 2)
    rest = (
        solid * (2 / float(OPAQUE)),
        present / (1 + solid),
        (outline / 3).tanh(),
        (pixel + 0.05).log() * present,
        present,
    )
    return torch.cat([aim, *rest], 2).flatten(1)


def silhouette_features(atlas: Atlas, grid: Grid, points: Tensor) -> Tensor:
    """[N, SILHOUETTE_WIDTH]: the nearest outlines, where the nearest two are seen from, and the witnesses."""
    lenses = lenses_of(atlas.cameras, grid, points.device)
    return replayed(_silhouette_features, points, judge(atlas, grid, points), lenses)


def _silhouette_features(points: Tensor, verdicts: Verdicts, lenses: Tensor) -> Tensor:
    directions = F.normalize(F.embedding(verdicts.views, lenses[:, 3, :3]) - points[:, None], dim=2).flatten(1)
    witnesses = verdicts.witnesses[:, None]
    distances = verdicts.distances
    counts = torch.log((witnesses + 1) / 9), witnesses / verdicts.cameras
    return torch.cat([(distances / 3).clamp(-2, 2), (1.5 * distances[:, :3]).tanh(), directions, *counts], 1)
