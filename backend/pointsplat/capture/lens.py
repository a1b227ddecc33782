"""How a real lens departs from a pinhole."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

type _Array = NDArray[np.floating]


@dataclass(frozen=True)
class Lens:
    """Works on the plane one unit ahead of the camera, so it holds for any crop or size of the picture.

    The steps apply in the order of the fields. Names and signs are OpenCV's.
    """

    fisheye: bool = False  # a ray lands as far from the centre as its angle, not its tangent
    radial: tuple[float, ...] = ()  # multiplies by 1 + k1 r² + k2 r⁴ + ...
    divisor: tuple[float, ...] = ()  # divides by the same kind of series
    tangential: tuple[float, float] = (0.0, 0.0)  # p1, p2
    prism: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)  # s1 to s4
    skew: float = 0.0  # the camera matrix's skew, over fx

    def __post_init__(self) -> None:
        if len(self._terms) > 32 or not all(abs(term) < 1e15 for term in self._terms):
            raise ValueError("its lens distortion is not a short list of finite numbers")

    @property
    def _terms(self) -> tuple[float, ...]:
        return *self.radial, *self.divisor, *self.tangential, *self.prism, self.skew

    @property
    def is_pinhole(self) -> bool:
        return not (self.fisheye or any(self._terms))

    def distort(self, x: _Array, y: _Array) -> tuple[_Array, _Array]:
        """Where the rays through (x, y, 1) land. NaN past the radius at which the model folds back on itself."""
        if self.fisheye:
            radius = np.maximum(np.hypot(x, y), 1e-12)
            shrink = np.arctan(radius) / radius
            x, y = x * shrink, y * shrink
        r2 = x * x + y * y
        r2 = np.where(r2 <= self._reach() ** 2, r2, np.nan)
        gain, (p1, p2), (s1, s2, s3, s4) = self._gain(r2), self.tangential, self.prism
        gain += 2 * (p1 * y + p2 * x)
        x, y = x * gain + r2 * (p2 + s1 + s2 * r2), y * gain + r2 * (p1 + s3 + s4 * r2)
        return x + self.skew * y, y

    def _gain(self, r2: _Array) -> _Array:
        return _series(self.radial, r2) / _series(self.divisor, r2)

    def _reach(self) -> float:
        radii = np.tan(np.linspace(0, 1.57, 2000))
        with np.errstate(all="ignore"):
            (folds,) = np.nonzero(~(np.diff(radii * self._gain(radii**2)) > 0))
        return float(radii[folds[0]]) if len(folds) else np.inf


def _series(coefficients: tuple[float, ...], r2: _Array) -> _Array:
    total = np.zeros_like(r2)
    for coefficient in reversed(coefficients):
        total = (total + coefficient) * r2
    return total + 1
