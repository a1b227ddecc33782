"""The actor's material, and the nodes that hand it each actor's settings as attributes."""

from pathlib import Path

import bpy

from .nodes import Value, attribute, axes, building, clamp, group, math, node, scene_setting, store, where

MATERIAL = "PointSplat"
AGX_TABLE = Path(__file__).with_name("agx.npy")  # [green, blue, red, 3], written by scripts/agx_table.py
AGX_GAMMA = 2.2  # of the table's colours, both ways
_REVISION = 2  # of the material. Older actors keep theirs, which goes with their nodes
_SKIN = 0.03  # metres, before any scaling: nearer splats are part of the same surface, and must not shade it


@group
def look(
    splats: Value, up: Value, relight: Value, exposure: Value, tint: Value, undo_tone_mapping: Value, material: Value
) -> dict[str, Value]:
    splats = store(splats, "gain", tint * math("POWER", 2, exposure), "FLOAT_VECTOR")
    splats = store(splats, "undo_tone_mapping", undo_tone_mapping)
    relit = store(store(splats, "relight", relight), "surface_normal", _normal(), "FLOAT_VECTOR")
    relit = store(relit, "skin", math("DIVIDE", _SKIN, math("LENGTH", up)))  # `up` is as long as the take's unit
    return {"Splats": node("GeometryNodeSetMaterial", where(relight > 0, relit, splats, "GEOMETRY"), None, material)}


@group
def thinning(splats: Value, viewport_density: Value, full_density: Value) -> dict[str, Value]:
    """The splats that stay grow, so that the actor remains solid."""
    chance = node("FunctionNodeRandomValue", data_type="FLOAT")
    few = node("GeometryNodeDeleteGeometry", splats, chance > viewport_density)
    few = store(few, "scale", attribute("scale", "FLOAT_VECTOR") * (viewport_density | 0.01) ** -0.4, "FLOAT_VECTOR")
    thin = node("GeometryNodeIsViewport") & (viewport_density < 1) & ~full_density
    return {"Splats": where(thin, few, splats, "GEOMETRY")}


def _normal() -> Value:
    """The third axis, unless another is clearly the thin one, as in other tools' splats."""
    x, y, z = axes(attribute("scale", "FLOAT_VECTOR"))
    other = where(x < y, (1, 0, 0), (0, 1, 0), "VECTOR")
    axis = where(math("MINIMUM", x, y) < z / 2, other, (0, 0, 1), "VECTOR")
    return node("FunctionNodeRotateVector", axis, attribute("rotation", "QUATERNION"))


def actor_material() -> bpy.types.Material:
    """One for all the actors of a file."""
    for shared in bpy.data.materials:
        if shared.name.partition(".")[0] == MATERIAL and shared.get("pointsplat") == _REVISION and not shared.library:
            return shared
    material = bpy.data.materials.new(MATERIAL)
    material["pointsplat"] = _REVISION
    material.node_tree.nodes.clear()
    with building(material.node_tree):
        colour, ray = _stored("radiance") * _stored("gain"), node("ShaderNodeLightPath")
        shader = node("ShaderNodeMixShader", _stored("relight")["Factor"], _captured(colour, ray), _relit(colour, ray))
        node("ShaderNodeOutputMaterial", shader)
    return material


def prepare_object(actor: bpy.types.Object) -> None:
    """The settings that a look needs on the object itself."""
    actor.cycles.use_deform_motion = True  # or Cycles ignores the velocities
    # EEVEE's way to the same end as `same_surface`: it looks for shadows this far out, at any angle to the light.
    actor.shadow_terminator_normal_offset = _SKIN / (actor.matrix_basis.median_scale or 1)
    actor.shadow_terminator_geometry_offset = 10


def _captured(colour: Value, ray: Value) -> Value:
    """AgX needs whites many times brighter than they were, which must not light the set."""
    under_agx = math("COMPARE", scene_setting("view_settings.view_transform"), _agx_index())
    undone = under_agx & _stored("undo_tone_mapping")["Factor"] & ~ray["Is Diffuse Ray"]
    plain, for_agx = (node("ShaderNodeEmission", each) for each in (colour, _before_agx(colour)))
    return node("ShaderNodeMixShader", undone, plain, for_agx)


def _relit(colour: Value, ray: Value) -> Value:
    to_world, own_normal = {"convert_from": "OBJECT", "convert_to": "WORLD"}, _stored("surface_normal")
    normal = node("ShaderNodeVectorTransform", own_normal, vector_type="NORMAL", **to_world)
    scale = math("LENGTH", node("ShaderNodeVectorTransform", own_normal, vector_type="VECTOR", **to_world))
    facing = math("FACEFORWARD", normal, node("ShaderNodeNewGeometry")["Incoming"] * -1, normal)
    diffuse = node("ShaderNodeBsdfDiffuse", colour, None, facing)
    skin = scale * _stored("skin")["Factor"]
    same_surface = (ray["Is Shadow Ray"] | ray["Is Diffuse Ray"]) & (ray["Ray Length"] < skin)
    return node("ShaderNodeMixShader", same_surface, diffuse, node("ShaderNodeBsdfTransparent"))


def _before_agx(colour: Value) -> Value:
    """The colour that AgX shows as `colour`, from a cube of colours whose slices lie side by side in an image."""
    image = _agx_image()
    size = image.size[1]
    red, green, blue = axes(clamp(colour, 0, 1) ** (1 / AGX_GAMMA) * (size - 1))

    def look_up(layer: Value) -> Value:
        place = node("ShaderNodeCombineXYZ", (layer * size + red + 0.5) / size**2, (green + 0.5) / size)
        return node("ShaderNodeTexImage", place, image=image, extension="EXTEND")

    layer = math("FLOOR", blue)
    below = look_up(layer)
    return (below + (look_up(layer + 1) - below) * (blue - layer)) ** AGX_GAMMA


def _agx_image() -> bpy.types.Image:
    import numpy as np

    table = np.load(AGX_TABLE).astype(np.float32)
    image = bpy.data.images.new("PointSplat AgX", len(table) ** 2, len(table), float_buffer=True, is_data=True)
    image.pixels.foreach_set(np.insert(table, 3, 1, axis=-1).ravel())
    image.pack()
    return image


def _agx_index() -> float:
    """A driver sees the view transform as a number, which only a key gives away."""
    scene, path = bpy.data.scenes.new("Probe"), "view_settings.view_transform"
    action = scene.animation_data_create().action = bpy.data.actions.new("Probe")
    try:
        scene.view_settings.view_transform = "AgX"
        scene.keyframe_insert(path)
        return float(action.fcurve_ensure_for_datablock(scene, path).evaluate(0))
    except TypeError:  # a studio's colour configuration may have no AgX
        return -1
    finally:
        bpy.data.batch_remove([scene, action])


def _stored(name: str) -> Value:
    return node("ShaderNodeAttribute", attribute_name=name)
