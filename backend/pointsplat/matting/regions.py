"""Shapes in black and white pictures."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

type Flags = NDArray[np.bool_]


def dilated(pixels: Flags, reach: int) -> Flags:
    return cv2.dilate(pixels.view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8)) > 0


def eroded(pixels: Flags, reach: int) -> Flags:
    return ~dilated(~pixels, reach)


def opened(pixels: Flags, reach: int) -> Flags:
    """Without the parts that are thinner than a square of that reach."""
    return dilated(eroded(pixels, reach), reach)


def regions_of(pixels: Flags) -> NDArray[np.int32]:
    """Numbers the connected regions from 1."""
    return np.asarray(cv2.connectedComponents(pixels.view(np.uint8), connectivity=4)[1], np.int32)


def totals(regions: NDArray[np.int32], values: np.ndarray | None = None) -> np.ndarray:
    """Each region's sum of the values, or its area."""
    return np.bincount(regions.ravel(), None if values is None else values.ravel())


def despeckled(pixels: Flags, area: float) -> Flags:
    """Without pinholes and specks of less than the area."""
    for _ in ("pinholes", "specks"):
        regions = regions_of(~pixels)
        pixels = ~pixels & (totals(regions) >= area)[regions]
    return pixels


def blobs(pixels: Flags, most: int | None = None) -> Iterator[tuple[int, int, Flags]]:
    """The left, top and cropped pixels of each connected region, largest first."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(pixels.view(np.uint8))
    for label in 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")[:most]:
        left, top, width, height = stats[label, :4].tolist()
        yield left, top, labels[top : top + height, left : left + width] == label
