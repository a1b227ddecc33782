"""Which reel is which camera's, going by their names."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from pointsplat.capture.calibrations.stations import natural
from pointsplat.capture.reels import Parts, Reel

type _Words = tuple[str | int, ...]
_WORD = re.compile(r"camera|cam|[0-9]+|[^\W\d_]+")
_CAMERA = {"cam", "camera"}
_PLAIN = _CAMERA | {  # words that do not set one reel apart from another
    *("image", "images", "img", "video", "videos", "frame", "frames", "footage", "rgb", "rgbs"),
    *("mask", "masks", "background", "backgrounds"),
}


class _Clue(IntEnum):
    """How a label names the camera 01, surest first."""

    TITLED = 0  # take2_cam1
    LITERAL = 1  # 01
    ALONE = 2  # 001
    WITHIN = 3  # view_1, but also take1


@dataclass(frozen=True, eq=False)
class Matching:
    reels: dict[str, Reel]  # by camera
    rivals: dict[str, Reel]  # for the cameras that another reel suits just as well
    strays: list[Reel]  # named like the cameras' reels, but of no camera
    doubt: int  # how weak the clues are
    others: dict[str, list[Reel]]  # that have a camera's name, but suit it less

    @property
    def merit(self) -> tuple[int, ...]:
        moving = sum(reel.moves for reel in self.reels.values())
        return len(self.reels) - len(self.rivals), len(self.reels), -len(self.strays), moving, -self.doubt


def words(text: str) -> _Words:
    """Case, separators and padding do not count, so that cam_01 is Cam1."""
    return tuple(int(word) if word.isascii() and word.isdigit() else word for word in _WORD.findall(_folded(text)))


def telling_parts(names: Sequence[str]) -> list[str]:
    """Less the words that they all start or end with, so that calib_cam1 and cam1_P leave 1."""
    split = [words(name) for name in names]
    for end in 0, -1:
        while min(map(len, split)) > 1 and len({name[end] for name in split}) == 1:
            split = [name[:-1] if end else name[1:] for name in split]
    return [" ".join(map(str, name)) for name in split]


def match(names: Sequence[str], reels: Sequence[Reel]) -> Matching:
    index, claims = _Index(names), defaultdict(list)
    for reel in reels:
        if claim := index.claim(reel.label[:-1]):
            name, clue, plain = claim
            # Of a camera's reels, take moving pictures over a still, and a plain name over one such as images_4.
            claims[name].append(((clue, not reel.moves, not plain, not reel.numbered), reel))
    for claimed in claims.values():
        claimed.sort(key=lambda claim: claim[0])
    clues = {name: claimed[0][0][0] for name, claimed in claims.items()}
    typical = Counter(clues.values()).most_common(1)[0][0] if clues else _Clue.WITHIN
    sure = {name: claims[name] for name, clue in clues.items() if clue < _Clue.WITHIN or typical == _Clue.WITHIN}
    chosen = {name: claimed[0][1] for name, claimed in sure.items()}
    rivals = {name: rest[0][1] for name, (best, *rest) in sure.items() if rest and rest[0][0] == best[0]}
    owned = {reel for name, claimed in sure.items() for rank, reel in claimed if rank[0] == clues[name]}
    shapes = {_shape(reel) for reel in chosen.values()}
    others = {name: [reel for _, reel in claimed[1:]] for name, claimed in sure.items()}
    return Matching(chosen, rivals, [r for r in reels if r not in owned and _shape(r) in shapes], typical, others)


def match_in_order(names: Sequence[str], reels: Sequence[Reel]) -> dict[str, Reel]:
    """For calibrations that name cameras by serial number or not at all. Empty unless the counts agree."""
    moving = [reel for reel in reels if reel.moves]
    if len(moving) != len(names):
        return {}
    moving.sort(key=lambda reel: natural("/".join(reel.label)))
    return dict(zip(names, moving, strict=True))


def _folded(text: str) -> str:
    """macOS stores an accent apart from its letter."""
    return unicodedata.normalize("NFC", text).casefold()


def _shape(reel: Reel) -> str:
    return re.sub("[0-9]+", "0", "/".join(reel.label))


class _Index:
    def __init__(self, names: Sequence[str]) -> None:
        keys = {name: _untitled(words(name)) for name in names}
        counts = Counter(keys.values())
        self._literal = {_folded(name): name for name in names}
        self._names = {key: name for name, key in keys.items() if counts[key] == 1}
        self._lengths = {len(key) for key in self._names if key}

    def claim(self, label: Parts) -> tuple[str, _Clue, bool] | None:
        """The camera that the label most surely names, the clue to it, and whether the label says nothing else."""
        mentions = [self._mention(part) for part in label]
        if not any(mentions):
            return None
        clue, _, name = surest = min(filter(None, reversed(mentions)), key=lambda mention: mention[:2])
        plain = all(
            not _telling(part) or (mention == surest and _telling(part) == _telling(name))
            for part, mention in zip(label, mentions, strict=True)
        )
        return name, clue, plain

    def _mention(self, text: str) -> tuple[_Clue, int, str] | None:
        """Of several names, the surest counts, then the longest, then the last."""
        found, part = [], words(text)
        if name := self._literal.get(_folded(text)):
            return _Clue.LITERAL if _untitled(part) == part else _Clue.TITLED, -len(_untitled(part)), name
        for length in self._lengths:
            for start in reversed(range(len(part) - length + 1)):
                if name := self._names.get(part[start : start + length]):
                    clue = _Clue.ALONE if length == len(part) else _Clue.WITHIN
                    found.append((_Clue.TITLED if start and part[start - 1] in _CAMERA else clue, -length, name))
        return min(found, key=lambda mention: mention[:2]) if found else None


def _telling(text: str) -> list[str | int]:
    return [word for word in words(text) if word not in _PLAIN]


def _untitled(name: _Words) -> _Words:
    return name[1:] if len(name) > 1 and name[0] in _CAMERA else name
