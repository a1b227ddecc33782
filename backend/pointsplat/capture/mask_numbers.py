"""Which mask goes with which image, where the masks are numbered otherwise, as when made from a video and from 1."""

from collections.abc import Collection
from dataclasses import replace
from statistics import mode

from pointsplat.capture.feed import Feed
from pointsplat.capture.video import Video

_AMBIGUOUS = (
    "The masks begin at 1 and are not a full set, so mask 1 is taken to be of the video's second frame:"
    " if it is of the first, number them from 0"
)


def pair_masks(feeds: dict[str, Feed], notices: dict[str, list[str]]) -> dict[str, Feed]:
    """Adds each camera's name to the `notices` that apply to it."""
    masks = {name: feed.masks.frames for name, feed in feeds.items() if feed.masks}
    shifts = {name: _shift(feeds[name].images.frames, numbers) for name, numbers in masks.items()}
    known = [shift for shift in shifts.values() if shift is not None]
    usual, paired = mode(known) if 2 * len(known) > len(shifts) else 0, dict(feeds)
    for name, numbers in masks.items():
        feed, shift = feeds[name], shifts[name]
        frames, video = feed.images.frames, isinstance(feed.images, Video)
        if shift is None and video and len(numbers) == len(frames) == max(numbers) - min(numbers) + 1:
            # The video dropped frames, and has a mask for each of the others.
            paired[name] = replace(feed, mask_numbers=dict(zip(sorted(frames), sorted(numbers), strict=True)))
            continue
        if shift is None:
            shift = usual if min(numbers) >= min(frames) + usual else 0
            if video and min(numbers) == 1 and not known:
                notices.setdefault(_AMBIGUOUS, []).append(name)
        if shift:
            paired[name] = replace(feed, mask_numbers={frame: frame + shift for frame in frames})
            if not video and min(frames) + shift in frames:
                remark = f"The masks' numbers differ from the images' by {shift:+}, so they pair in order"
                notices.setdefault(remark, []).append(name)
    return paired


def _shift(frames: Collection[int], numbers: Collection[int]) -> int | None:
    """From an image's number to its mask's, if the masks reach from the first image to the last."""
    shift = min(numbers) - min(frames)
    full = max(numbers) - max(frames) == shift and 2 * sum(frame + shift in numbers for frame in frames) > len(frames)
    return shift if full else None
