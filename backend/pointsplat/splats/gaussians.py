"""One frame of splats."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

SH_DC = 0.28209479177387814  # sRGB colour = 0.5 + SH_DC * sh[:, 0]


@dataclass(frozen=True, eq=False)
class Gaussians[Array]:
    """Float32 numpy arrays in files and messages, torch tensors in the pipeline."""

    means: Array  # [N, 3]
    scales: Array  # [N, 3], standard deviations; a disc's normal is its third axis
    rotations: Array  # [N, 4], unit quaternions as w, x, y, z
    opacities: Array  # [N], 0 to 1
    sh: Array  # [N, (degree + 1)², 3], in 3DGS order
    velocities: Array | None = None  # [N, 3], in units per second

    @staticmethod
    def joined[Other](
        parts: "Sequence[Gaussians[Other]]", concatenate: Callable[[list[Other]], Other]
    ) -> "Gaussians[Other]":
        return Gaussians(**{name: concatenate([part.arrays[name] for part in parts]) for name in parts[0].arrays})

    @property
    def arrays(self) -> dict[str, Array]:
        """The fields that are there, by name."""
        return {name: array for name, array in vars(self).items() if array is not None}

    @property
    def degree(self: "Gaussians[np.ndarray]") -> int:
        return math.isqrt(self.sh.shape[1]) - 1

    def of_degree(self: "Gaussians[np.ndarray]", degree: int) -> "Gaussians[np.ndarray]":
        """With harmonics dropped, or added as zeros."""
        kept = self.sh[:, : (degree + 1) ** 2]
        return replace(self, sh=np.pad(kept, ((0, 0), (0, (degree + 1) ** 2 - kept.shape[1]), (0, 0))))

    def where(self: "Gaussians[np.ndarray]", kept: np.ndarray) -> "Gaussians[np.ndarray]":  # kept [N], bool
        return self if kept.all() else self.map(lambda array: array.compress(kept, axis=0))

    def finite(self: "Gaussians[np.ndarray]") -> "Gaussians[np.ndarray]":
        """Without those that have a value that is not finite, or no rotation."""
        kept = np.vecdot(self.rotations, self.rotations) > 0
        for array in self.arrays.values():
            if not (finite := np.isfinite(array)).all():
                kept &= finite.reshape(len(array), -1).all(axis=1)
        return self.where(kept)

    def map[Other](self, convert: Callable[[Array], Other]) -> "Gaussians[Other]":
        return Gaussians(**{name: convert(array) for name, array in self.arrays.items()})
