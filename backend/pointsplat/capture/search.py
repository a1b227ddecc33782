"""Finding each camera's images, masks and clean plate, where the calibration names them or else by its name."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from pathlib import Path

from pointsplat.capture.counting import counts_from_zero, recounted, start_apart
from pointsplat.capture.folders import Folders, is_video
from pointsplat.capture.matching import Matching, match, match_in_order, telling_parts, words
from pointsplat.capture.reels import NUMBERINGS, Numbering, Reel, Tree, gather, in_name, unnumbered
from pointsplat.capture.rig import Rig
from pointsplat.errors import PointSplatError

_LAST_NUMBER = re.compile(r"(.*?)([0-9]+)([^0-9]*)", re.DOTALL)
# A whole word, also in camelCase, but not as in no_bg or bg_removed.
_ROLE = "(?:(?<![a-z])|(?-i:(?<=[a-z])(?=[A-Z])))(?<!no[ _-])(?<!no)(?:{})(?![a-z]|[ _-]remov)"
_APART = (
    "The cameras begin at different numbers, and equal numbers are taken to show one moment:"
    " if each has a counter of its own, give offsets."
)
_UNREAD = "{} is in a format that cannot be read, so convert it to PNG, EXR or MP4"
_ALSO_FOOTAGE = ("plate", "plates", "normal")  # as a compositor calls it, or as in walk_normal


class _Role(Enum):
    """What a file is for, by the words in its path. The first that applies counts."""

    OTHER = (
        "calib calibration intrinsics extrinsics checkerboard chessboard charuco depth depths normal normals "
        "thumbnail thumbnails"
    )
    MASK = (
        "mask masks fmask fmasks fgmask msk matte mattes alpha alphas pha silhouette silhouettes seg segmentation roto"
    )
    PLATE = "background backgrounds bg bkgd plate plates cleanplate cleanplates empty"
    IMAGE = ""


@dataclass(frozen=True, eq=False)
class Finds:
    """Reels by camera. A camera may have none."""

    root: Path
    images: dict[str, Reel]
    masks: dict[str, Reel]
    plates: dict[str, Reel]
    notices: list[str]

    @property
    def moves(self) -> bool:
        return any(reel.moves for reel in self.images.values())


def find_footage(rig: Rig, opened: Path) -> Finds:
    """A calibration in a folder of its own may keep stills there, or nothing, and the footage lie elsewhere."""
    if opened not in rig.root.parents:
        return _Search(rig).finds()
    try:
        near = _Search(rig).finds()
    except _NoFootage:
        return _Search(replace(rig, root=opened)).finds()
    with suppress(PointSplatError):
        if not near.moves and (wide := _Search(replace(rig, root=opened)).finds()).moves:
            return wide
    return near


class _NoFootage(PointSplatError):
    pass


class _Search:
    def __init__(self, rig: Rig) -> None:
        self._rig, self._folders = rig, Folders()
        self._hints = {station.camera.name: station.image for station in rig.stations if station.image}
        self._names = {station.camera.name: station.camera.name for station in rig.stations}  # by their name on disk
        self._numbering: Numbering = in_name
        self._searched = False  # or else the images are those that the calibration names
        self._notices: list[str] = []

    def finds(self) -> Finds:
        if not (images := self._images()):
            raise _NoFootage(f"Camera {self._rig.stations[0].camera.name} has no images: {self._why_none()}.")
        masks = self._masks(images)
        bare = any(
            name not in masks or len(masks[name].files) < len(reel.files) or is_video(reel.first.name)
            for name, reel in images.items()
        )
        plates = self._paired(self._best(_Role.PLATE, (in_name, unnumbered))[0], "clean plate") if bare else {}
        if counts := counts_from_zero(images):
            if any(reel.moves for reel in images.values()):
                self._notices.append("The images are numbered by counters or clocks, so their frames count from 0.")
            masks = {name: recounted(reel, counts[name]) for name, reel in masks.items() if name in images}
            images = {name: recounted(reel, counts[name]) for name, reel in images.items()}
        if start_apart(images.values()):
            self._notices.append(_APART)
        late = [reel for reel in images.values() if min(reel.files)]
        if late and any(is_video(reel.first.name) for reel in images.values()):
            frame = min(late[0].files)
            self._notices.append(f"{late[0].first} is taken to show the videos' frame {frame}, counted from 0.")
        return Finds(self._rig.root, images, masks, plates, self._notices)

    def _images(self) -> dict[str, Reel]:
        hints = list(self._hints.values())
        patterns = [_pattern(hint) for hint in hints]
        sequences = any(patterns) and all(_pattern(hint) or is_video(hint.name) for hint in hints)
        numbered = sequences and _count_frames(hints) and not self._rig.still
        self._numbering = in_name if numbered else unnumbered
        named = {name: reel for name, hint in self._hints.items() if (reel := self._around(hint, numbered))}
        # Other files are named as the camera's images are, whatever the calibration calls the camera.
        stems = [pattern[1] for pattern in patterns if pattern] if numbered else [hint.stem for hint in hints]
        above = {hint.parent.parent for hint in hints}  # where a video may lie beside the other cameras' folders
        folders = [hint.stem if is_video(hint.name) and hint.parent in above else hint.parent.name for hint in hints]
        for aliases in folders, stems:
            if len(set(aliases)) == len(self._names) and (named or not numbered):
                self._names = dict(zip(aliases, self._hints, strict=True))
                break
        if self._rig.still or any(reel.moves for reel in named.values()):
            return named
        matching, numbering = self._best(_Role.IMAGE, NUMBERINGS)
        if not any(reel.moves for reel in matching.reels.values()):
            matching, numbering = self._by_telling_parts(stills=not named) or (matching, numbering)
        # The calibration was often made from one still of each camera's footage.
        moving = [name for name, reel in matching.reels.items() if reel.moves and name not in matching.rivals]
        if named and len(moving) < len(self._names):
            return named
        if not matching.reels:
            self._trees = self._files_by_role(*_ALSO_FOOTAGE)
            matching, numbering = self._best(_Role.IMAGE, NUMBERINGS)
        self._numbering, self._searched = numbering, True
        return self._checked(matching) if matching.reels else self._in_order()

    def _by_telling_parts(self, stills: bool) -> tuple[Matching, Numbering] | None:
        """For cameras that are named after a file, such as 0000_cam1. All must fit, and then they keep these names."""
        names = self._names
        self._names = dict(zip(telling_parts(list(names)), names.values(), strict=True))
        matching, numbering = self._best(_Role.IMAGE, NUMBERINGS)
        sure = [r for name, r in matching.reels.items() if name in self._names and (stills or r.moves)]
        if len(sure) == len(names) and not matching.rivals and not matching.strays:
            return matching, numbering
        self._names = names
        return None

    def _why_none(self) -> str:
        for file in self._folders.unread.values():
            return _UNREAD.format(file)
        if image := self._rig.stations[0].image:
            return f"{image} is missing"
        for role, use in (_Role.MASK, "a mask"), (_Role.PLATE, "a clean plate"), (_Role.OTHER, "something else"):
            for reel in self._best(role, NUMBERINGS)[0].reels.values():
                return f"a word in its path marks {reel.first} as {use}, and there is no other footage"
        return f"no video, folder or image in {self._rig.root} has its name"

    def _masks(self, images: dict[str, Reel]) -> dict[str, Reel]:
        hints = {s.camera.name: s.mask for s in self._rig.stations if s.mask and s.camera.name in images}
        masks = self._named_masks(hints, images)
        if masks and (not self._searched or any(reel.moves for reel in masks.values())):
            if images.keys() - hints.keys():
                try:
                    found = self._masks_by_name({})
                    return {name: found[name] for name in found.keys() & images.keys() - hints.keys()} | masks
                except PointSplatError as error:  # those that are named stand, whatever else lies about
                    self._notices.append(str(error))
            return masks
        return self._masks_by_name({} if masks else hints) or masks

    def _masks_by_name(self, missing: dict[str, Path]) -> dict[str, Reel]:
        matching, _ = self._best(_Role.MASK, (self._numbering, unnumbered))
        if matching.rivals or not matching.reels:  # they may be laid out otherwise than the images
            matching, _ = self._best(_Role.MASK, (self._numbering, *NUMBERINGS))
        if missing and not matching.reels:
            self._notices.append(f"The masks that the calibration names are missing, such as {min(missing.values())}.")
        if not matching.reels:
            marked, root = _role_patterns([])[_Role.MASK], str(self._rig.root)
            unread = [file for file in self._folders.unread.values() if marked.search(file.removeprefix(root))]
            self._notices += [f"The mask {_UNREAD.format(file)}." for file in unread[:1]]
        self._refuse_rivals(matching, "masks")
        return self._paired(matching, "masks")

    def _named_masks(self, hints: dict[str, Path], images: dict[str, Reel]) -> dict[str, Reel]:
        """The reels that hold the masks that the calibration names, numbered as the images are."""
        root = self._rig.root
        if hints and self._numbering not in (in_name, unnumbered):
            wanted = {h.relative_to(root).as_posix(): name for name, h in hints.items() if h.is_relative_to(root)}
            reels = gather(root, list(self._folders.walk(root)), self._numbering)
            return {wanted[file]: reel for reel in reels for file in reel.files.values() if file in wanted}
        sequences = _count_frames(hints.values())
        return {
            name: reel
            for name, hint in hints.items()
            if (reel := self._around(hint, sequences and (images[name].numbered or images[name].moves)))
        }

    def _around(self, hint: Path, numbered: bool) -> Reel | None:
        """The reel that holds this file, even if it has been converted to another format since."""
        pattern = _pattern(hint) if numbered else None
        stem = f"{re.escape(pattern[1])}([0-9]+){re.escape(pattern[2])}" if pattern else f"{re.escape(hint.stem)}()"
        expression = re.compile(rf"{stem}(\.\w+)", re.IGNORECASE)
        digits = len(hint.stem) - len(pattern[1] + pattern[2]) if pattern else 0
        formats: dict[str, dict[int, str]] = {}
        for name in self._folders.listing(hint.parent).files:
            if (found := expression.fullmatch(name)) and not (pattern and is_video(name)):
                files, frame = formats.setdefault(found[2].lower(), {}), int(found[1] or 0)
                if frame not in files or found[1] == str(frame).zfill(digits):  # of two, the one padded as the hint
                    files[frame] = name
        files = formats.get(hint.suffix.lower()) or max(formats.values(), key=len, default=None)
        return Reel((), hint.parent, files, pattern is not None) if files else None

    def _best(self, role: _Role, numberings: Iterable[Numbering]) -> tuple[Matching, Numbering]:
        names, results = [*self._names, *self._rig.unsolved], []
        for numbering in numberings:
            matching = match(names, gather(self._rig.root, self._trees[role], numbering))
            results.append((matching, numbering))
            # Bare numbers may count either frames or cameras, so then each way has its turn.
            if matching.merit == (len(names), len(names), 0, len(names), 0):
                break
        return max(results, key=lambda result: result[0].merit)

    def _checked(self, matching: Matching) -> dict[str, Reel]:
        self._refuse_rivals(matching, "footage")
        if matching.strays:
            self._notices.append(f"Footage with no camera is left out, such as {matching.strays[0].first}.")
        name, chosen = next(iter(matching.reels.items()))
        if larger := [reel for reel in matching.others[name] if reel.moves and _pixels(reel) > _pixels(chosen)]:
            advice = "to use those, open their folder and give the calibration separately"
            self._notices.append(f"Larger pictures such as {larger[0].first} are passed over: {advice}.")
        return self._paired(matching, "footage")

    def _in_order(self) -> dict[str, Reel]:
        reels = match_in_order(list(self._names.values()), gather(self._rig.root, self._trees[_Role.IMAGE], in_name))
        if reels:
            name, reel = next(iter(reels.items()))
            self._notices.append(
                f"No footage has a camera's name, so they are paired in order: {name} is {reel.first}."
            )
        return reels

    def _refuse_rivals(self, matching: Matching, kind: str) -> None:
        for name, rival in matching.rivals.items():
            raise PointSplatError(
                f"Both {matching.reels[name].first} and {rival.first} could be the {kind} of camera "
                f"{self._names.get(name, name)}: move one away, or open its folder and give the calibration separately."
            )

    def _paired(self, matching: Matching, kind: str) -> dict[str, Reel]:
        """The reels by their cameras' own names."""
        lacking = [camera for name, camera in self._names.items() if name not in matching.reels]
        if matching.strays and lacking:  # as when one counts from 0 and the other from 1, which pairs them all wrongly
            raise PointSplatError(
                f"Camera {lacking[0]} has no {kind} and {matching.strays[0].first} has no camera: "
                "name the files as the calibration names its cameras."
            )
        return {camera: matching.reels[name] for name, camera in self._names.items() if name in matching.reels}

    @cached_property
    def _trees(self) -> dict[_Role, Tree]:
        return self._files_by_role()

    def _files_by_role(self, *neutral: str) -> dict[_Role, Tree]:
        root = self._rig.root
        hints = [str(hint.relative_to(root)) for hint in self._hints.values() if hint.is_relative_to(root)]
        roles = _role_patterns([*self._names, *hints, *neutral])
        trees: dict[_Role, Tree] = {role: [] for role in _Role}
        for parts, names in self._folders.walk(root):
            folder, everything = "/".join(parts), "/".join(names)
            for role, pattern in roles.items():
                if pattern.search(folder):
                    trees[role].append((parts, names))
                    break
                if pattern.search(everything):
                    trees[role].append((parts, [name for name in names if pattern.search(name)]))
                    names = [name for name in names if not pattern.search(name)]
            else:
                trees[_Role.IMAGE].append((parts, names))
        return trees


def _pixels(reel: Reel) -> int:
    """0 if it cannot be read."""
    with suppress(PointSplatError):
        if header := reel.open().header:
            return header.width * header.height
    return 0


def _count_frames(hints: Iterable[Path]) -> bool:
    """Where cameras share a sequence, as in cam1.png and cam2.png, the numbers count cameras and not frames."""
    patterns = [pattern for hint in hints if (pattern := _pattern(hint))]
    return len(set(patterns)) == len(patterns)


def _role_patterns(known: Sequence[str]) -> dict[_Role, re.Pattern[str]]:
    """Words that the calibration uses for cameras or their images, such as a camera called alpha, mean nothing."""
    taken = {word for text in known for word in words(text)}
    telling = {role: "|".join(word for word in role.value.split() if word not in taken) for role in _Role}
    return {role: re.compile(_ROLE.format(any_), re.IGNORECASE) for role, any_ in telling.items() if any_}


def _pattern(image: Path) -> tuple[Path, str, str] | None:
    """The folder, and the name before and after its last number."""
    found = None if is_video(image.name) else _LAST_NUMBER.fullmatch(image.stem)
    return found and (image.parent, found[1], found[3])
