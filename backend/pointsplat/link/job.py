"""The one job loop, behind the add-on, the command line and farm tasks."""

import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Unpack

import numpy as np

from pointsplat.capture.capture import Capture
from pointsplat.capture.frames import describe_frames
from pointsplat.capture.limits import MIN_CAMERAS
from pointsplat.errors import PointSplatError
from pointsplat.link.backend import Backend
from pointsplat.link.connection import Connection, ConnectionLost, connect
from pointsplat.link.messages import (
    Decide,
    Decided,
    Finished,
    Masks,
    Notice,
    Progress,
    Reconstruct,
    Reply,
    Skipped,
    Wishes,
)
from pointsplat.link.tally import Tally
from pointsplat.link.uploader import Uploader
from pointsplat.quality import Quality
from pointsplat.splats.constants import frames_for_constants
from pointsplat.splats.inputs import FrameInputs, combined, window
from pointsplat.splats.take import Take
from pointsplat.splats.take_writer import Options, TakeWriter

_MAX_OFFSET = 1000  # rig widths from the origin; beyond, a splat file's float32 positions show as steps
_PIXELS_IN_FLIGHT = 2**29  # a large rig sends fewer frames ahead
_BYTES_PER_PIXEL = 8  # that an image and its file may take up in the backend
_LAST_RESORTS = 20  # of the job's own frames, that are searched for a subject
_TICK_SECONDS = 0.004
_REST_SECONDS = 0.005

# The work is a generator that yields after each short step: True if there is more to do at once.
_Steps = Generator[bool]


