"""What refinement may change. All of it starts at zero, and means no change there."""

from dataclasses import replace
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pointsplat.device import like
from pointsplat.geometry import rotations
from pointsplat.geometry.discs import MAX_OPACITY
from pointsplat.kernels.jit import Context
from pointsplat.splats.gaussians import Gaussians

LIFT_CELL = 2.5  # spacings between the nodes of the smooth field
# Sliding and spinning in the surface follow its pattern. Leaving it spoils outlines that no camera sees.
MOVES = (1.0, 1.0, 0.25)  # along a Gaussian's own axes, of which the last is its normal
TURNS = (1.0, 1.0, 4.0)  # about them


class Fit(nn.Module):
    """Lengths are in spacings between Gaussians, so one set of learning rates suits every capture.

    Its tensors have the Gaussians along their last axis, where the CPU's products vectorise.
    """

    def __init__(self, start: Gaussians[Tensor], spacing: float, degree: int) -> None:
        super().__init__()
        copy = partial(torch.clone, memory_format=torch.contiguous_format)  # what was inferred can be in no gradient
        self.start = replace(start, velocities=None).map(lambda values: copy(values.movedim(0, -1)))
        self.velocities = start.velocities
        self.logits = torch.logit(start.opacities / MAX_OPACITY, eps=0.01)
        axes = torch.eye(3, device=start.means.device)
        own = rotations.rotate(start.rotations[None], axes[:, None]).mT.contiguous()
        turns = [rotations.compose(start.rotations, F.pad(axis, (1, 0)).expand_as(start.rotations)).T for axis in axes]
        self.moves = spacing * own * like(own, MOVES)[:, None, None]  # [3, 3, N]
        self.turns = torch.stack(turns) * like(own, TURNS)[:, None, None]  # [3, 4, N]
        self.upward = axes[:, 2:] / MOVES[2]  # the moves that make up one spacing along the normal
        cells = start.means / (LIFT_CELL * spacing)
        self.nodes, self.shares = _lattice(cells - cells.amin(0).floor())
        # A smooth push along the normals lets what one camera sees move the surface that others will see.
        self.lifts = nn.Parameter(start.means.new_zeros(int(self.nodes.max()) + 1))

        def changes(*shape: int) -> nn.Parameter:
            return nn.Parameter(own.new_zeros(*shape, len(start.means)))

        self.means, self.scales, self.rotations, self.opacities = changes(3), changes(3), changes(3), changes()
        self.sh, self.sheen = changes(*start.sh.shape[1:]), changes((degree + 1) ** 2 - 1, 3)  # sheen varies by view

    def gaussians(self) -> Gaussians[Tensor]:
        lifts = (self.lifts.expand(8, -1).gather(1, self.nodes) * self.shares).sum(0)  # a row for each thread
        sh = self.start.sh + self.sh
        return Gaussians(
            _Along.apply(self.start.means, self.moves, torch.addcmul(self.means, self.upward, lifts)),
            self.start.scales * self.scales.exp(),
            _Along.apply(self.start.rotations, self.turns, self.rotations),
            MAX_OPACITY * torch.sigmoid(self.logits + self.opacities),
            torch.cat([sh, self.sheen]) if self.sheen.numel() else sh,
        ).map(lambda values: values.movedim(-1, 0))

    @torch.no_grad()
    def result(self) -> Gaussians[Tensor]:
        found = self.gaussians().map(Tensor.contiguous)
        return replace(found, rotations=F.normalize(found.rotations, dim=1), velocities=self.velocities)


class _Along(torch.autograd.Function):
    """Moves `start` [C, N] by `amounts` [K, N] of `axes` [K, C, N], in half the time of a product and a sum."""

    @staticmethod
    def forward(ctx: Context, start: Tensor, axes: Tensor, amounts: Tensor) -> Tensor:
        ctx.axes = axes
        return _add_products(torch.addcmul(start, axes[0], amounts[0]), axes[1:], amounts[1:])

    @staticmethod
    # pyrefly: ignore[bad-override]
    def backward(ctx: Context, gradient: Tensor) -> tuple[None, None, Tensor]:
        axes = ctx.axes.transpose(0, 1)
        return None, None, _add_products(axes[0] * gradient[0], axes[1:], gradient[1:])


def _add_products(total: Tensor, axes: Tensor, amounts: Tensor) -> Tensor:
    for axis, amount in zip(axes, amounts, strict=True):
        total.addcmul_(axis, amount)
    return total


def _lattice(points: Tensor) -> tuple[Tensor, Tensor]:
    """The nodes [8, N] around non-negative points [N, 3], and their trilinear weights [8, N]."""
    corners = points.long() + torch.ones(2, 2, 2, device=points.device).nonzero()[:, None]
    keys = corners[..., 0] << 40 | corners[..., 1] << 20 | corners[..., 2]
    return keys.unique(return_inverse=True)[1], (1 - (points - corners).abs()).prod(2)
