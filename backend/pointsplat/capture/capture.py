"""A calibrated rig and its footage."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pointsplat.capture.camera import Camera
from pointsplat.capture.rig import Rig, Station
from pointsplat.capture.sequence import FileSequence, Still
from pointsplat.capture.shot import ImageFile, Shot
from pointsplat.capture.transforms_json import read_transforms
from pointsplat.errors import PointSplatError

DEFAULT_FPS = 30.0


@dataclass(frozen=True, eq=False)
class Capture:
    root: Path
    cameras: tuple[Camera, ...]
    frames: tuple[int, ...]  # sorted; every frame that any camera has
    fps: float
    images: Mapping[str, FileSequence | Still]
    masks: Mapping[str, FileSequence | Still]  # lacks the cameras whose mask is their images' alpha

    def image_path(self, camera_name: str, frame: int) -> Path:
        return self.images[camera_name].path(frame)

    def mask_path(self, camera_name: str, frame: int) -> Path | None:
        return self.masks[camera_name].path(frame) if camera_name in self.masks else None

    def read_shot(self, camera: Camera, frame: int) -> Shot:
        image, mask = self.image_path(camera.name, frame), self.mask_path(camera.name, frame)
        return Shot(camera, frame, _read(image, camera, frame), _read(mask, camera, frame) if mask else None)

    def digest(self, frame: int) -> str:
        """Tells captures apart wherever they are stored. It covers an image, since one rig shoots many captures."""
        rig = [[round(float(v), 4) + 0.0 for v in (c.fx, c.fy, c.cx, c.cy, *c.to_world.flat)] for c in self.cameras]
        camera = self.cameras[0]
        image = _read(self.image_path(camera.name, frame), camera, frame)
        return hashlib.sha256(repr(rig).encode() + image.data).hexdigest()[:16]


def open_capture(path: Path | str) -> Capture:
    """Opens a capture folder, or the calibration file in it."""
    path = Path(path).absolute()
    calibration = path / "transforms.json" if path.is_dir() else path
    if not calibration.is_file():
        raise PointSplatError(f"There is no capture at {path}: expected a folder with a transforms.json.")
    return _find_footage(read_transforms(calibration), calibration)


def _find_footage(rig: Rig, calibration: Path) -> Capture:
    cameras = tuple(station.camera for station in rig.stations)
    name, count = Counter(camera.name for camera in cameras).most_common(1)[0]
    if count > 1:
        raise PointSplatError(f"{calibration} lists camera {name} {count} times: it needs one entry per camera.")
    # Where cameras share a sequence, as in cam1.png and cam2.png, the numbers count cameras and not frames.
    sequences = [FileSequence.around(station.image) for station in rig.stations]
    numbered = all(sequences) and len(set(sequences)) == len(sequences)
    images = {s.camera.name: _files(s, s.image, numbered) for s in rig.stations}
    masks = {s.camera.name: _files(s, s.mask, numbered) for s in rig.stations if s.mask}
    for station in rig.stations:
        if not images[station.camera.name].files:
            raise PointSplatError(f"Camera {station.camera.name} has no images: {station.image} is missing.")
    frames = sorted({frame for sequence in images.values() for frame in sequence.files})
    return Capture(calibration.parent, cameras, tuple(frames), rig.fps or DEFAULT_FPS, images, masks)


def _files(station: Station, file: Path, numbered: bool) -> FileSequence | Still:
    if not numbered:
        return Still(file)
    if sequence := FileSequence.around(file):
        return sequence
    raise PointSplatError(f"Camera {station.camera.name} needs a mask per frame, but {file} has no frame number.")


def _read(path: Path, camera: Camera, frame: int) -> ImageFile:
    try:
        return ImageFile(str(path), path.read_bytes())
    except OSError as error:
        raise PointSplatError(f"Camera {camera.name}, frame {frame}: cannot read {path} ({error.strerror}).") from error
