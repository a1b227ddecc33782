"""A capture's cameras as Blender cameras, with their footage behind them."""

import bpy
import numpy as np
from mathutils import Matrix

from pointsplat.capture.camera import Camera
from pointsplat.capture.capture import Capture

from .rig import rig_cameras

OPENCV_TO_BLENDER = np.diag([1.0, -1.0, -1.0, 1.0])


def add_camera(rig: bpy.types.Object, capture: Capture, camera: Camera) -> None:
    """The camera stands in the calibration's coordinates until `place_cameras` moves it."""
    data = bpy.data.cameras.new(camera.name)
    _set_intrinsics(data, camera)
    _add_background(data, capture, camera.name, rig.pointsplat.frame_offset)
    obj = bpy.data.objects.new(camera.name, data)
    obj.parent, obj.matrix_basis = rig, Matrix(camera.to_world @ OPENCV_TO_BLENDER)
    rig.users_collection[0].objects.link(obj)


def place_cameras(rig: bpy.types.Object, placement: Matrix) -> None:
    """The placement's scale moves the cameras, but stays out of their own transforms."""
    change = placement @ rig.pointsplat.placement.inverted()
    rig.pointsplat.placement = placement
    for obj in rig_cameras(rig):
        obj.matrix_basis = change @ obj.matrix_basis
        obj.scale = (1, 1, 1)
        obj.data.clip_end = max(1000, 10 * obj.location.length)  # a rig in millimetres is huge until it has a take


def _set_intrinsics(data: bpy.types.Camera, camera: Camera) -> None:
    stretch = camera.fx / camera.fy
    data.display_size = 0.3
    data.sensor_fit = "HORIZONTAL"
    data.lens = camera.fx * data.sensor_width / camera.width
    data.shift_x = (camera.width / 2 - camera.cx) / camera.width
    data.shift_y = (camera.cy - camera.height / 2) / camera.width * stretch
    data.pointsplat.resolution = camera.width, camera.height
    data.pointsplat.pixel_aspect = max(1, 1 / stretch), max(1, stretch)


def _add_background(data: bpy.types.Camera, capture: Capture, name: str, frame_offset: int) -> None:
    first, last = capture.frames[0], capture.frames[-1]
    # Unlike images.load(), this accepts a missing file: only reconstructing that frame should fail.
    image = bpy.data.images.new(data.name, 1, 1)
    image.source = "SEQUENCE" if last > first else "FILE"
    image.filepath = str(capture.image_path(name, first))
    background = data.background_images.new()
    background.image, background.frame_method, background.alpha = image, "STRETCH", 1.0
    background.image_user.frame_start = first + frame_offset
    background.image_user.frame_offset = first - 1
    background.image_user.frame_duration = last - first + 1
    background.image_user.use_auto_refresh = True
    data.show_background_images = True
