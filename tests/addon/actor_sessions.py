"""Laying out actors in Blender. The takes are test_actor.py's: a post that steps 0.2 m along x in frames 1001-1006."""

import importlib
import json
import runpy
import shutil
import sys
from pathlib import Path
from unittest import mock

import bpy
import numpy as np
from mathutils import Matrix

ADDON = "bl_ext.user_default.pointsplat"
ops = bpy.ops.pointsplat


def retime(take, cases):
    """For each case, the frames shown from scene frame -1 to 10, and the post's speed there in frames per frame."""
    seen = {}
    for name, (controls, keys, fps) in json.loads(cases.read_text()).items():
        actor = _import(take)
        _scene().render.fps, _scene().render.fps_base = round(fps), round(fps) / fps
        _set(actor, controls)
        for control, values in keys.items():
            _key(actor, control, values)
        seen[name] = {"frames": _play(actor, range(-1, 11)), "speeds": [_speed(actor, f) for f in range(-1, 11)]}
        if "Hold" not in keys:  # which the button turns off
            ops.add_remap()
            seen[name]["remapped"] = _play(actor, range(-1, 11))
    return seen


def press_buttons(take):
    actor, seen = _import(take), {}
    _set(actor, {"Trim Start": 1, "Speed": 0.5})
    actor.pointsplat_start_frame = 20
    seen["started"] = actor.pointsplat_start_frame, _play(actor, range(20, 25))
    prop = _posed_prop()
    ops.hold_frame()
    ops.add_volume(kind="CROP")
    bpy.data.objects.remove(bpy.context.object)
    _activate(actor)
    seen["pose"] = prop.location.x
    curves, refreshed = sys.modules[f"{ADDON}.actor.curves"], []
    bpy.context.view_layer.update()
    with mock.patch.object(curves, "refresh_curves", refreshed.append):
        prop.keyframe_insert("location", frame=2)
        bpy.context.view_layer.update()
    seen["refreshed"] = [obj.name for obj in refreshed]
    seen["held"] = _play(actor, [1, 100])
    ops.add_remap()
    seen["remapped"] = _play(actor, range(20, 25)), _speed(actor, 22)
    actor.animation_data.action.fcurve_ensure_for_datablock(
        actor, _control(actor, "Remap Frame").path_from_id("value")
    ).keyframe_points[1].co.x = 24
    actor.animation_data.action.update_tag()
    seen["reshaped"] = _play(actor, range(20, 25)), _speed(actor, 22)
    seen["panels"] = _panels()
    actor.animation_data_clear()
    _set(actor, {"Remap Frame": 1003})
    seen["cleared"] = _speed(actor, 22)
    _set(actor, {"Remap": False, "Smooth Motion": True, "Speed": 1.25, "Ends": "Ping-Pong"})
    seen["smooth"] = [round(_points(actor, frame)[0].x / 0.2, 2) for frame in range(20, 27)]
    seen["view_before"] = _scene().view_settings.view_transform
    ops.use_standard_view()
    return seen | {"view_after": _scene().view_settings.view_transform, "scenes": len(bpy.data.scenes)}


