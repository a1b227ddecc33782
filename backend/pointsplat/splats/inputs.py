"""What a frame is made from: the capture's footage, and the computed masks that the take keeps."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from pointsplat.capture.capture import Capture
from pointsplat.capture.shot import ImageFile, Shot
from pointsplat.splats.atomic import write_atomically
from pointsplat.splats.digest import digest
from pointsplat.splats.take import MASKS_NAME, RECORDS_NAME

_SET_ASIDE = "Painted masks whose image, plate or offset has changed are not used: they wait in {} as *.old-*.png."


@dataclass(eq=False)
class FrameInputs:
    """One frame of the capture, as it was when it was read."""

    footage: str  # its fingerprint
    masks: dict[str, str]  # by camera, a digest of the saved mask


def window(capture: Capture, frame: int) -> tuple[int, ...]:
    """The frames of the capture that go into this one."""
    index = bisect_left(capture.frames, frame)
    return capture.frames[max(index - 1, 0) : index + 2]


def combined(frames: Iterable[FrameInputs]) -> str:
    return digest([(inputs.footage, inputs.masks) for inputs in frames])


class _MaskRecord(msgspec.Struct, frozen=True):
    image: str  # a digest of what the mask was computed from
    mask: str  # a digest of its file, before anyone painted on it


class SavedMasks:
    """masks/CAMERA/NNNNNN.png. The artist may paint on them, so none is ever written over."""

    def __init__(self, root: Path, capture: Capture) -> None:
        self._root, self._capture = root, capture

    def inputs(self, frame: int) -> FrameInputs:
        masks = {}
        for name in self._capture.feeds if (self._root / MASKS_NAME).is_dir() else ():
            with suppress(OSError):
                masks[name] = digest(self._path(name, frame).read_bytes())
        return FrameInputs(self._capture.fingerprint(frame), masks)

    def attach(self, shot: Shot) -> Shot:
        """The capture's own mask file comes first."""
        path = self._path(shot.camera.name, shot.frame)
        with suppress(FileNotFoundError, NotADirectoryError):
            return shot if shot.mask else replace(shot, mask=ImageFile(str(path), path.read_bytes()))
        return shot

    def refresh(self, frame: int, notify: Callable[[str], None]) -> None:
        """Clears away masks whose images have changed. One that was painted on waits for its image to come back."""
        for name, record in self._records(frame).items():
            if name not in self._capture.feeds or not (image := self._image(name, frame)):
                continue
            path = self._path(name, frame)
            with suppress(FileNotFoundError):  # another job may be doing the same
                if image != record.image:
                    now = digest(path.read_bytes())
                    if now == record.mask:
                        path.unlink()
                    else:
                        path.replace(path.with_suffix(f".old-{record.image[:6]}-{now[:6]}.png"))
                        notify(_SET_ASIDE.format(self._root / MASKS_NAME))
            with suppress(FileNotFoundError):
                for painted in () if path.exists() else path.parent.glob(f"{path.stem}.old-{image[:6]}-*.png"):
                    self._add_records(frame, {name: _MaskRecord(image, "")})
                    painted.replace(path)
                    break

    def save(self, frame: int, files: Mapping[str, bytes]) -> dict[str, str]:
        """Returns the digests of the masks that are now there."""
        records = {name: _MaskRecord(self._image(name, frame), digest(data)) for name, data in files.items()}
        self._add_records(frame, records)
        for name, data in files.items():
            with write_atomically(self._path(name, frame), replace=False) as stream:
                stream.write(data)
        return {name: digest(self._path(name, frame).read_bytes()) for name in files}

    def _image(self, name: str, frame: int) -> str:
        """Empty if it cannot be read."""
        with suppress(OSError):
            if (feed := self._capture.feeds[name]).has(frame):
                parts = filter(None, (feed.image(frame), feed.clean_plate(frame)))
                return digest([footage.fingerprint(number) for footage, number in parts])
        return ""

    def _records(self, frame: int) -> dict[str, _MaskRecord]:
        with suppress(OSError, ValueError):
            return msgspec.json.decode(self._records_path(frame).read_bytes(), type=dict[str, _MaskRecord])
        return {}

    def _add_records(self, frame: int, records: dict[str, _MaskRecord]) -> None:
        with write_atomically(self._records_path(frame), durable=False) as stream:
            stream.write(msgspec.json.encode(self._records(frame) | records))

    def _records_path(self, frame: int) -> Path:
        return self._root / RECORDS_NAME / f"{frame:06}.masks.json"

    def _path(self, name: str, frame: int) -> Path:
        folder = re.sub(r'[<>:"/\\|?*%\x00-\x1f]|^\.|[. ]$', lambda match: f"%{ord(match[0]):02X}", name)
        return self._root / MASKS_NAME / folder / f"{frame:06}.png"
