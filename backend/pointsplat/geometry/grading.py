"""Spending the budget where the colours have detail: a fine lattice there, and a coarse one elsewhere."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from pointsplat.device import like
from pointsplat.geometry.anchors import Anchors
from pointsplat.geometry.field import sample

COARSE, FINE = 0.76, 1.5  # times the budget, that each lattice would have by itself
MOST_ADDED = 0.38  # of the coarse anchors, so that a small subject keeps its small count
CELL = 3.0  # coarse spacings, over which detail is averaged


def graded(coarse: Anchors, colours: Tensor, fine: Anchors, budget: int) -> list[Anchors]:
    """The parts of two lattices that cover their surface once. `colours` [N, 3] are the coarse anchors'."""
    detail_at = _detail(coarse, colours)
    of_coarse, of_fine = detail_at(coarse.points), detail_at(fine.points)
    details, order = torch.cat([of_coarse, of_fine]).sort(descending=True)
    added = torch.where(order < len(of_coarse), -1, 1).cumsum(0)  # by going fine, from the most detailed place down
    spare = min(budget - len(of_coarse), int(MOST_ADDED * len(of_coarse)))
    limit = torch.where(added > spare, details, 0).amax()
    parts = coarse.where(of_coarse <= limit), fine.where(of_fine > limit)
    return [part for part in parts if len(part.points)]


def _detail(anchors: Anchors, colours: Tensor) -> Callable[[Tensor], Tensor]:
    """How far the colour changes from one anchor to the next, as a smooth function of grid points."""
    cell = CELL * anchors.spacing
    shift = like(colours, anchors.field.grid.first_voxel % cell)  # so that the cells stay put from frame to frame
    steps = F.pad(colours.diff(dim=0).abs().mean(1).sqrt(), (1, 0))  # the root keeps a few hard edges from taking all
    adjacent = F.pad(anchors.points.diff(dim=0).norm(dim=1) < 2 * anchors.spacing, (1, 0)).float()
    sums = colours.new_zeros(*(int(side / cell) + 3 for side in anchors.field.distances.shape), 2)
    cells = ((anchors.points + shift) / cell).round().long().clamp(min=0)
    sums.index_put_(cells.unbind(1), torch.stack([steps * adjacent, adjacent], 1), accumulate=True)
    sums = sums.permute(3, 0, 1, 2)
    for _ in range(2):
        sums = F.avg_pool3d(sums, 3, stride=1, padding=1)
    means = (sums[0] / sums[1].clamp(min=1e-6)).contiguous()
    return lambda points: sample(means, (points + shift) / cell)
