"""The splat object that plays a take."""

from contextlib import suppress
from pathlib import Path

import bpy
from mathutils import Matrix

from pointsplat.splats.take import Take

from .player import player_nodes, take_tree


def add_actor(name: str, take: Take, collection: bpy.types.Collection, frame_offset: int) -> bpy.types.Object:
    cloud = bpy.data.pointclouds.new(name)
    cloud.type = "GAUSSIAN_SPLAT"
    actor = bpy.data.objects.new(name, cloud)
    actor.matrix_basis = Matrix(take.placement)
    actor.cycles.use_deform_motion = False  # splats of neighbouring frames are unrelated, so blur would smear them
    collection.objects.link(actor)
    modifier = actor.modifiers.new("PointSplat", "NODES")
    modifier.node_group = take_tree(name)
    offset = modifier.node_group.interface.items_tree["Frame Offset"]
    getattr(modifier.properties.inputs, offset.identifier).value = frame_offset
    play(actor, take)
    return actor


def play(actor: bpy.types.Object, take: Take) -> None:
    """Show the take as it is on disk now. The actor's duplicates share its nodes, and so follow."""
    frames = take.frames
    for node in player_nodes(actor):
        node.inputs["Folder"].default_value = _blend_path(take.frames_dir)
        node.inputs["First"].default_value, node.inputs["Last"].default_value = frames[0], frames[-1]
        node.id_data.update_tag()


def _blend_path(path: Path) -> str:
    """Relative where Blender's own paths would be, so that a project folder can move as a whole."""
    if bpy.data.filepath and bpy.context.preferences.filepaths.use_relative_paths:
        with suppress(ValueError):  # on another Windows drive
            return str(bpy.path.relpath(str(path)))
    return str(path)
