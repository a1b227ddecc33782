"""Keeps the backend supplied with the frames that its tasks need, each sent once."""

from collections.abc import Callable, Collection, Iterator
from weakref import WeakValueDictionary

from pointsplat.capture.capture import Capture
from pointsplat.capture.limits import MIN_CAMERAS
from pointsplat.errors import PointSplatError
from pointsplat.link.connection import Connection
from pointsplat.link.messages import Masks, Release, Upload
from pointsplat.splats.inputs import FrameInputs, SavedMasks


class Uploader:
    def __init__(
        self, connection: Connection, capture: Capture, masks: SavedMasks, notify: Callable[[str], None]
    ) -> None:
        self.held: dict[int, FrameInputs] = {}
        self.unreadable: dict[int, str] = {}  # why, for those of the held frames that the backend did not get
        self._connection, self._capture, self._masks, self._notify = connection, capture, masks, notify
        # A frame's masks may come back after its release, while a task that reads it is still under way.
        self._in_use: WeakValueDictionary[int, FrameInputs] = WeakValueDictionary()

    def hold(self, frames: Collection[int]) -> Iterator[bool]:
        """Makes the backend hold these frames and no others. Yields True after each camera."""
        for frame in self.held.keys() - frames:
            self._connection.send(Release(frame))
            del self.held[frame]
            self.unreadable.pop(frame, None)
        for frame in frames:
            if frame not in self.held:
                yield from self._upload(frame)

    def save(self, masks: Masks) -> None:
        self._in_use[masks.frame].masks |= self._masks.save(masks.frame, masks.files)

    def _upload(self, frame: int) -> Iterator[bool]:
        self._masks.refresh(frame, self._notify)
        self.held[frame] = self._in_use[frame] = self._masks.inputs(frame)
        try:
            if len(cameras := self._capture.cameras_at(frame)) < MIN_CAMERAS:
                raise PointSplatError(f"Frame {frame}: only {len(cameras)} of the cameras have it.")
            for camera in cameras:
                self._connection.send(Upload(self._masks.attach(self._capture.read_shot(camera, frame))))
                yield True
        except PointSplatError as error:
            self.unreadable[frame] = str(error)
            self._connection.send(Release(frame))
