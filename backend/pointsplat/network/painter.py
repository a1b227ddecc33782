"""Anchors to Gaussians: the transformer, fed with what each anchor brings and predicting changes to its disc."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pointsplat.device import like, mixed_precision
from pointsplat.footage.atlas import Atlas
from pointsplat.geometry import rotations
from pointsplat.geometry.anchors import VIEWS_PER_ANCHOR, Anchors
from pointsplat.geometry.colouring import Colouring
from pointsplat.geometry.discs import Residuals, discs
from pointsplat.geometry.field import sample
from pointsplat.geometry.sightings import DIRECTION
from pointsplat.kernels.graphs import replayed
from pointsplat.network.evidence import RAY_WIDTH, SILHOUETTE_WIDTH, ray_features, silhouette_features
from pointsplat.network.pixels import PIXEL_WIDTH, PixelEncoder, Pixels, look_up
from pointsplat.network.pointwise import linear_of_parts
from pointsplat.network.tokens import Patches, plucker, sample_patches
from pointsplat.network.transformer import (
    ImageTokens,
    PointImageTransformer,
    PointTokens,
    TransformerConfig,
    in_tokens,
)
from pointsplat.splats.gaussians import SH_DC, Gaussians

VOXELS_PER_UNIT = 256.0  # of the frame that positions and rays are given in: about a person's height
MAX_OFFSET = 2.0  # voxels
ROLES = 9, 4, 11, 8, 7, 0, 2, 14  # which of a token's outputs each layer takes; they specialise, in deep and shallow
SURFACE_WIDTH = 24
BROUGHT_WIDTH = SURFACE_WIDTH + SILHOUETTE_WIDTH + VIEWS_PER_ANCHOR * RAY_WIDTH + (VIEWS_PER_ANCHOR + 1) * 4 + 1


@dataclass(frozen=True, eq=False)
class Canvas:
    """All that the painter needs and no weight affects, so that training can use it many times."""

    pixels: Pixels
    anchors: Anchors
    colouring: Colouring
    start: Gaussians[Tensor]
    brought: Tensor  # [N, BROUGHT_WIDTH]
    tokens: PointTokens
    images: ImageTokens


class Painter(nn.Module):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.pixels = PixelEncoder(blocks=1)
        self.retouch = nn.Linear(PIXEL_WIDTH, 3, bias=False)
        self.embed = nn.Sequential(
            nn.Linear(BROUGHT_WIDTH + VIEWS_PER_ANCHOR * PIXEL_WIDTH, 128),
            nn.SiLU(),
            nn.Linear(128, config.anchor_width),
        )
        self.transformer = PointImageTransformer(config)
        self.zero_heads()

    def zero_heads(self) -> None:
        """With zero heads the painter returns the plain discs."""
        nn.init.zeros_(self.retouch.weight)
        self.transformer.zero_heads()

    @torch.no_grad()
    def prepare(self, atlas: Atlas, pixels: Pixels, anchors: Anchors, colouring: Colouring) -> Canvas:
        config = self.transformer.config
        middle = anchors.points.mean(0)
        unit_frame = anchors.field.grid.rebased(middle, VOXELS_PER_UNIT)
        patches = sample_patches(atlas, unit_frame, config.patch, config.image_tokens, middle.new_full((3,), 0.5))
        centres = in_tokens(anchors.points).mean(1)
        roles = in_tokens(like(anchors.sites, ROLES)[anchors.layers, None])[..., 0]
        tokens = PointTokens((centres - middle) / VOXELS_PER_UNIT, centres, roles)
        images = ImageTokens.of(patches.values, patches.places[:, 0], _patch_positions(patches, anchors, colouring))
        brought = _brought(atlas, anchors, colouring, middle)
        return Canvas(pixels, anchors, colouring, discs(anchors, colouring.colours), brought, tokens, images)

    def forward(self, canvas: Canvas) -> Gaussians[Tensor]:
        sightings, count = canvas.anchors.sightings, len(canvas.brought)
        with mixed_precision(canvas.brought.device):
            features, touches = replayed(self._see, canvas.brought, canvas.pixels, sightings.rows, sightings.weights)
            heads = self.transformer(canvas.tokens, in_tokens(features), canvas.images)
        voxel = canvas.anchors.field.grid.voxel
        return replayed(self._paint, canvas.start, canvas.colouring, touches, heads[:count], voxel=voxel)

    def _see(self, brought: Tensor, pixels: Pixels, rows: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        """Each anchor's features [N, anchor_width], and the changes [N, K, 3] to the colours that it is seen in."""
        seen = look_up(self.pixels(pixels), rows, weights)
        features = self.embed[1:](linear_of_parts(self.embed[0], brought, seen.flatten(1)))
        return features, 0.1 * self.retouch(seen).float()

    def _paint(
        self, start: Gaussians[Tensor], colouring: Colouring, touches: Tensor, heads: Tensor, voxel: float
    ) -> Gaussians[Tensor]:
        offset, scale, rotation, opacity, tint, blend = heads.split(self.transformer.head_sizes, 1)
        shares = ((colouring.trust + 1e-6).log() + 2 * blend).softmax(1)
        mixed = (shares[..., None] * (colouring.samples + F.pad(touches, (0, 0, 0, 1)))).sum(1)
        sh = (mixed + 0.1 * tint - 0.5)[:, None] / SH_DC - start.sh
        changes = Residuals(
            _capped(offset / 2, MAX_OFFSET), _capped(scale, 2.0), rotation[:, 1:] / 2, 2 * opacity[:, 0], sh
        )
        return changes.applied(start, voxel)


