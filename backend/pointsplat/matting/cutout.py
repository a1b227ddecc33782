"""One thing's rough silhouette in one picture."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from pointsplat.matting.regions import Flags, blobs, dilated, opened

type Box = NDArray[np.floating]  # left, top, right, bottom

SLACK = 0.01  # of its length, by which a silhouette may be off
MOST_PARTS = 24  # of one mask; any more are specks


class Kind(Enum):
    GIVEN = auto()  # part of a mask that came with the footage
    KEYED = auto()  # differs from the plate or the screen
    ACTOR = auto()
    THROWN = auto()  # belongs to the scene even when nobody touches it
    PROP = auto()


@dataclass(frozen=True, eq=False)
class Cutout:
    view: int
    kind: Kind
    left: int
    top: int
    mask: Flags  # cropped

    @staticmethod
    def of(view: int, kind: Kind, left: int, top: int, mask: Flags) -> "Cutout":
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        crop = np.s_[y : y + max(height, 1), x : x + max(width, 1)]
        return Cutout(view, kind, left + x, top + y, mask[crop].copy())

    @property
    def box(self) -> Box:
        return np.add([self.left, self.top] * 2, [0, 0, *self.mask.shape[::-1]], dtype=float)

    @property
    def length(self) -> int:
        return max(self.mask.shape)

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    @cached_property
    def samples(self) -> NDArray[np.floating]:
        """The centres [N, 2] of a hundred or so of its pixels, evenly spread."""
        step = max(int((self.area / 100) ** 0.5), 1)
        found = np.argwhere(self.mask[step // 2 :: step, step // 2 :: step]) * step + step // 2
        return (found if len(found) else np.argwhere(self.mask))[:, ::-1] + self.box[:2] + 0.5

    @cached_property
    def loosened(self) -> "Cutout":
        return self.grown(round(SLACK * self.length))

    def grown(self, reach: int) -> "Cutout":
        mask = dilated(np.pad(self.mask, reach), reach)
        return Cutout(self.view, self.kind, self.left - reach, self.top - reach, mask)

    def thick_part(self) -> "Cutout":
        return self._only(opened(self.mask, round(SLACK * self.length)))

    def within(self, others: Iterable["Cutout"]) -> "Cutout":
        return self._only(drawn(others, self.mask.shape, self.left, self.top))

    def without(self, others: Iterable["Cutout"]) -> "Cutout":
        return self._only(~drawn(others, self.mask.shape, self.left, self.top))

    def parts(self) -> list["Cutout"]:
        """Its largest connected parts, largest first."""
        found = blobs(self.mask, MOST_PARTS)
        return [Cutout(self.view, self.kind, self.left + left, self.top + top, blob) for left, top, blob in found]

    def covers(self, pixels: NDArray[np.floating]) -> Flags:
        """Which of the pixels [N, 2] lie on it. NaN does not."""
        (height, width), x, y = self.mask.shape, pixels[:, 0] - self.left, pixels[:, 1] - self.top
        inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        inside[inside] = self.mask[y[inside].astype(int), x[inside].astype(int)]
        return inside

    def _only(self, pixels: Flags) -> "Cutout":
        return Cutout.of(self.view, self.kind, self.left, self.top, self.mask & pixels)


def covered(cutouts: Iterable[Cutout], pixels: NDArray[np.floating]) -> Flags:
    """Which of the pixels [N, 2] lie on any of the cutouts, give or take the slack."""
    found = np.zeros(len(pixels), bool)
    for cutout in cutouts:
        found |= cutout.loosened.covers(pixels)
    return found


def drawn(cutouts: Iterable[Cutout], shape: tuple[int, ...], left: int = 0, top: int = 0) -> Flags:
    """The cutouts in one mask, which starts at the pixel (left, top)."""
    canvas = np.zeros(shape[:2], bool)
    for cutout in cutouts:
        x, y = cutout.left - left, cutout.top - top
        part = cutout.mask[max(-y, 0) : max(shape[0] - y, 0), max(-x, 0) : max(shape[1] - x, 0)]
        canvas[max(y, 0) :, max(x, 0) :][: part.shape[0], : part.shape[1]] |= part
    return canvas
