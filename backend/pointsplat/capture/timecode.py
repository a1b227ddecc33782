"""What the videos' timecodes say about the moments at which the cameras started."""

import re
from collections.abc import Mapping

from pointsplat.capture.video import Video

_TIMECODE = re.compile(r"([0-9]{2}):([0-9]{2}):([0-9]{2})([:;.])([0-9]{2,3})")


def timecode_advice(videos: Mapping[str, Video]) -> tuple[str, ...]:
    """Only advice, as cameras that one trigger starts may each have a clock of their own."""
    starts = {name: start for name, video in videos.items() if (start := _first_frame(video)) is not None}
    offsets = {name: max(starts.values()) - start for name, start in starts.items()}
    overlap = all(offset < len(videos[name].frames) for name, offset in offsets.items())
    if len(starts) < len(videos) or not any(offsets.values()) or not overlap:
        return ()
    named = " ".join(f"{name}={offset}" for name, offset in offsets.items() if offset)
    return (f"The videos' timecodes begin apart: if the cameras share a clock, give the offsets {named}.",)


def _first_frame(video: Video) -> int | None:
    """Counted from midnight."""
    if not (found := _TIMECODE.fullmatch(video.timecode)):
        return None
    hours, minutes, seconds, frames = map(int, found.group(1, 2, 3, 5))
    rate, minutes = round(video.fps), 60 * hours + minutes
    dropped = 0 if found[4] == ":" else rate // 15 * (minutes - minutes // 10)
    return (60 * minutes + seconds) * rate + frames - dropped
