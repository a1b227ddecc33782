"""Frames for images that are numbered by counters, clocks or a timecode."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import median_low

from pointsplat.capture.limits import MAX_FRAMES
from pointsplat.capture.reels import Reel

type Counts = dict[int, int]  # each number's frame

_LAST_OF_COUNTER, _LAST_SECOND = 9999, 23_59_59
_TIMECODE_RATES = 24, 25, 30, 48, 50, 60


def counts_from_zero(images: Mapping[str, Reel]) -> dict[str, Counts] | None:
    """By camera. None where the numbers can stand as frames."""
    own = {name: _in_order(reel.files) for name, reel in images.items()}
    if len(own) < 2:
        return None
    starts, lengths = {numbers[0] for numbers in own.values()}, [len(numbers) for numbers in own.values()]
    pooled, as_many = set[int]().union(*own.values()), len(set(lengths)) == 1
    shared = 2 * median_low(lengths) > len(pooled) and 2 * sum(n + 1 in pooled for n in pooled) > len(pooled)
    if shared and _is_timecode(pooled):
        return dict.fromkeys(own, _ranks(_in_order(pooled)))
    if as_many and len(starts) > 1:  # one trigger, and a counter in each camera
        return {name: _ranks(numbers) for name, numbers in own.items()}
    if (first := min(pooled)) < MAX_FRAMES and all(numbers[0] <= numbers[-1] for numbers in own.values()):
        return None
    if shared and first >= MAX_FRAMES:  # a count of frames, whose gaps are real
        return dict.fromkeys(own, {number: number - first for number in pooled})
    if as_many:
        return {name: _ranks(numbers) for name, numbers in own.items()}
    return dict.fromkeys(own, _ranks(_in_order(pooled))) if max(lengths) == len(pooled) else None


def recounted(reel: Reel, counts: Counts) -> Reel:
    """Masks that have a count of their own stay as they are."""
    files = {counts[number]: file for number, file in reel.files.items() if number in counts}
    apart = min(reel.files) <= 1 and len(files) < min(len(reel.files), len(counts))
    return replace(reel, files=files) if files and not apart else reel


def start_apart(images: Iterable[Reel]) -> bool:
    """Whether most sequences begin at another number than the others do."""
    starts = Counter(min(reel.files) for reel in images if reel.numbered)
    return len(starts) > 2 and 2 * max(starts.values()) <= starts.total()


def _is_timecode(numbers: Collection[int]) -> bool:
    """Written as HHMMSSFF, it leaps at every second."""
    seconds, frames = {number // 100 for number in numbers}, {number % 100 for number in numbers}
    if max(numbers) >= MAX_FRAMES:
        return len(seconds) > 1 and max(frames) < max(_TIMECODE_RATES)
    return len(seconds) > 2 and any(frames == set(range(rate)) for rate in _TIMECODE_RATES)  # these might be frames


def _in_order(numbers: Iterable[int]) -> list[int]:
    """A camera's counter starts again after 9999, and a timecode at midnight."""
    rising = sorted(numbers)
    last = rising[-1]
    if rising[0] > 1 or (last != _LAST_OF_COUNTER and last // 100 != _LAST_SECOND):
        return rising
    cut = next((index for index in range(1, len(rising)) if rising[index] - rising[index - 1] > last // 2), 0)
    return rising[cut:] + rising[:cut]


def _ranks(numbers: Sequence[int]) -> Counts:
    return {number: rank for rank, number in enumerate(numbers)}
