"""Checking, correcting and reconstructing a capture in Blender. A backend is already running."""

import importlib
import os
import runpy
import shutil
import sys
import time
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix, Vector

ADDON = "bl_ext.user_default.pointsplat"
ops = bpy.ops.pointsplat


def check_and_mend(key, capture):
    rig = _begin(key, capture)
    _camera("05").data.pointsplat.enabled = False
    ops.check_rig()
    seen = {"checked": _sidebar(), "sheet": rig.pointsplat.sheet.size[:], "photo": _photo("03", 5)}
    ops.apply_offsets()
    seen |= {"offsets": [camera.data.pointsplat.offset for camera in rig.children], "mended photo": _photo("03", 5)}
    ops.check_rig()
    seen["mended"] = _sidebar()
    _camera("05").data.pointsplat.enabled, _camera("03").data.pointsplat.offset = True, 4
    ops.check_rig()
    ops.apply_offsets()
    return seen | {"overshot": [camera.data.pointsplat.offset for camera in rig.children]}


def edit_cameras(key, capture, folder):
    """What the backend is given, before and after a take has moved the cameras."""
    rig = _begin(key, capture, folder)
    moved, zoomed = _camera("00"), _camera("01")
    seen = {"untouched": _cameras_used(rig)}
    moved.matrix_basis @= Matrix.Translation((0, 0, 2))  # backwards, in millimetres
    zoomed.data.lens *= 1.001
    _camera("02").data.pointsplat.enabled = False
    copy = _camera("03").copy()
    copy.name = "0 Beauty"  # which sorts before the original
    copy.location.x += 500
    bpy.context.scene.collection.objects.link(copy)
    rig.location.x = 3
    seen["edited"] = _cameras_used(rig)
    ops.preview()
    seen |= {"placed": _cameras_used(rig), "distance": moved.location.length, "panel": _sidebar()}
    ops.reload_capture()
    seen["reloaded"] = _cameras_used(rig)
    ops.reset_camera(camera="00")
    ops.reset_camera(camera="01")
    return seen | {"reset": _cameras_used(rig)}


def nudge_a_camera(key, capture, take):
    rig = _begin(key, capture)
    ops.import_take(filepath=str(take))
    _camera("cam1").location.x += 0.002
    seen = {"refused": _error(ops.reconstruct)}
    ops.preview()
    seen["trial"] = rig.pointsplat.take
    _camera("cam1").location.x += 0.002
    ops.preview()
    rig.pointsplat.last = 1002
    ops.reconstruct()
    return seen | {"plays": str(_played(rig)), "panel": _sidebar()}


def move_a_project(key, capture, made, copied, renamed):
    rig = _begin(key, capture, made)
    rig.pointsplat.take = "//shots/../takes/ball/"
    ops.preview()
    bpy.ops.wm.save_mainfile()
    shutil.copytree(made, copied)
    bpy.ops.wm.open_mainfile(filepath=str(copied / "shot.blend"))
    bpy.context.scene.frame_set(2)
    ops.preview()
    rig = bpy.context.object
    seen = {"take": rig.pointsplat.take, "plays": str(_played(rig)), "frames": _frames(rig.pointsplat.take)}
    ops.relink_take(filepath=str(_played(rig).rename(renamed)))
    seen["relinked"] = rig.pointsplat.take
    rig.pointsplat.take = str(made / renamed.name)
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.revert_mainfile()
    return seen | {"chosen": bpy.context.object.pointsplat.take}


def copy_a_scene(key, capture, take, folder):
    """The copy gets a take of its own, at twice the size, and its actor has keys."""
    rig = _begin(key, capture, folder)
    ops.import_take(filepath=str(take))
    first, before = bpy.context.scene, _bounds(rig).tolist()
    bpy.ops.scene.new(type="FULL_COPY")
    [copy] = _module("capture.rig").rigs(bpy.context.scene)
    settings = copy.pointsplat
    settings.actor.keyframe_insert("scale")
    settings.take, settings.use_unit, settings.unit = "", True, 2 * settings.actor.scale.x
    ops.preview()
    bpy.context.scene.frame_set(1)
    seen = {"copy": _bounds(copy).tolist(), "copy plays": str(_played(copy))}
    bpy.context.window.scene = first
    return seen | {"before": before, "after": _bounds(rig).tolist(), "plays": str(_played(rig))}


