"""What an artist does in Blender. Each public function runs in a Blender process of its own."""

import os
import runpy
import shutil
import sys
import time
from pathlib import Path

import bpy

ADDON = "bl_ext.user_default.pointsplat"
ops = bpy.ops.pointsplat


def make_shot(capture, project):
    """Starts in an unsaved file, saves, reconstructs in two goes, then saves under another folder."""
    before = _scene_settings()
    rig = _import(capture)
    _save(project / "shot.blend")
    rig.pointsplat.last = 1002
    ops.reconstruct()
    [actor] = _actors()
    seen = {"first_go": _splats(actor, [1, 2, 3])}
    rig.pointsplat.first = rig.pointsplat.last = 1003
    ops.reconstruct()
    seen |= {"actors": len(_actors()), "take": rig.pointsplat.take, "scene_untouched": _scene_settings() == before}
    rig.location, rig.rotation_euler.z = (0.5, -1, 0), 0.7
    _save(project / "versions" / "shot.blend")
    return seen | {"torch": "torch" in sys.modules, "zmq": sys.modules["zmq"].__file__}


def scrub_and_render(blend, folder):
    assert ADDON not in sys.modules
    bpy.ops.wm.open_mainfile(filepath=str(blend), use_scripts=False)
    scene, [actor] = bpy.context.scene, _actors()
    splats = _splats(actor, [-5, 1, 2, 3, 200])
    scene.camera = _cameras()[0]
    scene.render.resolution_x, scene.render.resolution_y = 96, 96
    for engine in "CYCLES", "BLENDER_EEVEE":
        for frame in 1, 3:
            _render(engine, frame, folder / f"{engine}-{frame}.png")
    cloud = _evaluated(actor)
    heights = sorted((actor.matrix_world @ point.co).z for point in cloud.points)
    return {"splats": splats, "type": cloud.type, "feet": heights[50], "head": heights[-50]}


def render_through_cameras(blend, folder):
    bpy.ops.wm.open_mainfile(filepath=str(blend))
    _render_through_cameras(folder)


def import_both_and_render(capture, take, folder):
    _import(capture)
    ops.import_take(filepath=str(take / "take.json"))
    _render_through_cameras(folder)


def import_take_alone(take):
    _clear()
    bpy.context.scene.frame_start = 101
    ops.import_take(filepath=str(take))
    actor = bpy.context.view_layer.objects.active
    return {"splats": _splats(actor, [101, 102, 103]), "matrix": [list(row) for row in actor.matrix_world]}


def import_take_first_and_render(capture, take, folder):
    """The actor has been moved, parented and slipped in time before its cameras arrive."""
    _clear()
    _save(folder / "layout.blend")
    ops.import_take(filepath=str(take))
    actor, stage = bpy.context.view_layer.objects.active, bpy.data.objects.new("Stage", None)
    bpy.context.scene.collection.objects.link(stage)
    actor.parent, stage.location.y, stage.rotation_euler.z = stage, 2, 1
    actor.location.x += 3
    _module("actor.controls").control(actor, "Frame Offset").value = -990
    bpy.context.view_layer.update()
    before = [list(row) for row in actor.matrix_world]
    ops.import_capture(filepath=str(capture))
    _render_through_cameras(folder)
    footage_start = _cameras()[0].data.background_images[0].image_user.frame_start
    return {"before": before, "after": [list(row) for row in actor.matrix_world], "footage_start": footage_start}


def reconstruct_into(key, capture, take):
    _preferences().key_file = str(key)
    _import(capture)
    ops.import_take(filepath=str(take))
    settings = _actors()[0].parent.pointsplat
    settings.last = 1001
    ops.reconstruct()
    [actor] = _actors()
    return {"take": settings.take, "plays": str(_module("actor.takes").played_take(actor).root), "panel": _panel()}


