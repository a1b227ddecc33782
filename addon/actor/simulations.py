"""Simulations that move an actor. Each of their frames follows from the one before."""

from collections.abc import Sequence

import bpy

from ..animation import animating
from .controls import control, has_controls, is_actor


def simulation_zones(obj: bpy.types.Object) -> list[bpy.types.NodesModifierBake]:
    """Baked or not, which Blender does not tell."""
    modifiers = (modifier for modifier in obj.modifiers if modifier.type == "NODES" and modifier.show_render)
    return [bake for each in modifiers for bake in each.bakes if bake.node and bake.node.type == "SIMULATION_OUTPUT"]


def shows_as_rendered(actor: bpy.types.Object) -> bool:
    """Whether the viewport has all that a render would."""
    if is_actor(actor) and has_controls(actor):
        density = control(actor, "Viewport Density")
        if density.value < 1 or animating(actor, density.path_from_id("value")):
            return False
    hidden = not actor.visible_get() or animating(actor, "hide_viewport")
    return not hidden and all(each.show_viewport == each.show_render for each in actor.modifiers)


def rewind(scene: bpy.types.Scene, actors: Sequence[bpy.types.Object], frame: int) -> range:
    """Returns the frames that rigid bodies and the actors' simulation zones must play to reach `frame`."""
    usual = scene.frame_preview_start if scene.use_preview_range else scene.frame_start
    usual = scene.simulation_frame_start if scene.use_custom_simulation_range else usual
    zones = (zone for actor in actors for zone in simulation_zones(actor))
    starts = [zone.frame_start if zone.use_custom_simulation_frame_range else usual for zone in zones]
    if (world := scene.rigidbody_world) and world.enabled and not world.point_cache.is_baked:
        starts.append(world.point_cache.frame_start)
        if not all(map(shows_as_rendered, actors)):
            # Reading a copy of an actor drops the cache midway, and the bodies would go on from where they last were.
            world.time_scale = world.time_scale  # any write makes them start afresh
    return range(min(starts, default=frame), frame)
