"""The take folder: take.json and a PLY file per frame."""

import json
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from pointsplat.capture.capture import Capture
from pointsplat.errors import PointSplatError
from pointsplat.quality import Quality
from pointsplat.splats.atomic import write_atomically

FORMAT_VERSION = 1
MANIFEST_NAME = "take.json"

_Finite = Annotated[float, msgspec.Meta(ge=-1e15, le=1e15)]
_Row = tuple[_Finite, _Finite, _Finite, _Finite]


class Settings(msgspec.Struct, frozen=True):
    """What all frames of a take have in common."""

    quality: Quality
    model: str


class Source(msgspec.Struct, frozen=True):
    """The capture a take was made from."""

    path: str
    frame: int
    digest: str  # Capture.digest(frame)


class _Versioned(msgspec.Struct, frozen=True):
    version: int


class Manifest(_Versioned, frozen=True):
    fps: Annotated[float, msgspec.Meta(gt=0, le=1e9)]
    capture: Source
    settings: Settings
    placement: Annotated[list[_Row], msgspec.Meta(min_length=4, max_length=4)]


@dataclass(frozen=True)
class Take:
    root: Path
    manifest: Manifest

    @classmethod
    def open(cls, path: Path | str) -> "Take":
        """Opens a take folder, or the take.json in it."""
        path = Path(path).absolute()
        file = path / MANIFEST_NAME if path.is_dir() else path
        if not file.is_file():
            raise PointSplatError(f"There is no take at {path}: expected a folder with a {MANIFEST_NAME}.")
        return cls(file.parent, _read_manifest(file))

    @classmethod
    def create(cls, root: Path, manifest: Manifest) -> "Take":
        with write_atomically(root / MANIFEST_NAME) as stream:
            stream.write(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
        return cls(root, manifest)

    @property
    def frames_dir(self) -> Path:
        return self.root / "frames"

    @property
    def frames(self) -> tuple[int, ...]:
        """The frames on disk now, sorted."""
        return tuple(sorted(int(file.stem) for file in self.frames_dir.glob("*.ply") if file.stem.isdecimal()))

    @property
    def gaps(self) -> list[range]:
        """The runs of frames that are missing between the first and the last."""
        return [range(before + 1, after) for before, after in pairwise(self.frames) if after > before + 1]

    @property
    def fps(self) -> float:
        return self.manifest.fps

    @property
    def placement(self) -> NDArray[np.float64]:
        """From the calibration's coordinates to upright metres, with the feet on the floor [4, 4]."""
        return np.array(self.manifest.placement)

    def is_of(self, capture: Capture) -> bool:
        """Whether it was made from this footage and these cameras, wherever they were stored then."""
        source = self.manifest.capture
        return source.frame in capture.frames and source.digest == capture.digest(source.frame)

    def frame_path(self, frame: int) -> Path:
        return self.frames_dir / f"{frame:06}.ply"


def _read_manifest(file: Path) -> Manifest:
    try:
        fields = json.loads(file.read_bytes())
        if msgspec.convert(fields, _Versioned, strict=False).version > FORMAT_VERSION:
            raise PointSplatError(f"{file} was written by a newer PointSplat: update to open it.")
        return msgspec.convert(fields, Manifest, strict=False)
    except (OSError, ValueError) as error:
        raise PointSplatError(f"{file} is not a readable take: {error}.") from error