def read_the_panel(capture, take):
    _clear()
    seen = {"empty": _panel()}
    ops.import_take(filepath=str(take))
    seen["take"] = _panel()
    _import(capture)
    seen["capture"] = _panel()
    ops.match_scene()
    seen["matched"] = _panel()
    ops.import_take(filepath=str(take))
    bpy.context.view_layer.objects.active = _cameras()[0]
    seen["both"] = _panel()
    tasks = _module("tasks")
    tasks.section = "Reconstruct"
    tasks.status, tasks.error, _preferences().backend_python = tasks.Status("Busy", 0.5), "It broke.", ""
    return seen | {"trouble": _panel()}


def look_at_footage(capture):
    _import(capture)
    ops.match_scene()
    scene, shown = bpy.context.scene, []
    [background] = _cameras()[0].data.background_images
    for frame in range(scene.frame_start, scene.frame_end + 1):
        scene.frame_set(frame)
        shown.append(background.image_user.frame_current)
    image, fps = background.image, scene.render.fps / scene.render.fps_base
    return {"shown": shown, "image": [image.source, image.filepath], "fps": fps, "cameras": len(_cameras())}


def reconstruct_again(key, capture, home):
    """In an unsaved file: another quality, a second import, and a deleted actor."""
    _preferences().key_file = str(key)
    os.environ["HOME"] = os.environ["USERPROFILE"] = str(home)
    rig = _import(capture, last=1001)
    ops.reconstruct()
    [actor] = _actors()
    actor.location.x = 7
    rig.pointsplat.quality = "standard"
    ops.reconstruct()
    seen = {"same_actor": _actors() == [actor], "x": actor.location.x, "folders": list(bpy.utils.blend_paths())}
    with bpy.context.temp_override(selected_objects=[actor]):
        bpy.ops.object.delete()
    rig.pointsplat.quality = "draft"
    ops.reconstruct()
    seen["after_delete"] = len(_actors())
    _import(capture, last=1001)
    ops.reconstruct()
    return seen


def meet_errors(capture, folder):
    broken = shutil.copytree(capture, folder / "broken")
    _clear()
    (empty := folder / "empty").mkdir()
    errors = {
        "no rig": _error(ops.reconstruct),
        "no capture": _error(ops.import_capture, filepath=str(empty)),
        "no take": _error(ops.import_take, filepath=str(folder)),
        "no camera": _error(ops.look_through, camera="nope"),
    }
    stamped = shutil.copytree(capture, folder / "stamped")
    for image in list(stamped.glob("*/*/1003.png")):
        image.rename(image.with_stem("20270102121003"))
    errors["timestamps"] = _error(ops.import_capture, filepath=str(stamped))
    settings = _import(broken, take=str(folder / "take"), first=5, last=9).pointsplat
    errors["no frames"] = _error(ops.reconstruct)
    settings.first, settings.last = 1001, 1003
    python, _preferences().backend_python = _preferences().backend_python, ""
    errors["no backend"] = _error(ops.reconstruct)
    _preferences().backend_python = str(folder / "python")
    errors["no python"] = _error(ops.reconstruct)
    _preferences().backend_python = python
    (broken / "images" / _cameras()[2].name / "1002.png").write_bytes(b"not a picture")
    errors["corrupt image"] = _error(ops.reconstruct)
    return {"errors": errors, "splats": _splats(_actors()[0], [1])}


def interrupt_jobs(capture, folder):
    """Steps the task by hand, as timers never fire in the bpy module."""
    tasks, backend = _module("tasks"), _module("backend")
    _start_job(capture, folder / "cancelled")
    _step_until(_actors)
    seen = {"busy": not ops.reconstruct.poll()}
    ops.cancel()
    seen |= {"idle": ops.reconstruct.poll(), "kept": _splats(_actors()[0], [1]), "panel": _panel()}
    _start_job(capture, folder / "left")
    bpy.ops.wm.read_homefile(use_empty=True)
    seen["stopped_by_load"] = tasks.status is None
    bpy.data.objects.remove(_start_job(capture, folder / "orphan", last=1003))
    _step_until(lambda: tasks.status is None)
    seen["orphan"] = tasks.error, len(_actors())
    _start_job(capture, folder / "crashed")
    _step_until(_actors)
    backend.running().process.kill()
    _step_until(lambda: tasks.status is None)
    seen["crash"] = tasks.error
    _start_job(capture, folder / "disabled")
    process = backend.running().process
    bpy.ops.preferences.addon_disable(module=ADDON)
    return seen | {"stopped_by_disable": tasks.status is None and process.poll() is not None}