def box_an_actor(key, capture, take):
    """The cameras stand so near that halfway out to them is inside the actor."""
    rig = _begin(key, capture)
    ops.import_take(filepath=str(take))
    for camera in _module("capture.rig").rig_cameras(rig).values():
        camera.location.xy *= 0.1
    ops.add_stage()
    corners = [rig.pointsplat.stage.matrix_basis @ Vector((side,) * 3) for side in (-1, 1)]
    return {"box": [list(corner) for corner in corners], "actor": _bounds(rig).tolist()}


def lose_a_take(key, capture, take, made, copied, moved):
    rig = _begin(key, capture, made)
    ops.import_take(filepath=str(shutil.copytree(take, made / "takes" / "ball")))
    name, actor = rig.name, rig.pointsplat.actor
    bpy.ops.wm.save_mainfile()
    shutil.copytree(made, moved)
    bpy.ops.object.duplicate()
    with bpy.context.temp_override(selected_objects=[actor]):
        bpy.ops.object.delete()
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.open_mainfile(filepath=str(shutil.copytree(made, copied) / "shot.blend"))
    seen = {"without its actor": bpy.data.objects[name].pointsplat.take}
    (moved / "takes").rename(moved / "splats")
    bpy.ops.wm.open_mainfile(filepath=str(moved / "shot.blend"))
    ops.relink_take(filepath=str(moved / "splats" / "ball"))
    seen["relinked"] = bpy.data.objects[name].pointsplat.take
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.append(directory=str(copied / "shot.blend" / "Collection"), filename=name)
    return seen | {"appended": bpy.data.objects[name].pointsplat.take}


def handle_a_rig(key, capture, take):
    """Applies its transform, keys its parts, changes the placement there and back, and copies it without its actor."""
    rig = _begin(key, capture)
    ops.import_take(filepath=str(take))
    settings, actor = rig.pointsplat, rig.pointsplat.actor
    rig.location.x, rig.scale = 3, (2, 2, 2)
    seen = {"before": _bounds(rig).tolist()}
    _camera("cam0").location.z += 0.1
    with bpy.context.temp_override(selected_editable_objects=[rig]):
        bpy.ops.object.transform_apply()
    ops.reset_camera(camera="cam0")
    ops.preview()
    for obj in actor, _camera("cam1"):
        obj.keyframe_insert("location")
    settings.floor, settings.unit = -0.5, 0.5
    for floor, unit in (True, False), (True, True), (False, False):
        settings.use_floor, settings.use_unit = floor, unit
        ops.preview()
        bpy.context.scene.frame_set(1)
    seen |= {"after": _bounds(rig).tolist(), "panel": _sidebar()}
    copy, found = rig.copy(), _module("capture.rig")
    copy.name = "0 Copy"
    bpy.context.scene.collection.objects.link(copy)
    ops.add_follower()
    return seen | {"copy has an actor": bool(found.rig_actor(copy)), "active": found.active_rig(bpy.context) == rig}


def undo_and_disable(key, take, capture, folder):
    """Begins in a linked collection, which can take no actor."""
    bpy.ops.wm.read_homefile()
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "set.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(folder / "set.blend"), link=True) as (_, linked):
        linked.collections = ["Collection"]
    layer = bpy.context.view_layer
    bpy.context.scene.collection.children.link(linked.collections[0])
    layer.active_layer_collection = layer.layer_collection.children[0]
    ops.import_take(filepath=str(take))
    seen = {"home": bpy.context.object.users_collection == (bpy.context.scene.collection,)}
    bpy.data.objects.remove(bpy.context.object)

    _preferences().key_file = str(key)
    ops.load_sample()
    seen["cameras"] = len(bpy.context.object.children)
    ops.import_capture(filepath=str(capture))
    rig, tasks = bpy.context.object, _module("tasks")
    name = rig.name
    bpy.ops.ed.undo_push()
    tasks.start(_module("reconstruct.job").reconstruct(rig, (0, 1), "draft", folder / "take"))
    while tasks.status:
        if "undone" not in seen and bpy.data.objects[name].pointsplat.actor:
            bpy.ops.ed.undo_push()
            bpy.ops.ed.undo()
            seen["undone"] = bpy.data.objects[name].pointsplat.actor is None
        tasks.step()
        time.sleep(0.005)
    rig = bpy.data.objects[name]
    seen |= {"error": tasks.error, "take": rig.pointsplat.take, "plays": str(_played(rig))}

    bpy.ops.preferences.addon_disable(module=ADDON)
    handlers = (getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers))
    left = [each.__name__ for kind in handlers if isinstance(kind, list) for each in kind if ADDON in each.__module__]
    return seen | {"left": left + [name for name in dir(bpy.types) if name.startswith("POINTSPLAT")]}


