"""A capture's cameras as Blender cameras, and back.

Blender keeps transforms in single precision and as Euler angles, so a camera remembers where it was put. One that
still stands there has not been moved, and its pose is read back without loss.
"""

from typing import TYPE_CHECKING

import bpy
from mathutils import Matrix

from ..animation import TRANSFORM, animating
from ..objects import home_collection
from .rig import put_in_rig, rig_actor, rig_cameras, within_rig

if TYPE_CHECKING:
    from pointsplat.capture.camera import Camera
    from pointsplat.scene.setup import SceneCamera

_FLIP = Matrix.Diagonal((1, -1, -1, 1))  # between OpenCV's axes and Blender's
_OPTICS = "lens", "sensor_width", "shift_x", "shift_y"
_STILL = 1e-5  # the rounding in a transform that went through world space
_WITNESSES = 5  # cameras whose moves are tried on the others


def add_camera(rig: bpy.types.Object, camera: "Camera") -> bpy.types.Object:
    obj = bpy.data.objects.new(camera.name, bpy.data.cameras.new(camera.name))
    obj.data.display_size = 0.3
    home_collection(*rig.users_collection).objects.link(obj)
    calibrate(obj, camera)
    reset(obj, rig)
    return obj


def enlist(obj: bpy.types.Object, rig: bpy.types.Object, camera: "Camera") -> None:
    """Makes one of the artist's own cameras part of the rig, as it stands."""
    if obj.data.users > 1:
        obj.data = obj.data.copy()
    if obj.parent != rig:
        put_in_rig(obj, rig, within_rig(obj, rig))
    settings = obj.data.pointsplat
    _identify(obj, camera)
    settings.rest, settings.rest_pose = within_rig(obj, rig), Matrix(camera.to_world) @ _FLIP


def calibrate(obj: bpy.types.Object, camera: "Camera") -> None:
    """Records the calibration, and leaves the camera as it is."""
    settings, stretch, sensor = obj.data.pointsplat, camera.fx / camera.fy, obj.data.sensor_width
    _identify(obj, camera)
    settings.pixel_aspect = max(1, 1 / stretch), max(1, stretch)
    settings.calibrated_pose = Matrix(camera.to_world) @ _FLIP
    shift = (camera.width / 2 - camera.cx) / camera.width, (camera.cy - camera.height / 2) / camera.width * stretch
    settings.calibrated_optics = camera.fx * sensor / camera.width, sensor, *shift


def reset(obj: bpy.types.Object, rig: bpy.types.Object) -> None:
    data = obj.data
    data.type, data.sensor_fit = "PERSP", "HORIZONTAL"
    for name, value in zip(_OPTICS, data.pointsplat.calibrated_optics, strict=True):
        setattr(data, name, value)
    data.pointsplat.calibrated_optics = [getattr(data, name) for name in _OPTICS]  # Blender has limits of its own
    _put(obj, rig, data.pointsplat.calibrated_pose)


def place_cameras(rig: bpy.types.Object, placement: Matrix) -> None:
    poses = {obj: _pose(obj, rig) for obj in rig_cameras(rig).values()}
    rig.pointsplat.placement = placement
    for obj, pose in poses.items():
        _put(obj, rig, pose)


def settle(rig: bpy.types.Object) -> None:
    """Notes where the cameras stand. A transform that was applied to the rig would count as an edit of them all."""
    if not rig.is_editable:
        return
    cameras = [obj for obj in rig_cameras(rig).values() if obj.data.pointsplat.is_property_set("rest")]
    if applied := _applied_transform(rig, cameras):
        rig.matrix_basis = rig.matrix_basis @ applied
        for child in rig.children:
            child.matrix_parent_inverse = applied.inverted_safe() @ child.matrix_parent_inverse
        for obj in cameras:
            if _alike(within_rig(obj, rig), obj.data.pointsplat.rest):  # but for rounding
                put_in_rig(obj, rig, obj.data.pointsplat.rest)
    for obj in cameras:
        if obj.data.is_editable and obj.data.users == 1 and not _alike(within_rig(obj, rig), obj.data.pointsplat.rest):
            obj.data.pointsplat.rest, obj.data.pointsplat.rest_pose = within_rig(obj, rig), _pose(obj, rig)


