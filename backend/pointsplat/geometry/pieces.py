"""Which cells hang together. `scipy.ndimage.label` would spend most of its time on the empty space around them."""

import numba
import numpy as np
from numpy.typing import NDArray

from pointsplat.kernels.jit import inline


@numba.njit(cache=True, nogil=True)
def pieces_of(cells: NDArray[np.int64]) -> NDArray[np.int64]:
    """[N]: numbers from 0 up, shared by cells that share a face. The cells [N, 3] are in rising order."""
    places, leaders = cells[:, 0] << 40 | cells[:, 1] << 20 | cells[:, 2], np.arange(len(cells))
    for step in 1, 1 << 20, 1 << 40:
        before = 0
        for cell in range(len(cells)):
            while places[before] < places[cell] - step:
                before += 1
            if places[before] == places[cell] - step:
                one, other = _leader(leaders, cell), _leader(leaders, before)
                leaders[max(one, other)] = min(one, other)
    count = 0
    for cell in range(len(cells)):  # leaders come before those that they lead, so they have their numbers by then
        leaders[cell], count = (count, count + 1) if leaders[cell] == cell else (leaders[leaders[cell]], count)
    return leaders


@inline
def _leader(leaders: NDArray[np.int64], cell: int) -> int:
    while leaders[cell] != cell:
        leaders[cell] = leaders[leaders[cell]]
        cell = leaders[cell]
    return cell