def cut(take):
    """The lowest and highest splats, in the take's own upright space, and how many there are."""
    actor, seen = _import(take), {}
    ops.add_volume(kind="CROP")
    crop = bpy.context.object
    ops.add_volume(kind="ERASE")
    erase = bpy.context.object
    seen["added"] = _heights(actor)
    crop.location, crop.scale = (0.5, 0, 0.3), (2, 2, 0.51)
    seen["crop"] = _heights(actor)
    erase.location, erase.scale = (0, 0, 0.8), (0.1, 0.1, 0.11)
    erasers, inner = _control(actor, "Erase Volumes").value, bpy.data.collections.new("Inner")
    erasers.children.link(inner)
    erasers.children.link(bpy.data.collections.new("Empty"))
    seen["beside empty collections"] = _heights(actor)
    inner.objects.link(erase)
    erasers.objects.unlink(erase)
    seen["nested"] = _heights(actor)
    erasers.objects.link(erase)
    bpy.data.batch_remove(list(erasers.children))
    seen["erase"], seen["erase_later"] = _heights(actor), _heights(actor, frame=4)
    _set(actor, {"Floor Cut": True, "Floor Height": 0.09})
    seen["floor"] = _heights(actor)
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=3, radius=0.1, location=(0.07, 0.01, 0.4))
    _control(actor, "Erase Volumes").value.objects.link(bpy.context.object)
    bpy.context.object.parent, bpy.context.object.matrix_parent_inverse = erase.parent, erase.matrix_parent_inverse
    bpy.context.object.hide_viewport = True
    seen["ball"] = _heights(actor)

    twin = _duplicate(actor)
    twin.location.x += 5
    seen["twin"] = _heights(twin)
    ops.add_volume(kind="ERASE")
    bpy.context.object.location = 5, 0, 0
    seen["twin_cut"], seen["original"] = _heights(twin), _heights(actor)

    _set(actor, {"Viewport Density": 0.5})
    seen["thinned"] = _heights(actor)
    _activate(actor)
    ops.freeze_frame()
    frozen = bpy.context.object
    shutil.rmtree(take)
    seen["frozen"] = _heights(frozen, frame=5)
    cloud = frozen.data
    return seen | {"plain": [len(frozen.modifiers), cloud.type, len(cloud.points), "velocity" in cloud.attributes]}


def hand_over(take):
    """What an exporter gets from a hidden, thinned and moving actor."""
    actor = _import(take)
    _set(actor, {"Viewport Density": 0.1, "Floor Cut": True, "Floor Height": 0.49, "Reverse": True, "Ends": "Hide"})
    actor.hide_viewport = True
    for frame in 1, 2:
        actor.location.y = frame
        actor.keyframe_insert("location", frame=frame)
    shown, views = importlib.import_module(f"{ADDON}.actor.shown").shown, []
    for frame in 1, 2, 7:
        _scene().frame_set(frame)
        views += shown(bpy.context, [actor])
    _scene().frame_set(50)
    shown(bpy.context, [actor])
    seen = [[view.frame, len(view.gaussians.means), float(view.matrix[1, 3])] for view in views]
    arrays = {name: array.tolist() for name, array in views[0].gaussians.arrays.items()}
    return {"views": seen, "arrays": arrays, "left": [_scene().frame_current, len(bpy.data.objects)]}


def save_ramps(take, folder):
    actor = _import(take)
    actor.name = "Actor"
    _key(actor, "Speed", [[3, 1], [7, 1]])
    curve = actor.animation_data.action.fcurve_ensure_for_datablock(
        actor, _control(actor, "Speed").path_from_id("value")
    )
    curve.keyframe_points[1].co.y = 0
    _scene().frame_set(2)  # which hides the edit from the add-on
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "library.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.link(directory=str(folder / "library.blend" / "Object"), filename="Actor")
    seen = {"scripted": _play(bpy.data.objects["Actor"], range(1, 8))}
    actor = bpy.data.objects["Actor"].override_create(remap_local_usages=True)
    _activate(actor)
    seen["refused"] = _error(ops.add_remap), _control(actor, "Remap").value, _play(actor, range(1, 8))
    actor.animation_data.action = None
    actor.pointsplat_start_frame = 11
    _key(actor, "Speed", [[13, 1], [17, 0]])
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "shot.blend"))
    bpy.ops.wm.revert_mainfile()
    return seen | {"overridden": _play(_scene().objects["Actor"], range(11, 18))}


def share_volumes(take, blend):
    actor = _import(take)
    actor.name = "Actor"
    ops.add_volume(kind="CROP")
    bpy.context.object.location.z, bpy.context.object.scale = 0, (5, 5, 0.51)
    bpy.context.object.keyframe_insert("scale", frame=1)
    bpy.ops.wm.save_as_mainfile(filepath=str(blend))
    twin = _duplicate(actor)
    ops.add_volume(kind="ERASE")
    [copy] = _control(twin, "Crop Volumes").value.objects
    copy.scale.z = 0.26
    copy.keyframe_insert("scale", frame=1)
    seen = {"original": _heights(actor), "twin": _heights(twin)}
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(blend), link=True) as (_, linked):
        linked.collections = ["Collection"]
    _scene().collection.children.link(linked.collections[0])
    cast = linked.collections[0].override_hierarchy_create(_scene(), bpy.context.view_layer, do_fully_editable=True)
    _activate(actor := cast.objects["Actor"])
    ops.add_volume(kind="CROP")
    bpy.context.object.location.z, bpy.context.object.scale = 1, (5, 5, 0.51)
    return seen | {"override": _heights(actor)}


