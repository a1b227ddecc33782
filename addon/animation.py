"""What animates an object."""

import bpy

TRANSFORM = "location", "rotation_", "scale"


def keyed(obj: bpy.types.Object, path: str) -> bpy.types.FCurve | None:
    """The curve that its active action plays."""
    return next((curve for curve in _curves(obj.animation_data) if curve.data_path == path), None)


def muted(obj: bpy.types.Object, path: str) -> bool:
    """Whether its active action has such a curve, but does not play it."""
    return any(curve.mute and curve.data_path == path for curve in _all_curves(obj.animation_data))


def animating(obj: bpy.types.Object, *paths: str) -> list[bpy.types.FCurve]:
    """The curves whose paths begin so: in its action, in the NLA, and of its drivers."""
    if not (animation := obj.animation_data):
        return []
    strips = [strip for track in animation.nla_tracks if not track.mute for strip in track.strips if not strip.mute]
    curves = [curve for player in (animation, *strips) for curve in _curves(player)]
    return [curve for curve in (*curves, *animation.drivers) if curve.data_path.startswith(paths) and not curve.mute]


def _curves(player: bpy.types.AnimData | bpy.types.NlaStrip | None) -> list[bpy.types.FCurve]:
    return [curve for curve in _all_curves(player) if curve.keyframe_points and not curve.mute]


def _all_curves(player: bpy.types.AnimData | bpy.types.NlaStrip | None) -> list[bpy.types.FCurve]:
    if not (player and player.action and player.action_slot):
        return []
    bags = (strip.channelbag(player.action_slot) for layer in player.action.layers for strip in layer.strips)
    return [curve for bag in bags if bag for curve in bag.fcurves]
