"""Adding frames to a take, without harm to what is already there."""

from pathlib import Path

import numpy as np

from pointsplat.capture.capture import Capture
from pointsplat.errors import PointSplatError
from pointsplat.quality import Quality
from pointsplat.splats.gaussians import Gaussians
from pointsplat.splats.placement import find_placement
from pointsplat.splats.ply import write_ply
from pointsplat.splats.take import FORMAT_VERSION, MANIFEST_NAME, Manifest, Settings, Source, Take

_FILE_BROWSER_LITTER = (".", "Thumbs.db", "desktop.ini")


class OtherModelError(PointSplatError):
    """The take was made with other weights, and mixing the two would show as a jump."""


class TakeWriter:
    """Writes nothing before the first frame is finished, so a job that fails early leaves no trace."""

    def __init__(self, root: Path, capture: Capture, quality: Quality) -> None:
        self._root, self._capture, self._quality = root, capture, quality
        self.take = self._existing_take()

    def check_model(self, model: str) -> None:
        if self.take and self.take.manifest.settings.model != model:
            raise OtherModelError(
                f"The take {self._root} was made with another model ({self.take.manifest.settings.model}, not {model}):"
                " choose a new folder, or give --model the weights that made it."
            )

    def write(self, frame: int, gaussians: Gaussians[np.ndarray], model: str) -> None:
        # Looks again, as another job may have begun this take in the meantime.
        self.take = self.take or self._existing_take() or self._create(frame, gaussians, model)
        self.check_model(model)
        write_ply(self.take.frame_path(frame), gaussians)

    def _create(self, frame: int, gaussians: Gaussians[np.ndarray], model: str) -> Take:
        capture = self._capture
        source = Source(str(capture.root), frame, capture.digest(frame))
        placement = find_placement(capture.cameras, gaussians).tolist()
        settings = Settings(self._quality, model)
        return Take.create(self._root, Manifest(FORMAT_VERSION, capture.fps, source, settings, placement))

    def _existing_take(self) -> Take | None:
        if not (self._root / MANIFEST_NAME).is_file():
            self._check_unused()
            return None
        take = Take.open(self._root)
        source, quality = take.manifest.capture, take.manifest.settings.quality
        if not take.is_of(self._capture):
            raise PointSplatError(
                f"The take {self._root} was made from other footage or cameras ({source.path}): choose a new folder."
            )
        if quality != self._quality:
            raise PointSplatError(
                f"The take {self._root} holds {quality} frames:"
                f" set the quality to {quality}, or choose a new folder for {self._quality} ones."
            )
        return take

    def _check_unused(self) -> None:
        if self._root.is_file() or any(not f.name.startswith(_FILE_BROWSER_LITTER) for f in self._root.glob("*")):
            raise PointSplatError(f"{self._root} is in use and is not a take: choose a new or empty folder.")
