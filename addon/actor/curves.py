"""The keys on an actor's timing.

Nodes see only a keyed value, and need the sum of Speed so far and the slope of Remap Frame as well. Both are kept
as the curves of drivers on hidden inputs, and so play on without the add-on.
"""

import math
from itertools import accumulate

import bpy

from ..animation import keyed
from .controls import control, has_controls, is_actor, player_node, set_controls

_STEP = 0.25  # frames, for slopes


@bpy.app.handlers.persistent
def follow_keys(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    edited = (update.id.original for update in depsgraph.updates if isinstance(update.id, bpy.types.Object))
    for obj in scene.objects if depsgraph.id_type_updated("ACTION") else list(edited):
        refresh_curves(obj)


@bpy.app.handlers.persistent
def refresh_all_curves(*_handler_arguments: object) -> None:
    """A script's `frame_set` hides its edits from `follow_keys`, and an override gets its library's drivers back."""
    for obj in bpy.data.objects:
        refresh_curves(obj)


def refresh_curves(obj: bpy.types.Object) -> None:
    if obj.is_editable and is_actor(obj) and has_controls(obj):
        speed, remap = keys(obj, "Speed"), keys(obj, "Remap Frame")
        _drive(obj, "Ramp", _ramp(obj, speed) if speed else {})
        _drive(obj, "Remap Slope", {f: _slope(remap, f) for f in _frames(obj, remap)} if remap else {})
        if control(obj, "Ramped").value != bool(speed):
            set_controls(obj, {"Ramped": bool(speed)})


def keys(actor: bpy.types.Object, name: str) -> bpy.types.FCurve | None:
    return keyed(actor, control(actor, name).path_from_id("value"))


def start_frame(actor: bpy.types.Object) -> int:
    """The scene frame at which the trimmed take starts to play."""
    first = player_node(actor).inputs["First"].default_value
    return int(first + control(actor, "Trim Start").value + control(actor, "Frame Offset").value)


def set_start_frame(actor: bpy.types.Object, frame: int) -> None:
    set_controls(actor, {"Frame Offset": control(actor, "Frame Offset").value + frame - start_frame(actor)})


START_FRAME = bpy.props.IntProperty(
    name="Start Frame",
    description="The scene frame at which the take starts to play. It sets Frame Offset, which can be keyed",
    get=lambda obj: start_frame(obj) if is_actor(obj) and has_controls(obj) else 0,
    set=set_start_frame,
    options=set(),
)


def key_remap(actor: bpy.types.Object, scene: bpy.types.Scene) -> None:
    """A straight curve that plays the trimmed take once, at the actor's speed and in its direction."""

    def value(name: str) -> float:
        return float(control(actor, name).value)

    facts, start = player_node(actor).inputs, start_frame(actor)
    first, last = facts["First"].default_value + value("Trim Start"), facts["Last"].default_value - value("Trim End")
    real_step = facts["Frame Rate"].default_value * scene.render.fps_base / scene.render.fps
    step = (value("Speed") or 1) * (real_step if value("Real Time") else 1)
    end = start + max(1, (last - first) / step)
    for frame, shown in zip((start, end), (last, first) if value("Reverse") else (first, last), strict=True):
        set_controls(actor, {"Remap Frame": shown})
        control(actor, "Remap Frame").keyframe_insert("value", frame=frame)
    if curve := keys(actor, "Remap Frame"):
        for point in curve.keyframe_points:
            point.interpolation = "LINEAR"


def _frames(actor: bpy.types.Object, curve: bpy.types.FCurve, *also: float) -> range:
    """Beyond these the curve is level, or no scene shows it."""
    scenes = actor.users_scene if curve.modifiers or curve.extrapolation == "LINEAR" else ()
    ends = [*curve.range(), *also, *(end for scene in scenes for end in (scene.frame_start, scene.frame_end))]
    return range(math.floor(min(ends)) - 2, math.ceil(max(ends)) + 3)


def _ramp(actor: bpy.types.Object, speed: bpy.types.FCurve) -> dict[int, float]:
    """For each scene frame, how far ahead of an actor at speed 1 this one is."""
    shifts = {name: curve for name in ("Trim Start", "Frame Offset") if (curve := keys(actor, name))}
    unshifted = start_frame(actor) - sum(control(actor, name).value for name in shifts)

    def start(frame: int) -> int:
        return int(unshifted + sum(round(curve.evaluate(frame)) for curve in shifts.values()))

    ends = [end for curve in shifts.values() for end in curve.range()]
    frames = _frames(actor, speed, *ends, *map(start, _frames(actor, speed, *ends)))
    starts = [start(frame) for frame in frames]
    span = range(min(frames[0], *starts), max(frames[-1], *starts) + 1)
    gains = (max(0, speed.evaluate(frame + 0.5)) - 1 for frame in span[:-1])
    lead = dict(zip(span, accumulate(gains, initial=0), strict=True))
    return {frame: lead[frame] - lead[begin] for frame, begin in zip(frames, starts, strict=True)}


def _slope(curve: bpy.types.FCurve, frame: int) -> float:
    """The gentler of the two sides, because a cut is no motion."""
    before, now, after = (float(curve.evaluate(frame + side * _STEP)) for side in (-1, 0, 1))
    return min(now - before, after - now, key=abs) / _STEP


def _drive(actor: bpy.types.Object, name: str, values: dict[int, float]) -> None:
    """Changes nothing that is right already, since a change calls `follow_keys` again."""
    path = control(actor, name).path_from_id("value")
    if curve := actor.animation_data and actor.animation_data.drivers.find(path):
        kept = {int(point.co.x): point.co.y for point in curve.keyframe_points}
        if kept.keys() == values.keys() and all(math.isclose(kept[f], values[f], rel_tol=1e-6) for f in kept):
            return
        actor.driver_remove(path)
    if control(actor, name).value:
        set_controls(actor, {name: 0})
    if values:
        curve = actor.animation_data.drivers.new(path)
        curve.driver.type, curve.driver.expression, curve.extrapolation = "SCRIPTED", "frame", "LINEAR"
        curve.keyframe_points.clear()
        curve.keyframe_points.add(len(values))
        for point, co in zip(curve.keyframe_points, values.items(), strict=True):
            point.co, point.interpolation = co, "LINEAR"
        curve.update()
        actor.update_tag()
