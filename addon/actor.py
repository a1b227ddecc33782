"""The splat object that plays a take."""

from contextlib import suppress
from pathlib import Path

import bpy
from mathutils import Matrix

from pointsplat.splats.take import Take

from .player import player_nodes, take_tree

_GAPS_NAMED = 5


def add_actor(name: str, take: Take, collection: bpy.types.Collection, frame_offset: int) -> bpy.types.Object:
    cloud = bpy.data.pointclouds.new(name)
    cloud.type = "GAUSSIAN_SPLAT"
    actor = bpy.data.objects.new(name, cloud)
    actor.matrix_basis = Matrix(take.placement)
    actor.cycles.use_deform_motion = False  # splats of neighbouring frames are unrelated, so blur would smear them
    collection.objects.link(actor)
    modifier = actor.modifiers.new("PointSplat", "NODES")
    modifier.node_group = take_tree(name)
    offset_input(actor).value = frame_offset
    play(actor, take)
    return actor


def play(actor: bpy.types.Object, take: Take) -> None:
    """Show the take as it is on disk now. The actor's duplicates share its nodes, and so follow."""
    frames, gaps = take.frames, _listed(take.gaps)
    for node in player_nodes(actor):
        node.inputs["Folder"].default_value = _blend_path(take.frames_dir)
        node.inputs["First"].default_value, node.inputs["Last"].default_value = frames[0], frames[-1]
        node.id_data.pointsplat.fps, node.id_data.pointsplat.gaps = take.fps, gaps
        node.id_data.update_tag()


def played_take(actor: bpy.types.Object) -> Take:
    node = player_nodes(actor)[0]
    return Take.open(Path(bpy.path.abspath(node.inputs["Folder"].default_value, library=node.id_data.library)).parent)


def offset_input(actor: bpy.types.Object) -> bpy.types.bpy_struct:
    """The modifier's Frame Offset, which has a `value`."""
    tree = player_nodes(actor)[0].id_data
    modifier = next(modifier for modifier in actor.modifiers if getattr(modifier, "node_group", None) == tree)
    return getattr(modifier.properties.inputs, tree.interface.items_tree["Frame Offset"].identifier)


def _listed(gaps: list[range]) -> str:
    named = [f"{gap[0]}-{gap[-1]}" if len(gap) > 1 else str(gap[0]) for gap in gaps[:_GAPS_NAMED]]
    return ", ".join(named) + (" and more" if len(gaps) > _GAPS_NAMED else "")


def _blend_path(path: Path) -> str:
    """Relative where Blender's own paths would be, so that a project folder can move as a whole."""
    if bpy.data.filepath and bpy.context.preferences.filepaths.use_relative_paths:
        with suppress(ValueError):  # on another Windows drive
            return str(bpy.path.relpath(str(path)))
    return str(path)
