"""From a picture through a real lens to a pinhole's view.

The pipeline takes all of a view's frame to be seen, and gives a camera no say outside it. So the frame is the largest
that the picture fills, widened only towards a subject that the picture shows whole on that side.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from pointsplat.capture.camera import Camera
from pointsplat.capture.lens import Lens
from pointsplat.footage.picture import Picture
from pointsplat.footage.view import View

_OVERHANG = 0.25  # of the picture's size, on each side; a fisheye's pinhole would otherwise have no end
_CELLS = 256  # along the picture's longer side
_NEGLIGIBLE = 0.2  # pixels; resampling would cost more sharpness than it gains
_PADDING = 3  # cells around the subject

_Box = NDArray[np.int_]  # left, top, right and bottom node, inclusive


@dataclass(frozen=True, eq=False)
class _Lattice:
    """Where the picture holds every `cell`th pixel of the pinhole. A hundred full maps would fill gigabytes."""

    sources: NDArray[np.float32]  # [rows, columns, 2], with the first pixel's centre at 0
    cell: int  # even
    corner: tuple[int, int]  # the first node, in the pinhole's frame
    filled: _Box  # the nodes that all lie in the picture
    modelled: _Box  # those that the lens model reaches


def undistort(picture: Picture) -> View:
    assert picture.mask is not None, "Masks come first"
    camera, image, mask = picture.camera, picture.image, picture.mask
    if any(picture.bars):
        x, y = picture.bars
        camera = camera.cropped(x, y, camera.width - 2 * x, camera.height - 2 * y)
        image, mask = (np.ascontiguousarray(a[y : y + camera.height, x : x + camera.width]) for a in (image, mask))
    pinhole, intrinsics = replace(camera, lens=None), (camera.fx, camera.fy, camera.cx, camera.cy)
    if not (lattice := camera.lens and _lattice(camera.width, camera.height, intrinsics, camera.lens)):
        return View(pinhole, image, mask)
    left, top, right, bottom = _frame(lattice, mask).tolist()
    cell, half = lattice.cell, lattice.cell // 2
    nodes = lattice.sources[top : bottom + 1, left : right + 1]
    sources = cv2.resize(nodes, None, fx=cell, fy=cell, interpolation=cv2.INTER_LINEAR)[half:-half, half:-half]
    image, mask = (
        np.asarray(cv2.remap(pixels, sources, None, how, borderMode=cv2.BORDER_REPLICATE), np.uint8)
        for pixels, how in ((image, cv2.INTER_CUBIC), (mask, cv2.INTER_LINEAR))
    )
    x, y = lattice.corner
    return View(pinhole.cropped(x + left * cell, y + top * cell, mask.shape[1], mask.shape[0]), image, mask)


def _frame(lattice: _Lattice, mask: NDArray[np.uint8]) -> _Box:
    x, y, width, height = cv2.boundingRect(mask)
    if not width:
        return lattice.filled
    low, high = (x - lattice.cell, y - lattice.cell), (x + width + lattice.cell, y + height + lattice.cell)
    left, top, columns, rows = cv2.boundingRect(cv2.inRange(lattice.sources, np.array(low), np.array(high)))
    leaves = np.array([x == 0, y == 0, x + width == mask.shape[1], y + height == mask.shape[0]]) | (not columns)
    outward = np.array([-1, -1, 1, 1])
    subject = np.array([left, top, left + columns - 1, top + rows - 1]) * outward + _PADDING
    widened = subject.clip(lattice.filled * outward, lattice.modelled * outward) * outward
    return np.where(leaves, lattice.filled, widened)


@lru_cache(256)
def _lattice(width: int, height: int, intrinsics: tuple[float, float, float, float], lens: Lens) -> _Lattice | None:
    """None where the lens makes no difference."""
    camera, cell = Camera("", width, height, *intrinsics, np.eye(4), lens), 2 * -(-max(width, height) // (2 * _CELLS))
    x, y = (
        cell * np.arange(-(beyond := round(_OVERHANG * side / cell)), side // cell + beyond + 1.0)
        for side in (width, height)
    )
    nodes = np.stack(np.meshgrid(x, y), axis=-1)
    sources = camera.distort(nodes[..., 0], nodes[..., 1])
    in_frame, in_picture = (((places >= 0) & (places <= (width, height))).all(axis=-1) for places in (nodes, sources))
    if np.abs(sources - nodes)[in_frame].max() < _NEGLIGIBLE:
        return None
    modelled = _box_within(np.isfinite(sources).all(axis=-1), np.array([0, 0, len(x) - 1, len(y) - 1]))
    corner = int(x[0]), int(y[0])
    return _Lattice((sources - 0.5).astype(np.float32), cell, corner, _box_within(in_picture, modelled), modelled)


def _box_within(good: NDArray[np.bool_], box: _Box) -> _Box:
    """Shrinks the box, at its worst side each time, until its sides hold only good nodes."""
    box = box.copy()
    while (box[2:] - box[:2]).min() > 1:
        inside = good[box[1] : box[3] + 1, box[0] : box[2] + 1]
        shares = [side.mean() for side in (inside[:, 0], inside[0], inside[:, -1], inside[-1])]
        if min(shares) == 1:
            break
        worst = int(np.argmin(shares))
        box[worst] += 1 if worst < 2 else -1
    return box
