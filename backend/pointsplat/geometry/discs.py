"""Anchors as Gaussians: the answer that the network and the refinement start from."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pointsplat.device import like
from pointsplat.geometry import rotations
from pointsplat.geometry.anchors import Anchors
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
    # The lattice is sparser on a surface that runs across its axes.
    spacing = anchors.world_spacing * anchors.normals.abs().amax(1, keepdim=True).clamp(min=0.5).rsqrt()
    undercoat = (anchors.layers == 0)[:, None]
    to_world = like(points, rotations.from_matrix(grid.rotation))
    return Gaussians(
        grid.world_points(points - UNDERCOAT_DEPTH * anchors.spacing * undercoat * anchors.normals),
        torch.where(undercoat, UNDERCOAT_WIDTH * spacing, spacing) * like(points, DISC_SHAPE),
        rotations.compose(to_world, rotations.facing(anchors.normals)),
        points.new_full((len(points),), DISC_OPACITY),
        (colours[:, None] - 0.5) / SH_DC,
    )
