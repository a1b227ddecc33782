"""Each anchor's colour, from the views that see it."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from pointsplat.device import like
from pointsplat.footage.atlas import Atlas
from pointsplat.geometry.anchors import Anchors
from pointsplat.geometry.sightings import FACING, OUTLINE, PIXEL, PRESENT, SOLID
from pointsplat.kernels.graphs import replayed

WELL_SEEN = 0.003  # total trust at which an anchor's own colour counts as much as its neighbours'


@dataclass(frozen=True, eq=False)
class Colouring:
    gains: Tensor  # [V, 3], which bring each view's sRGB to the rig's mean exposure and white balance
    samples: Tensor  # [N, K + 1, 3], sRGB in each sighting, then the colour of the surface around
    trust: Tensor  # [N, K + 1], how far each is to be believed

    @property
    def shares(self) -> Tensor:
        return self.trust / self.trust.sum(1, keepdim=True)

    @property
    def colours(self) -> Tensor:
        return (self.samples * self.shares[..., None]).sum(1)


def colour(atlas: Atlas, anchors: Anchors, gains: Tensor | None = None) -> Colouring:
    """The gains are measured, unless they are given."""
    sightings = anchors.sightings
    samples, trust = replayed(_samples, sightings.rays, sightings.rows, sightings.weights, atlas.rgba)
    gains = _gains(samples, trust, sightings.views.long(), len(atlas.cameras)) if gains is None else gains
    samples = samples * gains.index_select(0, sightings.views.flatten()).view_as(samples)
    around = _surroundings(anchors, (samples * trust[..., None]).sum(1), trust.sum(1))
    return Colouring(gains, torch.cat([samples, around[:, None]], 1), F.pad(trust, (0, 1), value=WELL_SEEN))


def _samples(rays: Tensor, rows: Tensor, weights: Tensor, rgba: Tensor) -> tuple[Tensor, Tensor]:
    """Each sighting's colour [N, K, 3] and trust [N, K]."""
    rgb, mask = (rgba / 255).split([3, 1], 1)
    cover = mask**2  # keeps the background out of the anchors at the mask's edge
    covered = torch.cat([rgb * cover, cover], 1)
    found = F.embedding_bag(rows.flatten(0, 1), covered, mode="sum", per_sample_weights=weights.flatten(0, 1))
    found = found.unflatten(0, rows.shape[:2])
    return found[..., :3] / found[..., 3:].clamp(min=1e-6), _trust(rays) * found[..., 3]


def _trust(rays: Tensor) -> Tensor:
    """[N, K]: high for views that are unblocked, head-on, close, and clear of the mask's edge."""
    facing, solid, outline, pixel, present = (
        rays[..., c].contiguous() for c in (FACING, SOLID, OUTLINE, PIXEL, PRESENT)
    )
    sharpness = (pixel[:, :1] / pixel.clamp(min=1e-6)).clamp(max=3)
    return present * (facing + 0.1).clamp(min=0) ** 3 * torch.exp(-2 * solid) * torch.sigmoid(-outline - 1) * sharpness


def _gains(samples: Tensor, trust: Tensor, views: Tensor, count: int) -> Tensor:
    """Least squares, in logarithms, on how much brighter one view sees the same anchors than another."""
    samples, trust, views = samples[::4], trust[::4], views[::4]
    shared = torch.minimum(trust[:, :, None], trust[:, None])[..., None]  # [N, K, K, 1]
    pairs = (views[:, :, None] * count + views[:, None]).flatten()
    terms = (F.pad(samples, (0, 1), value=1.0)[:, :, None] * shared).flatten(0, 2)
    sums = terms.new_zeros(count * count, 4).index_add_(0, pairs, terms).view(count, count, 4).cpu()
    overlap, brightness = sums[..., 3].fill_diagonal_(0), sums[..., :3].clamp(min=1e-6).log()
    laplacian = torch.diag(overlap.sum(1) + 0.003 * overlap.sum() / count + 1e-6) - overlap
    excess = (overlap[..., None] * (brightness - brightness.transpose(0, 1))).sum(1)
    return torch.linalg.solve(laplacian, -excess).clamp(-0.7, 0.7).exp().to(samples.device)


def _surroundings(anchors: Anchors, weighted: Tensor, trust: Tensor) -> Tensor:
    """[N, 3]: the nearest trusted colour, for anchors that no camera sees. Each level is twice as wide."""
    cell = 3.0
    shape = [int(side / cell) + 2 for side in anchors.field.distances.shape]
    x, y, z = (anchors.points / cell).long().clamp(min=0).T
    sums = weighted.new_zeros(shape[0] * shape[1] * shape[2], 4)
    sums.index_add_(0, (x * shape[1] + y) * shape[2] + z, torch.cat([weighted, trust[:, None]], 1))
    levels = [sums.T.reshape(1, 4, *shape)]
    while min(levels[-1].shape[2:]) > 1:
        levels.append(F.avg_pool3d(levels[-1], 2, ceil_mode=True, divisor_override=1))
    filled = levels.pop()
    filled = filled + 1e-3 * filled.mean((2, 3, 4), keepdim=True)
    for level in reversed(levels):
        wider = F.interpolate(filled, scale_factor=2.0, mode="trilinear")
        filled = level + 0.01 * wider[:, :, : level.shape[2], : level.shape[3], : level.shape[4]]
    places = (anchors.points / cell / like(anchors.points, shape) * 2 - 1).flip(1)
    found = F.grid_sample(filled, places[None, None, None], align_corners=False)[0, :, 0, 0].T
    return found[:, :3] / found[:, 3:].clamp(min=1e-30)
