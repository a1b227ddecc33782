"""Frame numbers for a video's timestamps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_JITTER = 0.2  # of a frame's duration
_MOST_DROPS = 0.1  # of the frames; a video with more gaps has no steady rate to drop frames from


@dataclass(frozen=True, eq=False)
class Timeline:
    """Times are in the video's own ticks."""

    stamps: dict[int, int]  # by frame, from 0; a frame that the camera dropped is missing
    step: float  # from one frame to the next, on average
    tolerance: float  # a time this close to a frame's stamp is that frame's
    steady: bool

    @staticmethod
    def of(stamps: Sequence[int]) -> "Timeline":
        """For rising stamps. At a steady rate frames are numbered by their time, and otherwise counted."""
        steps = np.diff(stamps) if len(stamps) > 1 else np.ones(1)
        middle = np.quantile(steps, 0.5, method="lower")
        beats = steps / steps[np.abs(steps - middle) <= _JITTER * middle].mean()  # finer than a tick, for long gaps
        counts = np.maximum(np.rint(beats), 1).astype(int)
        steady = bool(np.abs(beats - counts).max() <= _JITTER and (counts > 1).mean() <= _MOST_DROPS)
        frames = [0, *np.cumsum(counts if steady else np.ones_like(counts)).tolist()]
        return Timeline(dict(zip(frames, stamps, strict=False)), steps.sum() / frames[-1], steps.min() / 2, steady)

    @property
    def is_regular(self) -> bool:
        return self.steady and len(self.stamps) == max(self.stamps) + 1
