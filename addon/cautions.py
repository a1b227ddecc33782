"""What would surprise the artist in playback, as sentences for the panel and for reports."""

import math
import sys

import bpy

from . import tasks
from .actor.controls import control, has_controls, is_actor, played_folder, player_node, player_warnings
from .actor.curves import keys
from .animation import animating
from .capture.rig import is_rig, rig_actor


def cautions(obj: bpy.types.Object, scene: bpy.types.Scene) -> list[str]:
    """About a rig and its actor, or about an actor alone."""
    actor = rig_actor(obj) if is_rig(obj) else obj
    return (rig_cautions(obj, scene) if is_rig(obj) else []) + (actor_cautions(actor) if actor else [])


def rig_cautions(rig: bpy.types.Object, scene: bpy.types.Scene) -> list[str]:
    """Blender steps a camera's background by one picture a frame, while the actor keeps real time."""
    (first, last), fps, scene_fps = rig.pointsplat.span, rig.pointsplat.fps, scene.render.fps / scene.render.fps_base
    if first == last or math.isclose(fps, scene_fps, rel_tol=1e-4):
        return []
    rates = f"The footage is {fps:.5g} fps and the scene {scene_fps:.5g}"
    return [f"{rates}, so the photos behind the cameras drift from the actor: Match Scene to Capture lines them up."]


def actor_cautions(actor: bpy.types.Object) -> list[str]:
    gaps = player_node(actor).id_data.pointsplat.gaps
    found = player_warnings(actor) + ([f"The actor vanishes where its take lacks frames: {gaps}."] if gaps else [])
    speeding = has_controls(actor) and animating(actor, control(actor, "Speed").path_from_id("value"))
    if speeding and not keys(actor, "Speed"):
        found.append("Speed is driven or in the NLA, so the actor may jump or run backwards: key it in its action.")
    return found


@bpy.app.handlers.persistent
def report_lost_frames(scene: bpy.types.Scene, *_handler_arguments: object) -> None:
    """Before a render, for the log and the panel: nobody watches a modifier's warnings then."""
    for actor in {player_node(obj).id_data: obj for obj in scene.objects if is_actor(obj)}.values():
        from .actor.takes import lost_frames

        if frames := lost_frames(actor):
            tasks.section = tasks.section if tasks.status else "Take"
            tasks.error = f"{actor.name} vanishes from renders where {played_folder(actor)} lacks frames: {frames}."
            print(f"PointSplat: {tasks.error}", file=sys.stderr)
