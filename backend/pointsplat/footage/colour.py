"""Bringing footage of any depth and gamut to 8-bit sRGB."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

Primaries = Sequence[float]  # x and y of red, green, blue and white

SRGB = (0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.3127, 0.329)
BT2020 = (0.708, 0.292, 0.17, 0.797, 0.131, 0.046, 0.3127, 0.329)
# By how the Color Interop Forum names linear spaces, as in lin_ap1_scene.
GAMUTS = {
    "lin_ap0": (0.7347, 0.2653, 0.0, 1.0, 0.0001, -0.077, 0.32168, 0.33767),
    "lin_ap1": (0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.32168, 0.33767),
    "lin_adobergb": (0.64, 0.33, 0.21, 0.71, 0.15, 0.06, 0.3127, 0.329),
    "lin_p3d65": (0.68, 0.32, 0.265, 0.69, 0.15, 0.06, 0.3127, 0.329),
    "lin_rec2020": BT2020,
}
PQ, HLG = HDR_TRANSFERS = 16, 18  # their codes in ITU-T H.273
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])


def to_srgb_bytes(colour: np.ndarray) -> NDArray[np.uint8]:
    """[H, W, 3] from grey or RGB. Floats are linear, and clip at white."""
    if colour.dtype.kind == "f":
        colour = _srgb_of_halves()[colour.astype(np.float16, copy=False).view(np.uint16)]
    elif colour.dtype == np.uint16:
        colour = cv2.convertScaleAbs(colour, alpha=1 / 257)
    return np.asarray(cv2.cvtColor(colour, cv2.COLOR_GRAY2RGB) if colour.ndim == 2 else colour, np.uint8)


def hdr_to_linear(pixels: NDArray[np.uint16], transfer: int) -> NDArray[np.float32]:
    """Scaled so that a white sheet of paper, which ITU-R BT.2408 puts at 203 nits or 75% of HLG, is 1."""
    return _linear_of_hdr(transfer)[pixels]


def with_srgb_primaries(linear: np.ndarray, primaries: Primaries) -> np.ndarray:
    if np.allclose(primaries, SRGB, atol=1e-3):
        return linear
    matrix = np.linalg.pinv(_to_cones(SRGB)) @ _to_cones(primaries)
    return cv2.transform(linear.astype(np.float32, copy=False), matrix)


def _to_cones(primaries: Primaries) -> NDArray[np.float64]:
    """RGB to cone responses [3, 3], in which white is 1, 1, 1 whatever its tint."""
    x, y = np.reshape(primaries, (4, 2)).T
    cones = _BRADFORD @ np.stack([x, y, 1 - x - y])
    rgb = cones[:, :3] / cones[:, 3:]
    return np.asarray(rgb * np.linalg.pinv(rgb).sum(axis=1))


@cache
def _srgb_of_halves() -> NDArray[np.uint8]:
    with np.errstate(invalid="ignore"):
        linear = np.nan_to_num(np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)).clip(0, 1)
    return np.rint(255 * np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)).astype("u1")


@cache
def _linear_of_hdr(transfer: int) -> NDArray[np.float32]:
    signal = np.linspace(0, 1, 2**16)
    if transfer == PQ:
        power = signal ** (1 / 78.84375)
        linear = 10_000 / 203 * ((power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)
    else:
        scene = np.where(signal > 0.5, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12, signal**2 / 3)
        linear = scene / np.interp(0.75, signal, scene)
    return np.asarray(linear, np.float32)
