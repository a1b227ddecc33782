"""What a rig's poses say about its stage: where the middle is, and which way is up."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pointsplat.capture.camera import Camera

type Vector = NDArray[np.float64]  # [3]
type Points = NDArray[np.floating]  # a row each

_DIRECTIONS = 1500  # over half a sphere: about 4 degrees apart
_AXES = np.vstack([np.eye(3), -np.eye(3)])
# How near to up a world axis must be: by itself, and with other evidence.
_LEVEL, _EVIDENT = np.cos(np.radians([4, 15]))


def meeting_point(origins: NDArray[np.float64], directions: NDArray[np.float64]) -> Vector:
    """Where most of some lines [N, 3] come closest."""
    units = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    across, weights = np.eye(3) - units[:, :, None] * units[:, None], np.ones(len(units))
    middle = np.median(origins, axis=0)  # the answer along parallel lines
    for _ in range(8):
        pull = np.einsum("n,nij,nj->i", weights, across, origins - middle)
        point = middle + np.linalg.lstsq(np.tensordot(weights, across, 1), pull)[0]
        misses = np.linalg.norm(np.einsum("nij,nj->ni", across, origins - point), axis=1)
        weights = 1 / (misses + np.median(misses) + 1e-12) ** 2
    return point


def stage_centre(cameras: Sequence[Camera]) -> Vector:
    poses = np.array([camera.to_world for camera in cameras])
    return meeting_point(poses[:, :3, 3], poses[:, :3, 2])


def pixel_width(cameras: Sequence[Camera], point: NDArray[np.floating]) -> float:
    """Of a typical camera's pixel, at a point [3]."""
    return float(np.median([np.linalg.norm(camera.position - point) / camera.fx for camera in cameras]))


def find_up(cameras: Sequence[Camera], subject: Points | None = None, hint: ArrayLike | None = None) -> Vector:
    """The unit up direction, even of cameras that are rolled, on their sides or upside down.

    The subject's points, and the up that the calibration's format implies, settle doubts.
    """
    poses = np.array([camera.to_world for camera in cameras])
    stated = np.zeros(3) if hint is None else np.asarray(hint, np.float64)
    up = _levelled(poses, _rough_vertical(poses, subject))
    if _upness(up, poses, subject) + 0.8 * up @ stated < 0:
        up = -up
    if up @ stated > _EVIDENT:
        return stated
    axis = _AXES[(_AXES @ up).argmax()]
    evident = subject is not None and stands_on_zero(subject @ axis, hover=0.1)
    return axis if axis @ up > (_EVIDENT if evident else _LEVEL) else up


def turn_upright(up: Vector) -> NDArray[np.float64]:
    """The rotation [3, 3] that turns a unit vector to +Z, the short way."""
    x, y, z = up
    if z < -1 + 1e-9:
        return np.diag([1.0, -1.0, -1.0])
    turn = np.array([[0, 0, -x], [0, 0, -y], [x, y, 0]])
    return np.asarray(np.eye(3) + turn + turn @ turn / (1 + z))


def extent(values: NDArray[np.floating]) -> NDArray[np.float64]:
    """The least and the greatest [2, ...] of some values [N, ...], but for a few strays."""
    strays = len(values) // 1000
    return np.sort(values, axis=0)[[strays, -1 - strays]].astype(np.float64)


def stands_on_zero(heights: NDArray[np.floating], hover: float = 0.02) -> bool:
    """Whether the subject is at most `hover` of its height above zero. No camera sees soles, so it may swell below."""
    low, high = extent(heights)
    return bool(-0.1 * (high - low) < low < hover * (high - low))


def _rough_vertical(poses: NDArray[np.float64], subject: Points | None) -> Vector:
    """Up or down. Cameras are tilted freely, but keep one edge of the frame about level."""
    z = (np.arange(_DIRECTIONS) + 0.5) / _DIRECTIONS
    around = np.arange(_DIRECTIONS) * np.pi * (3 - np.sqrt(5))
    trials = np.column_stack([np.sqrt(1 - z**2) * np.cos(around), np.sqrt(1 - z**2) * np.sin(around), z])
    across, down, ahead = np.abs(trials @ poses[:, :3, :3]).transpose(2, 0, 1)  # [V, _DIRECTIONS] each
    # A level ring could as well be a wheel of cameras on their sides, but rigs stand around a subject, not over it.
    costs = (np.minimum(across, down).clip(max=0.3) + 0.1 * (down < across) + 0.5 * ahead**2).mean(0)
    shape = 0.2 * _spread(poses[:, :3, 3]) - (0 if subject is None else 0.1 * _spread(subject))  # flat rig, tall people
    return np.asarray(trials[(costs + np.einsum("ni,ij,nj->n", trials, shape, trials)).argmin()])


def _levelled(poses: NDArray[np.float64], vertical: Vector) -> Vector:
    """Square to the cameras' level edges, and the less those agree, the more square to the plane of the rig."""
    x, y = poses[:, :3, 0], poses[:, :3, 1]
    landscape = (np.abs(x @ vertical) <= np.abs(y @ vertical))[:, None]
    level, raised = np.where(landscape, x, y), np.where(landscape, y, x)
    held = np.sign(raised @ vertical) @ raised
    rig = 200 * _spread(poses[:, :3, 3]) + 30 * np.eye(3)  # the ridge lets `held` decide what nothing else does
    stray = max(1.2 / len(poses), 0.1)  # radians of roll; a larger rig is quicker to take a camera for the odd one out
    for _ in range(8):
        rolls = level @ vertical
        weights = 1 / (1 + (rolls / stray) ** 2) ** 2
        variance = np.average(rolls**2, weights=weights) + 0.005**2
        vertical = np.linalg.solve((level.T * weights) @ level / variance + rig, held)
        vertical /= np.linalg.norm(vertical)
    return vertical


def _upness(vertical: Vector, poses: NDArray[np.float64], subject: Points | None) -> float:
    """Positive for up, negative for down: a vote, in which it takes two others to overrule how the cameras are held."""
    vote = -np.mean((poses[:, :3, 1] + 0.6 * poses[:, :3, 2]) @ vertical)  # cameras look down more often than up
    if subject is not None and np.ptp(heights := subject @ vertical):
        above = (np.median(poses[:, :3, 3] @ vertical) - extent(heights).mean()) / np.ptp(heights)
        vote += 0.8 * (np.clip(2 * above, -1, 1) + stands_on_zero(heights) - stands_on_zero(-heights))
    return float(vote)


def _spread(points: Points) -> NDArray[np.float64]:
    """The covariance [3, 3], scaled to a trace of one."""
    covariance = np.cov(points.T, bias=True)
    return np.asarray(covariance / (covariance.trace() or 1))