def export_what_shows(take, folder):
    actor = _import(take)
    for switch, frame in ("hide_render", 3), ("hide_viewport", 2):
        for hidden in True, False:
            setattr(actor, switch, hidden)
            actor.keyframe_insert(switch, frame=frame if hidden else 1)
    animation = actor.animation_data
    animation.nla_tracks.new().strips.new("Visibility", 1, animation.action)
    animation.action = None
    ops.export_splats(filepath=str(folder / "keyed.ply"), frame_start=1, frame_end=3)
    _scene().frame_set(2)
    seen = {"hidden": actor.hide_viewport}
    _scene().frame_set(1)
    _activate(actor)
    _set(actor, {"Floor Cut": True, "Floor Height": 0.49})
    ops.freeze_frame()
    ops.export_splats(filepath=str(folder / "frozen.ply"))
    _activate(actor)
    tree = actor.modifiers["PointSplat"].node_group
    [link], instancer = tree.nodes["Group Output"].inputs[0].links, tree.nodes.new("GeometryNodeGeometryToInstance")
    tree.links.new(link.from_socket, instancer.inputs[0])
    tree.links.new(instancer.outputs[0], link.to_socket)
    seen["instances"] = _error(ops.export_splats, filepath=str(folder / "instances.ply"))
    actor, cast = _import(take), bpy.data.collections.new("Cast")
    cast.objects.link(actor)
    bpy.ops.object.collection_instance_add(collection=cast.name)
    actor.select_set(True)
    seen["collection"] = _error(ops.export_splats, filepath=str(folder / "collection.ply"))
    return seen | _export_simulations(take, folder / "simulated")


def _export_simulations(take, folder):
    """Frames 3 and 4 of a thinned actor on a falling body, and of one that a simulation zone lifts."""
    falling, rising = _import(take), _import(take, clear=False)
    _set(falling, {"Viewport Density": 0.5})
    bpy.ops.mesh.primitive_cube_add()
    bpy.ops.rigidbody.object_add()
    falling.parent = bpy.context.object
    tree = rising.modifiers["PointSplat"].node_group
    [link] = tree.nodes["Group Output"].inputs[0].links
    splats, result = link.from_socket, link.to_socket
    start, lift, end = (
        tree.nodes.new(f"GeometryNode{n}") for n in ("SimulationInput", "SetPosition", "SimulationOutput")
    )
    start.pair_with_output(end)
    lift.inputs["Offset"].default_value = 0, -100, 0
    for each in start, lift, end:
        tree.links.new(splats, each.inputs["Geometry"])
        splats = each.outputs["Geometry"]
    tree.links.new(splats, result)
    seen = {"fall": []}
    for frame in range(1, 7):
        _scene().frame_set(frame)
        seen["fall"].append(falling.parent.matrix_world.translation.z)
    _activate(falling)
    rising.select_set(True)
    stepped = []
    bpy.app.handlers.frame_change_post.append(lambda scene, _: stepped.append(scene.frame_current))
    ops.export_splats(filepath=str(folder), frame_start=3, frame_end=4)
    _set(rising, {"Viewport Density": 0.5})
    return seen | {"stepped": stepped, "thinned": _error(ops.export_splats, filepath=str(folder / "thinned.ply"))}


def lay_out(take, blend):
    """Twenty duplicates on their own timing, one that is ramped and cut, and a follower."""
    _clear()
    bpy.ops.wm.save_as_mainfile(filepath=str(blend))
    actor = _import(take)
    actor.name = "Actor"
    for index in range(20):
        twin = _duplicate(actor)
        twin.name, twin.location.y = f"Twin {index}", index + 1
        _set(twin, {"Frame Offset": -1000 - index, "Ends": "Loop"})
    _activate(actor)
    _key(actor, "Speed", [[1, 0], [5, 2]])
    ops.add_volume(kind="CROP")
    bpy.context.object.location.z, bpy.context.object.scale = 0, (5, 5, 0.51)
    ops.add_follower()
    bpy.context.object.name = "Follower"
    bpy.context.preferences.filepaths.save_version = 0
    bpy.ops.wm.save_mainfile(compress=True)


