"""Puts captures and takes into a scene, lined up with each other."""

from pathlib import Path

import bpy
from mathutils import Matrix

from pointsplat.capture.camera import upright_rotation
from pointsplat.capture.capture import open_capture
from pointsplat.errors import PointSplatError
from pointsplat.splats.take import Take

from .actor import add_actor, play
from .cameras import add_camera, place_cameras
from .rig import rig_actor, rigs


def import_capture(scene: bpy.types.Scene, path: str) -> bpy.types.Object:
    """Returns the new rig. The capture's first frame falls on the scene's first, whatever its number."""
    capture = open_capture(path)
    collection = bpy.data.collections.new(capture.root.name)
    scene.collection.children.link(collection)
    rig = bpy.data.objects.new(capture.root.name, None)
    rig.empty_display_size = 0.25
    collection.objects.link(rig)
    settings = rig.pointsplat
    settings.capture, settings.fps, settings.placement = str(capture.root), capture.fps, Matrix()
    settings.span = settings.first, settings.last = capture.frames[0], capture.frames[-1]
    settings.frame_offset = scene.frame_start - settings.first
    for camera in capture.cameras:
        add_camera(rig, capture, camera)
    place_cameras(rig, Matrix(upright_rotation(capture.cameras)).to_4x4())
    return rig


def import_take(scene: bpy.types.Scene, collection: bpy.types.Collection, path: str) -> bpy.types.Object:
    """Returns the new actor. It joins the rig of the capture that the take was made from, if the scene has that."""
    take = Take.open(path)
    if not take.frames:
        raise PointSplatError(f"The take has no frames in {take.frames_dir}.")
    for rig in rigs(scene):
        if Path(rig.pointsplat.capture).resolve() == Path(take.manifest.capture.path).resolve():
            return _add_to_rig(rig, take)
    return add_actor(take.root.name, take, collection, scene.frame_start - take.frames[0])


def show_take(rig: bpy.types.Object, take: Take) -> None:
    """An actor that is already there keeps its transform, which the artist may have changed."""
    if actor := rig_actor(rig):
        play(actor, take)
    else:
        _add_to_rig(rig, take)


def _add_to_rig(rig: bpy.types.Object, take: Take) -> bpy.types.Object:
    settings = rig.pointsplat
    actor = add_actor(f"{rig.name} Actor", take, rig.users_collection[0], settings.frame_offset)
    if not rig_actor(rig):
        settings.actor, settings.quality, settings.take = actor, take.manifest.settings.quality, str(take.root)
        place_cameras(rig, Matrix(take.placement))
    actor.parent, actor.matrix_basis = rig, settings.placement
    return actor
