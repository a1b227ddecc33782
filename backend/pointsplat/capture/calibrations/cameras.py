"""Makes cameras from the ways that calibrations state them. A ValueError says what is wrong with the numbers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pointsplat.capture.calibrations.parsing import numbers
from pointsplat.capture.camera import Camera
from pointsplat.capture.lens import Lens

MAX_SIDE = 2**16
NO_SIZE = (0, 0)

type _Array = NDArray[np.float64]
type _Floats = Sequence[float] | _Array
_PINHOLE = Lens()


def make_camera(name: str, size: _Floats, intrinsics: _Floats, to_world: _Array, lens: Lens = _PINHOLE) -> Camera:
    """`intrinsics` are fx, fy, cx and cy, with the first pixel's centre at 0.5."""
    width, height = size
    if (width, height) != NO_SIZE and not all(1 <= side <= MAX_SIDE and side == int(side) for side in size):
        raise ValueError(f"its size, {width:g} by {height:g}, is not a whole number of pixels from 1 to {MAX_SIDE}")
    fx, fy, cx, cy = map(float, intrinsics)
    if not (0 < fx <= 1e9 and 0 < fy <= 1e9):
        raise ValueError("its focal length is not a positive number")
    if not (abs(cx) < 1e15 and abs(cy) < 1e15):
        raise ValueError("its principal point is not a finite number")
    return Camera(name, int(width), int(height), fx, fy, cx, cy, to_world, None if lens.is_pinhole else lens)


def opencv_camera(
    name: str, size: _Floats, matrix: object, rotation: object, translation: object, lens: Lens = _PINHOLE
) -> Camera:
    """OpenCV's conventions: a pose from world to camera, and the first pixel's centre at 0."""
    fx, skew, cx, below, fy, cy, *last_row = numbers(matrix, "the camera matrix", 9).tolist()
    if not np.allclose([below, *last_row], [0, 0, 0, 1], atol=1e-6):
        raise ValueError("the camera matrix is transposed or scaled: its last row must be 0 0 1")
    to_world = inverse_pose(numbers(rotation, "the rotation", 3, 9), numbers(translation, "the translation", 3))
    lens = replace(lens, skew=skew / fx if fx else 0.0)
    return make_camera(name, size, (fx, fy, cx + 0.5, cy + 0.5), to_world, lens)


def opencv_lens(coefficients: object, fisheye: bool = False) -> Lens:
    if fisheye:
        return Lens(fisheye=True, radial=tuple(numbers(coefficients, "the fisheye distortion", 4).tolist()))
    terms = numbers([] if coefficients is None else coefficients, "the distortion", 0, 4, 5, 8, 12, 14)
    k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, *tilt = np.pad(terms, (0, 14 - len(terms))).tolist()
    if any(tilt):
        raise unsupported("tilted sensor")
    return Lens(False, (k1, k2, k3), (k4, k5, k6) if k4 or k5 or k6 else (), (p1, p2), (s1, s2, s3, s4))


def unsupported(model: str) -> ValueError:
    return ValueError(f"its lens model ({model[:50]}) is not supported: calibrate with another, or undistort first")


def pose(rotation: _Array, position: ArrayLike) -> _Array:
    """[4, 4] from a rotation vector, quaternion (w first) or matrix, less any uniform scale in the matrix."""
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = _rotation_matrix(rotation.ravel()), position
    if not (np.abs(result) < 1e15).all():
        raise ValueError("its pose holds a value that is not a finite number")
    return result


def inverse_pose(rotation: _Array, translation: ArrayLike) -> _Array:
    result = pose(rotation, translation)
    result[:3] = result[:3, :3].T @ np.column_stack([np.eye(3), -result[:3, 3]])
    return result


def matrix_pose(matrix: _Array) -> _Array:
    """From the 12 or 16 numbers of a matrix, by rows."""
    rows = matrix.reshape(-1, 4)
    if (np.abs(rows[3:, :3]) > 1e-6).any():
        raise ValueError("its matrix is transposed: the translation belongs in the last column")
    return pose(rows[:3, :3], rows[:3, 3])


def _rotation_matrix(values: _Array) -> _Array:
    if len(values) == 3:
        half = np.linalg.norm(values) / 2
        values = np.array([np.cos(half), *(values / 2 * np.sinc(half / np.pi))])
    if len(values) == 4:
        if not 0.9 < (length := np.linalg.norm(values)) < 1.1:
            raise ValueError("its quaternion is not of unit length")
        w, x, y, z = values / length
        cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
        return np.asarray(np.eye(3) + 2 * w * cross + 2 * cross @ cross)
    left, (largest, _, smallest), right = np.linalg.svd(values.reshape(3, 3))
    if largest >= 1.02 * smallest:
        raise ValueError("its matrix is not a rotation: the axes must be square to each other and equally long")
    if np.linalg.det(left @ right) < 0:
        raise ValueError("its matrix is mirrored: it needs right-handed axes")
    return np.asarray(left @ right)