def reopen(blend, elsewhere):
    """Opens the file that `lay_out` saved, and then links its collection into a 48 fps scene in another folder."""
    bpy.ops.wm.open_mainfile(filepath=str(blend), use_scripts=False)
    objects = bpy.data.objects
    seen = {"add-on": ADDON in sys.modules, "ramp": _play(objects["Actor"], range(1, 7))}
    seen |= {"twins": [_play(objects[f"Twin {index}"], [1])[0] for index in range(20)]}
    seen |= {"heights": _heights(objects["Actor"], 3), "speed": _speed(objects["Actor"], 4)}
    seen["follower"] = list(_evaluated(objects["Follower"]).matrix_world.translation)
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(blend), link=True) as (_, linked):
        linked.collections = ["Collection"]
    _scene().collection.children.link(linked.collections[0])
    _scene().render.fps = 48
    bpy.ops.wm.save_as_mainfile(filepath=str(elsewhere / "linked.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(elsewhere / "linked.blend"), use_scripts=False)
    seen["linked"] = _play(bpy.data.objects["Twin 0"], range(1, 7))
    bpy.data.collections["Collection"].override_hierarchy_create(
        _scene(), bpy.context.view_layer, do_fully_editable=True
    )
    _set(bpy.data.objects["Twin 0", None], {"Reverse": True})
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.revert_mainfile(use_scripts=False)
    return seen | {"overridden": _play(bpy.data.objects["Twin 0", None], range(1, 7))}


def open_old(blend):
    bpy.ops.wm.open_mainfile(filepath=str(blend))
    actor, twin = bpy.data.objects["Actor"], bpy.data.objects["Twin"]

    def watch():
        frames = [_play(each, range(1, 9)) for each in (actor, twin)]
        return {"frames": frames, "y": round(actor.matrix_world.translation.y, 3), "cameras": len(bpy.data.cameras)}

    _activate(actor)
    seen = {"before": watch(), "panels": _panels()}
    ops.reload_take()
    ops.upgrade_actor()
    seen["after"] = watch()
    _set(twin, {"Ends": "Loop"})
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.open_mainfile(filepath=str(blend))
    seen["looped"] = _play(bpy.data.objects["Twin"], range(1, 9))
    return seen | {"new_beside_it": _play(_import(blend.parent / "take", clear=False), [1, 2])}


def lose_frames(take, moved):
    """Frame 1002 is cut short, 1003 is empty and 1005 is missing. Then the take moves."""
    actor, seen = _import(take), {}
    seen["frames"], seen["heights"] = _play(actor, range(1, 7)), _heights(actor)
    for frame in 2, 3, 5:
        _scene().frame_set(frame)
        seen[f"warnings {frame}"] = [warning.message for warning in actor.modifiers[0].node_warnings]
    seen["panels"], seen["freeze"] = _panels(), _error(ops.freeze_frame)
    other = _import(take, clear=False)
    take.rename(moved)
    _render(moved / "nothing.png")
    seen["render"] = sys.modules[f"{ADDON}.tasks"].error
    _activate(other)
    seen["wrong_folder"] = _error(ops.relink_take, filepath=str(moved.parent))
    ops.relink_take(filepath=str(moved))
    seen["relinked"] = _play(actor, [1, 6]), _play(other, [1, 6])
    first = min(moved.glob("frames/001001.*"))
    shutil.copy(first, first.with_stem("001007"))
    ops.reload_take()
    return seen | {"reloaded": _play(other, [6, 7])}


def reload_in_steps(take):
    """Each step lists one frame, and the take has gained one before each reload."""
    tasks, takes = (importlib.import_module(f"{ADDON}.{name}") for name in ("tasks", "actor.takes"))
    name, seen = _import(take).name, {}
    tasks._STEP_SECONDS = -1

    def begin(frame):
        shutil.copy(take / "frames" / "001001.ply", take / "frames" / f"{frame:06}.ply")
        tasks.start(takes.reload_take(bpy.data.objects[name]))

    def finish():
        while tasks.status:
            tasks.step()

    def last():
        return takes.player_node(bpy.data.objects[name]).inputs["Last"].default_value

    begin(1007)
    seen["listing"] = last()
    bpy.ops.ed.undo_push()
    bpy.data.objects[name].location.x += 1
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    finish()
    seen["undone"] = last()
    begin(1008)
    ops.reload_take()
    seen["while busy"] = last(), bool(tasks.status)
    _clear()
    finish()
    return seen | {"deleted": tasks.error}


def import_twice(take, blend):
    actors = [_import(take, clear=False) for _ in range(2)]
    seen = {"trees": [actor.modifiers[0].node_group.name for actor in actors]}
    bpy.ops.wm.save_as_mainfile(filepath=str(blend))
    bpy.ops.wm.revert_mainfile()
    seen["hidden"] = [tree.name for tree in bpy.data.node_groups if tree.name.startswith(".")]
    return seen | {"third": _play(_import(take, clear=False), [1, 2])}


def set_stage(take, without_velocities, blend):
    """Six actors in rows of 1.4 m, each with its foot behind a mesh. The last has its head erased by a hidden one."""
    rows = [{}, {"Speed": 0.5, "Viewport Density": 0}, {"Hold": True, "Hold Frame": 1003}, {"Reverse": True}]
    _clear()
    for row, controls in enumerate([{}, *rows, {"Remap": True}]):
        actor = _import(take if row else without_velocities, clear=False)
        actor.location.z += 1.4 * row
        _set(actor, controls)
        bpy.ops.mesh.primitive_cube_add(size=1, location=(0.5, -1, 1.4 * row), scale=(3, 0.1, 0.6))
        bpy.context.object.is_holdout = True
    _key(actor, "Remap Frame", [[0, 1001], [10, 1006]])
    bpy.ops.mesh.primitive_cube_add(size=1, location=(0.5, 0, 8), scale=(3, 1, 0.3))
    eraser, erasers = bpy.context.object, bpy.data.collections.new("Erasers")
    eraser.hide_render = True
    erasers.objects.link(eraser)
    _set(actor, {"Erase Volumes": erasers})
    _camera((0.5, -5, 4), 8.4, 56, 336)
    _scene().frame_start, _scene().frame_end = 2, 4
    bpy.ops.wm.save_as_mainfile(filepath=str(blend))


def render_animation(blend, folder):
    bpy.ops.wm.open_mainfile(filepath=str(blend), use_scripts=False)
    scene = _scene()
    scene.render.use_motion_blur, scene.render.motion_blur_shutter, scene.eevee.motion_blur_steps = True, 1, 2
    scene.eevee.use_shadows = False  # they take most of a software GPU's time
    for engine, position in ("CYCLES", "CENTER"), ("CYCLES", "START"), ("BLENDER_EEVEE", "CENTER"):
        scene.render.engine, scene.render.motion_blur_position = engine, position
        scene.cycles.samples = 64
        scene.render.filepath = str(folder / f"{engine}-{position}-#")
        bpy.ops.render.render(animation=True)


def light(chart, folder):
    """The chart is a row of discs that face the camera."""
    actor = _import(chart)
    _camera((0, -5, 0.5), 4, 32, 8)
    _render(folder / "agx.png")
    _set(actor, {"Undo Tone Mapping": False})
    _render(folder / "plain-agx.png")
    _set(actor, {"Undo Tone Mapping": True})
    _scene().view_settings.view_transform = "Standard"
    _render(folder / "standard.png")
    _set(actor, {"Exposure": -1, "Tint": (1, 0.5, 0, 1)})
    _render(folder / "graded.png")
    _set(actor, {"Exposure": 0, "Tint": (1, 1, 1, 1), "Relight": 1})
    _scene().world = None
    bpy.ops.object.light_add(type="SUN")
    sun = bpy.context.object
    sun.data.energy = np.pi
    for degrees in 90, 30:  # from the camera, and from 60 degrees above it
        sun.rotation_euler.x = np.radians(degrees)
        _render(folder / f"sun-{degrees}.png")
    placed, eye = actor.matrix_basis.copy(), _scene().camera
    actor.matrix_basis, eye.location, eye.data.ortho_scale = Matrix.Scale(0.01, 4) @ placed, (0, -5, 0.005), 0.04
    twin = _duplicate(actor)  # in the sun's way, and in both places nearer than an unscaled skin
    twin.visible_camera, twin.visible_diffuse, sun.rotation_euler.x = False, False, np.pi / 2
    for name, distance in ("within-skin", 0.0002), ("beyond-skin", 0.02):
        twin.location.y = -distance
        _render(folder / f"{name}.png")
    bpy.data.objects.remove(twin)
    actor.matrix_basis, eye.location, eye.data.ortho_scale = placed, (0, -5, 0.5), 4
    bpy.ops.mesh.primitive_plane_add(size=9, location=(0, 1, 0), rotation=(np.pi / 2, 0, 0))
    sun.rotation_euler.x, actor.visible_camera = np.pi / 2, False
    for actor.visible_shadow in True, False:
        _render(folder / f"shadow-{actor.visible_shadow}.png")


def _scene():
    return bpy.context.scene


def _clear():
    bpy.data.batch_remove(list(bpy.data.objects))


def _import(take, clear=True):
    if clear:
        _clear()
    ops.import_take(filepath=str(take))
    return bpy.context.object


def _activate(obj):
    bpy.ops.object.select_all(action="DESELECT")
    obj.select_set(True)
    bpy.context.view_layer.objects.active = obj


def _duplicate(actor):
    _activate(actor)
    bpy.ops.object.duplicate()
    return bpy.context.object


def _posed_prop():
    """Moved from where its key has it."""
    prop = bpy.data.objects.new("Prop", None)
    _scene().collection.objects.link(prop)
    prop.keyframe_insert("location", frame=1)
    bpy.context.view_layer.update()
    prop.location.x = 5
    return prop


def _control(actor, name):
    """As docs/layout.md has it."""
    modifier = actor.modifiers["PointSplat"]
    return getattr(modifier.properties.inputs, modifier.node_group.interface.items_tree[name].identifier)


def _set(actor, values):
    for name, value in values.items():
        _control(actor, name).value = value
    actor.update_tag()


def _key(actor, name, keys):
    for frame, value in keys:
        _set(actor, {name: value})
        _control(actor, name).keyframe_insert("value", frame=frame)
    path = _control(actor, name).path_from_id("value")
    for point in actor.animation_data.action.fcurve_ensure_for_datablock(actor, path).keyframe_points:
        point.interpolation = "CONSTANT" if isinstance(keys[0][1], bool) else "LINEAR"
    bpy.context.view_layer.update()


def _evaluated(obj):
    return obj.evaluated_get(bpy.context.evaluated_depsgraph_get())


def _points(actor, frame):
    """In the take's upright metres, however the object has been moved."""
    bpy.context.view_layer.update()
    _scene().frame_set(frame)
    return [actor.matrix_world.to_3x3() @ point.co for point in _evaluated(actor).data.points]


def _play(actor, frames):
    """Which frames are shown, counting from 0, going by where the post stands."""
    return [round(points[0].x / 0.2) if (points := _points(actor, frame)) else None for frame in frames]


def _speed(actor, frame):
    if not _points(actor, frame):
        return None
    velocity = actor.matrix_world.to_3x3() @ _evaluated(actor).data.attributes["velocity"].data[0].vector
    return round(velocity.x / 0.2 * _scene().render.fps_base / _scene().render.fps, 3)


def _heights(actor, frame=1):
    heights = [round(point.z, 3) for point in _points(actor, frame)]
    return [min(heights), max(heights), len(heights)]


def _panels():
    return runpy.run_path(str(Path(__file__).with_name("layout.py")))["sidebar"]()


def _error(operator, **arguments):
    try:
        operator(**arguments)
    except RuntimeError as error:
        return str(error).strip()
    return None


def _camera(location, size, width, height):
    bpy.ops.object.camera_add(location=location, rotation=(np.pi / 2, 0, 0))
    scene, render = _scene(), _scene().render
    scene.camera = bpy.context.object
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", size
    render.engine, render.resolution_x, render.resolution_y = "CYCLES", width, height
    render.film_transparent, render.dither_intensity = True, 0
    scene.cycles.samples, scene.cycles.use_denoising, scene.eevee.taa_render_samples = 16, False, 4


def _render(path):
    if not _scene().camera:
        _camera((0, -5, 0), 1, 4, 4)
    _scene().render.filepath = str(path)
    bpy.ops.render.render(write_still=True)
