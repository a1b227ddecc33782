"""Each pixel's distance to the edge of a mask, to a fraction of a pixel."""

import math

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

REACH = 5  # pixels from the edge; further out, whole-pixel distances are good enough


def outline_distances(mask: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Signed distances [H, W] in pixels, negative inside, to where `mask` [H, W] is half covered."""
    inside = (mask > 127).view(np.uint8)
    outward, inward = (cv2.distanceTransform(side, cv2.DIST_L2, cv2.DIST_MASK_5) for side in (1 - inside, inside))
    # A mask that fills its frame has no edge to measure to.
    distances = np.minimum(outward + inward, np.float32(sum(mask.shape))) - np.float32(0.5)
    distances[distances < REACH - 1] = REACH
    _measure_near_edges(distances, np.pad(mask, 1, mode="edge"))
    return np.where(inside, -distances, distances)


@numba.njit(cache=True, fastmath=True, nogil=True)
def _measure_near_edges(distances: NDArray[np.float32], padded: NDArray[np.uint8]) -> None:
    height, width = distances.shape
    for y in range(height):
        for x in range(width):
            for dx, dy in ((1, 0), (0, 1)):
                here, there = float(padded[y + 1, x + 1]), float(padded[y + 1 + dy, x + 1 + dx])
                if (here > 127) != (there > 127):
                    t = (127.5 - here) / (there - here)
                    ax, ay = _slope(padded, x, y)
                    bx, by = _slope(padded, x + dx, y + dy)
                    _stamp_edge(distances, x + t * dx, y + t * dy, ax + t * (bx - ax), ay + t * (by - ay))


@numba.njit(inline="always")
def _slope(padded: NDArray[np.uint8], x: int, y: int) -> tuple[float, float]:
    across, down = 0.0, 0.0
    for k in range(3):
        weight = 2.0 if k == 1 else 1.0
        across += weight * (float(padded[y + k, x + 2]) - float(padded[y + k, x]))
        down += weight * (float(padded[y + 2, x + k]) - float(padded[y, x + k]))
    return across, down


@numba.njit(inline="always")
def _stamp_edge(distances: NDArray[np.float32], x: float, y: float, nx: float, ny: float) -> None:
    """Lowers the distances around a pixel-long piece of edge at (x, y) whose normal is (nx, ny)."""
    length = math.sqrt(nx * nx + ny * ny)
    nx, ny = (nx / length, ny / length) if length > 0 else (1.0, 0.0)
    for row in range(max(int(y) - REACH + 1, 0), min(int(y) + REACH + 1, distances.shape[0])):
        for column in range(max(int(x) - REACH + 1, 0), min(int(x) + REACH + 1, distances.shape[1])):
            across = (column - x) * nx + (row - y) * ny
            beyond = max(abs((row - y) * nx - (column - x) * ny) - 0.5, 0.0)
            distances[row, column] = min(distances[row, column], math.sqrt(across * across + beyond * beyond))
