"""The learned prior that moves the hull onto the subject, by shape and by matching the views."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import msgspec
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pointsplat.device import like, mixed_precision
from pointsplat.footage.atlas import Atlas
from pointsplat.geometry.field import Field, averaged
from pointsplat.geometry.phantoms import without_islands
from pointsplat.geometry.restoring import with_what_masks_need
from pointsplat.kernels.graphs import replayed
from pointsplat.network.evidence import RAY_WIDTH, SHAPE_WIDTH, Evidence
from pointsplat.network.pixels import PIXEL_WIDTH, PixelEncoder, Pixels, look_up
from pointsplat.network.pointwise import by_rows, linear_of_parts
from pointsplat.network.sparse.unet import Level, UNet, pyramid

COARSE_REACH = 1.5  # voxels outside the surface that a coarse pass may fill; it may empty any inside
FINE_REACH = 2.2  # voxels on either side of the surface


class TightenerConfig(msgspec.Struct, frozen=True):
    coarse_widths: tuple[int, ...] = (32, 64, 128, 128)
    fine_widths: tuple[int, ...] = (32, 64, 64, 128)
    views: int = 4
    pixel_blocks: int = 2


class Sculptor(nn.Module):
    """Corrects signed distances on one size of voxel. Untrained, it changes nothing."""

    def __init__(self, widths: Sequence[int], views: int) -> None:
        super().__init__()
        self.depth, each = len(widths), torch.eye(views)
        pairs = torch.stack([a - b for a, b in combinations(each, 2)], 1)
        self.contrasts = nn.Buffer(torch.kron(pairs, torch.eye(PIXEL_WIDTH)), persistent=False)  # subtracts each pair
        self.spread = nn.Buffer(torch.eye(16, pairs.shape[1]).repeat_interleave(PIXEL_WIDTH, 1), persistent=False)
        self.context = nn.Linear(SHAPE_WIDTH + views * RAY_WIDTH + 7, 64)
        self.gates = nn.Linear(64, 16)
        self.fuse = nn.Sequential(
            nn.Linear(64 + (pairs.shape[1] + 1) * PIXEL_WIDTH, 64), nn.SiLU(), nn.Linear(64, widths[0])
        )
        self.unet = UNet(widths)
        self.head = nn.Linear(widths[0], 2)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, evidence: Evidence, features: Tensor, levels: Sequence[Level]) -> tuple[Tensor, Tensor]:
        """Pixel features [M, PIXEL_WIDTH] to each voxel's distance [N] and doubt [N]."""
        tables = evidence.shape, evidence.rays, evidence.rows, evidence.weights
        x = self.unet(by_rows(partial(self._embed, features.float()), *tables), levels)
        change, doubt = self.head(x).float().unbind(1)
        return evidence.distances + change, F.softplus(doubt)

    def _embed(self, features: Tensor, shape: Tensor, rays: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
        # Padding to a multiple of 16 lets the product use the fast matrix units.
        context = F.silu(self.context(torch.cat([shape, rays, shape.new_zeros(len(shape), 7)], 1)))
        seen = look_up(features, rows, weights).flatten(1).to(context.dtype)
        # Two views differ where the voxel is off the surface, or hidden from one: the gates tell those apart.
        differences = (seen @ self.contrasts).abs() * (self.gates(context).sigmoid() @ self.spread)
        return self.fuse[1:](linear_of_parts(self.fuse[0], context, seen[:, :PIXEL_WIDTH], differences))


@dataclass(frozen=True, eq=False)
class Pass:
    evidence: Evidence
    result: Field


class Tightener(nn.Module):
    def __init__(self, config: TightenerConfig) -> None:
        super().__init__()
        self.views = config.views
        self.pixels = PixelEncoder(config.pixel_blocks)
        self.coarse = Sculptor(config.coarse_widths, config.views)
        self.fine = Sculptor(config.fine_widths, config.views)

    def forward(self, atlas: Atlas, pixels: Pixels, *hulls: Field) -> Field:
        """The mean of the surfaces found in each hull, on voxels half as wide as the first's."""
        features = self.features(pixels)
        return averaged([self._surface(atlas, features, hull) for hull in hulls])

    def _surface(self, atlas: Atlas, features: Tensor, hull: Field) -> Field:
        *_, last = self.passes(atlas, features, hull, coarse=1, fine=1)
        return without_islands(atlas, with_what_masks_need(atlas, hull, last.result))

    @torch.no_grad()
    def features(self, pixels: Pixels) -> Tensor:
        with mixed_precision(pixels.inputs.device):
            return replayed(self.pixels, pixels)

    @torch.no_grad()
    def passes(self, atlas: Atlas, features: Tensor, field: Field, coarse: int, fine: int) -> Iterator[Pass]:
        """Each pass judges what the cameras see by the surface that the pass before it left, and overwrites that."""
        field = Field(field.grid, field.distances.clone(), field.doubt.clone())
        for index in range(coarse + fine):
            field = field.doubled() if index == coarse else field
            if index < coarse:
                step = self._pass(self.coarse, atlas, features, field, field.distances < COARSE_REACH)
            else:
                step = self._pass(self.fine, atlas, features, field, field.within(FINE_REACH))
            yield step

    def _pass(self, sculptor: Sculptor, atlas: Atlas, features: Tensor, field: Field, chosen: Tensor) -> Pass:
        evidence = Evidence.of(atlas, field, chosen, self.views)
        if len(evidence.voxels) == 0:
            return Pass(evidence, field)
        phase = like(evidence.voxels, field.grid.first_voxel.round() % 2 ** (sculptor.depth - 1))
        with mixed_precision(features.device):
            distances, doubt = replayed(sculptor, evidence, features, pyramid(evidence.voxels + phase, sculptor.depth))
        where = evidence.voxels.unbind(1)
        field.distances[where], field.doubt[where] = distances, doubt
        return Pass(evidence, field)
