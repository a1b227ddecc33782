"""Anchors as Gaussians: the answer that the network and the refinement start from."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from pointsplat.device import like
from pointsplat.geometry import rotations
from pointsplat.geometry.anchors import Anchors
from pointsplat.kernels.graphs import replayed
from pointsplat.splats.gaussians import SH_DC, Gaussians

DISC_SHAPE = (0.66, 0.66, 0.1)  # standard deviations, in anchor spacings
UNDERCOAT_DEPTH, UNDERCOAT_WIDTH = 0.6, 1.5  # of the first layer, which keeps the far side from showing through
DISC_OPACITY = 0.97
MAX_OPACITY = 0.99  # above it the two render engines part ways


@dataclass(frozen=True, eq=False)
class Residuals:
    """Changes to each Gaussian, in its own axes. Zeros change nothing."""

    offsets: Tensor  # [N, 3], in the given unit
    log_scales: Tensor  # [N, 3]
    turns: Tensor  # [N, 3]
    logits: Tensor  # [N]
    sh: Tensor  # [N, 1, 3]

    def applied(self, start: Gaussians[Tensor], unit: float) -> Gaussians[Tensor]:
        return Gaussians(
            start.means + rotations.rotate(start.rotations, self.offsets * unit),
            start.scales * self.log_scales.exp(),
            rotations.compose(start.rotations, rotations.from_vector(self.turns)),
            torch.sigmoid(torch.logit(start.opacities, eps=1e-5) + self.logits).clamp(max=MAX_OPACITY),
            start.sh + self.sh,
        )


def discs(anchors: Anchors, colours: Tensor) -> Gaussians[Tensor]:
    """A disc in the world for each anchor, in the given sRGB `colours` [N, 3]."""
    grid, points = anchors.field.grid, anchors.points
    shape, turn = like(points, DISC_SHAPE), like(points, rotations.from_matrix(grid.rotation))
    tables = points, anchors.normals, anchors.layers, colours
    found = replayed(_discs, *tables, spacing=anchors.spacing, shape=shape * anchors.world_spacing, turn=turn)
    return replace(found, means=grid.world_points(found.means))


def _discs(
    points: Tensor, normals: Tensor, layers: Tensor, colours: Tensor, spacing: float, shape: Tensor, turn: Tensor
) -> Gaussians[Tensor]:
    # The lattice is sparser on a surface that runs across its axes.
    width, undercoat = normals.abs().amax(1, keepdim=True).clamp(min=0.5).rsqrt(), (layers == 0)[:, None]
    return Gaussians(
        points - UNDERCOAT_DEPTH * spacing * undercoat * normals,
        torch.where(undercoat, UNDERCOAT_WIDTH * width, width) * shape,
        rotations.compose(turn, rotations.facing(normals)),
        points.new_full((len(points),), DISC_OPACITY),
        (colours[:, None] - 0.5) / SH_DC,
    )
