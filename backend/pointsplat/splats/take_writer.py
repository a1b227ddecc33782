"""Adding frames to a take, without harm to what is already there."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TypedDict

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from pointsplat.capture.capture import Capture
from pointsplat.capture.layout import pixel_width
from pointsplat.errors import PointSplatError
from pointsplat.quality import Quality
from pointsplat.splats.atomic import remove_abandoned_files, write_atomically
from pointsplat.splats.constants import Constants
from pointsplat.splats.digest import digest
from pointsplat.splats.frame_files import read_frame, write_frame
from pointsplat.splats.gaussians import Gaussians
from pointsplat.splats.inputs import SavedMasks, combined, window
from pointsplat.splats.manifest import FORMAT_VERSION, Manifest, MatrixRows, Settings, Storage
from pointsplat.splats.placement import AUTOMATIC, Overrides, find_placement
from pointsplat.splats.recognition import is_take_of, shares_footage, witnesses
from pointsplat.splats.source import adjustment, corrected_cameras, has_footage_of, is_adjusted, source_of
from pointsplat.splats.take import MANIFEST_NAME, MASKS_NAME, RECORDS_NAME, Record, Take

_FILE_BROWSER_LITTER = (".", "Thumbs.db", "desktop.ini")
_rank = list(Quality).index


class Options(TypedDict, total=False):
    """A job's keywords. The first three belong to the take, which keeps its own where they are not given."""

    stage: ArrayLike | None  # [4, 4], from the cube [-1, 1]³ to the calibration's coordinates
    overrides: Overrides
    storage: Storage | str
    redo: bool  # remake the frames, at this quality and with these settings, whatever the take holds
    download_models: bool
    part_of: Collection[int]  # all the frames of a larger job, which sums up in this one's place
    basis: str  # that the larger job gave the take, and which this one must not change


class OtherSettingsError(PointSplatError):
    """The take was made with other settings, and mixing the two would show as a jump."""


class OtherModelError(OtherSettingsError):
    pass


