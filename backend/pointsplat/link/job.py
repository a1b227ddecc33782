"""The one job loop, behind the add-on, the command line and farm tasks."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from pointsplat.capture.capture import Capture
from pointsplat.errors import PointSplatError
from pointsplat.link.backend import Backend
from pointsplat.link.connection import Connection, ConnectionLost
from pointsplat.link.messages import (
    FRAMES_IN_FLIGHT,
    PROTOCOL,
    Finished,
    Hello,
    Progress,
    Reconstruct,
    Reply,
    Upload,
    Welcome,
)
from pointsplat.quality import Quality
from pointsplat.splats.take import Take
from pointsplat.splats.take_writer import TakeWriter

_MIN_CAMERAS = 3
_MAX_OFFSET = 1000  # rig widths from the origin; beyond, a splat file's float32 positions show as steps
_TICK_SECONDS = 0.004
_REST_SECONDS = 0.005

# The work is a generator that yields after each short step: True if there is more to do at once.
_Steps = Generator[bool, None, None]


class Job:
    """Reconstructs frames of a capture into a take. Call `tick` from a timer until `done`, or call `run`."""

    def __init__(
        self, capture: Capture, take_path: Path | str, frames: Iterable[int], quality: Quality | str, backend: Backend
    ) -> None:
        _check_cameras(capture)
        self.capture, self.quality = capture, Quality(quality)
        self.take_path = Path(take_path).absolute()
        self.frames = _checked_frames(frames, capture)
        self.finished: list[int] = []  # the frames written so far, in order
        self.done = False  # finished, failed or cancelled
        self.status = "Starting the backend"
        self._writer = TakeWriter(self.take_path, capture, self.quality)
        self._frame_fraction = 0.0
        self._steps = self._work(backend)

    @property
    def take(self) -> Take | None:
        """None until the folder has its first frame."""
        return self._writer.take

    @property
    def progress(self) -> float:
        return (len(self.finished) + self._frame_fraction) / len(self.frames)

    def tick(self) -> bool:
        """Works for a few milliseconds, and says whether more work is ready. A PointSplatError ends the job."""
        deadline = time.monotonic() + _TICK_SECONDS
        while next(self._steps, False):
            if time.monotonic() > deadline:
                return True
        return False

    def run(self, on_tick: Callable[["Job"], object] = lambda job: None) -> None:
        try:
            while not self.done:
                busy = self.tick()
                on_tick(self)
                time.sleep(0 if busy else _REST_SECONDS)
        finally:
            self.cancel()

    def cancel(self) -> None:
        """Finished frames stay, and the backend is free for the next job."""
        if not self.done:
            self._steps.close()
            self.done, self.status = True, "Cancelled"

    def _work(self, backend: Backend) -> _Steps:
        try:
            while (key := backend.key()) is None:
                yield False
            with closing(Connection(key)) as connection:
                welcome = yield from _greet(connection, key.address)
                self._writer.check_model(welcome.model)
                yield from self._exchange(connection, welcome)
            self.status = f"Finished {len(self.finished)} frame{'s' * (len(self.finished) != 1)} on {welcome.device}"
        except PointSplatError as error:
            self.status = str(error)
            raise
        finally:
            self.done = True

    def _exchange(self, connection: Connection, welcome: Welcome) -> _Steps:
        self.status = f"Frame {self.frames[0]}: sending images"
        uploads = self._upload(connection)
        while len(self.finished) < len(self.frames):
            try:
                reply = connection.receive()
            except ConnectionLost:
                frame = self.frames[len(self.finished)]
                raise PointSplatError(f"The backend stopped while it was working on frame {frame}.") from None
            if reply:
                self._handle(reply, welcome.model)
            yield reply is not None or next(uploads, False)

    def _upload(self, connection: Connection) -> Iterator[bool]:
        for index, frame in enumerate(self.frames):
            yield from self._wait_for_finished(index + 1 - FRAMES_IN_FLIGHT)
            try:
                for camera in self.capture.cameras:
                    connection.send(Upload(self.capture.read_shot(camera, frame)))
                    yield True
            except PointSplatError:
                yield from self._wait_for_finished(index)  # the good frames before this one are under way
                raise
            connection.send(Reconstruct(frame, self.quality))

    def _wait_for_finished(self, count: int) -> Iterator[bool]:
        while len(self.finished) < count:
            yield False

    def _handle(self, reply: Reply, model: str) -> None:
        match reply:
            case Progress(frame, stage, fraction):
                self.status, self._frame_fraction = f"Frame {frame}: {stage}", fraction
            case Finished(frame, gaussians):
                self._writer.write(frame, gaussians, model)
                self.finished.append(frame)
                self._frame_fraction = 0.0


def _greet(connection: Connection, address: str) -> Generator[bool, None, Welcome]:
    connection.send(Hello(PROTOCOL))
    try:
        while not isinstance(reply := connection.receive(), Welcome):
            yield False
    except ConnectionLost:
        raise PointSplatError(f"No backend at {address} answers to this key.") from None
    return reply


def _check_cameras(capture: Capture) -> None:
    positions = np.array([camera.position for camera in capture.cameras])
    if len(positions) < _MIN_CAMERAS:
        raise PointSplatError(f"A take needs at least {_MIN_CAMERAS} cameras: {capture.root} has {len(positions)}.")
    if np.abs(positions).max() > _MAX_OFFSET * np.ptp(positions, axis=0).max() > 0:
        raise PointSplatError(
            f"The cameras of {capture.root} are too far from the origin: move the calibration's origin onto the stage."
        )


def _checked_frames(frames: Iterable[int], capture: Capture) -> tuple[int, ...]:
    wanted = set(frames)
    extent = f"{capture.root} has frames {capture.frames[0]}-{capture.frames[-1]}"
    if not wanted:
        raise PointSplatError(f"No frames were chosen: {extent}.")
    if unknown := wanted.difference(capture.frames):
        raise PointSplatError(f"No camera has frame {min(unknown)}: {extent}.")
    return tuple(sorted(map(int, wanted)))