class Job(Tally):
    """Reconstructs those of the frames that the take lacks or has stale. Call `tick` until `done`, or call `run`."""

    def __init__(
        self,
        capture: Capture,
        take_path: Path | str,
        frames: Iterable[int],
        quality: Quality | str,
        backend: Backend,
        **options: Unpack[Options],
    ) -> None:
        _check_cameras(capture)
        super().__init__(capture, take_path, frames)
        self.quality = Quality(quality)
        self.stage_seconds = defaultdict[str, float](float)  # the backend's and the writing's, over all frames
        self._options = options
        self._writer = TakeWriter(self.take_path, capture, self.frames, self.quality, options)
        self._has_frames = self._writer.take is not None
        self._to_do: dict[int, Quality] = {}
        self._in_flight: dict[int, list[FrameInputs]] = {}
        self._connection: Connection | None = None
        self._steps = self._work(backend)

    @property
    def take(self) -> Take | None:
        """None until the folder has its first frame."""
        return self._writer.take if self._has_frames or self.finished else None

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
                if not busy and not self.done:
                    self._connection.wait() if self._connection else time.sleep(_REST_SECONDS)
        finally:
            self.cancel()

    def cancel(self) -> None:
        """Finished frames stay, and the backend is free for the next job."""
        if not self.done:
            self._steps.close()
            self.done, self.status = True, "Cancelled"

    def _work(self, backend: Backend) -> _Steps:
        try:
            yield from self._writer.check_frames()  # while the backend starts
            wishes = Wishes(len(self.frames) == 1, self._options.get("download_models", False))
            with closing((yield from connect(backend, wishes))) as connection:
                yield from self._start(connection)
            while left := len(self._to_do):  # the connection was lost
                yield from self._reconnect(backend, wishes)
                if len(self._to_do) == left:
                    raise _stopped(min(self._to_do))
            self._conclude(connection.welcome.device, sum_up="part_of" not in self._options)
        except PointSplatError as error:
            self.status = str(error)
            raise
        except OSError as error:
            self.status = f"Cannot use {error.filename}: {error.strerror}."
            raise PointSplatError(self.status) from error
        finally:
            self.done = True

    def _start(self, connection: Connection) -> _Steps:
        uploader = self._uploader(connection)
        self._writer.begin(connection.welcome.model)
        if self._writer.change:
            self._notify(f"The take was made with {self._writer.change}, so its frames are made anew.")
        if self._writer.unsettled:
            yield from self._settle(connection, uploader)
        self._to_do = self._writer.plan()
        self.kept = [frame for frame in self.frames if frame not in self._to_do]
        if self._to_do and self._writer.adjusted:
            self._notify("The take was begun with other cameras, offsets or corrections, so its frames may not match.")
        if better := [frame for frame, quality in self._to_do.items() if quality != self.quality]:
            self._notify(f"The take has {describe_frames(better)} at a higher quality, which the remake keeps.")
        yield from self._exchange(connection, uploader)

    def _reconnect(self, backend: Backend, wishes: Wishes) -> _Steps:
        try:
            connection = yield from connect(backend, wishes)
        except PointSplatError:
            return
        with closing(connection):
            if connection.welcome.model == self._writer.settings.model:
                yield from self._exchange(connection, self._uploader(connection))

    def _uploader(self, connection: Connection) -> Uploader:
        return Uploader(connection, self.capture, self._writer.masks, self._notify)

    def _settle(self, connection: Connection, uploader: Uploader) -> _Steps:
        """The frame that decides for the take is chosen from the whole capture, so that all chunks agree."""
        own, reasons = self.frames[:: 1 + len(self.frames) // _LAST_RESORTS], []
        for frame in dict.fromkeys([*frames_for_constants(self.capture.frames), *own]):
            self.status = "Measuring the subject"
            yield from uploader.hold([frame])
            if frame in uploader.unreadable:
                reasons.append(uploader.unreadable[frame])
                continue
            connection.send(Decide(frame, self._writer.settings.stage))
            try:
                while not isinstance(reply := connection.receive(), Decided | Skipped):
                    if isinstance(reply, Masks):
                        uploader.save(reply)
                    yield reply is not None
            except ConnectionLost:
                raise _stopped(frame) from None
            if isinstance(reply, Decided):
                return self._writer.settle(frame, reply.constants, reply.subject)
            reasons.append(reply.reason)
        raise PointSplatError(reasons[0])

    def _exchange(self, connection: Connection, uploader: Uploader) -> _Steps:
        """Until nothing is left to do, or the connection is lost."""
        self._connection, self._in_flight = connection, {}
        requests = self._request_frames(connection, uploader)
        with suppress(ConnectionLost):
            while self._to_do:
                if reply := connection.receive():
                    self._handle(reply, uploader)
                yield reply is not None or next(requests, False)
        self._connection = None

    def _request_frames(self, connection: Connection, uploader: Uploader) -> Iterator[bool]:
        pixels = sum(camera.width * camera.height for camera in self.capture.cameras)
        room = connection.welcome.memory / (_BYTES_PER_PIXEL * pixels) - 2  # the neighbours are held too
        most = max(int(min(_PIXELS_IN_FLIGHT / pixels, room, connection.welcome.tasks)), 1)
        constants, stage = self._writer.constants, self._writer.settings.stage
        for frame, quality in list(self._to_do.items()):
            while len(self._in_flight) >= most:
                yield False
            if not self._in_flight:
                self.status = f"Frame {frame}: sending images"
            yield from uploader.hold(needed := window(self.capture, frame))
            if frame in uploader.unreadable:
                self._skip(frame, uploader.unreadable[frame])
            else:
                self._in_flight[frame] = [uploader.held[other] for other in needed]
                neighbours = {other: (other - frame) / self.capture.fps for other in needed if other != frame}
                connection.send(Reconstruct(frame, quality, constants, stage, neighbours))
            yield True

    def _handle(self, reply: Reply, uploader: Uploader) -> None:
        match reply:
            case Progress(frame, stage, fraction):
                self.status, self._frame_fraction = f"Frame {frame}: {stage}", max(fraction, self._frame_fraction)
                if not self._mark:
                    self._start_clock()
            case Notice(sentence):
                self._notify(sentence)
            case Masks():
                uploader.save(reply)
            case Skipped(frame, reason):
                self._frame_fraction = 0.0
                self._skip(frame, reason)
            case Finished():
                self._write(reply)

    def _write(self, reply: Finished) -> None:
        start, frame = time.perf_counter(), reply.frame
        quality, inputs = self._to_do.pop(frame), combined(self._in_flight.pop(frame))
        if edits := self._writer.write(frame, reply.gaussians, quality, inputs):
            self._notify(f"Frames that had been edited in another tool were remade: the edited files are in {edits}.")
        self.finished.append(frame)
        self.empty += [frame] * (len(reply.gaussians.means) == 0)
        self._frame_fraction = 0.0
        for stage, seconds in (reply.seconds | {"writing": time.perf_counter() - start}).items():
            self.stage_seconds[stage] += seconds
        if len(self.finished) == 1:  # the first frame pays for warming up
            self._start_clock()

    def _skip(self, frame: int, reason: str) -> None:
        self.failed[frame] = reason
        self._in_flight.pop(frame, None)
        del self._to_do[frame]


def _stopped(frame: int) -> PointSplatError:
    return PointSplatError(f"The backend stopped while it was working on frame {frame}.")


def _check_cameras(capture: Capture) -> None:
    positions = np.array([camera.position for camera in capture.cameras])
    if len(positions) < MIN_CAMERAS:
        raise PointSplatError(f"A take needs at least {MIN_CAMERAS} cameras: {capture.root} has {len(positions)}.")
    if np.abs(positions).max() > _MAX_OFFSET * np.ptp(positions, axis=0).max() > 0:
        raise PointSplatError(
            f"The cameras of {capture.root} are too far from the origin: move the calibration's origin onto the stage."
        )
