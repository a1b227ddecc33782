"""A mask, made small enough to test on every frame."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from pointsplat.capture.camera import Camera, Matrix
from pointsplat.footage.outline import outline_distances
from pointsplat.footage.view import View

PIXELS = 15_000  # of the subject, roughly
MARGIN = 4  # pixels kept around the mask
SAMPLES = 800


@dataclass(frozen=True, eq=False)
class Silhouette:
    camera: Camera  # scaled down
    left: int
    top: int
    outline: NDArray[np.float32]  # [H, W] around the mask: signed distance to its edge, in pixels
    pixels: NDArray[np.float64]  # [N, 2], the centres of the mask's pixels
    samples: NDArray[np.float64]  # [about SAMPLES, 2], some of them, evenly spread

    @staticmethod
    def of(view: View, box: Matrix | None = None) -> "Silhouette | None":
        """None if the mask is empty, or holds only specks. With a stage box, only pixels that look into it count."""
        if not view.shows_subject:
            return None
        step, full = max(round(math.sqrt(cv2.countNonZero(view.mask) / PIXELS)), 1), view.camera
        width, height = full.width // step, full.height // step
        camera = full.cropped(0, 0, width * step, height * step).resized(width, height)
        left, top, width, height = (value // step for value in view.subject_box(MARGIN * step))
        if min(width, height) < 2:
            return None
        crop = view.mask[top * step : (top + height) * step, left * step : (left + width) * step]
        mask = np.asarray(cv2.resize(crop, (width, height), interpolation=cv2.INTER_AREA), np.uint8)
        pixels = np.argwhere(mask > 127)[:, ::-1].astype(np.float64) + (left + 0.5, top + 0.5)
        pixels = pixels if box is None else pixels[_look_into(box, camera, pixels)]
        # This slanted lattice lines up with no edge, as a square one would.
        samples = pixels[pixels @ [0.7548777, 0.5698403] % 1 * len(pixels) < SAMPLES]
        return Silhouette(camera, left, top, outline_distances(mask), pixels, samples) if len(samples) else None


def _look_into(box: Matrix, camera: Camera, pixels: NDArray[np.float64]) -> NDArray[np.bool_]:
    """`box` takes the cube from -1 to 1 into the world."""
    to_cube = np.linalg.inv(box)[:3]
    start, rays = to_cube @ camera.to_world[:, 3], camera.rays(pixels) @ to_cube[:, :3].T
    with np.errstate(divide="ignore", invalid="ignore"):
        near, far = np.sort([(side - start) / rays for side in (-1, 1)], axis=0)
    return np.asarray(near.max(1).clip(0) < far.min(1))
