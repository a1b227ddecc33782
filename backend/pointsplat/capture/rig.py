"""What a calibration file says, whatever its format."""

from dataclasses import dataclass
from pathlib import Path

from pointsplat.capture.camera import Camera


@dataclass(frozen=True)
class Station:
    """A camera, and the files of any one of its frames."""

    camera: Camera
    image: Path
    mask: Path | None


@dataclass(frozen=True)
class Rig:
    stations: tuple[Station, ...]
    fps: float | None
