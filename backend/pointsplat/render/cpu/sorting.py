"""An exact radix sort of one tile's splats by depth."""

import numpy as np

from pointsplat.kernels.jit import Floats, Ints, inline
from pointsplat.render.cpu import layout as at

_BITS = 8
RADIX = 1 << _BITS


@inline
def _sort_by_digit(keys: Ints, shift: int, source: Ints, target: Ints, cursors: Ints) -> None:
    for digit in range(RADIX):
        cursors[digit] = 0
    for key in keys:
        cursors[key >> shift & RADIX - 1] += 1
    start = 0
    for digit in range(RADIX):
        cursors[digit], start = start, start + cursors[digit]
    for item in source:
        digit = keys[np.uint32(item)] >> shift & RADIX - 1
        target[np.uint32(cursors[digit])] = item
        cursors[digit] += 1


@inline
def sort_by_depth(footprints: Floats, splats: Ints, order: Ints, scratch: Ints) -> None:
    """Fills `order` [M] with indices into `splats` [M], nearest first. `scratch` is [2 * M + RADIX] or longer."""
    count = len(splats)
    keys, source, target, cursors = scratch[:count], order, scratch[count : 2 * count], scratch[2 * count :]
    nearest, furthest = 2**31, 0
    for i in range(count):
        # Positive floats sort as their bits do.
        key = int(np.float32(footprints[splats[i], at.DEPTH]).view(np.int32))
        keys[i], order[i], nearest, furthest = key, i, min(nearest, key), max(furthest, key)
    for i in range(count):
        keys[i] -= nearest
    shift = 0
    while (furthest - nearest) >> shift > 0:
        _sort_by_digit(keys, shift, source, target, cursors)
        source, target, shift = target, source, shift + _BITS
    for i in range(count):
        order[i] = source[i]
