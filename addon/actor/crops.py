"""The floor cut, and the crop and erase volumes: the nodes that apply them, and the objects that stand for them."""

from collections.abc import Iterable

import bpy
from mathutils import Matrix

from ..objects import home_collection
from .controls import control, set_controls
from .nodes import Value, axes, count, feed, group, math, node, where

VOLUMES = "Crop Volumes", "Erase Volumes"


@group
def crops(
    splats: Value,
    up: Value,
    ground: Value,
    floor_cut: Value,
    floor_height: Value,
    crop_volumes: Value,
    erase_volumes: Value,
    volume_origin: Value,
) -> dict[str, Value]:
    height = math("DOT_PRODUCT", node("GeometryNodeInputPosition"), up) - ground
    splats = _without(splats, height < floor_height, floor_cut)
    crop, erase = (volumes(collection=each, origin=volume_origin) for each in (crop_volumes, erase_volumes))
    splats = _without(splats, ~crop, crop["Count"])
    return {"Splats": _without(splats, erase, erase["Count"])}


@group
def volumes(collection: Value, origin: Value) -> dict[str, Value]:
    """Whether a splat is inside any object of the collection, or of the collections in it."""
    objects = node("GeometryNodeCollectionChildren", collection, True)["Objects"]
    from_actor = node("GeometryNodeObjectInfo", origin, transform_space="RELATIVE")
    position = node("FunctionNodeTransformPoint", node("GeometryNodeInputPosition"), from_actor)
    total = node("GeometryNodeListLength", objects, data_type="OBJECT")

    index, inside = node("GeometryNodeRepeatInput", total), node("GeometryNodeRepeatOutput")
    index.node.pair_with_output(inside.node)
    inside.node.repeat_items.clear()
    inside.node.repeat_items.new("BOOLEAN", "Inside")
    feed(inside.node, index["Inside"] | _inside(objects, index, position))
    return {"Inside": inside, "Count": total}


def _inside(objects: Value, index: Value, position: Value) -> Value:
    """Inside a closed mesh, a ray meets the back of a face. Any other object counts as its cube."""
    chosen = node("GeometryNodeListGetItem", objects, index, socket_type="OBJECT")
    placing = node("GeometryNodeObjectInfo", chosen, transform_space="RELATIVE")
    local = node("FunctionNodeTransformPoint", position, node("FunctionNodeInvertMatrix", placing))
    x, y, z = axes(math("ABSOLUTE", local))
    unplaced = node("GeometryNodeObjectInfo", chosen, True, transform_space="ORIGINAL")["Geometry"]
    mesh = node("GeometryNodeRealizeInstances", unplaced)
    ray = node("GeometryNodeRaycast", mesh, None, None, local, (0, 0, 1), 1e9)
    return where(count(mesh, "MESH"), axes(ray["Hit Normal"])[2] > 0, (x | y | z) < 1, "BOOLEAN")


def _without(splats: Value, unwanted: Value, in_use: Value) -> Value:
    return where(in_use, node("GeometryNodeDeleteGeometry", splats, unwanted), splats, "GEOMETRY")


def add_volume(actor: bpy.types.Object, kind: str, box: Matrix) -> bpy.types.Object:
    """Adds a cube to one of the VOLUMES. `box` is its transform, as a sibling of the actor would have it."""
    origin = _own_origin(actor)
    collection = control(actor, kind).value
    if not collection or home_collection(collection) != collection:  # a library's takes no new objects
        set_controls(actor, {kind: _new_collection(actor, kind, collection.all_objects if collection else ())})
    volume = bpy.data.objects.new(f"{actor.name} {kind.split()[0]}", None)
    volume.empty_display_type = "CUBE"
    # The parent's inverse takes up the placement, so that the volume's own transform reads upright and in metres.
    volume.parent, volume.matrix_parent_inverse, volume.matrix_basis = origin, actor.matrix_basis.inverted_safe(), box
    control(actor, kind).value.objects.link(volume)
    return volume


def _own_origin(actor: bpy.types.Object) -> bpy.types.Object:
    """A duplicate shares its original's volumes until it is given one, and from then on has copies."""
    shared = control(actor, "Volume Origin").value
    if shared and shared.parent == actor:
        return shared
    origin = bpy.data.objects.new(f"{actor.name} Volumes", None)
    origin.parent, origin.empty_display_size, origin.hide_select = actor, 0.01, True
    home_collection(*actor.users_collection).objects.link(origin)
    set_controls(actor, {"Volume Origin": origin})
    for kind in VOLUMES:
        if shared and (theirs := control(actor, kind).value):
            copies = [_moved_copy(volume, shared, origin) for volume in list(theirs.all_objects)]
            set_controls(actor, {kind: _new_collection(actor, kind, copies)})
    return origin


def _moved_copy(volume: bpy.types.Object, old_origin: bpy.types.Object, origin: bpy.types.Object) -> bpy.types.Object:
    copy, to_origin = volume.copy(), old_origin.matrix_world.inverted_safe() @ volume.matrix_world
    copy.parent, copy.matrix_parent_inverse = origin, to_origin @ volume.matrix_basis.inverted_safe()
    if copy.animation_data and copy.animation_data.action:
        copy.animation_data.action = copy.animation_data.action.copy()
    return copy


def _new_collection(actor: bpy.types.Object, kind: str, volumes: Iterable[bpy.types.Object]) -> bpy.types.Collection:
    collection = bpy.data.collections.new(f"{actor.name} {kind}")
    for volume in list(volumes):
        collection.objects.link(volume)
    home_collection(*actor.users_collection).children.link(collection)
    return collection
