"""Where a take stands in a scene."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pointsplat.capture.camera import Camera, upright_rotation
from pointsplat.splats.gaussians import Gaussians

_TYPICAL_HEIGHT = 1.75
_ENOUGH_SPLATS = 10_000


def find_placement(cameras: Sequence[Camera], gaussians: Gaussians[np.ndarray]) -> NDArray[np.float64]:
    """The matrix [4, 4] that stands the subject on the origin: +Z up, in metres."""
    rotation = upright_rotation(cameras)
    stride = 1 + len(gaussians.means) // _ENOUGH_SPLATS
    means, opacities = gaussians.means[::stride], gaussians.opacities[::stride]
    solid = (opacities >= np.nanmax(opacities) / 4) & np.isfinite(means).all(axis=1)
    ordered = np.sort(means[solid] @ rotation.T, axis=0)
    strays = len(ordered) // 1000  # which must not move the floor
    low, high = ordered[strays], ordered[-1 - strays]
    scale = _metres_per_unit(high[2] - low[2])
    feet = np.append((low[:2] + high[:2]) / 2, low[2])
    placement = np.eye(4)
    placement[:3, :3], placement[:3, 3] = scale * rotation, -scale * feet
    return placement


def _metres_per_unit(height: float) -> float:
    if 0.6 <= height <= 3.5 or height == 0:  # from a crouch to a ball held overhead
        return 1.0
    metric = (unit for unit in (0.1, 0.01, 0.001) if 1.0 <= height * unit <= 2.5)
    return next(metric, _TYPICAL_HEIGHT / height)