class TakeWriter:
    """Call `check_frames`, `begin`, then `settle` if it is `unsettled`, then `plan`, and then `write` for each frame.

    Several may write one take at once, from different machines, with no lock.
    """

    settings: Settings  # from `begin` on

    def __init__(
        self, root: Path, capture: Capture, frames: Collection[int], quality: Quality, options: Options
    ) -> None:
        self._root, self._capture, self._frames, self._quality, self._options = root, capture, frames, quality, options
        self._redo = options.get("redo", False)
        self._stage = _checked_stage(options.get("stage"))
        self.masks = SavedMasks(root, capture)
        self.unsettled = True  # whether take.json has to be decided from a frame
        self.change: str | None = None  # how the take's settings differed from this job's, if they did
        self._keeps_basis = False
        self._adjustment = ""  # from `plan` on
        self._current: dict[int, Record] = {}
        self._stale = False  # whether any whole frame's inputs have changed
        self.take = self._existing_take()
        if self.take:
            self._check_capture(self.take)
            self._compare(self.take, self.take.manifest.settings.model)

    def check_frames(self) -> Iterator[bool]:
        """Finds the job's frames whose files are whole and whose inputs are as they were. Yields after each."""
        if not self.take or self._redo:
            return
        inputs = lru_cache(3)(self.masks.inputs)
        for frame in self._frames:
            record = self.take.record(frame)
            whole = record.inputs and _is_whole(self.take.frame_path(frame), record)
            if whole and record.inputs == combined(map(inputs, window(self._capture, frame))):
                self._current[frame] = record
            elif whole:
                self._stale = True
            yield True

    def begin(self, model: str) -> None:
        """Only the backend knows its model."""
        self.take = take = self._existing_take()  # another job may have begun it in the meantime
        if not take:
            self.settings = Settings(self._quality, model, self._stage, Storage(self._options.get("storage", "ply")))
            return
        self._check_capture(take)
        self._keeps_basis = self._compare(take, model) and bool(take.manifest.constants) and not self._renews(take)
        if (basis := self._options.get("basis")) and not (self._keeps_basis and take.manifest.basis == basis):
            raise OtherSettingsError(f"The model or the settings of the take {self._root} changed midway: run again.")
        if self.adjusted and not self._keeps_basis:
            self.change = self.change or "other cameras, offsets or corrections"
        self.unsettled = not self._keeps_basis or self._overrides(take) != take.manifest.overrides
        remove_abandoned_files(take.frames_dir)

    def settle(self, frame: int, constants: Constants, subject: Gaussians[np.ndarray]) -> None:
        """Writes take.json, from one frame. Where several jobs do so at once, all follow the first."""
        take, capture = self._existing_take(), self._capture
        if take and take != self.take:
            self.begin(self.settings.model)
            if not self.unsettled:
                return
        overrides, centre = self._overrides(take), np.median(subject.means, axis=0)
        up, unit = capture.up, capture.metres_per_unit
        placement = find_placement(capture.cameras, subject, overrides, up=up, metres_per_unit=unit).tolist()
        source, pixel = source_of(capture, frame), pixel_width(capture.cameras, centre)
        manifest = Manifest(FORMAT_VERSION, capture.fps, source, self.settings, placement, overrides, pixel, constants)
        if take and self._keeps_basis:
            manifest = replace(take.manifest, placement=placement, overrides=overrides)
        elif take:
            afresh = self._renews(take) and (self._redo or not self.adjusted)  # mended masks may move the floor
            stays = is_take_of(take, capture) and overrides == take.manifest.overrides and not afresh
            manifest = replace(manifest, placement=take.manifest.placement if stays else placement, revised=True)
        self.take = Take.create(self._root, manifest, replace=take is not None)
        self._check_capture(self.take)
        if not self._compare(self.take, self.settings.model):
            raise self._taken_over()
        self.unsettled = False

    def plan(self) -> dict[int, Quality]:
        """The frames to make. A stale frame keeps its quality, if that is higher."""
        take, plan = self._settled, {}
        basis, self._adjustment = take.manifest.basis, adjustment(take.manifest.capture, self._capture)
        for frame in self._frames:
            record = self._current.get(frame)
            if self._redo or not take.frame_path(frame).exists():
                plan[frame] = self._quality
            elif not record or record.basis != basis or _rank(record.quality) < _rank(self._quality):
                plan[frame] = max(self._quality, take.record(frame).quality, key=_rank)
            elif record.adjustment != self._adjustment:  # those of 0.3.1 have none
                self._write_record(frame, replace(record, adjustment=self._adjustment))
        if (manifest := self._updated_manifest(take)) != take.manifest:
            self.take = Take.create(self._root, manifest)
        return plan

    def _updated_manifest(self, take: Take) -> Manifest:
        """With what this job changes of it, short of its basis."""
        source, settings = take.manifest.capture, take.manifest.settings
        quality = self._quality if self._redo else max(self._quality, settings.quality, key=_rank)
        if quality != settings.quality and self._covers(take):
            settings = replace(settings, quality=quality)
        if not has_footage_of(source, self._capture) and (vouching := witnesses(take, self._capture)):
            with suppress(PointSplatError):  # noted now, as they would not know the capture with another offset
                now = source_of(self._capture, vouching[len(vouching) // 2])
                source = replace(source, frame=now.frame, digest=now.digest, images=now.images)
        return replace(take.manifest, capture=source, settings=settings, revised=take.manifest.revised or self.adjusted)

    @property
    def constants(self) -> Constants:
        """The take's, but a camera that has been corrected since is not turned again."""
        manifest = self._settled.manifest
        assert manifest.constants
        corrected, cameras = corrected_cameras(manifest.capture, self._capture), manifest.constants.cameras
        unturned = {name: replace(cameras[name], turn=(0, 0, 0)) for name in corrected & cameras.keys()}
        return replace(manifest.constants, cameras=cameras | unturned)

    @property
    def adjusted(self) -> bool:
        """Whether the cameras differ from those that the take was measured with."""
        return self.take is not None and is_adjusted(self.take.manifest.capture, self._capture)

    def write(self, frame: int, gaussians: Gaussians[np.ndarray], quality: Quality, inputs: str) -> Path | None:
        """If the frame had been edited in another tool, returns the folder where that version now is."""
        take = self._settled
        file, old, basis = take.frame_path(frame), take.record(frame), take.manifest.basis
        if Take.open(self._root).manifest.basis != basis:
            raise self._taken_over()
        alike = (old.basis, old.inputs) == (basis, inputs) and not self._redo
        if alike and _rank(old.quality) > _rank(quality) and _is_whole(file, old):
            return None  # another job has made it better in the meantime
        edits = self._set_aside(file) if old.size and _is_whole(file, old) and file.stat().st_size != old.size else None
        write_frame(file, gaussians)
        self._write_record(frame, Record(quality, basis, inputs, file.stat().st_size, self._adjustment))
        return edits

    def _write_record(self, frame: int, record: Record) -> None:
        with write_atomically(self._settled.record_path(frame), durable=False) as stream:  # a lost one costs a remake
            stream.write(msgspec.json.encode(record))

    def _set_aside(self, file: Path) -> Path:
        folder, data = self._root / "edited", file.read_bytes()
        with write_atomically(folder / f"{file.stem}-{digest(data)[:6]}{file.suffix}") as stream:
            stream.write(data)
        return folder

    @property
    def _settled(self) -> Take:
        assert self.take and not self.unsettled
        return self.take

    def _overrides(self, take: Take | None) -> Overrides:
        return self._options.get("overrides", take.manifest.overrides if take else AUTOMATIC)

    def _covers(self, take: Take) -> bool:
        return set(take.frames).issubset(self._options.get("part_of", self._frames))

    def _renews(self, take: Take) -> bool:
        """A take is measured anew if it is redone whole, or if other inputs leave none of its frames standing."""
        changed = self._stale or self.adjusted
        remade = self._redo or (changed and not self._current)
        return remade and "part_of" not in self._options and bool(take.frames) and self._covers(take)

    def _taken_over(self) -> PointSplatError:
        return OtherSettingsError(f"Another job has just changed the settings of the take {self._root}: run again.")

    def _check_capture(self, take: Take) -> None:
        source, storage = take.manifest.capture, take.manifest.settings.storage
        in_place = Path(source.path).resolve() == self._capture.root.resolve()
        if not (shares_footage(take, self._capture) or (in_place and self._redo)):
            remedy = "choose a new folder" + ", or redo it if that footage has replaced the old" * in_place
            raise PointSplatError(
                f"The take {self._root} was made from other footage or cameras ({source.path}): {remedy}."
            )
        if self._options.get("storage", storage) != storage:
            remedy = "choose a new folder" + ", or export it" * bool(take.frames)
            raise PointSplatError(f"The take {self._root} is stored as {storage}: {remedy}.")

    def _compare(self, take: Take, model: str) -> bool:
        """Sets `settings`, and says whether they are the take's. Others are refused, unless all frames will follow."""
        old = take.manifest.settings
        stage = self._stage if "stage" in self._options else old.stage
        if stage and old.stage and np.allclose(stage, old.stage, 0, 1e-4 * np.abs(np.array(stage)[:3, :3]).max()):
            stage = old.stage  # Blender's matrices are single precision
        self.settings = replace(old, model=model, stage=stage)
        changes = {
            f"another model ({old.model}, not {model})": model != old.model,
            "another stage box": stage != old.stage,
            "other footage or another calibration": not is_take_of(take, self._capture),
            f"another frame rate ({take.fps:g})": take.fps != self._capture.fps,
        }
        change = next((text for text, changed in changes.items() if changed), None)
        self.change = self.change or change
        if change and not (self._redo or self._covers(take)):
            raise (OtherModelError if model != old.model else OtherSettingsError)(
                f"The take {self._root} was made with {change}:"
                " choose a new folder, reconstruct all of its frames, or redo these ones regardless."
            )
        return not change

    def _existing_take(self) -> Take | None:
        try:
            names = {file.name for file in self._root.glob("*") if not file.name.startswith(_FILE_BROWSER_LITTER)}
            if (self._root / MANIFEST_NAME).is_file():  # asked second, since it appears before the frames do
                return Take.open(self._root)
        except OSError as error:
            raise PointSplatError(f"Cannot use {self._root}: {error.strerror}.") from error
        # Masks are saved even if no frame could be made of them.
        if self._root.is_file() or names not in (set(), {RECORDS_NAME}, {RECORDS_NAME, MASKS_NAME}):
            raise PointSplatError(f"{self._root} is in use and is not a take: choose a new or empty folder.")
        return None


def _is_whole(file: Path, record: Record) -> bool:
    """A file of another size was cut short in a copy, or else cleaned up in a splat editor, and that work stays."""
    try:
        return bool(file.stat().st_size == record.size or read_frame(file))
    except (OSError, PointSplatError):
        return False


def _checked_stage(stage: ArrayLike | None) -> MatrixRows | None:
    if stage is None:
        return None
    matrix = np.array(stage, np.float64)
    if matrix.shape != (4, 4) or not (np.abs(matrix) < 1e15).all() or not np.allclose(matrix[3], (0, 0, 0, 1)):
        raise PointSplatError("The stage box must be a 4x4 matrix whose last row is 0, 0, 0, 1.")
    if np.linalg.matrix_rank(matrix[:3, :3]) < 3:
        raise PointSplatError("The stage box is flat: give it a size along each axis.")
    return [tuple(row) for row in matrix.tolist()]
