"""How far a reconstruction has come."""

import time
from collections.abc import Iterable
from pathlib import Path

from pointsplat.capture.capture import Capture
from pointsplat.capture.frames import describe_frames
from pointsplat.capture.notices import counted
from pointsplat.errors import PointSplatError
from pointsplat.splats.take import Take


class SkippedFrames(PointSplatError):
    """The job ran to its end, but some frames could not be made."""


class Tally:
    """What a job on one backend and a job on a cluster have in common."""

    def __init__(self, capture: Capture, take_path: Path | str, frames: Iterable[int]) -> None:
        self.capture, self.take_path = capture, Path(take_path).absolute()
        self.frames = _checked_frames(frames, capture)
        self.finished: list[int] = []  # the frames written so far, in order
        self.empty: list[int] = []  # those of them with nobody on the stage
        self.kept: list[int] = []  # those that were up to date
        self.failed: dict[int, str] = {}  # those that were skipped, and why
        self.notices = list(capture.notices)  # sentences for the user, each once
        self.done = False  # finished, failed or cancelled
        self.status = "Starting the backend"
        self._frame_fraction = 0.0
        self._mark: tuple[float, float] | None = None  # a time, and the frames that had been made by then

    @property
    def progress(self) -> float:
        return (len(self.kept) + len(self.failed) + self._made) / len(self.frames)

    @property
    def seconds_left(self) -> float | None:
        """None until there is a pace to judge by."""
        if self.done or not self._mark or (made := self._made - self._mark[1]) < 0.25:
            return None
        return (time.monotonic() - self._mark[0]) / made * (1 - self.progress) * len(self.frames)

    @property
    def _made(self) -> float:
        return len(self.finished) + self._frame_fraction

    def _start_clock(self) -> None:
        self._mark = time.monotonic(), self._made

    def _notify(self, sentence: str) -> None:
        if sentence not in self.notices:
            self.notices.append(sentence)

    def _conclude(self, where: str, sum_up: bool = True) -> None:
        if sum_up and self.empty:
            self._notify(f"Nobody is on the stage in {describe_frames(self.empty)}, so the take is empty there.")
        if sum_up:
            self._tell_of_old_frames(Take.open(self.take_path))
        if self.failed:
            reason = self.failed[min(self.failed)]
            listed = f"Skipped {describe_frames(self.failed)}, of which the first: {reason}"
            raise SkippedFrames(listed if len(self.failed) > 1 else reason)
        self.status = f"Finished {counted(len(self.finished), 'frame')} on {where}"
        self.status += f", and kept {len(self.kept)} already made" * bool(self.kept)

    def _tell_of_old_frames(self, take: Take) -> None:
        outdated, old = set(take.outdated_frames(self.capture)), "from other settings or another version"
        if frames := outdated.intersection(self.capture.frames):
            advice = "reconstruct those too, or they will not match"
            self._notify(f"The take still holds {describe_frames(frames)} {old}: {advice}.")
        if frames := set(take.frames).difference(self.capture.frames):
            self._notify(f"The take still holds {describe_frames(frames)}, which the capture no longer has.")
        if stale := [frame for frame in self.failed if take.frame_path(frame).exists()]:
            self._notify(f"The take keeps its earlier version of {describe_frames(stale)}.")


def _checked_frames(frames: Iterable[int], capture: Capture) -> tuple[int, ...]:
    wanted = set(frames)
    extent = f"{capture.root} has frames {capture.frames[0]}-{capture.frames[-1]}"
    if not wanted:
        raise PointSplatError(f"No frames were chosen: {extent}.")
    if unknown := wanted.difference(capture.frames):
        raise PointSplatError(f"No camera has frame {min(unknown)}: {extent}.")
    return tuple(sorted(map(int, wanted)))
