"""What refinement may change. All of it starts at zero, and means no change there."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pointsplat.geometry import rotations
from pointsplat.geometry.discs import MAX_OPACITY
from pointsplat.splats.gaussians import Gaussians

LIFT_CELL = 4.0  # spacings between the nodes of the smooth field


class Fit(nn.Module):
    """Lengths are in spacings between Gaussians, so one set of learning rates suits every capture."""

    def __init__(self, start: Gaussians[Tensor], spacing: float, degree: int) -> None:
        super().__init__()
        self.start, self.spacing = start, spacing
        self.logits = torch.logit(start.opacities / MAX_OPACITY, eps=0.01)
        self.normals = rotations.rotate(start.rotations, start.means.new_tensor([[0, 0, 1.0]]))
        cells = start.means / (LIFT_CELL * spacing)
        self.nodes, self.shares = _lattice(cells - cells.amin(0).floor())
        # A smooth push along the normals lets what one camera sees move the surface that others will see.
        self.lifts = nn.Parameter(start.means.new_zeros(int(self.nodes.max()) + 1))
        changes = start.map(lambda values: nn.Parameter(torch.zeros_like(values)))
        self.means, self.scales, self.rotations = changes.means, changes.scales, changes.rotations
        self.opacities, self.sh = changes.opacities, changes.sh
        self.sheen = nn.Parameter(start.sh.new_zeros(len(start.sh), (degree + 1) ** 2 - 1, 3))  # view-dependent colour

    def gaussians(self) -> Gaussians[Tensor]:
        lifts = (self.lifts.expand(8, -1).gather(1, self.nodes) * self.shares).sum(0)[:, None]  # a row for each thread
        return Gaussians(
            torch.add(self.start.means, torch.addcmul(self.means, lifts, self.normals), alpha=self.spacing),
            self.start.scales * self.scales.exp(),
            self.start.rotations + self.rotations,
            MAX_OPACITY * torch.sigmoid(self.logits + self.opacities),
            torch.cat([self.start.sh + self.sh, self.sheen], 1) if self.sheen.numel() else self.start.sh + self.sh,
        )

    @torch.no_grad()
    def result(self) -> Gaussians[Tensor]:
        found = self.gaussians()
        return replace(found, rotations=F.normalize(found.rotations, dim=1), velocities=self.start.velocities)


def _lattice(points: Tensor) -> tuple[Tensor, Tensor]:
    """The nodes [8, N] around non-negative points [N, 3], and their trilinear weights [8, N]."""
    corners = points.long() + torch.ones(2, 2, 2, device=points.device).nonzero()[:, None]
    keys = corners[..., 0] << 40 | corners[..., 1] << 20 | corners[..., 2]
    return keys.unique(return_inverse=True)[1], (1 - (points - corners).abs()).prod(2)
