"""Which splats touch each tile, for gsplat's rasteriser. Its own listing waits for the GPU, so no graph can hold it."""

from dataclasses import dataclass

import torch
from torch import Tensor

TILE = 8  # pixels; gsplat's usual 16 is slower with splats as small as ours
SPARE_ROWS = 16  # of tiles below the picture, which share the entries that are left over


@dataclass(frozen=True, eq=False)
class Listing:
    splats: Tensor  # [E] int32: each entry's splat, by tile and then nearest first
    starts: Tensor  # [rows + SPARE_ROWS, columns] int32: each tile's first entry
    needed: Tensor  # the number of entries that would hold every splat


def list_by_tile(centres: Tensor, radii: Tensor, depths: Tensor, width: int, height: int, room: int | None) -> Listing:
    """For centres [N, 2] and radii [N, 2] in pixels, and depths [N]. A radius of zero culls.

    With `room`, the list has that length and nothing waits for the device. The furthest splats give way.
    """
    columns, rows, order = -(-width // TILE), -(-height // TILE), depths.argsort(stable=True)
    first, spans = tiles_touched(centres[order], radii[order], width, height)
    across, down = spans.unbind(1)
    counts, corners = across * down, torch.add(first[:, 0], first[:, 1], alpha=columns).int()
    ends = counts.cumsum(0, dtype=torch.int32)

    entries = torch.arange(room or max(int(ends[-1]), 1), dtype=torch.int32, device=depths.device)
    owners = torch.searchsorted(ends[:-1], entries, right=True)
    start, corner, span = torch.stack([ends - counts, corners, across.clamp(min=1)])[:, owners]
    tiles = torch.add(corner + (entries - start) % span, (entries - start) // span, alpha=columns)
    tiles, by_tile = torch.where(entries < ends[-1], tiles, entries % (SPARE_ROWS * columns) + rows * columns).sort(
        stable=True
    )
    every_tile = torch.arange((rows + SPARE_ROWS) * columns, dtype=torch.int32, device=depths.device)
    starts = torch.searchsorted(tiles, every_tile, out_int32=True).view(-1, columns)
    return Listing(order.int()[owners[by_tile]], starts, ends[-1])


def tiles_touched(centres: Tensor, radii: Tensor, width: int, height: int) -> tuple[Tensor, Tensor]:
    """Each splat's first tile [N, 2], and how many it spans across and down [N, 2]."""
    first, end = ((centres - radii) / TILE).floor_().clamp_(min=0), ((centres + radii) / TILE).ceil_()
    end[:, 0].clamp_(max=-(-width // TILE))
    end[:, 1].clamp_(max=-(-height // TILE))
    return first, torch.where(radii > 0, (end - first).clamp_(min=0), 0).int()
