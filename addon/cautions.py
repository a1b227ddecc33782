"""What would surprise the artist in playback, as sentences for the panel and for reports."""

import math

import bpy

from .player import player_nodes
from .rig import is_rig, rig_actor


def cautions(obj: bpy.types.Object, scene: bpy.types.Scene) -> list[str]:
    """About a rig and its actor, or about an actor alone."""
    if is_rig(obj):
        (first, last), actor = obj.pointsplat.span, rig_actor(obj)
        found = _speed(obj.pointsplat.fps, scene) if last > first else []
        return found + [text for node in (player_nodes(actor) if actor else []) for text in _gaps(node)]
    moving = [n for n in player_nodes(obj) if n.inputs["Last"].default_value > n.inputs["First"].default_value]
    return [text for node in moving for text in _speed(node.id_data.pointsplat.fps, scene) + _gaps(node)]


def _speed(fps: float, scene: bpy.types.Scene) -> list[str]:
    scene_fps = scene.render.fps / scene.render.fps_base
    if not fps or math.isclose(fps, scene_fps, rel_tol=1e-4):
        return []
    rates = f"The footage is {fps:.5g} fps and the scene {scene_fps:.5g}"
    return [f"{rates}, so it plays at {100 * scene_fps / fps:.4g}% speed: set the scene's frame rate to {fps:.5g}."]


def _gaps(player: bpy.types.Node) -> list[str]:
    gaps = player.id_data.pointsplat.gaps
    return [f"The actor vanishes where its take lacks frames: {gaps}."] if gaps else []