def _applied_transform(rig: bpy.types.Object, cameras: list[bpy.types.Object]) -> Matrix | None:
    """The one by which most cameras have moved, unless they left the actor behind."""
    actor = rig_actor(rig)
    behind = actor and not animating(actor, *TRANSFORM) and _alike(within_rig(actor, rig), rig.pointsplat.placement)
    if behind or animating(rig, *TRANSFORM):
        return None
    poses = [(within_rig(obj, rig), obj.data.pointsplat.rest) for obj in cameras]
    for move in (now @ rest.inverted_safe() for now, rest in poses[:_WITNESSES]):
        if 2 * sum(_alike(now, move @ rest) for now, rest in poses) > max(len(poses), 2):
            return None if _alike(move, Matrix()) else move
    return None


def _alike(one: Matrix, other: Matrix) -> bool:
    return all(abs(value) < 10 * _STILL * max(1, other.translation.length) for row in one - other for value in row)


def is_edited(obj: bpy.types.Object, rig: bpy.types.Object) -> bool:
    """Whether it differs from its calibration. A camera from 0.1 has no record of that, and never counts as edited."""
    return obj.data.pointsplat.is_property_set("calibrated_pose") and (_is_moved(obj, rig) or _is_refocused(obj))


def scene_camera(name: str, obj: bpy.types.Object, rig: bpy.types.Object | None) -> "SceneCamera":
    """Without a rig, in the world's coordinates."""
    import numpy as np

    from pointsplat.scene.setup import Optics, SceneCamera

    data, (across, down) = obj.data, obj.data.pointsplat.pixel_aspect
    optics = Optics(
        data.lens, data.sensor_width, data.sensor_height, data.sensor_fit, data.shift_x, data.shift_y, down / across
    )
    pose = np.array((_pose(obj, rig) if rig else _rigid(obj.matrix_world)) @ _FLIP, np.float64)
    if not rig or rig.pointsplat.from_scene:
        return SceneCamera(name, pose, optics)
    return SceneCamera(name, pose if _is_moved(obj, rig) else None, optics if _is_refocused(obj) else None)


def _identify(obj: bpy.types.Object, camera: "Camera") -> None:
    settings = obj.data.pointsplat
    settings.name, settings.object_name, settings.resolution = camera.name, obj.name, (camera.width, camera.height)


def _is_moved(obj: bpy.types.Object, rig: bpy.types.Object) -> bool:
    return bool(_pose(obj, rig) != obj.data.pointsplat.calibrated_pose)


def _is_refocused(obj: bpy.types.Object) -> bool:
    data = obj.data
    now = [data.type, data.sensor_fit, *(getattr(data, name) for name in _OPTICS)]
    return now != ["PERSP", "HORIZONTAL", *data.pointsplat.calibrated_optics]


def _pose(obj: bpy.types.Object, rig: bpy.types.Object) -> Matrix:
    """In the calibration's coordinates."""
    settings, now = obj.data.pointsplat, within_rig(obj, rig)
    if all(abs(value) < _STILL for row in now - settings.rest for value in row):
        return settings.rest_pose.copy()
    return _rigid(rig.pointsplat.placement.inverted() @ now)


def _put(obj: bpy.types.Object, rig: bpy.types.Object, pose: Matrix) -> None:
    put_in_rig(obj, rig, _rigid(rig.pointsplat.placement @ pose))
    rest = obj.matrix_parent_inverse @ obj.matrix_basis
    obj.data.pointsplat.rest, obj.data.pointsplat.rest_pose = rest, pose
    obj.data.clip_end = max(1000, 10 * rest.translation.length)  # a rig in millimetres is huge until it has a take


def _rigid(matrix: Matrix) -> Matrix:
    """Scale moves a camera, but does not change what it sees."""
    return Matrix.LocRotScale(matrix.translation, matrix.to_quaternion(), None)
