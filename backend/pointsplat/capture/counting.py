"""Frames for images that are numbered by counters, clocks or a timecode."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from statistics import median_low

from pointsplat.capture.limits import MAX_FRAMES
from pointsplat.capture.reels import Reel

type Counts = dict[int, int]  # each number's frame


def counts_from_zero(images: Mapping[str, Reel]) -> dict[str, Counts] | None:
    """By camera. None where the numbers can stand as frames."""
    own = {name: sorted(reel.files) for name, reel in images.items()}
    if len(own) < 2:
        return None
    starts, lengths = {numbers[0] for numbers in own.values()}, [len(numbers) for numbers in own.values()]
    as_many, late = len(set(lengths)) == 1, min(starts) > MAX_FRAMES
    if as_many and len(starts) > 1:  # one trigger, and a counter in each camera
        return {name: _ranks(numbers) for name, numbers in own.items()}
    if not late:
        return None
    pooled = set[int]().union(*own.values())
    if 2 * median_low(lengths) > len(pooled) and _mostly_consecutive(pooled):
        return dict.fromkeys(own, _timecode_frames(pooled))
    if as_many or max(lengths) == len(pooled):  # a clock in each camera, or one for all
        return {name: _ranks(numbers if as_many else pooled) for name, numbers in own.items()}
    return None


def recounted(reel: Reel, counts: Counts) -> Reel:
    files = {counts[number]: file for number, file in reel.files.items() if number in counts}
    return replace(reel, files=files) if files else reel


def _timecode_frames(numbers: Collection[int]) -> Counts:
    """A count of frames keeps its gaps. One written as HHMMSSFF leaps at every second."""
    start = min(numbers)
    leaps = start // 100 < max(numbers) // 100 and all(number % 100 < 60 for number in numbers)
    return _ranks(numbers) if leaps else {number: number - start for number in numbers}


def _mostly_consecutive(numbers: Collection[int]) -> bool:
    return 2 * sum(number + 1 in numbers for number in numbers) > len(numbers)


def _ranks(numbers: Collection[int]) -> Counts:
    return {number: rank for rank, number in enumerate(sorted(numbers))}