def calibrate_by_hand(key, capture, folder):
    """The cameras are the artist's own, 2 m from the origin, and the footage has no calibration."""
    footage = shutil.copytree(capture, folder / "footage", ignore=shutil.ignore_patterns("*.json"))
    imported = _begin(key, capture)
    bpy.context.view_layer.update()
    stands = {obj.name: (obj.matrix_world.copy(), obj.data.lens) for obj in imported.children}
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.cameras])
    seen = {"no cameras": _error(ops.import_capture, filepath=str(footage))}
    for name, (matrix, lens) in (stands | {"Render": stands["cam0"]}).items():
        obj = bpy.data.objects.new(name, bpy.data.cameras.new("Camera"))
        obj.matrix_world, obj.data.lens = Matrix.Translation((0, 2, 0)) @ matrix @ Matrix.Scale(0.5, 4), lens
        bpy.context.scene.collection.objects.link(obj)
    before = _camera("cam1").matrix_world.copy()
    ops.import_capture(filepath=str(footage))
    rig = bpy.context.object
    rig.pointsplat.quality, rig.pointsplat.take = "draft", str(folder / "take")
    seen["cameras"] = _cameras_used(rig)
    ops.preview()
    seen |= {
        "centre": _bounds(rig).mean(0).tolist(),
        "moved": float(np.abs(_camera("cam1").matrix_world - before).max()),
    }
    rig.rotation_euler.z, rig.pointsplat.last = 1, 1002
    ops.reconstruct()
    return seen | {"panel": _sidebar(), "members": [obj.name for obj in rig.children]}


def refine_a_take(key, capture, folder):
    rig = _begin(key, capture, folder)
    settings, seen = rig.pointsplat, {}
    settings.storage = "spz"
    bpy.context.scene.frame_set(3)
    ops.preview()
    seen |= {"previewed": _frames(settings.take), "whole": _bounds(rig).tolist()}
    ops.reconstruct()
    seen["resumed"] = _sidebar()
    settings.first = settings.last = 1002
    ops.redo(quality="standard")
    seen |= {"first take": settings.take, "plays": str(_played(rig))}

    settings.use_unit, settings.unit = True, 2
    distance = _camera("cam0").location.length
    ops.reconstruct()
    seen |= {"doubled": _bounds(rig).tolist(), "further": _camera("cam0").location.length / distance}
    seen["placed"] = _sidebar()

    ops.add_stage()
    settings.stage.matrix_basis = Matrix.LocRotScale((0, 0, 2), None, (3, 3, 1))
    seen["other box"] = _error(ops.reconstruct)
    ops.preview()
    seen |= {"halved": _bounds(rig).tolist(), "second take": settings.take, "boxed": _sidebar()}

    take = settings.take
    rig = _begin(key, capture)
    ops.drop(filepath=str(Path(take, "take.json")))
    rig.pointsplat.first = rig.pointsplat.last = 1004
    ops.reconstruct()
    return seen | {"continued": _frames(rig.pointsplat.take)}


