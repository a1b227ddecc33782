"""What one camera saw at one frame."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from pointsplat.capture.camera import Camera


@dataclass(frozen=True, eq=False)
class View:
    camera: Camera
    image: NDArray[np.uint8]  # [H, W, 3], sRGB, background and all
    mask: NDArray[np.uint8]  # [H, W], 255 on the subject; edges may be soft

    @property
    def shows_subject(self) -> bool:
        return bool(self.mask.max() > 127)

    def subject_box(self, margin: int) -> tuple[int, int, int, int]:
        """Left, top, width and height of the mask plus `margin` pixels, kept inside the frame."""
        x, y, width, height = cv2.boundingRect(self.mask)
        left, top = max(x - margin, 0), max(y - margin, 0)
        right, bottom = min(x + width + margin, self.camera.width), min(y + height + margin, self.camera.height)
        return left, top, right - left, bottom - top

    def cropped(self, left: int, top: int, width: int, height: int) -> "View":
        window = np.s_[top : top + height, left : left + width]
        return View(self.camera.cropped(left, top, width, height), self.image[window], self.mask[window])

    def resized(self, width: int, height: int) -> "View":
        image, mask = (cv2.resize(a, (width, height), interpolation=cv2.INTER_AREA) for a in (self.image, self.mask))
        return View(self.camera.resized(width, height), np.asarray(image, np.uint8), np.asarray(mask, np.uint8))

    def limited(self, pixels: float) -> "View":
        """Scaled down, if the subject covers more than `pixels`."""
        scale = math.sqrt(pixels / max(cv2.countNonZero(self.mask), 1))
        if scale >= 1:
            return self
        return self.resized(max(round(self.camera.width * scale), 2), max(round(self.camera.height * scale), 2))
