"""Turns a calibration's entries, of which a camera may have one per frame, into a rig."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pointsplat.capture.limits import MAX_CAMERAS
from pointsplat.capture.notices import listed
from pointsplat.capture.rig import Rig, Station
from pointsplat.errors import PointSplatError

MAX_ENTRIES = 50_000
_JITTER = 0.005  # radians, and shares of the rig's radius, by which a fixed camera's solved poses may differ
_NAME = re.compile("[^\0-\x1f\ud800-\udfff]{1,255}")
_NUMBER = re.compile(r"([0-9]+)")


def check_count(count: int, path: Path) -> None:
    if count > MAX_ENTRIES:
        raise PointSplatError(f"{path} has {count:,} entries, and the limit is {MAX_ENTRIES:,}.")


def assemble(entries: Sequence[Station], source: Path, root: Path, unsolved: Iterable[str] = ()) -> Rig:
    """Entries of one name become one station, with the files of the first and the most typical pose."""
    if not entries:
        raise PointSplatError(f"{source} has no solved cameras.")
    groups = _indices(entry.camera.name for entry in entries)
    if len(groups) > MAX_CAMERAS:
        raise PointSplatError(f"{source} has {len(groups):,} cameras, and the limit is {MAX_CAMERAS:,}.")
    poses, stations, moved = _poses(entries), [], []
    for name, group in groups.items():
        if not _NAME.fullmatch(name):
            raise PointSplatError(f"{source} has a camera called {name[:100]!r}: a name is one short line of text.")
        drift = _drift(poses[group])
        if np.median(drift) > _JITTER:
            raise PointSplatError(f"{source} lists camera {name} {len(group)} times, in different places.")
        if drift.max() > _JITTER:
            moved.append(name)
        stations.append(replace(entries[group[0]], camera=entries[group[drift.argmin()]].camera))
    left_out = tuple(name for name in dict.fromkeys(unsolved) if name not in groups)
    notices = {"Left out, for want of a pose in": left_out, "Held still, though they move in some frames of": moved}
    worded = tuple(f"{text} {source.name}: {listed(names)}." for text, names in notices.items() if names)
    return Rig(tuple(stations), root, notices=worded, unsolved=left_out)


def named_by_file(entries: Sequence[Station], files: Sequence[Path]) -> list[Station]:
    """Names the nameless entries after their files. Those that are frames of one fixed camera get one name."""
    if not entries:
        return []
    poses = _poses(entries)
    files = [file.with_name(file.stem) if file.stem.strip(".") else file for file in files]
    for less_frame in (_less_file_number, _less_folder_number, partial(_less_file_number, place=2)):
        cameras = [less_frame(file) for file in files]
        groups = _indices(cameras).values()
        if 1 < len(groups) < len(files) and all(np.median(_drift(poses[group])) <= _JITTER for group in groups):
            files = cameras
            break
    names = _names(list(dict.fromkeys(files)))
    return [
        replace(entry, camera=replace(entry.camera, name=entry.camera.name or names[file]))
        for entry, file in zip(entries, files, strict=True)
    ]


def unsolved_names(files: Iterable[Path], solved: Iterable[Path]) -> list[str]:
    """Names the files that have no pose: by their folder, where no solved file shares it."""
    folders = {file.parent for file in solved}
    return [file.stem if file.parent in folders else file.parent.name or file.stem for file in files]


def natural(text: object) -> list[tuple[int, str]]:
    """A sort key that puts cam2 before cam10."""
    parts = _NUMBER.split(str(text))
    return [(len(part.lstrip("0")), part.lstrip("0")) if n % 2 else (0, part) for n, part in enumerate(parts)]


def _less_number(name: str, place: int = 1) -> str:
    """Without its number at this place from the end."""
    parts = _NUMBER.split(name)
    if len(parts) > 2 * place:
        del parts[-2 * place]
    return "".join(parts).strip("_-. ") or "_"


def _less_file_number(file: Path, place: int = 1) -> Path:
    return file.parent / _less_number(file.name, place)


def _less_folder_number(file: Path) -> Path:
    return file.parent.parent / _less_number(file.parent.name) / file.name


def _names(files: Sequence[Path]) -> dict[Path, str]:
    choices: list[Callable[[Path], str]] = [
        lambda file: file.parent.name,
        lambda file: file.name,
        lambda file: file.parent.parent.name,
        lambda file: f"{file.parent.name}_{file.name}",
    ]
    name = next((f for f in choices if len({f(file) for file in files} - {""}) == len(files)), choices[-1])
    return {file: name(file) for file in files}


def _indices[Key: Hashable](keys: Iterable[Key]) -> dict[Key, list[int]]:
    groups = defaultdict(list)
    for index, key in enumerate(keys):
        groups[key].append(index)
    return groups


def _poses(entries: Sequence[Station]) -> NDArray[np.float64]:
    """[N, 12], with positions in rig radii."""
    poses = np.array([entry.camera.to_world[:3] for entry in entries])
    poses[..., 3] /= np.linalg.norm(poses[..., 3].std(axis=0)) + 1e-9
    return poses.reshape(-1, 12)


def _drift(poses: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(np.abs(poses - np.median(poses, axis=0)).max(axis=1))