def hang_mid_job(capture, take):
    _start_job(capture, take)
    _step_until(_actors)
    print("\nBACKEND", _module("backend").running().process.pid, flush=True)
    time.sleep(600)


def loaded_modules():
    return list(sys.modules)


def _module(name):
    return sys.modules[f"{ADDON}.{name}"]


def _preferences():
    return bpy.context.preferences.addons[ADDON].preferences


def _panel():
    """Every text that the add-on's panels, preferences and menu entries show."""
    drawing = runpy.run_path(str(Path(__file__).with_name("layout.py")))
    layout = drawing["Layout"]([])
    owner = type("Owner", (), {"bl_rna": _preferences().bl_rna, "layout": layout})
    for draw in _module("capture.panels").draw_import_menu, type(_preferences()).draw:
        draw(owner, bpy.context)
    return "\n".join([*layout.texts, drawing["sidebar"]()])


def _clear():
    bpy.data.batch_remove(list(bpy.data.objects))


def _import(capture, **settings):
    _clear()
    ops.import_capture(filepath=str(capture))
    rig = bpy.context.view_layer.objects.active
    for name, value in {"quality": "draft", **settings}.items():
        setattr(rig.pointsplat, name, value)
    return rig


def _start_job(capture, take, **settings):
    from bl_ext.user_default.pointsplat.reconstruct.job import reconstruct

    rig = _import(capture, take=str(take), **settings)
    _module("tasks").start(reconstruct(rig, (rig.pointsplat.first, rig.pointsplat.last), "draft", take))
    return rig


def _step_until(condition):
    tasks = _module("tasks")
    while not condition():
        assert tasks.status, tasks.error
        tasks.step()
        time.sleep(0.005)


def _error(operator, **arguments):
    try:
        operator(**arguments)
    except RuntimeError as error:
        assert str(error).strip() == f"Error: {_module('tasks').error}", error  # the panel says the same
        return _module("tasks").error
    return None


def _save(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(path))


def _scene_settings():
    scene = bpy.context.scene
    render, frames = scene.render, (scene.frame_start, scene.frame_end)
    return frames, render.fps, render.resolution_x, render.pixel_aspect_x, scene.view_settings.view_transform


def _actors():
    return [obj for obj in bpy.context.scene.objects if obj.type == "POINTCLOUD"]


def _cameras():
    return [obj for obj in bpy.context.scene.objects if obj.type == "CAMERA"]


def _evaluated(actor):
    return actor.evaluated_get(bpy.context.evaluated_depsgraph_get()).data


def _splats(actor, frames):
    """For each scene frame, the number of splats and where the first one is."""
    found = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        points = _evaluated(actor).points
        found.append([len(points), *points[0].co])
    return found


def _render_through_cameras(folder):
    for camera in _cameras()[:2]:
        ops.look_through(camera=camera.name)
        _render("CYCLES", 2, folder / f"{camera.name}.png")


def _render(engine, frame, path):
    scene = bpy.context.scene
    scene.frame_set(frame)
    scene.render.engine, scene.render.filepath, scene.render.film_transparent = engine, str(path), True
    scene.cycles.samples, scene.cycles.use_denoising, scene.eevee.taa_render_samples = 16, False, 4
    scene.eevee.use_shadows = False  # they take most of a software GPU's time
    scene.view_settings.view_transform = "Standard"
    bpy.ops.render.render(write_still=True)
