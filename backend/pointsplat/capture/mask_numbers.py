"""Which mask goes with which image, where the masks are numbered otherwise, as when made from a video and from 1."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from statistics import mode

from pointsplat.capture.feed import Feed
from pointsplat.capture.reels import Footage
from pointsplat.capture.video import Video

_IN_ORDER = "The video dropped frames and has a mask for each of the others, so they pair in order"
_AMBIGUOUS = (
    "The masks begin at 1 and are not a full set, so mask 1 is taken to be of the second frame:"
    " if it is of the first, number them from 0"
)
_SPARE_FIRST = (
    "The masks begin at 0 and the images at 1, and mask 1 is taken to be of the first image:"
    " if it is of the second, number the masks from 1"
)
_DOUBTS = {(0, 1): _AMBIGUOUS, (1, 0): _SPARE_FIRST}  # by the first numbers of the images and of the masks
_BY_TIME = "The mask video has another frame rate than the footage, so they pair by time"


def pair_masks(feeds: dict[str, Feed], notices: dict[str, list[str]]) -> dict[str, Feed]:
    """Adds each camera's name to the `notices` that apply to it."""
    masks = {name: feed.masks.frames for name, feed in feeds.items() if feed.masks}
    shifts = {name: _shift(feeds[name].images.frames, numbers) for name, numbers in masks.items()}
    known = defaultdict[type, list[int]](list)  # for videos, and for images
    for name, shift in shifts.items():
        known[type(feeds[name].images)] += [] if shift is None else [shift]
    usual, paired = {kind: mode(each or [0]) for kind, each in known.items()}, dict(feeds)
    for name, numbers in masks.items():
        images = feeds[name].images
        pairs, remark = _by_time(feeds[name]) or _pairs(images, numbers, shifts[name], usual[type(images)])
        paired[name] = replace(feeds[name], mask_numbers=pairs)
        if remark:
            notices.setdefault(remark, []).append(name)
    return paired


def _by_time(feed: Feed) -> tuple[dict[int, int], str] | None:
    """For masks that were converted to another rate. Those that only carry a wrong one are as many as the images."""
    images, masks = feed.images, feed.masks
    if not (isinstance(images, Video) and isinstance(masks, Video)):
        return None
    pace, count, mask_count = masks.fps / images.fps, max(images.frames) + 1, max(masks.frames) + 1
    if abs(pace - 1) < 0.01 or abs(mask_count - pace * count) >= abs(mask_count - count):
        return None
    return {frame: int(pace * frame + 0.5) for frame in images.frames}, _BY_TIME


def _pairs(
    images: Footage, numbers: Collection[int], shift: int | None, usual: int
) -> tuple[dict[int, int] | None, str]:
    """None where the masks have the images' numbers; and what was assumed. `usual` is the other cameras' shift."""
    frames, video = images.frames, isinstance(images, Video)
    if shift is None:
        if video and len(numbers) == len(frames) == max(numbers) - min(numbers) + 1:
            return dict(zip(sorted(frames), sorted(numbers), strict=True)), _IN_ORDER
        shift = usual if min(numbers) >= min(frames) + usual else 0
    if not shift:
        return None, _DOUBTS.get((min(frames), min(numbers)), "")
    doubtful = not video and abs(shift) <= max(frames) - min(frames)
    remark = f"The masks' numbers differ from the images' by {shift:+}, so they pair in order"
    return {frame: frame + shift for frame in frames}, remark if doubtful else ""


def _shift(frames: Collection[int], numbers: Collection[int]) -> int | None:
    """From an image's number to its mask's, if the masks reach from the first image to the last."""
    shift = min(numbers) - min(frames)
    full = max(numbers) - max(frames) == shift and 2 * sum(frame + shift in numbers for frame in frames) > len(frames)
    return shift if full else None
