"""The task that reconstructs a range of a rig's frames, and shows each frame as it arrives."""

from dataclasses import dataclass, replace
from pathlib import Path

import bpy

from pointsplat.capture.notices import listed
from pointsplat.errors import PointSplatError
from pointsplat.link.errand import Errand
from pointsplat.link.tally import SkippedFrames
from pointsplat.scene.edits import check_edits
from pointsplat.scene.errands import reconstruct_range
from pointsplat.scene.setup import Setup
from pointsplat.splats.take import MANIFEST_NAME, MASKS_NAME, Take
from pointsplat.splats.take_writer import Options, OtherModelError, OtherSettingsError

from .. import backend, tasks
from ..actor.controls import played_folder
from ..actor.player import build_shared_nodes
from ..actor.takes import Listing, list_frames
from ..capture.rig import new_take_folder, rig_actor
from ..capture.setup import setup_of
from ..objects import find
from .placing import overrides_of, show_take
from .stage import stage_matrix


@dataclass(frozen=True)
class _Order:
    """All that a job needs of the scene, which may change while it runs."""

    rig_uid: int
    setup: Setup
    span: tuple[int, int]
    quality: str
    folder: Path
    predecessor: Path | None  # the take that the actor played before
    options: Options
    known: list[str]  # notices that the Check section shows already


def reconstruct(
    rig: bpy.types.Object,
    span: tuple[int, int],
    quality: str,
    folder: Path,
    download_models: bool = False,
    preview: bool = False,
    redo: bool = False,
) -> tasks.Task:
    settings, actor, setup = rig.pointsplat, rig_actor(rig), setup_of(rig)
    options = Options(stage=stage_matrix(rig), overrides=overrides_of(rig), redo=redo, download_models=download_models)
    if not redo:
        options["storage"] = settings.storage
    predecessor, known = played_folder(actor) if actor else None, settings.survey.splitlines()
    if setup.cameras and not setup.from_scene:
        edited = listed([camera.name for camera in setup.cameras])
        tasks.notices.append(f"What was edited in Blender is used in place of the calibration ({edited}).")
    backend.running()  # it starts meanwhile
    if not actor:
        build_shared_nodes()
    return _run(_Order(rig.session_uid, setup, span, quality, folder, predecessor, options, known), preview)


def _run(order: _Order, preview: bool) -> tasks.Task:
    """A take that cannot have these frames is left as it is, if the artist did not cause that or only wants a look."""
    try:
        if order.setup.cameras and not order.options["redo"] and (order.folder / MANIFEST_NAME).is_file():
            yield from tasks.errand(check_edits, order.setup, order.span, order.folder)
        yield from _follow(order, preview)
    except OtherSettingsError as error:
        if not (preview or isinstance(error, OtherModelError)):
            raise
        cause = "another model" if isinstance(error, OtherModelError) else "other settings"
        folder = new_take_folder(order.folder.parent, order.setup.folder.name, order.quality)
        tasks.notices.append(f"The take {order.folder} was made with {cause} and is kept: new frames go to {folder}.")
        yield from _follow(replace(order, folder=folder, predecessor=order.folder), preview)


def _follow(order: _Order, preview: bool) -> tasks.Task:
    redo = order.options["redo"]
    # The rig keeps the folder, so that the next range joins this take wherever the .blend is saved.
    marks = {name: str(order.folder) for name in (() if redo else ("take",) if preview else ("take", "unfinished"))}
    _mark(order, marks)
    arguments = order.setup, order.span, order.quality, order.folder, order.predecessor
    job = Errand(reconstruct_range, *arguments, backend=backend.running(), **order.options)
    listing: Listing = {}
    failure = None
    try:
        while not job.done:
            yield _status(job)
            told, shown = len(job.notices), len(job.finished)
            try:
                job.tick()
            except PointSplatError as error:  # one tick can finish a frame and then fail on the next
                failure = error
            tasks.notices += [sentence for sentence in job.notices[told:] if sentence not in order.known]
            if fresh := job.finished[shown:]:
                _mark(order, marks)  # again, as Undo takes them back
                yield from _show(order, listing, fresh, _status(job))
    finally:
        job.cancel()
    if (masks := order.folder / MASKS_NAME).is_dir():  # a bad mask may be why it failed
        _mark(order, {"masks": str(masks)})
    if not listing and (not failure or (isinstance(failure, SkippedFrames) and Take.open(order.folder).frames)):
        yield from _show(order, listing, [], _status(job))  # the frames that it has were up to date
    if failure:
        raise failure
    if "unfinished" in marks:
        _mark(order, {"unfinished": ""})
    tasks.outcome = f"{job.status}."


def _status(job: Errand) -> tasks.Status:
    return tasks.Status(job.status, job.progress, job.seconds_left)


def _show(order: _Order, listing: Listing, fresh: list[int], meanwhile: tasks.Status) -> tasks.Task:
    """Only the first call lists the whole folder, so a frame costs the same however long the take is."""
    take = Take.open(order.folder)
    listing |= yield from list_frames(take, fresh if listing else None)
    yield meanwhile  # the actor may have to be added, which takes a step of its own
    if rig := find(order.rig_uid):  # without its rig, the take is still worth finishing
        show_take(rig, take, listing)


def _mark(order: _Order, settings: dict[str, str]) -> None:
    if rig := find(order.rig_uid):
        for name, value in settings.items():
            setattr(rig.pointsplat, name, value)
