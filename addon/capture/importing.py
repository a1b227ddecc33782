"""The tasks that put captures and takes into a scene, lined up with each other."""

from dataclasses import replace
from pathlib import Path

import bpy
from mathutils import Matrix

from pointsplat.errors import PointSplatError
from pointsplat.scene.errands import first_match
from pointsplat.scene.setup import Setup
from pointsplat.scene.summary import summarise
from pointsplat.splats.foreign import import_splats, is_splat_file
from pointsplat.splats.take import Take

from .. import tasks
from ..actor.controls import control, is_actor, played_folder
from ..actor.player import build_shared_nodes
from ..actor.takes import add_actor, list_frames, played_take
from ..objects import find, home_collection, select_only
from ..reconstruct.placing import add_to_rig, assign, take_settings_from
from .rig import active_rig, is_rig, rig_actor, rigs, takes_parent
from .setup import check_span, describe, furnish, setup_of, source_of, spare_cameras

_ADDING = tasks.Status("Adding the cameras", 1)
_LOADING = tasks.Status("Loading the first frame", 1)


def import_capture(path: Path, calibration: Path | None = None) -> tasks.Task:
    """The new rig joins an actor of this capture that has none, or else starts with the scene."""
    summary = yield from tasks.errand(summarise, Setup(path, calibration), spare_cameras(bpy.context.scene))
    check_span(summary)
    actor_uid = yield from _lone_actor(summary.setup)
    scene, actor = bpy.context.scene, find(actor_uid)
    collection = bpy.data.collections.new(summary.setup.folder.name)
    scene.collection.children.link(collection)
    rig = bpy.data.objects.new(collection.name, None)
    rig.empty_display_size = 0.25
    collection.objects.link(rig)
    describe(rig, summary)
    settings = rig.pointsplat
    settings.placement = Matrix(summary.upright).to_4x4()
    settings.frame_offset = control(actor, "Frame Offset").value if actor else scene.frame_start - settings.first
    if actor:
        _adopt(rig, actor)
    select_only(bpy.context, rig)
    uid = rig.session_uid
    yield _ADDING
    yield from tasks.gather(furnish(uid, summary), _ADDING)
    tasks.notices += summary.notices


def reload_capture(rig: bpy.types.Object) -> tasks.Task:
    setup, uid = source_of(rig), rig.session_uid
    if setup.from_scene:
        known = {camera.name for camera in setup.cameras}
        spare = (camera for camera in spare_cameras(bpy.context.scene, rig) if camera.name not in known)
        setup = replace(setup, cameras=(*setup.cameras, *spare))
    summary = yield from tasks.errand(summarise, setup)
    check_span(summary)
    if found := find(uid):
        describe(found, summary)
    yield from tasks.gather(furnish(uid, summary), _ADDING)
    tasks.notices += summary.notices


def import_take(path: Path) -> tasks.Task:
    """The new actor joins the rig of the capture that the take was made from, if the scene has that."""
    render = bpy.context.scene.render
    build_shared_nodes()
    if is_splat_file(path):
        take = yield from tasks.errand(import_splats, path, takes_parent(), render.fps / render.fps_base)
    else:
        take = Take.open(path)
    listing = yield from list_frames(take)
    yield _LOADING  # adding the actor takes a step of its own
    if rig := find((yield from _rig_of(take))):
        is_first = not rig_actor(rig)
        actor = add_to_rig(rig, take, listing)
        if is_first:
            take_settings_from(take, rig)
    else:
        offset = bpy.context.scene.frame_start - min(listing)
        actor = add_actor(take.root.name, take, listing, home_collection(bpy.context.collection), offset)
    uid = actor.session_uid
    yield _LOADING
    if actor := find(uid):
        select_only(bpy.context, actor)


def _rig_of(take: Take) -> tasks.Task:
    """Returns its session_uid, or 0."""
    pairs = {}
    active = active_rig(bpy.context)
    for rig in sorted((rig for rig in rigs(bpy.context.scene) if rig.is_editable), key=lambda rig: rig != active):
        if Path(rig.pointsplat.capture).resolve() == Path(take.manifest.capture.path).resolve():
            return rig.session_uid
        try:
            pairs[rig.session_uid] = take.root, setup_of(rig)
        except PointSplatError:  # its cameras are no calibration
            continue
    return (yield from _first_match(pairs))


def _lone_actor(setup: Setup) -> tasks.Task:
    """Returns the session_uid of an actor that was made from this capture and has no rig, or 0."""
    actors = (obj for obj in bpy.context.scene.objects if obj.is_editable and is_actor(obj))
    lone = [obj for obj in actors if not (obj.parent and is_rig(obj.parent)) and not setup.from_scene]
    return (yield from _first_match({obj.session_uid: (played_folder(obj), setup) for obj in lone}))


def _first_match(pairs: dict[int, tuple[Path, Setup]]) -> tasks.Task:
    index = (yield from tasks.errand(first_match, list(pairs.values()))) if pairs else None
    return 0 if index is None else list(pairs)[index]


def _adopt(rig: bpy.types.Object, actor: bpy.types.Object) -> None:
    """The rig goes to the actor, which keeps its place, its own transform and so its animation."""
    take = played_take(actor)
    assign(rig, actor, take)
    take_settings_from(take, rig)
    rig.parent, rig.parent_bone, rig.parent_type = actor.parent, actor.parent_bone, actor.parent_type
    rig.matrix_parent_inverse = actor.matrix_parent_inverse
    rig.matrix_basis = actor.matrix_basis @ rig.pointsplat.placement.inverted()
    actor.parent, actor.parent_type = rig, "OBJECT"
    actor.matrix_parent_inverse = rig.matrix_basis.inverted_safe()
