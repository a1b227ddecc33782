"""From a shot's file bytes to a view's pixels."""

import cv2
import numpy as np
from numpy.typing import NDArray

from pointsplat.capture.capture import Capture
from pointsplat.capture.shot import ImageFile, Shot
from pointsplat.errors import PointSplatError
from pointsplat.footage.view import View

_TO_RGB = {1: cv2.COLOR_GRAY2RGB, 3: cv2.COLOR_BGR2RGB, 4: cv2.COLOR_BGRA2RGB}
_JPEG = b"\xff\xd8"
_NOISE = 8  # of 255; left in a mask's background, it would make the subject seem to fill the frame
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def decode_frame(capture: Capture, frame: int) -> list[View]:
    return [decode_shot(capture.read_shot(camera, frame)) for camera in capture.cameras]


def decode_shot(shot: Shot) -> View:
    pixels = _decode(shot.image, shot)
    matte = _matte(_decode(shot.mask, shot)) if shot.mask else _alpha(pixels)
    if matte is None:
        raise _error(shot, shot.image, "has no transparency, and the calibration gives it no mask_path")
    image = _to_bytes(cv2.cvtColor(pixels, _TO_RGB[pixels.shape[2]]), white=np.iinfo(pixels.dtype).max)
    mask = _to_bytes(matte, _subject_value(matte, lossy=(shot.mask or shot.image).data.startswith(_JPEG)))
    return View(shot.camera, image, mask * (mask > _NOISE))


def _decode(file: ImageFile, shot: Shot) -> np.ndarray:
    """Pixels [H, W, C] as stored: grey, BGR or BGRA."""
    pixels = cv2.imdecode(np.frombuffer(file.data, np.uint8), cv2.IMREAD_UNCHANGED) if file.data else None
    if pixels is None:
        raise _error(shot, file, "is damaged, or is not a PNG, JPEG or WebP image")
    if pixels.dtype not in (np.uint8, np.uint16):
        raise _error(shot, file, "is not an 8-bit or 16-bit image")
    (height, width), camera = pixels.shape[:2], shot.camera
    if (width, height) != (camera.width, camera.height):
        raise _error(shot, file, f"is {width}x{height}, but the calibration says {camera.width}x{camera.height}")
    return np.atleast_3d(pixels)


def _alpha(pixels: np.ndarray) -> np.ndarray | None:
    """An alpha channel that is opaque all over says nothing about the subject."""
    if pixels.shape[2] == 4 and pixels[..., 3].min() < np.iinfo(pixels.dtype).max:
        return pixels[..., 3]
    return None


def _matte(pixels: np.ndarray) -> np.ndarray:
    alpha = _alpha(pixels)
    return np.maximum.reduce(cv2.split(pixels)[:3]) if alpha is None else alpha


def _subject_value(matte: np.ndarray, lossy: bool) -> int:
    """The value that stands for the subject. A faint mask holds either labels, such as 0 and 1, or only noise."""
    peak, white = int(matte.max()), int(np.iinfo(matte.dtype).max)
    if peak > white // 4:
        return peak
    # Labels are flat regions on black, with sharp edges. Grain is not flat, haze has no edges, and JPEG blurs labels.
    steps = cv2.morphologyEx(matte, cv2.MORPH_GRADIENT, _NEIGHBOURS)
    flat = matte[(steps == 0) & (matte > 0)]
    labelled = matte.min() == 0 and 2 * flat.size > np.count_nonzero(matte) and steps.max() >= min(peak, 2)
    return int(flat.min()) if labelled and not lossy else white


def _to_bytes(pixels: np.ndarray, white: int) -> NDArray[np.uint8]:
    return np.asarray(cv2.convertScaleAbs(pixels, alpha=255 / white), np.uint8)


def _error(shot: Shot, file: ImageFile, problem: str) -> PointSplatError:
    return PointSplatError(f"Camera {shot.camera.name}, frame {shot.frame}: {file.name} {problem}.")
