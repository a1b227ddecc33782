"""What take.json holds."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import msgspec

from pointsplat.errors import PointSplatError
from pointsplat.quality import Quality
from pointsplat.splats.constants import Constants
from pointsplat.splats.digest import digest
from pointsplat.splats.placement import AUTOMATIC, Overrides

FORMAT_VERSION = 2  # version 1 lacks the fields that have defaults

_Finite = Annotated[float, msgspec.Meta(ge=-1e15, le=1e15)]
MatrixRows = Annotated[list[tuple[_Finite, _Finite, _Finite, _Finite]], msgspec.Meta(min_length=4, max_length=4)]


class Storage(StrEnum):
    PLY = "ply"
    SPZ = "spz"


class Settings(msgspec.Struct, frozen=True):
    quality: Quality  # of the take as a whole; a frame's record may say otherwise
    model: str
    stage: MatrixRows | None = None  # from the cube [-1, 1]³ to the box that limits the stage
    storage: Storage = Storage.PLY


class Source(msgspec.Struct, frozen=True):
    """The capture a take was made from."""

    path: str
    frame: int
    digest: str  # Capture.digest(frame)
    images: dict[str, str] = {}  # by camera, a digest of its image at that frame
    poses: dict[str, str] = {}  # by camera, a digest of where it stands
    calibrations: dict[str, str] = {}  # by camera, a digest of that and of its lens
    offsets: dict[str, int] = {}


class _Versioned(msgspec.Struct, frozen=True):
    version: int


class Manifest(_Versioned, frozen=True):
    fps: Annotated[float, msgspec.Meta(gt=0, le=1e9)]
    capture: Source
    settings: Settings
    placement: MatrixRows
    overrides: Overrides = AUTOMATIC
    pixel: Annotated[float, msgspec.Meta(gt=0, le=1e15)] | None = None  # a camera's, as wide as it is on the subject
    constants: Constants | None = None
    revised: bool = False  # whether its frames may differ in their basis or their adjustment

    @property
    def basis(self) -> str:
        """A digest of all that frames must share to match each other."""
        return digest(self.settings.model, self.settings.stage, self.constants, self.capture.poses, self.fps)


def read_manifest(file: Path) -> Manifest:
    try:
        fields = json.loads(file.read_bytes())
        if msgspec.convert(fields, _Versioned, strict=False).version > FORMAT_VERSION:
            raise PointSplatError(f"{file} was written by a newer PointSplat: update to open it.")
        return msgspec.convert(fields, Manifest, strict=False)
    except (OSError, ValueError) as error:
        raise PointSplatError(f"{file} is not a readable take: {error}.") from error
