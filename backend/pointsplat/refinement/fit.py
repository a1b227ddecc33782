"""What refinement may change. All of it starts at zero, and means no change there."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pointsplat.device import like
from pointsplat.geometry import rotations
from pointsplat.geometry.discs import MAX_OPACITY
from pointsplat.splats.gaussians import Gaussians

LIFT_CELL = 2.5  # spacings between the nodes of the smooth field
# Sliding and spinning in the surface follow its pattern. Leaving it spoils outlines that no camera sees.
MOVES = (1.0, 1.0, 0.25)  # along a Gaussian's own axes, of which the last is its normal
TURNS = (1.0, 1.0, 4.0)  # about them


class Fit(nn.Module):
    """Lengths are in spacings between Gaussians, so one set of learning rates suits every capture."""

    def __init__(self, start: Gaussians[Tensor], spacing: float, degree: int) -> None:
        super().__init__()
        self.start = start
        self.logits = torch.logit(start.opacities / MAX_OPACITY, eps=0.01)
        axes = torch.eye(3, device=start.means.device)
        own = rotations.rotate(start.rotations[None], axes[:, None]).mT.contiguous()
        turns = [rotations.compose(start.rotations, F.pad(axis, (1, 0)).expand_as(start.rotations)).T for axis in axes]
        self.normals = spacing * own[2]  # [3, N]; with the Gaussians last, the CPU's products vectorise
        self.moves = spacing * own * like(own, MOVES)[:, None, None]  # [3, 3, N]
        self.turns = torch.stack(turns) * like(own, TURNS)[:, None, None]  # [3, 4, N]
        cells = start.means / (LIFT_CELL * spacing)
        self.nodes, self.shares = _lattice(cells - cells.amin(0).floor())
        # A smooth push along the normals lets what one camera sees move the surface that others will see.
        self.lifts = nn.Parameter(start.means.new_zeros(int(self.nodes.max()) + 1))
        self.means, self.rotations = (nn.Parameter(own.new_zeros(3, 1, len(start.means))) for _ in range(2))
        changes = start.map(lambda values: nn.Parameter(torch.zeros_like(values)))
        self.scales, self.opacities, self.sh = changes.scales, changes.opacities, changes.sh
        self.sheen = nn.Parameter(start.sh.new_zeros(len(start.sh), (degree + 1) ** 2 - 1, 3))  # view-dependent colour

    def gaussians(self) -> Gaussians[Tensor]:
        lifts = (self.lifts.expand(8, -1).gather(1, self.nodes) * self.shares).sum(0)  # a row for each thread
        return Gaussians(
            self.start.means + _rows(torch.addcmul((self.means * self.moves).sum(0), lifts, self.normals)),
            self.start.scales * self.scales.exp(),
            self.start.rotations + _rows((self.rotations * self.turns).sum(0)),
            MAX_OPACITY * torch.sigmoid(self.logits + self.opacities),
            torch.cat([self.start.sh + self.sh, self.sheen], 1) if self.sheen.numel() else self.start.sh + self.sh,
        )

    @torch.no_grad()
    def result(self) -> Gaussians[Tensor]:
        found = self.gaussians()
        return replace(found, rotations=F.normalize(found.rotations, dim=1), velocities=self.start.velocities)


def _rows(columns: Tensor) -> Tensor:
    """[C, N] as [N, C]. With `.T`, the gradient would come back strided, which slows its products."""
    return torch.stack(columns.unbind(), 1)


def _lattice(points: Tensor) -> tuple[Tensor, Tensor]:
    """The nodes [8, N] around non-negative points [N, 3], and their trilinear weights [8, N]."""
    corners = points.long() + torch.ones(2, 2, 2, device=points.device).nonzero()[:, None]
    keys = corners[..., 0] << 40 | corners[..., 1] << 20 | corners[..., 2]
    return keys.unique(return_inverse=True)[1], (1 - (points - corners).abs()).prod(2)
