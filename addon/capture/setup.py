"""Between a rig and the capture that it stands for."""

from collections.abc import Iterator
from pathlib import Path

import bpy

from pointsplat.errors import PointSplatError
from pointsplat.scene.setup import SceneCamera, Setup
from pointsplat.scene.summary import Summary

from ..objects import find
from . import cameras
from .photos import show_photos
from .rig import is_capture_camera, rig_cameras

_LAST_FRAME = 2**23  # the player counts in floats, which skip numbers beyond this
_CAMERAS_A_STEP = 4


def source_of(rig: bpy.types.Object) -> Setup:
    """The capture as it is on disk, without what the artist has changed."""
    cameras.settle(rig)
    bpy.context.view_layer.update()
    settings, folder = rig.pointsplat, Path(rig.pointsplat.capture)
    if settings.from_scene:
        return Setup(folder, cameras=_scene_cameras(rig, rig_cameras(rig)), from_scene=True)
    return Setup(folder, folder / settings.calibration if settings.calibration else None)


def setup_of(rig: bpy.types.Object) -> Setup:
    source, found = source_of(rig), rig_cameras(rig)
    used = {name: obj for name, obj in found.items() if obj.data.pointsplat.enabled}
    edited = _scene_cameras(rig, {name: obj for name, obj in used.items() if cameras.is_edited(obj, rig)})
    offsets = {name: obj.data.pointsplat.offset for name, obj in used.items() if obj.data.pointsplat.offset}
    left_out = tuple(found.keys() - used.keys())
    return Setup(source.folder, source.calibration, source.cameras or edited, source.from_scene, left_out, offsets)


def spare_cameras(scene: bpy.types.Scene, rig: bpy.types.Object | None = None) -> tuple[SceneCamera, ...]:
    """Those that could stand in for a calibration."""
    bpy.context.view_layer.update()
    spare = (obj for obj in scene.objects if obj.type == "CAMERA" and obj.is_editable and not is_capture_camera(obj))
    return tuple(cameras.scene_camera(obj.name, obj, rig) for obj in spare if obj.data.type == "PERSP")


def check_span(summary: Summary) -> None:
    if (last := summary.span[1]) > _LAST_FRAME:
        raise PointSplatError(f"Frame {last} of {summary.setup.folder} is too high for Blender: renumber it.")


def describe(rig: bpy.types.Object, summary: Summary) -> None:
    settings, folder, calibration = rig.pointsplat, summary.setup.folder, summary.setup.calibration
    if tuple(settings.span) == (settings.first, settings.last):
        settings.first, settings.last = summary.span
    settings.capture, settings.from_scene = str(folder), summary.setup.from_scene
    settings.span, settings.fps, settings.survey = summary.span, summary.fps, "\n".join(summary.survey)
    if calibration:  # relative where it can be, so that it moves with the folder
        settings.calibration = str(calibration.relative_to(folder) if folder in calibration.parents else calibration)


def furnish(rig_uid: int, summary: Summary) -> Iterator[None]:
    """Brings the rig's cameras up to date, a few at a time. Those that the artist has edited stay as they are."""
    for start in range(0, len(summary.cameras), _CAMERAS_A_STEP):
        if not (rig := find(rig_uid)):
            return
        found = rig_cameras(rig)
        for camera in summary.cameras[start : start + _CAMERAS_A_STEP]:
            obj = found.get(camera.name)
            if summary.setup.from_scene:
                if not (obj := obj or bpy.data.objects.get(camera.name)):
                    continue
                cameras.enlist(obj, rig, camera)
            elif not obj:
                obj = cameras.add_camera(rig, camera)
            else:
                edited = cameras.is_edited(obj, rig)
                cameras.calibrate(obj, camera)
                if not edited:
                    cameras.reset(obj, rig)
            show_photos(obj.data, summary.photos[camera.name], rig.pointsplat.frame_offset)
        yield


def _scene_cameras(rig: bpy.types.Object, objects: dict[str, bpy.types.Object]) -> tuple[SceneCamera, ...]:
    for obj in objects.values():
        if obj.data.type != "PERSP":
            raise PointSplatError(f"The camera {obj.name} calibrates its footage, so its type must be Perspective.")
    return tuple(cameras.scene_camera(name, obj, rig) for name, obj in objects.items())
