"""The keys on an actor's timing.

Nodes see only a keyed value, and need the sum of Speed so far and the slope of Remap Frame as well. Both are kept
as the curves of drivers on hidden inputs, and so play on without the add-on.
"""

import math
from collections.abc import Mapping
from itertools import accumulate

import bpy

from pointsplat.errors import PointSplatError

from ..animation import keyed, muted
from .controls import control, has_controls, is_actor, player_node, set_controls

_STEP = 0.25  # frames, for slopes
_TIMING = "Frame Offset", "Trim Start", "Trim End", "Speed", "Real Time", "Reverse"
_ROUND_UP = 0.002  # frames: in reverse the player rounds halves up, and on a remap curve down


@bpy.app.handlers.persistent
def follow_keys(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    edited = {update.id.original for update in depsgraph.updates}
    if depsgraph.id_type_updated("ACTION"):
        edited |= {obj for obj in scene.objects if obj.animation_data and obj.animation_data.action in edited}
    for each in edited:
        if isinstance(each, bpy.types.Object):
            refresh_curves(each)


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
    """A curve that plays the take as the actor's offset, trims, speed and direction do."""
    if muted(actor, control(actor, "Remap Frame").path_from_id("value")):
        raise PointSplatError(f"The remap curve of {actor.name} is muted: unmute or delete it in the Graph Editor.")
    if not control(actor, "Remap Frame").keyframe_insert("value") or not (curve := keys(actor, "Remap Frame")):
        raise PointSplatError(
            f"{actor.name} cannot take keys: make its library override editable, and give it an action of this file."
        )
    moving = {name: each for name in _TIMING if (each := keys(actor, name))}
    _set_points(curve, _keyed_timing(actor, scene, moving) if moving else _steady_timing(actor, scene))
    # Ends acts on what lies beyond the take, so the curve must go there.
    curve.extrapolation = "LINEAR" if moving or control(actor, "Ends").value != "Hold" else "CONSTANT"
    curve.id_data.update_tag()


def _steady_timing(actor: bpy.types.Object, scene: bpy.types.Scene) -> dict[float, float]:
    """The capture frames at the two scene frames between which the trimmed take plays."""
    values = {name: control(actor, name).value for name in _TIMING}
    start, span, step = _pace(actor, scene, values)
    step *= values["Speed"] or 1
    begin, length = start_frame(actor), max(1, span / step)
    return {begin + since: _capture_frame(start, span, since * step, values["Reverse"]) for since in (0, length)}


def _keyed_timing(
    actor: bpy.types.Object, scene: bpy.types.Scene, moving: dict[str, bpy.types.FCurve]
) -> dict[float, float]:
    """The capture frame at each scene frame where the pace changes. It follows `timing`, which has the nodes."""
    reach = start_frame(actor), scene.frame_start, scene.frame_end
    frames = _frames(actor, next(iter(moving.values())), *reach, *(end for c in moving.values() for end in c.range()))
    ramp = _ramp(actor, moving["Speed"], frames[0], frames[-1]) if "Speed" in moving else None
    values, played = {name: control(actor, name).value for name in _TIMING}, {}
    for frame in frames:
        values |= {name: round(curve.evaluate(frame)) for name, curve in moving.items()}  # Speed's go by the ramp
        start, span, step = _pace(actor, scene, values)
        since = frame - start - values["Frame Offset"]
        elapsed = since + ramp[frame] if ramp else since * values["Speed"]
        played[frame] = _capture_frame(start, span, elapsed * step, values["Reverse"])
    bends = (f for f in frames[1:-1] if abs(played[f - 1] - 2 * played[f] + played[f + 1]) > 1e-8)
    return {frame: played[frame] for frame in (frames[0], *bends, frames[-1])}


def _pace(actor: bpy.types.Object, scene: bpy.types.Scene, values: dict[str, float]) -> tuple[float, float, float]:
    """The trimmed take's first frame and its span, and the frames of it that a scene frame lasts at speed 1."""
    first, last, rate = (player_node(actor).inputs[name].default_value for name in ("First", "Last", "Frame Rate"))
    start = min(first + values["Trim Start"], last)
    step = rate * scene.render.fps_base / scene.render.fps if values["Real Time"] else 1
    return start, max(0, last - values["Trim End"] - start), step


def _capture_frame(start: float, span: float, elapsed: float, reverse: bool) -> float:
    return start + (span - elapsed + _ROUND_UP if reverse else elapsed)


def _frames(actor: bpy.types.Object, curve: bpy.types.FCurve, *also: float) -> range:
    """Beyond these the curve is level, or no scene shows it."""
    scenes = actor.users_scene if curve.modifiers or curve.extrapolation == "LINEAR" else ()
    ends = [*curve.range(), *also, *(end for scene in scenes for end in (scene.frame_start, scene.frame_end))]
    return range(math.floor(min(ends)) - 2, math.ceil(max(ends)) + 3)


def _ramp(actor: bpy.types.Object, speed: bpy.types.FCurve, *also: float) -> dict[int, float]:
    """For each scene frame, how far ahead of an actor at speed 1 this one is."""
    shifts = {name: curve for name in ("Trim Start", "Frame Offset") if (curve := keys(actor, name))}
    unshifted = start_frame(actor) - sum(control(actor, name).value for name in shifts)

    def start(frame: int) -> int:
        return int(unshifted + sum(round(curve.evaluate(frame)) for curve in shifts.values()))

    ends = [end for curve in shifts.values() for end in curve.range()]
    frames = _frames(actor, speed, *also, *ends, *map(start, _frames(actor, speed, *ends)))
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
        _set_points(curve, values)
        actor.update_tag()


def _set_points(curve: bpy.types.FCurve, values: Mapping[int, float] | Mapping[float, float]) -> None:
    curve.keyframe_points.clear()
    curve.keyframe_points.add(len(values))
    for point, co in zip(curve.keyframe_points, values.items(), strict=True):
        point.co, point.interpolation = co, "LINEAR"
    curve.update()
