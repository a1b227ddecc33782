"""Lists the splats that touch each tile, and sums what the tiles found out about each splat.

An entry is one splat in one tile's list. Entries are laid out by tile and then by splat, so each chunk
of splats owns one run in each tile: threads need no locks, and their number changes no result.
"""

from typing import NamedTuple

import numpy as np
from numba import prange

from pointsplat.kernels.jit import Floats, Ints, inline, kernel
from pointsplat.render.cpu import layout as at


class Bins(NamedTuple):
    splats: Ints  # [E], each entry's splat
    runs: Ints  # [tiles, chunks + 1], each run's first entry, then the tile's end


def bin_splats(footprints: Floats, width: int, height: int) -> Bins:  # [N, FOOTPRINT_COLUMNS]
    columns, rows = (-(-size // (at.TILE * at.BLOCK)) for size in (width, height))
    counts = np.zeros((-(-len(footprints) // at.CHUNK) + 1, rows * columns), np.int32)
    _walk(footprints, columns, counts[1:], np.empty(0, np.int32))
    if (entries := counts.sum()) >= 2**31:
        raise MemoryError(f"the splats overlap {entries} tiles in all, which is too many to list")
    runs = counts.T.cumsum(dtype=np.int32).reshape(counts.T.shape)
    splats = np.empty(entries, np.int32)
    _walk(footprints, columns, runs.T[:-1].copy(), splats)
    return Bins(splats, runs)


@inline
def _tiles(footprints: Floats, splat: int, low: int, high: int) -> range:
    return range(int(footprints[splat, low]) // at.TILE, (int(footprints[splat, high]) + at.TILE - 1) // at.TILE)


@inline
def _walk_chunk(footprints: Floats, first: int, columns: int, cursors: Ints, splats: Ints) -> None:
    for splat in range(first, min(first + at.CHUNK, len(footprints))):
        for row in _tiles(footprints, splat, at.TOP, at.BOTTOM):
            for column in _tiles(footprints, splat, at.LEFT, at.RIGHT):
                tile = row * columns + column
                if len(splats):
                    splats[cursors[tile]] = splat
                cursors[tile] += 1


@kernel
def _walk(footprints: Floats, columns: int, cursors: Ints, splats: Ints) -> None:
    """Advances `cursors` [chunks, tiles] by one for each entry, and writes the entries if there is room for any."""
    for chunk in prange(len(cursors)):
        _walk_chunk(footprints, chunk * at.CHUNK, columns, cursors[chunk], splats)


@inline
def _sum_chunk(splats: Ints, runs: Ints, chunk: int, d_entries: Floats, d_footprints: Floats) -> None:
    for column in range(at.GRADIENT_COLUMNS + 1):
        for own in range(chunk * at.CHUNK, min((chunk + 1) * at.CHUNK, d_footprints.shape[1])):
            d_footprints[column, np.uint32(own), 0] = 0
    for tile in range(len(runs)):
        for entry in range(runs[tile, chunk], runs[tile, chunk + 1]):
            splat = np.uint32(splats[entry])
            for column in range(at.GRADIENT_COLUMNS):
                d_footprints[column, splat, 0] += d_entries[entry, column]
            d_footprints[at.GRADIENT_COLUMNS, splat, 0] = 1


@kernel
def sum_entries(splats: Ints, runs: Ints, d_entries: Floats, d_footprints: Floats) -> None:
    """Fills `d_footprints` [GRADIENT_COLUMNS + 1, N, 1]. The last row marks the splats that have entries."""
    for chunk in prange(runs.shape[1] - 1):
        _sum_chunk(splats, runs, chunk, d_entries, d_footprints)
