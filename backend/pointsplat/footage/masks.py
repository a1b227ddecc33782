"""From masks as people save them to 0 for background and 255 for the subject."""

import cv2
import numpy as np
from numpy.typing import NDArray

from pointsplat.footage.layers import Layers, white

_NOISE = 8  # of 255; left in a mask's background, it would make the subject seem to fill the frame
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_MOST_BORDER = 0.85  # of the frame's border that a subject may cover
_MOST_GREY = 0.05  # of a painted mask; a photograph has more


def mask_of_file(layers: Layers, lossy: bool) -> NDArray[np.uint8]:
    mask = _brightness(layers.colour if layers.alpha is None else layers.alpha, lossy)
    if layers.alpha is not None and _is_inverted(mask):
        # An eraser leaves holes in the alpha of a painting that is white on black.
        painted = np.minimum(_brightness(layers.colour, lossy), mask)
        grey = (painted > _NOISE) & (painted < 128)
        if painted.max() > 127 and grey.mean() < _MOST_GREY and not _is_inverted(painted):
            mask = painted
    return _denoised(cv2.bitwise_not(mask) if _is_inverted(mask) else mask)


def mask_of_alpha(alpha: np.ndarray) -> NDArray[np.uint8]:
    return _denoised(_to_bytes(_whole(alpha), lossy=False))


def fills_border(mask: np.ndarray) -> bool:
    """True of a mask that is inverted, or white all over."""
    return bool(np.concatenate(_sides(mask)).mean() > _MOST_BORDER)


def _brightness(pixels: np.ndarray, lossy: bool) -> np.ndarray:
    matte = _whole(pixels)
    return _to_bytes(np.maximum.reduce(cv2.split(matte)) if matte.ndim == 3 else matte, lossy)


def _whole(matte: np.ndarray) -> np.ndarray:
    if matte.dtype.kind != "f":
        return matte
    return np.rint(255 * np.nan_to_num(matte.astype(np.float32)).clip(0, 1)).astype(np.uint8)


def _to_bytes(matte: np.ndarray, lossy: bool) -> np.ndarray:
    subject = _subject_value(matte, lossy)
    return matte if subject == white(matte) == 255 else cv2.convertScaleAbs(matte, alpha=255 / subject)


def _subject_value(matte: np.ndarray, lossy: bool) -> int:
    """The value that stands for the subject. A faint mask holds either labels, such as 0 and 1, or only noise."""
    peak = int(matte.max())
    if peak > white(matte) // 4:
        return peak
    # Labels are flat regions on black, with sharp edges. Grain is not flat, haze has no edges, and JPEG blurs labels.
    steps = cv2.morphologyEx(matte, cv2.MORPH_GRADIENT, _NEIGHBOURS)
    flat = matte[(steps == 0) & (matte > 0)]
    labelled = matte.min() == 0 and 2 * flat.size > np.count_nonzero(matte) and steps.max() >= min(peak, 2)
    return int(flat.min()) if labelled and not lossy else white(matte)


def _is_inverted(mask: np.ndarray) -> bool:
    """A subject may leave the frame on any side, but it does not cover two sides from end to end."""
    return sum(bool(side.mean() > 0.99) for side in _sides(mask)) >= 2 or fills_border(mask)


def _sides(mask: np.ndarray) -> list[np.ndarray]:
    return [side > 127 for side in (*mask[[0, -1]], *mask.T[[0, -1]])]


def _denoised(mask: np.ndarray) -> NDArray[np.uint8]:
    return np.asarray(cv2.threshold(mask, _NOISE, 0, cv2.THRESH_TOZERO)[1], np.uint8)
