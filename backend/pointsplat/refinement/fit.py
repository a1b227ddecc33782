"""What refinement may change. All of it starts at zero, and means no change there."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pointsplat.capture.camera import Camera
from pointsplat.geometry import rotations
from pointsplat.geometry.discs import MAX_OPACITY
from pointsplat.splats.gaussians import Gaussians

LIFT_CELL = 4.0  # spacings between the nodes of the smooth field


class Fit(nn.Module):
    """Lengths are in spacings between Gaussians, so one set of learning rates suits every capture."""

    def __init__(self, start: Gaussians[Tensor], spacing: float, cameras: Sequence[Camera], degree: int) -> None:
        super().__init__()
        self.start, self.spacing = start, spacing
        self.logits = torch.logit(start.opacities / MAX_OPACITY, eps=0.01)
        self.normals = rotations.rotate(start.rotations, start.means.new_tensor([[0, 0, 1.0]]))
        self.nodes, self.shares = _lattice((start.means - start.means.amin(0)) / (LIFT_CELL * spacing))
        # A smooth push along the normals lets what one camera sees move the surface that others will see.
        self.lifts = nn.Parameter(start.means.new_zeros(int(self.nodes.max()) + 1))
        changes = start.map(lambda values: nn.Parameter(torch.zeros_like(values)))
        self.means, self.scales, self.rotations = changes.means, changes.scales, changes.rotations
        self.opacities, self.sh = changes.opacities, changes.sh
        self.sheen = nn.Parameter(start.sh.new_zeros(len(start.sh), (degree + 1) ** 2 - 1, 3))  # view-dependent colour
        # Each camera's own errors, which would otherwise end up in the Gaussians.
        self.poses = nn.Parameter(start.means.new_zeros(len(cameras), 3))  # right, down and roll
        self.gains = nn.Parameter(start.means.new_zeros(len(cameras), 3))
        self.axes = start.means.new_tensor(np.array([camera.to_world[:3, :3].T for camera in cameras]))
        self.arms = (start.means - start.means.mean(0)) / (2 * start.means.std(0).norm())

    def gaussians(self, camera: int | None = None) -> Gaussians[Tensor]:
        """As they are, or shifted as a miscalibrated camera sees them."""
        lifts = (self.lifts.index_select(0, self.nodes).view_as(self.shares) * self.shares).sum(1, keepdim=True)
        moves = torch.addcmul(self.means, lifts, self.normals)
        if camera is not None:
            moves = self._as_seen(moves, camera)
        return Gaussians(
            torch.add(self.start.means, moves, alpha=self.spacing),
            self.start.scales * self.scales.exp(),
            self.start.rotations + self.rotations,
            MAX_OPACITY * torch.sigmoid(self.logits + self.opacities),
            torch.cat([self.start.sh + self.sh, self.sheen], 1),
        )

    def _as_seen(self, moves: Tensor, camera: int) -> Tensor:
        """What all cameras' shifts have in common is a move of the subject, and is left to the Gaussians."""
        shifts = (self.poses[:, :2, None] * self.axes[:, :2]).sum(1)
        right, down, _ = self.axes[camera]
        roll = (right.outer(down) - down.outer(right)) * self.poses[camera, 2]
        return torch.addmm(moves + (shifts[camera] - shifts.mean(0)), self.arms, roll)

    def gain(self, camera: int) -> Tensor:
        return (self.gains[camera] - self.gains.mean(0)).exp()

    @torch.no_grad()
    def result(self) -> Gaussians[Tensor]:
        found = self.gaussians()
        return Gaussians(found.means, found.scales, F.normalize(found.rotations, dim=1), found.opacities, found.sh)


def _lattice(points: Tensor) -> tuple[Tensor, Tensor]:
    """The nodes [N * 8] around non-negative points [N, 3], and their trilinear weights [N, 8]."""
    corners = points.long()[:, None] + torch.ones(2, 2, 2, device=points.device).nonzero()
    keys = corners[..., 0] << 40 | corners[..., 1] << 20 | corners[..., 2]
    return keys.unique(return_inverse=True)[1].flatten(), (1 - (points[:, None] - corners).abs()).prod(2)
