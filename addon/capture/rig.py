"""The empty that stands for an imported capture. It holds the settings, and parents the cameras and the actor."""

import itertools
import re
from pathlib import Path

import bpy
from mathutils import Matrix

from pointsplat.errors import PointSplatError
from pointsplat.quality import Quality

from ..actor.controls import is_actor, played_folder
from ..animation import TRANSFORM, animating


def is_rig(obj: bpy.types.Object) -> bool:
    return obj.type == "EMPTY" and obj.pointsplat.is_property_set("capture")


def rigs(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    return [obj for obj in scene.objects if is_rig(obj)]


def editable_rigs() -> list[bpy.types.Object]:
    """In any scene."""
    return [obj for obj in bpy.data.objects if is_rig(obj) and obj.is_editable]


def active_rig(context: bpy.types.Context) -> bpy.types.Object | None:
    """The rig that the active object belongs to, or else the scene's first."""
    found, active = rigs(context.scene), context.view_layer.objects.active
    owners = (rig_of(obj, found) for obj in (active, _actor_near(active)) if obj)
    return next(filter(None, owners), found[0] if found else None)


def rig_of(obj: bpy.types.Object, candidates: list[bpy.types.Object]) -> bpy.types.Object | None:
    """The one that the object is, or hangs from, or else is the actor of."""
    ancestor = obj
    while ancestor and ancestor not in candidates:
        ancestor = ancestor.parent
    return ancestor or next((rig for rig in candidates if rig.pointsplat.actor == obj), None)


def required_rig(context: bpy.types.Context, to_edit: bool = True) -> bpy.types.Object:
    if not (rig := active_rig(context)):
        raise PointSplatError("The scene has no capture: import one first.")
    if to_edit and not rig.is_editable:
        raise PointSplatError(f"The capture {rig.name} is linked: do this in the file that it comes from.")
    return rig


def is_capture_camera(obj: bpy.types.Object) -> bool:
    return obj.type == "CAMERA" and obj.data.pointsplat.is_property_set("resolution")


def rig_cameras(rig: bpy.types.Object) -> dict[str, bpy.types.Object]:
    """By the capture's names for them. A duplicate is only a camera to render with."""
    cameras: dict[str, bpy.types.Object] = {}
    for obj in filter(is_capture_camera, rig.children):
        # Cameras from 0.1 do not record their names.
        name = obj.data.pointsplat.name or re.sub(r"\.\d{3}$", "", obj.data.name)
        if name not in cameras or obj.name == obj.data.pointsplat.object_name:
            cameras[name] = obj
    return cameras


def rig_stage(rig: bpy.types.Object) -> bpy.types.Object | None:
    stage = rig.pointsplat.stage
    return stage if stage and stage.users_scene else None


def capture_frame(rig: bpy.types.Object, scene: bpy.types.Scene) -> int:
    """The one whose photos are behind the cameras."""
    first, last = rig.pointsplat.span
    return int(min(max(scene.frame_current - rig.pointsplat.frame_offset, first), last))


def within_rig(obj: bpy.types.Object, rig: bpy.types.Object) -> Matrix:
    """The object's transform. Where it can, it avoids world matrices, which lag behind a script and hidden objects."""
    if obj.parent == rig and not obj.constraints:
        return obj.matrix_parent_inverse @ obj.matrix_basis
    return rig.matrix_world.inverted_safe() @ obj.matrix_world


def put_in_rig(obj: bpy.types.Object, rig: bpy.types.Object, matrix: Matrix) -> None:
    obj.parent, obj.parent_type = rig, "OBJECT"
    if animating(obj, *TRANSFORM):  # its keys would undo a change to its own transform
        obj.matrix_parent_inverse = matrix @ obj.matrix_basis.inverted_safe()
    else:
        obj.matrix_parent_inverse, obj.matrix_basis = Matrix(), matrix


def rig_actor(rig: bpy.types.Object) -> bpy.types.Object | None:
    """None if it was deleted, or if the rig was copied without it."""
    actor = rig.pointsplat.actor
    if not (actor and actor.users_scene and is_actor(actor)):
        return None
    return None if actor.parent not in (None, rig) and actor.parent.pointsplat.actor == actor else actor


def active_actor(context: bpy.types.Context) -> bpy.types.Object:
    """The active object or the actor that it cuts or follows, or else the active rig's actor, or else None."""
    rig = active_rig(context)
    return _actor_near(context.view_layer.objects.active) or (rig_actor(rig) if rig else None)


def _actor_near(obj: bpy.types.Object | None) -> bpy.types.Object | None:
    if not obj:
        return None
    targets = (getattr(constraint, "target", None) for constraint in obj.constraints)
    return next(filter(is_actor, (obj, obj.parent and obj.parent.parent, *targets)), None)


def take_folder(rig: bpy.types.Object) -> Path:
    """The chosen folder, or else a new one. Never in the capture, which may be read-only or shared."""
    if rig.pointsplat.take:
        return Path(rig.pointsplat.take)
    return new_take_folder(takes_parent(), Path(rig.pointsplat.capture).name, rig.pointsplat.quality)


@bpy.app.handlers.persistent
def follow_takes(*_handler_arguments: object) -> None:
    """An actor's path is relative and a rig's are not, so a moved or copied project would write to its old place."""
    for rig in editable_rigs():
        actor = next(filter(is_actor, (rig.pointsplat.actor, *rig.children)), None)  # a deleted one still tells
        if actor and (new := played_folder(actor)).is_dir():
            old = Path(rig.pointsplat.played or rig.pointsplat.take)  # a rig from 0.1 has only the second
            if old != new and old.name == new.name and (rig.pointsplat.played or not old.exists()):
                follow_folder(rig, old.parent, new.parent)  # with the takes of the other qualities


def follow_folder(rig: bpy.types.Object, old: Path, new: Path) -> None:
    for name in "take", "unfinished", "masks", "played":
        if (path := Path(getattr(rig.pointsplat, name))).is_relative_to(old):
            setattr(rig.pointsplat, name, str(new / path.relative_to(old)))


def takes_parent() -> Path:
    return Path(bpy.data.filepath).parent / "takes" if bpy.data.filepath else Path.home() / "PointSplat"


def new_take_folder(parent: Path, name: str, quality: str) -> Path:
    """Its name is free in every quality, so that changing the quality never leads into another take."""
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    free = next(name for name in names if not any((parent / f"{name}-{other}").exists() for other in Quality))
    return parent / f"{free}-{quality}"
