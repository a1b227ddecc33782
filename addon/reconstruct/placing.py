"""Puts a take in its rig, so that the actor, the cameras and the stage box agree."""

import bpy
from mathutils import Matrix

from pointsplat.splats.placement import AUTOMATIC, Axis, Overrides
from pointsplat.splats.take import MASKS_NAME, Take

from .. import tasks
from ..actor.controls import fellows, is_actor, played_folder, player_modifier
from ..actor.takes import Listing, add_actor, play
from ..animation import TRANSFORM, animating
from ..capture.cameras import place_cameras, settle
from ..capture.rig import editable_rigs, put_in_rig, rig_actor, rig_of, rig_stage, within_rig
from ..objects import home_collection
from .stage import add_stage


def overrides_of(rig: bpy.types.Object) -> Overrides:
    settings = rig.pointsplat
    if settings.from_scene:
        return Overrides(Axis.Z, 1.0, 0.0)
    unit, floor = (float(f"{value:.7g}") for value in (settings.unit, settings.floor))  # as they were typed
    up = None if settings.up == "auto" else Axis(settings.up)
    return Overrides(up, unit if settings.use_unit else None, floor if settings.use_floor else None)


def take_settings_from(take: Take, rig: bpy.types.Object) -> None:
    """So that Reconstruct carries on with a take that was made elsewhere."""
    settings, made_with, overrides = rig.pointsplat, take.manifest.settings, take.manifest.overrides
    settings.quality, settings.storage, settings.take = made_with.quality, made_with.storage, str(take.root)
    settings.up = overrides.up or "auto"
    settings.use_unit, settings.unit = overrides.metres_per_unit is not None, overrides.metres_per_unit or 1
    settings.use_floor, settings.floor = overrides.floor is not None, overrides.floor or 0
    if made_with.stage and not rig_stage(rig):
        add_stage(rig, settings.placement @ Matrix(made_with.stage))


def show_take(rig: bpy.types.Object, take: Take, listing: Listing) -> None:
    """An actor that is already there keeps its transform, unless the artist has asked for another placement."""
    settings = rig.pointsplat
    if not (actor := rig_actor(rig)):
        add_to_rig(rig, take, listing)
        return
    before, placed_anew = settings.placement.copy(), settings.placed_by != _placed_by(take)
    if placed_anew or played_folder(actor).resolve() != take.root.resolve():
        _part_from_other_rigs(rig, actor)
    play(actor, take, listing)
    if placed_anew:
        assign(rig, actor, take)
        imported = (obj for obj in rig.children if is_actor(obj) and played_folder(obj) == played_folder(actor))
        moving = {obj for obj in (*fellows(actor), *imported) if obj.is_editable}
        for obj in moving.difference(child for parent in moving for child in parent.children_recursive):
            _move_placement(obj, rig, before)
    _note_folders(rig, take)


def _part_from_other_rigs(rig: bpy.types.Object, actor: bpy.types.Object) -> None:
    """A copy of a rig, or of its scene, shares the original's nodes, and so would change what that plays."""
    sharing = fellows(actor)
    candidates = [rig, *(other for other in editable_rigs() if other != rig and rig_actor(other) in sharing)]

    def owner(obj: bpy.types.Object) -> bpy.types.Object:
        beside = (each for each in candidates if set(each.users_scene) & set(obj.users_scene))
        return rig_of(obj, candidates) or next(beside, rig)

    ours = [obj for obj in sharing if obj == actor or owner(obj) == rig]
    if ours != sharing:
        tree = player_modifier(actor).node_group.copy()
        for obj in ours:
            player_modifier(obj).node_group = tree


def _move_placement(actor: bpy.types.Object, rig: bpy.types.Object, before: Matrix) -> None:
    """From the placement `before` to the rig's. Keys would undo a change to the actor's own transform."""
    placement = rig.pointsplat.placement
    if not animating(actor, *TRANSFORM):
        actor.matrix_basis = actor.matrix_basis @ before.inverted() @ placement
    elif actor.parent == rig:
        actor.matrix_parent_inverse = placement @ before.inverted() @ actor.matrix_parent_inverse
    else:
        tasks.notices.append(f"{actor.name} is animated outside its rig, so it keeps the earlier placement.")


def add_to_rig(rig: bpy.types.Object, take: Take, listing: Listing) -> bpy.types.Object:
    settle(rig)
    settings = rig.pointsplat
    actor = add_actor(f"{rig.name} Actor", take, listing, home_collection(*rig.users_collection), settings.frame_offset)
    if not rig_actor(rig):
        assign(rig, actor, take)
    put_in_rig(actor, rig, settings.placement)
    return actor


def assign(rig: bpy.types.Object, actor: bpy.types.Object, take: Take) -> None:
    """The cameras and the stage box move to the take's placement, unless the artist placed the cameras."""
    settings, placement = rig.pointsplat, Matrix(take.placement)
    settings.actor, settings.placed_by = actor, _placed_by(take)
    _note_folders(rig, take)
    if not settings.from_scene:
        if box := rig_stage(rig):
            put_in_rig(box, rig, placement @ settings.placement.inverted() @ within_rig(box, rig))
        place_cameras(rig, placement)


def _placed_by(take: Take) -> str:
    return "" if take.manifest.overrides == AUTOMATIC else repr(take.manifest.overrides)


def _note_folders(rig: bpy.types.Object, take: Take) -> None:
    rig.pointsplat.played = str(played_folder(rig.pointsplat.actor))
    rig.pointsplat.masks = str(take.root / MASKS_NAME) if (take.root / MASKS_NAME).is_dir() else ""