def _capped(values: Tensor, limit: float) -> Tensor:
    return limit * (values / limit).tanh()


def _brought(atlas: Atlas, anchors: Anchors, colouring: Colouring, middle: Tensor) -> Tensor:
    points, normals, field = anchors.points, anchors.normals, anchors.field
    axes, grouped = replayed(_axes, normals), in_tokens(points)
    within = (grouped - grouped.mean(1, keepdim=True)).flatten(0, 1)[: len(points)]
    # The field a little way along each axis tells how the surface curves, and how thin it is.
    probes = points[:, None] + 1.5 * torch.cat([axes, -axes], 1)
    bends = sample(field.distances, probes.flatten(0, 1)).view(-1, 6)
    tables = points - middle, normals, within, bends, sample(field.doubt, points), anchors.sightings.rays
    surface = replayed(_surface_features, *tables, spacing=anchors.spacing)
    colours, rest = replayed(_sight_features, anchors.sightings.rays, axes, colouring)
    return torch.cat([surface, colours, silhouette_features(atlas, field.grid, points), rest], 1)


def _axes(normals: Tensor) -> Tensor:
    """[N, 3, 3]: each disc's own, an axis a row."""
    return rotations.rotate(rotations.facing(normals)[:, None], torch.eye(3, device=normals.device)[None])


def _surface_features(
    points: Tensor, normals: Tensor, within: Tensor, bends: Tensor, doubt: Tensor, rays: Tensor, spacing: float
) -> Tensor:
    ray = plucker(points / VOXELS_PER_UNIT, -rays[:, 0, DIRECTION])
    numbers = (doubt + 0.02).log() + 1.5, torch.full_like(doubt, 2 * math.log(spacing)), normals.abs().amax(1)
    return torch.cat([(within / 2).clamp(-3, 3), normals, ray, bends, torch.stack(numbers, 1)], 1)


def _sight_features(rays: Tensor, axes: Tensor, colouring: Colouring) -> tuple[Tensor, Tensor]:
    """Directions are given in each disc's own axes, as its offset and rotation are predicted in them."""
    rays = torch.cat([rays[..., DIRECTION] @ axes.transpose(1, 2), rays[..., DIRECTION.stop :]], 2)
    colours, seen = colouring.colours, colouring.trust.sum(1, keepdim=True).log() / 2 + 1
    disagreement = (8 * (colouring.samples - colours[:, None])).tanh().flatten(1)
    return 4 * colours - 2, torch.cat([ray_features(rays), disagreement, 2 * colouring.shares, seen], 1)


def _patch_positions(patches: Patches, anchors: Anchors, colouring: Colouring) -> Tensor:
    """[n, 3]: the middle of the anchors that each patch shows."""
    shown = patches.of_rows[anchors.sightings.rows[..., 0]].flatten()
    weights = (colouring.trust[:, :-1] * (anchors.sightings.weights[..., 0] > 0))[..., None]
    terms = (F.pad(anchors.points, (0, 1), value=1.0)[:, None] * weights).flatten(0, 1)
    sums = terms.new_zeros(len(patches.places) + 1, 4).index_add_(0, shown, terms)[:-1]
    return sums[:, :3] / sums[:, 3:].clamp(min=1e-9)
