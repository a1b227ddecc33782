"""Grouping files into reels, by each of the ways in which a path may hold a frame number."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pointsplat.capture.folders import is_video
from pointsplat.capture.limits import MAX_CAMERAS, MAX_FRAMES
from pointsplat.capture.sequence import FileSequence
from pointsplat.capture.video import Video
from pointsplat.errors import PointSplatError

type Parts = tuple[str, ...]
type Tree = list[tuple[Parts, list[str]]]  # folders, as paths from the root, and their files
Footage = FileSequence | Video
# For a folder and its images: each one's label, its frame if it has one, and its name.
type Numbering = Callable[[Parts, list[str]], Iterator[tuple[Parts, int | None, str]]]

_NUMBER = re.compile(r"(cam(?:era)?[ _-]?)?([0-9]+)", re.IGNORECASE)
# Other numbered folders, such as take2 and images_4, hold other footage and not further frames.
_FRAME_FOLDER = re.compile(r"(?:|f|t|.*frames?|time|timestep|step|colmap|.*[ _.-](?=[0-9]{4}))[ _-]?([0-9]+)", re.I)
_CLOCK = re.compile(r"[0-9](?:[ _.T-]?[0-9]){9,}|[0-9]{2}(?:[ _.:;-][0-9]{2}){3}")
_MOST_REELS = 20 * MAX_CAMERAS


@dataclass(frozen=True, eq=False)
class Reel:
    """Files that may be one camera's footage: a video, a single image, or images that differ only in their frame."""

    label: Parts  # the path from the root without the frame number, and then the extension
    root: Path
    files: dict[int, str]  # by frame; a video or an image with no number is frame 0
    numbered: bool
    twins: list[tuple[str, str]] = field(default_factory=list)  # files with one number, such as 1.png and 0001.png

    @property
    def first(self) -> Path:
        return self.root / self.files[min(self.files)]

    @property
    def moves(self) -> bool:
        return len(self.files) > 1 or is_video(self.files[min(self.files)])

    def open(self) -> Footage:
        if len(self.files) > MAX_FRAMES:
            raise PointSplatError(f"The sequence of {self.first} is past the limit of {MAX_FRAMES:,} frames.")
        if self.twins:
            one, other = (self.root / name for name in self.twins[0])
            raise PointSplatError(f"{one} and {other} are numbered as one frame: move one away, or number them anew.")
        return Video(self.first) if is_video(self.first.name) else FileSequence(self.root, self.files)


def unnumbered(parts: Parts, names: list[str]) -> Iterator[tuple[Parts, int | None, str]]:
    for name in names:
        stem, _, extension = name.rpartition(".")
        yield (*parts, stem, extension.lower()), None, name


def in_name(parts: Parts, names: list[str], place: int = 1) -> Iterator[tuple[Parts, int | None, str]]:
    """The frame is the file name's number at this place from the end, not counting the camera's, as in cam2."""
    for name in names:
        stem, _, extension = name.rpartition(".")
        numbers = [number for number in _NUMBER.finditer(stem) if not number[1]]
        if len(numbers) >= place:
            number = numbers[-place]
            rest = f"{stem[: number.start()]} {stem[number.end() :]}".strip(" _-.").lower()
            yield (*parts, rest, extension.lower()), int(number[2]), name
        elif place == 1:
            yield from unnumbered(parts, [name])


def in_folder(parts: Parts, names: list[str], place: int = 1) -> Iterator[tuple[Parts, int | None, str]]:
    """The frame is the numbered folder at this place from the end."""
    folders = [(depth, number) for depth, part in enumerate(parts) if (number := _FRAME_FOLDER.fullmatch(part))]
    if len(folders) >= place:
        depth, number = folders[-place]
        for label, _, name in unnumbered(parts[:depth] + parts[depth + 1 :], names):
            yield label, int(number[1]), name


def in_both(parts: Parts, names: list[str]) -> Iterator[tuple[Parts, int | None, str]]:
    """The frame's folder and the file's name each hold its number, as in 0001/cam2_0001.png."""
    numbers = [int(found[1]) if found else None for found in map(_FRAME_FOLDER.fullmatch, parts)]
    entries = list(in_name((), names))
    frames = {frame for _, frame, _ in entries} - {None}
    if len(frames) == 1 and frames <= set(numbers):
        depth = numbers.index(frames.pop())
        for label, frame, name in entries:
            yield (*parts[:depth], *parts[depth + 1 :], *label), frame, name


def by_clock(parts: Parts, names: list[str]) -> Iterator[tuple[Parts, int | None, str]]:
    """The name holds the time, in several numbers that rise as one, as in 2024-05-01_12-00-58.033.png."""
    for (*_, stem, extension), _, name in unnumbered((), names):
        titles = " ".join(number[0] for number in _NUMBER.finditer(stem) if number[1])
        rest = _NUMBER.sub(lambda number: "|" if number[1] else number[0], stem)
        if clock := _CLOCK.search(rest):
            yield (*parts, titles, rest.replace(clock[0], ""), extension), int(re.sub(r"\D", "", clock[0])), name


NUMBERINGS: tuple[Numbering, ...] = (
    in_name,
    in_folder,
    partial(in_folder, place=2),
    partial(in_name, place=2),
    partial(in_name, place=3),
    in_both,
    by_clock,
    unnumbered,
)


def gather(root: Path, tree: Tree, numbering: Numbering) -> list[Reel]:
    """Empty where the numbering would make far more reels than any rig has cameras."""
    reels: dict[tuple[Parts, bool], Reel] = {}
    for parts, names in tree:
        prefix = "".join(f"{part}/" for part in parts)
        videos, images = [name for name in names if is_video(name)], [name for name in names if not is_video(name)]
        for entries in unnumbered(parts, videos), numbering(parts, images):
            for label, frame, name in entries:
                if (key := (label, frame is not None)) not in reels:
                    if len(reels) == _MOST_REELS:
                        return []
                    reels[key] = Reel(label, root, {}, frame is not None)
                if (first := reels[key].files.setdefault(frame or 0, path := prefix + name)) != path:
                    reels[key].twins.append((first, path))
    return list(reels.values())
