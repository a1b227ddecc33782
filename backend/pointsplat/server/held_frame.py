"""One uploaded frame, from its shots to its views."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from dataclasses import replace

import numpy as np

from pointsplat.capture.limits import MAX_PIXELS
from pointsplat.capture.shot import Shot
from pointsplat.footage.decode import decode_picture
from pointsplat.footage.picture import Picture
from pointsplat.footage.undistort import undistort
from pointsplat.footage.view import View
from pointsplat.inspection.rig import thumbnail
from pointsplat.server.packed_view import bytes_of, packed

_BYTES_PER_PIXEL = 4  # of an image with its mask

FindMasks = Callable[[Sequence[Picture]], dict[str, np.ndarray]]


class HeldFrame:
    """Shots are decoded as they arrive. Missing masks are computed when a task first needs the views."""

    def __init__(self, thumbnails: bool) -> None:
        self.sizes: list[int] = []  # in bytes, that each camera's share takes up, or may until it is a view
        self._shrunk = thumbnail if thumbnails else packed
        self._decoding: list[Future[View | Picture]] = []
        self._views: list[View] | None = None

    def add(self, shot: Shot, size: int, decoder: Executor) -> None:
        self.sizes.append(size)
        self._decoding.append(decoder.submit(self._decode, len(self.sizes) - 1, shot))

    def views(self, find_masks: FindMasks) -> list[View]:
        decoding = self._decoding  # first, as another thread may be about to finish
        if self._views is None:
            decoded = [future.result() for future in decoding]
            unmasked = any(isinstance(one, Picture) for one in decoded)
            masks = find_masks([_as_picture(one) for one in decoded]) if unmasked else {}
            self._views = [
                one if isinstance(one, View) else self._view(index, replace(one, mask=masks[one.camera.name]))
                for index, one in enumerate(decoded)
            ]
            self._decoding = []
        return self._views

    def abandon(self) -> None:
        for future in self._decoding:
            future.cancel()

    def _decode(self, index: int, shot: Shot) -> View | Picture:
        picture = decode_picture(shot)
        return picture if picture.mask is None else self._view(index, picture)

    def _view(self, index: int, picture: Picture) -> View:
        view = self._shrunk(undistort(picture))
        self.sizes[index] = bytes_of(view)
        return view


def decoded_bytes(shot: Shot) -> int:
    """Judged from the files' headers, before any decoding."""
    pixels = min(max(shot.pixels, 0), MAX_PIXELS)  # decoding refuses any other number
    return _BYTES_PER_PIXEL * pixels * (2 if shot.plate else 1)


def _as_picture(decoded: View | Picture) -> Picture:
    return decoded if isinstance(decoded, Picture) else Picture(decoded.camera, decoded.image, decoded.mask)
