"""`python cycles_picture.py SCENE.npz PICTURE.npy` renders splats with Cycles, from a camera at the origin."""

import math
import sys
from pathlib import Path

import bpy
import numpy as np


def add_splats(scene, arrays):
    cloud = bpy.data.pointclouds.new("splats")
    cloud.resize(len(arrays["means"]))
    cloud.type = "GAUSSIAN_SPLAT"
    attributes = {
        "position": ("FLOAT_VECTOR", "vector", arrays["means"]),
        "scale": ("FLOAT_VECTOR", "vector", arrays["scales"]),
        "rotation": ("QUATERNION", "value", arrays["rotations"]),
        "radiance:base": ("FLOAT4", "vector", np.column_stack([arrays["sh"][:, 0], arrays["opacities"]])),
        **{f"radiance:sh_{k}": ("FLOAT_VECTOR", "vector", arrays["sh"][:, k + 1]) for k in range(15)},
    }
    for name, (kind, key, values) in attributes.items():
        attribute = cloud.attributes.get(name) or cloud.attributes.new(name, kind, "POINT")
        attribute.data.foreach_set(key, values.ravel())
    scene.collection.objects.link(bpy.data.objects.new("splats", cloud))


def add_camera(scene, size, focal):
    scene.camera = bpy.data.objects.new("camera", bpy.data.cameras.new("camera"))
    scene.camera.rotation_euler = math.pi, 0, 0  # OpenCV's axes
    scene.camera.data.lens = focal * scene.camera.data.sensor_width / size
    scene.collection.objects.link(scene.camera)
    scene.render.resolution_x = scene.render.resolution_y = size


def main(source, target):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene, arrays = bpy.context.scene, np.load(source)
    add_splats(scene, arrays)
    add_camera(scene, int(arrays["size"]), float(arrays["focal"]))
    scene.render.engine, scene.render.film_transparent = "CYCLES", True
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.use_adaptive_sampling = 512, False, False
    scene.render.image_settings.file_format = "OPEN_EXR"
    scene.render.filepath = str(target.with_suffix(".exr"))
    bpy.ops.render.render(write_still=True)
    image = bpy.data.images.load(scene.render.filepath)
    np.save(target, np.array(image.pixels, np.float32).reshape(*image.size, 4)[::-1])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
