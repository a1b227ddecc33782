"""Finding, housing and selecting objects, and finding their keys."""

import bpy


def find(session_uid: int) -> bpy.types.Object | None:
    """A task's way back to an object. None if that has since been deleted, or undone."""
    return next((obj for obj in bpy.data.objects if obj.session_uid == session_uid and obj.users_scene), None)


def home_collection(*wanted: bpy.types.Collection) -> bpy.types.Collection:
    """The first that can take a new object, or else the scene's own."""
    ours = (each for each in wanted if each.is_editable and not each.override_library)
    return next(ours, bpy.context.scene.collection)


def keyed(obj: bpy.types.Object) -> dict[str, bpy.types.FCurve]:
    """The curves that its action plays, by path. A vector has its last."""
    animation = obj.animation_data
    if not (animation and animation.action and animation.action_slot):
        return {}
    bags = (strip.channelbag(animation.action_slot) for layer in animation.action.layers for strip in layer.strips)
    curves = (curve for bag in bags if bag for curve in bag.fcurves)
    return {curve.data_path: curve for curve in curves if curve.keyframe_points and not curve.mute}


def select_only(context: bpy.types.Context, chosen: bpy.types.Object) -> None:
    context.view_layer.update()
    for obj in context.view_layer.objects:
        obj.select_set(obj == chosen)
    if context.mode == "OBJECT" and chosen.select_get():
        context.view_layer.objects.active = chosen
