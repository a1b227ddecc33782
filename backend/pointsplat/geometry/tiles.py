"""Coarse pictures of grid points, for asking which pixels a volume covers."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from pointsplat.capture.camera import Camera
from pointsplat.footage.atlas import Atlas
from pointsplat.geometry.field import Grid
from pointsplat.geometry.projection import lenses_of

TILE_VOXELS = 3  # wide enough for a solid's voxels to fill every tile that it covers


@dataclass(frozen=True, eq=False)
class Tiling:
    camera: Camera
    size: Tensor  # of a tile, at least two pixels
    x: Tensor  # [N], where the points land
    y: Tensor  # [N]
    in_frame: Tensor  # [N]

    def tiles_at(self, x: Tensor, y: Tensor) -> Tensor:
        return (y / self.size).long() * (self.camera.width // 2 + 1) + (x / self.size).long()

    def greatest(self, values: Tensor, x: Tensor, y: Tensor) -> Tensor:
        """Of the points' non-negative values [N], the greatest in the tile of each given pixel."""
        best = values.new_zeros((self.camera.width // 2 + 1) * (self.camera.height // 2 + 1))
        return best.scatter_reduce_(0, self.tiles_at(self.x, self.y), values * self.in_frame, "amax")[
            self.tiles_at(x, y)
        ]


def tilings(atlas: Atlas, grid: Grid, points: Tensor) -> Iterator[Tiling]:
    """One for each camera, of grid points [N, 3]."""
    for camera, lens in zip(atlas.cameras, lenses_of(atlas.cameras, grid, points.device), strict=True):
        x, y, depth = torch.addmm(lens[:3, 3], points, lens[:3, :3].T).T
        x, y = x / depth, y / depth
        in_frame = (depth > 0) & (x >= 0) & (x < camera.width) & (y >= 0) & (y < camera.height)
        size = (TILE_VOXELS * lens[3, 3] / depth.abs().median()).clamp(min=2)
        yield Tiling(camera, size, x.where(in_frame, 0), y.where(in_frame, 0), in_frame)
