"""Smooth random fields, and random numbers that span scales."""

from collections.abc import Mapping

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from pointsplat.training.scenes.mesh import unit


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def pick(rng: Generator, odds: Mapping[str, float]) -> str:
    return str(rng.choice(list(odds), p=np.array(list(odds.values())) / sum(odds.values())))


def waves(rng: Generator, points: NDArray, wavelength: ArrayLike, count: int = 8) -> NDArray:
    """Noise [N] of unit variance at points [N, 3]; the wavelength may differ by axis."""
    frequencies = unit(rng.normal(size=(count, 3))) * rng.uniform(0.6, 1.4, (count, 1)) * 2 * np.pi
    frequencies /= np.asarray(wavelength)
    phases = (frequencies @ points.T + rng.uniform(0, 2 * np.pi, (count, 1))).astype(np.float32)
    return np.sin(phases).sum(0) * (2 / count) ** 0.5


def clouds(rng: Generator, shape: tuple[int, ...], size: ArrayLike) -> NDArray:
    """Noise [H, W] of about unit variance that tiles, with blobs `size` pixels (down, across) large."""
    rows, columns = np.clip(np.rint(np.divide(shape[:2], size)), 2, shape[:2]).astype(int)
    coarse = rng.standard_normal((rows, columns), np.float32)
    to_coarse = np.array([[columns / shape[1], 0, 2], [0, rows / shape[0], 2]])
    padded = np.pad(coarse, 2, mode="wrap")
    return 1.15 * cv2.warpAffine(padded, to_coarse, (shape[1], shape[0]), flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)
