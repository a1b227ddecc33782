"""The take folder: take.json, and for each frame a file of splats and a record of how it was made."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import mode

import msgspec
import numpy as np
from numpy.typing import NDArray

from pointsplat.capture.capture import Capture
from pointsplat.errors import PointSplatError
from pointsplat.quality import Quality
from pointsplat.splats.atomic import write_atomically
from pointsplat.splats.manifest import Manifest, read_manifest
from pointsplat.splats.source import adjustment

MANIFEST_NAME, MASKS_NAME, RECORDS_NAME = "take.json", "masks", "records"


class Record(msgspec.Struct, frozen=True):
    """Each frame has its own, so that machines that share a take never write the same file."""

    quality: Quality
    basis: str = ""  # Manifest.basis, at the time
    inputs: str = ""  # a digest of the footage and masks that it was made from
    size: int = 0  # of its file, in bytes
    adjustment: str = ""  # a digest of its cameras and offsets, if they were not those of Manifest.capture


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
        return cls(file.parent, read_manifest(file))

    @classmethod
    def create(cls, root: Path, manifest: Manifest, replace: bool = True) -> "Take":
        """Without `replace`, a take that is there already is returned instead."""
        text = msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"
        try:
            msgspec.json.decode(text, type=Manifest)
        except msgspec.ValidationError as error:
            raise PointSplatError(f"The take {root} cannot have these settings: {error}.") from error
        with write_atomically(root / MANIFEST_NAME, replace=replace) as stream:
            stream.write(text)
        return cls.open(root)

    @property
    def frames_dir(self) -> Path:
        return self.root / "frames"

    @property
    def suffix(self) -> str:
        return f".{self.manifest.settings.storage}"

    @property
    def frames(self) -> tuple[int, ...]:
        """The frames on disk now, sorted."""
        return tuple(sorted(self.unsorted_frames()))

    def unsorted_frames(self) -> Iterator[int]:
        """Reads the folder as it goes."""
        with suppress(OSError), os.scandir(self.frames_dir) as files:
            for file in files:
                if file.name.endswith(self.suffix) and (stem := file.name.removesuffix(self.suffix)).isdecimal():
                    yield int(stem)

    @property
    def fps(self) -> float:
        return self.manifest.fps

    @property
    def placement(self) -> NDArray[np.float64]:
        """From the calibration's coordinates to upright metres, with the feet on the floor [4, 4]."""
        return np.array(self.manifest.placement)

    def frame_name(self, frame: int) -> str:
        return f"{frame:06}{self.suffix}"

    def frame_path(self, frame: int) -> Path:
        return self.frames_dir / self.frame_name(frame)

    def record_path(self, frame: int) -> Path:
        return self.root / RECORDS_NAME / f"{frame:06}.json"

    def record(self, frame: int) -> Record:
        """A frame that has none has the take's quality, and is never up to date."""
        try:
            return msgspec.json.decode(self.record_path(frame).read_bytes(), type=Record)
        except (OSError, ValueError):
            return Record(self.manifest.settings.quality)

    def outdated_frames(self, capture: Capture | None = None) -> list[int]:
        """Those made with earlier settings, or with other cameras than the capture's, or else than most frames'."""
        basis = self.manifest.basis
        records = {frame: self.record(frame) for frame in (self.frames if self.manifest.revised else ())}
        usual = mode([record.adjustment for record in records.values() if record.basis == basis] or [""])
        wanted = basis, adjustment(self.manifest.capture, capture) if capture else usual
        return [frame for frame, record in records.items() if (record.basis, record.adjustment) != wanted]
