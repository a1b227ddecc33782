"""Puts a take on an actor."""

import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path

import bpy
from mathutils import Matrix

from pointsplat.errors import PointSplatError
from pointsplat.splats.frame_files import EMPTY_BYTES, read_frame
from pointsplat.splats.take import Take

from .. import tasks
from ..capture.rig import editable_rigs, follow_folder
from ..objects import find
from .controls import CONTROLS, fellows, has_controls, is_actor, played_folder, player_node, set_controls
from .look import prepare_object
from .player import take_tree, upgrade_tree

type Listing = dict[int, bool]  # for each frame on disk, whether it is empty

_GAPS_NAMED = 5


def add_actor(
    name: str, take: Take, listing: Listing, collection: bpy.types.Collection, frame_offset: int
) -> bpy.types.Object:
    cloud = bpy.data.pointclouds.new(name)
    cloud.type = "GAUSSIAN_SPLAT"
    actor = bpy.data.objects.new(name, cloud)
    actor.matrix_basis = Matrix(take.placement)
    prepare_object(actor)
    collection.objects.link(actor)
    actor.modifiers.new("PointSplat", "NODES").node_group = take_tree(name)
    play(actor, take, listing)
    first = min(listing)
    set_controls(actor, {"Frame Offset": frame_offset, "Hold Frame": first, "Remap Frame": first})
    return actor


def play(actor: bpy.types.Object, take: Take, listing: Listing) -> None:
    """Show the listed frames of the take. The actor's duplicates share its nodes, and so follow."""
    frames, player = sorted(listing), player_node(actor)
    facts = {"Folder": _blend_path(take.frames_dir), "First": frames[0], "Last": frames[-1]}
    if has_controls(actor):
        *up, height = take.placement[2]
        empty = " ".join(str(frame) for frame in frames if listing[frame])
        facts |= {"Suffix": take.suffix, "Empty Frames": empty, "Frame Rate": take.fps}
        facts |= {"Up": up, "Ground": -height}
    elif take.suffix != ".ply":
        raise PointSplatError(f"{actor.name} plays only PLY takes: press Upgrade Actor first.")
    for name, fact in facts.items():
        player.inputs[name].default_value = fact
    player.id_data.pointsplat.gaps = _gaps(frames)
    player.id_data.update_tag()


def reload_take(actor: bpy.types.Object) -> tasks.Task:
    take, uid = played_take(actor), actor.session_uid
    listing = yield from list_frames(take)
    if is_actor(found := find(uid)):
        play(found, take, listing)


def relink_take(actor: bpy.types.Object, path: Path) -> tasks.Task:
    """All the actors and rigs that use this actor's folder go over to the take at `path`."""
    take, old = Take.open(path), played_folder(actor)
    listing = yield from list_frames(take)
    trees = {player_node(obj).id_data: obj for obj in bpy.data.objects if is_actor(obj)}
    lost = [obj for tree, obj in trees.items() if tree.is_editable and played_folder(obj).resolve() == old.resolve()]
    for obj in lost:
        play(obj, take, listing)
    moved = {fellow for obj in lost for fellow in fellows(obj)}
    for rig in editable_rigs() if lost else ():
        relinked = rig.pointsplat.actor in moved
        # A rig's own paths did not move with the project if its take was not found there.
        follow_folder(rig, Path(rig.pointsplat.played or old) if relinked else old, played_folder(lost[0]))


def list_frames(take: Take, frames: Iterable[int] | None = None) -> Generator[tasks.Status, None, Listing]:
    """In short steps, as each frame asks the disk."""
    return dict((yield from tasks.gather(_entries(take, frames), tasks.Status("Listing the frames"))))


def played_take(actor: bpy.types.Object) -> Take:
    return Take.open(played_folder(actor))


def lost_frames(actor: bpy.types.Object) -> str:
    """Those that the actor counts on and the disk lacks, as text."""
    inputs = player_node(actor).inputs
    first, last = inputs["First"].default_value, inputs["Last"].default_value
    found = []
    with suppress(PointSplatError):
        found = [frame for frame in played_take(actor).frames if first <= frame <= last]
    return _gaps([first - 1, *found, last + 1])


def upgrade(actor: bpy.types.Object) -> None:
    """Gives an actor from 0.1, and its duplicates, the controls. They play and look as they did."""
    take, player = played_take(actor), player_node(actor)
    span = {name: player.inputs[name].default_value for name in ("First", "Last")}
    listing = dict(_entries(take))  # fails before anything has changed
    upgrade_tree(player.id_data)
    play(actor, take, listing)
    for name, frame in span.items():
        player.inputs[name].default_value = frame
    items = player.id_data.interface.items_tree
    values = {name: items[name].default_value for panel in CONTROLS.values() for name in panel}
    values |= {
        "Real Time": False,
        "Undo Tone Mapping": False,
        "Hold Frame": span["First"],
        "Remap Frame": span["First"],
    }
    del values["Frame Offset"]
    for obj in fellows(actor):
        set_controls(obj, values)
        prepare_object(obj)


def _entries(take: Take, frames: Iterable[int] | None = None) -> Iterator[tuple[int, bool]]:
    frame, folder = None, str(take.frames_dir)  # making a Path for each file would take longer than its stat
    for frame in take.unsorted_frames() if frames is None else frames:
        yield frame, _is_empty(f"{folder}/{take.frame_name(frame)}")
    if frame is None:
        raise PointSplatError(f"The take has no frames in {take.frames_dir}.")


def _is_empty(file: str) -> bool:
    with suppress(OSError, PointSplatError):  # the player reports a broken file
        stat = os.stat(file)  # noqa: PTH116
        return stat.st_size < EMPTY_BYTES and not _splat_count(file, stat.st_mtime_ns, stat.st_size)
    return False


@cache
def _splat_count(file: str, *_version: int) -> int:
    return len(read_frame(Path(file)).means)


def _gaps(frames: Iterable[int]) -> str:
    gaps = [range(before + 1, after) for before, after in pairwise(frames) if after > before + 1]
    named = [f"{gap[0]}-{gap[-1]}" if len(gap) > 1 else str(gap[0]) for gap in gaps[:_GAPS_NAMED]]
    return ", ".join(named) + (" and more" if len(gaps) > _GAPS_NAMED else "")


def _blend_path(path: Path) -> str:
    """Relative where Blender's own paths would be, so that a project folder can move as a whole."""
    if bpy.data.filepath and bpy.context.preferences.filepaths.use_relative_paths:
        with suppress(ValueError):  # on another Windows drive
            return str(bpy.path.relpath(str(path)))
    return str(path)
