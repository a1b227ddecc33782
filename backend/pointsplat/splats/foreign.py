"""Other tools' splat files, single or numbered, as takes."""

import math
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np

from pointsplat.errors import PointSplatError
from pointsplat.quality import Quality
from pointsplat.splats.digest import digest
from pointsplat.splats.frame_files import read_frame
from pointsplat.splats.manifest import FORMAT_VERSION, Manifest, Settings, Source
from pointsplat.splats.ply import is_z_up, write_ply
from pointsplat.splats.take import MANIFEST_NAME, Take
from pointsplat.splats.transform import TO_Y_DOWN

_HIGHEST_FRAME = 999_999  # a higher number is a date or a time
_NUMBER = "(?<![^_])-[0-9]{5}|[0-9]+"  # a hyphen is a minus only as our own exports write it


def is_splat_file(path: Path | str) -> bool:
    return Path(path).suffix.lower() in (".ply", ".spz") and not Path(path).is_dir()


def holds_frames(folder: Path) -> bool:
    """Whether it is a take's own folder of frames."""
    return folder.name.lower() == "frames" and os.path.lexists(folder.parent / MANIFEST_NAME)


def take_holding(file: Path) -> Take | None:
    """The take that the file is a frame of. Raises if there is no such file."""
    if not file.is_file():
        raise PointSplatError(f"There is no file at {file}.")
    return Take.open(file.parent.parent) if holds_frames(file.parent) else None


def import_splats(path: Path | str, folder: Path, fps: float, report: Callable[..., None] = lambda *_: None) -> Take:
    """Copies the file and its numbered siblings to a take in `folder`, unless they are there already."""
    path = Path(path).absolute()
    if take := take_holding(path):
        return take
    files = as_frames(numbered_siblings(path))
    stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files.values()]
    version = digest(stamps, fps)
    name = path.stem.rstrip("0123456789_-. ") if len(files) > 1 else path.stem
    root = folder.absolute() / f"{name or path.parent.name}-{version[:8]}"
    is_new = not (root / MANIFEST_NAME).exists()
    try:
        _copy(files, root / "frames", report)
    except PointSplatError:
        if is_new:
            shutil.rmtree(root, ignore_errors=True)
        raise
    if not is_new:
        return Take.open(root)
    source, settings = Source(str(path), min(files), version), Settings(Quality.STANDARD, "imported")
    return Take.create(root, Manifest(FORMAT_VERSION, fps, source, settings, placement_of(path).tolist()))


def _copy(files: dict[int, Path], folder: Path, report: Callable[..., None]) -> None:
    """As standard PLY, which Blender reads fastest. It cannot read some of the others at all."""
    for done, (frame, file) in enumerate(files.items()):
        report(f"Importing {done + 1} of {len(files)}", done / len(files))
        if not (copy := folder / f"{frame:06}.ply").exists():
            write_ply(copy, read_frame(file))


def placement_of(path: Path) -> np.ndarray:  # [4, 4]
    return np.eye(4) if path.suffix.lower() == ".spz" or is_z_up(path) else TO_Y_DOWN.T


def numbered_siblings(path: Path) -> dict[int, Path]:
    """The file and its siblings, by the numbers in their names. A file on its own is 0."""
    files = {}
    if parts := re.fullmatch(f"(.*?)(?:{_NUMBER})([^0-9]*)", path.name):
        name = re.compile(f"{re.escape(parts[1])}({_NUMBER}){re.escape(parts[2])}")
        candidates = *sorted(path.parent.glob("*")), path  # last, so that a_1 is not passed over for a_01
        files = {int(match[1]): file for file in candidates if (match := name.fullmatch(file.name))}
    return dict(sorted(files.items())) if len(files) > 1 else {0: path}


def as_frames(files: dict[int, Path]) -> dict[int, Path]:
    """Sorted files keep their numbers, unless those are dates, are negative or go up in steps."""
    first = min(files)
    if first < 0 or max(files) > _HIGHEST_FRAME or math.gcd(*(number - first for number in files)) > 1:
        return dict(enumerate(files.values()))
    return files
