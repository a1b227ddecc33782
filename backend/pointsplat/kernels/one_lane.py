"""What the names of `lanes` mean on CUDA, where the hardware runs threads side by side and each has one lane."""

import numpy as np

from pointsplat.kernels.jit import Floats, inline

__all__ = ["WIDTH", "any_of", "floor", "full", "gather", "load", "store", "where"]

WIDTH = 1


@inline
def full(x: float) -> np.float32:
    return np.float32(x)


@inline
def where(mask: bool, a: float, b: float) -> float:
    return a if mask else b


@inline
def any_of(mask: bool) -> bool:
    return mask


@inline
def floor(x: float) -> np.float32:
    whole = np.float32(np.int32(x))
    return whole - np.float32(1) if whole > x else whole


@inline
def load(array: Floats, row: int, column: int) -> np.float32:
    return array[row, column]


@inline
def store(array: Floats, row: int, column: int, value: float) -> None:
    array[row, column] = value


@inline
def gather(volume: Floats, i: float, j: float, k: float, wanted: bool) -> np.float32:
    return volume[int(i), int(j), int(k)] if wanted else np.float32(0)
