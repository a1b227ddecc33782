"""Runs inside Blender: reconstructs the sample, stands the actor on a lit set and renders it."""

import math
from pathlib import Path

import bpy
from mathutils import Vector

TARGET = Vector((0, 0, 0.9))


def make_shot(folder: Path) -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "demo.blend"))  # so that the take lands beside it
    bpy.ops.pointsplat.load_sample()
    bpy.ops.pointsplat.match_scene()
    print("Reconstructing the sample...", flush=True)
    bpy.ops.pointsplat.reconstruct()
    scene = bpy.context.scene
    add_backdrop()
    add_lights(scene)
    add_camera(scene)
    set_up_render(scene)
    bpy.context.preferences.filepaths.save_version = 0
    bpy.ops.wm.save_mainfile()
    bpy.ops.render.render(write_still=True)


def add_backdrop() -> None:
    """A floor that curves up into a wall, as in a photo studio."""
    angles = [math.pi / 2 * step / 16 for step in range(17)]
    profile = [(-8.0, 0.0), *((1.5 + 2 * math.sin(a), 2 - 2 * math.cos(a)) for a in angles), (3.5, 8.0)]
    points = [(x, y, z) for y, z in profile for x in (-12, 12)]
    mesh = bpy.data.meshes.new("Backdrop")
    mesh.from_pydata(points, [], [(i, i + 1, i + 3, i + 2) for i in range(0, len(points) - 2, 2)], shade_flat=False)
    material = bpy.data.materials.new("Backdrop")
    paint = material.node_tree.nodes["Principled BSDF"].inputs
    paint["Base Color"].default_value, paint["Roughness"].default_value = (0.42, 0.44, 0.48, 1), 0.6
    mesh.materials.append(material)
    add_object(mesh)


def add_lights(scene: bpy.types.Scene) -> None:
    key = bpy.data.lights.new("Key", "SPOT")
    key.energy, key.color, key.shadow_soft_size = 1100, (1, 0.93, 0.84), 0.35
    key.spot_size, key.spot_blend = math.radians(70), 1
    aim(add_object(key), Vector((-2.4, -2.8, 4.0)))
    scene.world = bpy.data.worlds.new("World")
    scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (0.16, 0.19, 0.25, 1)


def add_camera(scene: bpy.types.Scene) -> None:
    scene.camera = add_object(bpy.data.cameras.new("Camera"))
    scene.camera.data.lens = 47
    aim(scene.camera, Vector((1.0, -4.3, 1.35)))


def set_up_render(scene: bpy.types.Scene) -> None:
    scene.render.engine, scene.cycles.samples = "CYCLES", 24
    scene.render.resolution_x, scene.render.resolution_y = 960, 640
    scene.render.filepath = "//demo.png"
    scene.frame_set((scene.frame_start + scene.frame_end) // 2)


def add_object(data: bpy.types.ID) -> bpy.types.Object:
    obj = bpy.data.objects.new(data.name, data)
    bpy.context.scene.collection.objects.link(obj)
    return obj


def aim(obj: bpy.types.Object, position: Vector) -> None:
    obj.location, obj.rotation_euler = position, (TARGET - position).to_track_quat("-Z", "Y").to_euler()
