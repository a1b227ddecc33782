"""Coarse pictures of grid points, for asking which pixels a volume covers."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from pointsplat.device import like
from pointsplat.footage.atlas import Atlas
from pointsplat.geometry.field import Grid
from pointsplat.geometry.projection import lenses_of

TILE_VOXELS = 3  # wide enough for a solid's voxels to fill every tile that it covers
PAIRS_AT_ONCE = {"cpu": 1 << 18, "cuda": 1 << 24, "mps": 1 << 22}  # of a view and a point or tile
DEPTH_SAMPLES = 1000


@dataclass(frozen=True, eq=False)
class Tiling:
    """N points in V views."""

    tiles: Tensor  # [V, N], where each point lands
    in_frame: Tensor  # [V, N]
    count: int  # of one view's tiles

    def greatest(self, values: Tensor) -> Tensor:
        """[V, N]: of the points' non-negative values [N], the greatest in each one's tile."""
        best = values.new_zeros(len(self.tiles), self.count)
        return best.scatter_reduce_(1, self.tiles, values * self.in_frame, "amax").gather(1, self.tiles)


def tilings(atlas: Atlas, grid: Grid, points: Tensor) -> Iterator[Tiling]:
    """Of grid points [N, 3], for a batch of cameras at a time."""
    frames = like(points, [[[camera.width], [camera.height]] for camera in atlas.cameras])
    columns, rows = (max(getattr(camera, side) for camera in atlas.cameras) // 2 + 1 for side in ("width", "height"))
    batch = max(PAIRS_AT_ONCE[points.device.type] // max(len(points), columns * rows), 1)
    rig = lenses_of(atlas.cameras, grid, points.device)
    for lenses, frame in zip(rig.split(batch), frames.split(batch), strict=True):
        places, depth = (lenses[:, :3, :3] @ points.T + lenses[:, :3, 3:]).split(2, 1)
        places = places / depth
        in_frame = (depth[:, 0] > 0) & (torch.minimum(places, frame - places).amin(1) > 0)
        usual = depth[..., :: len(points) // DEPTH_SAMPLES + 1].abs().median(2, keepdim=True).values
        x, y = (places / (TILE_VOXELS * lenses[:, 3:, 3:] / usual).clamp(min=2)).long().unbind(1)
        yield Tiling(y.mul(columns).add_(x).mul_(in_frame), in_frame, columns * rows)
