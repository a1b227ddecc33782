"""What the command line exports: a take, or other tools' files, which are read only where they are needed."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pointsplat.capture.capture import DEFAULT_FPS
from pointsplat.errors import PointSplatError
from pointsplat.splats import foreign
from pointsplat.splats.frame_files import read_frame
from pointsplat.splats.take import Take


@dataclass(frozen=True, eq=False)
class Source:
    files: dict[int, Path]  # by frame, rising
    fps: float
    placement: np.ndarray  # [4, 4]
    pixel: float | None = None
    outdated: Collection[int] = ()
    renumbered: bool = False  # the frames are not the numbers in the files' names


def open_source(path: Path, fps: float | None, single: bool) -> Source:
    """`fps` is for files that have none. With `single`, a numbered file does not stand for its sequence."""
    if not foreign.is_splat_file(path):
        if path.is_file() and path.suffix.lower() != ".json":
            raise PointSplatError(f"Cannot export {path}: give a take, or a PLY or SPZ file.")
        return _of_take(Take.open(path))
    if take := foreign.take_holding(path := path.absolute()):
        return _of_take(take)
    read_frame(path)  # it gives the axes, and this tells the user if it is broken
    numbered = {0: path} if single else foreign.numbered_siblings(path)
    files = foreign.as_frames(numbered)
    return Source(files, fps or DEFAULT_FPS, foreign.placement_of(path), renumbered=files != numbered)


def _of_take(take: Take) -> Source:
    if not (files := {frame: take.frame_path(frame) for frame in take.frames}):
        raise PointSplatError(f"The take has no frames in {take.frames_dir}.")
    return Source(files, take.fps, take.placement, take.manifest.pixel, take.outdated_frames())
