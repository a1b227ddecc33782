"""Finding, housing and selecting objects."""

import bpy


def find(session_uid: int) -> bpy.types.Object | None:
    """A task's way back to an object. None if that has since been deleted, or undone."""
    return next((obj for obj in bpy.data.objects if obj.session_uid == session_uid and obj.users_scene), None)


def home_collection(*wanted: bpy.types.Collection) -> bpy.types.Collection:
    """The first that can take a new object, or else the scene's own."""
    ours = (each for each in wanted if each.is_editable and not each.override_library)
    return next(ours, bpy.context.scene.collection)


def select_only(context: bpy.types.Context, chosen: bpy.types.Object) -> None:
    context.view_layer.update()
    for obj in context.view_layer.objects:
        obj.select_set(obj == chosen)
    if context.mode == "OBJECT" and chosen.select_get():
        context.view_layer.objects.active = chosen
