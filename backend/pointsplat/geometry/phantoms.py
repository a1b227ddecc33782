"""Volume that the masks allow but do not call for, because something likelier already explains those pixels."""

from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from pointsplat.capture.limits import MIN_CAMERAS
from pointsplat.device import like
from pointsplat.footage.atlas import Atlas
from pointsplat.geometry.field import Field, Grid
from pointsplat.geometry.pieces import pieces_of
from pointsplat.geometry.tiles import tilings

GHOST_SHARE = 0.5  # of the witnesses that another point on the same ray has
NEEDED_SHARE = 0.3  # of its witnesses must need a point
ISLAND_SHARE = 0.05  # of the volume that another piece on the same ray has
ISLAND_VIEWS = 1.5  # must need a piece's points, on average; one mask may have been overruled


def ghosts(atlas: Atlas, grid: Grid, points: Tensor, witnesses: Tensor) -> Tensor:
    """Which of the hull's points [N, 3] survive only because few cameras have them in frame."""
    if len(points) == 0 or witnesses.min() >= GHOST_SHARE * witnesses.max():
        return torch.zeros_like(witnesses, dtype=torch.bool)
    needed = _views_that_need(atlas, grid, points, witnesses, GHOST_SHARE)
    return needed < (NEEDED_SHARE * witnesses).clamp(min=MIN_CAMERAS)


def without_islands(atlas: Atlas, field: Field) -> Field:
    """Drops the small pieces that hide before or behind a large one. A ball in the air shows by itself, and stays."""
    solid = F.pad(field.distances < 0.3, [pad for side in reversed(field.distances.shape) for pad in (0, side % 2)])
    solid = solid[::2] | solid[1::2]
    solid = solid[:, ::2] | solid[:, 1::2]
    solid = solid[..., ::2] | solid[..., 1::2]
    cells = solid.nonzero()
    labels = pieces_of(cells.cpu().numpy())
    if not labels.any():
        return field
    pieces, sizes = like(cells, labels), like(cells, np.bincount(labels))
    grid = field.grid.rebased(torch.full((3,), 0.5), 2)
    needed = _views_that_need(atlas, grid, cells.float(), sizes[pieces], ISLAND_SHARE)
    islands = cells[(torch.zeros_like(sizes).index_add_(0, pieces, needed) < ISLAND_VIEWS * sizes)[pieces]]
    voxels = field.voxels_in(islands)
    return replace(field, distances=field.distances.index_put(voxels.unbind(1), like(field.distances, 2.0)))


def _views_that_need(atlas: Atlas, grid: Grid, points: Tensor, claims: Tensor, share: float) -> Tensor:
    """[N]: in how many views each point's claim [N] is at least `share` of the strongest on its ray."""
    needed = torch.zeros_like(claims)
    for tiling in tilings(atlas, grid, points):
        needed += (tiling.in_frame & (claims >= share * tiling.greatest(claims))).sum(0)
    return needed
