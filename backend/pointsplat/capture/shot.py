"""One camera's files for one frame, not yet decoded."""

from dataclasses import dataclass

from pointsplat.capture.camera import Camera


@dataclass(frozen=True)
class ImageFile:
    name: str  # for error messages only
    data: bytes


@dataclass(frozen=True)
class Shot:
    camera: Camera
    frame: int
    image: ImageFile
    mask: ImageFile | None  # None: use the image's alpha