def mask_raw_footage(key, screened, raw, folder):
    rig = _begin(key, screened, folder)
    ops.preview()
    painted = next(Path(rig.pointsplat.masks).rglob("*.png"))
    painted.write_bytes(painted.read_bytes() + b"painted")
    rig.pointsplat.quality = "standard"
    ops.preview()
    masks = Path(rig.pointsplat.masks)
    seen = {"masks": str(masks), "paint": (masks / painted.parent.name / painted.name).read_bytes()[-7:].decode()}
    seen["panel"] = _sidebar()
    _begin("", raw, folder)
    os.environ["HF_HOME"], os.environ["HF_HUB_OFFLINE"] = str(folder / "no models"), "1"
    seen |= {"no models": _error(ops.reconstruct), "offer": _sidebar()}
    return seen | {"offline": _error(ops.reconstruct, download_models=True)}


def look_at_layouts(videos, folders):
    _begin("", videos)
    ops.look_through(camera="cam1")
    render = bpy.context.scene.render
    seen = {"video": _photo("cam1", 3), "size": [render.resolution_x, render.resolution_y], "av": "av" in sys.modules}
    bpy.data.batch_remove(list(bpy.data.objects))
    ops.drop(filepath=str(folders / "second.json"))
    ops.look_through(camera="cam1")
    seen["folders"] = _photo("cam1", 3)
    bpy.context.object.pointsplat.capture = str(folders.rename(folders.with_name("moved")))
    ops.reload_capture()
    return seen | {"moved": _photo("cam1", 99), "suffixes": _module("capture.operators").CALIBRATION_SUFFIXES}


def play_a_long_take(key, capture, take):
    """Counts the take's files that are looked at while frames arrive."""
    rig, looked = _begin(key, capture), []
    rig.pointsplat.take = str(take)
    takes, tasks = _module("actor.takes"), _module("tasks")
    is_empty, takes._is_empty = takes._is_empty, lambda file: looked.append(file) or is_empty(file)
    tasks.start(_module("reconstruct.job").reconstruct(rig, (1001, 1005), "draft", take, redo=True))
    while tasks.status:
        tasks.step()
        time.sleep(0.005)
    inputs = _module("actor.controls").player_node(rig.pointsplat.actor).inputs
    return {"looked": len(looked), "error": tasks.error, "last": inputs["Last"].default_value}


def reopen_an_old_rig(key, blend, capture, take):
    bpy.ops.wm.open_mainfile(filepath=str(blend))
    _preferences().key_file = str(key)
    rig = bpy.data.objects["sample"]
    rig.pointsplat.capture, rig.pointsplat.take = str(capture), str(take)
    _camera("04").location.x += 1
    _camera("05").data.pointsplat.enabled = False
    seen = {"cameras": _cameras_used(rig)}
    ops.reconstruct()
    return seen | {"panel": _sidebar(), "bounds": _bounds(rig).tolist()}


def _module(name):
    return importlib.import_module(f"{ADDON}.{name}")


def _preferences():
    return bpy.context.preferences.addons[ADDON].preferences


def _begin(key, capture, folder=None):
    bpy.ops.wm.read_homefile(use_empty=True)
    _preferences().key_file = str(key)
    if folder:
        bpy.ops.wm.save_as_mainfile(filepath=str(folder / "shot.blend"))
    ops.import_capture(filepath=str(capture))
    bpy.context.object.pointsplat.quality = "draft"
    ops.match_scene()
    return bpy.context.object


def _camera(name):
    return bpy.data.objects[name]


def _cameras_used(rig):
    cameras = _module("capture.setup").setup_of(rig).open().cameras
    return {each.name: [each.fx, each.fy, each.cx, each.cy, *each.to_world.flat] for each in cameras}


def _photo(name, frame):
    bpy.context.scene.frame_set(frame)
    [background] = _camera(name).data.background_images
    return background.image.source, background.image.filepath, background.image_user.frame_current


def _played(rig):
    return _module("actor.controls").played_folder(rig.pointsplat.actor)


def _frames(take):
    return sorted(file.name for file in Path(take, "frames").iterdir())


def _bounds(rig):
    actor = rig.pointsplat.actor.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.percentile([actor.matrix_world @ point.co for point in actor.data.points], (0.5, 99.5), axis=0)


def _sidebar():
    return runpy.run_path(str(Path(__file__).with_name("layout.py")))["sidebar"]()


def _error(operator, **arguments):
    try:
        operator(**arguments)
    except RuntimeError as error:
        return str(error)
    return ""
