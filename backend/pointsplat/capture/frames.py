"""Frame lists as people type them."""

import re
from collections.abc import Sequence

from pointsplat.errors import PointSplatError


def select_frames(text: str, available: Sequence[int]) -> list[int]:
    """The frames named by text such as `7`, `0-23` or `0-5,12`, out of the sorted `available`."""
    return sorted({frame for part in text.split(",") for frame in _select_range(part.strip(), available)})


def _select_range(text: str, available: Sequence[int]) -> list[int]:
    match = re.fullmatch(r"(\d+)(?:\s*-\s*(\d+))?", text)
    if not match:
        raise PointSplatError(f"'{text}' is not a frame or a range of frames such as 0-23.")
    first, last = int(match[1]), int(match[2] or match[1])
    frames = [frame for frame in available if first <= frame <= last]
    if not frames or first < available[0] or last > available[-1]:
        raise PointSplatError(f"The capture has frames {available[0]}-{available[-1]}, so it cannot give {text}.")
    return frames
