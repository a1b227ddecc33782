"""What the artist sets on an actor: the inputs of its modifier, which can be keyed, overridden and duplicated."""

import os
from pathlib import Path

import bpy

PLAYER = "PointSplat Player"


def _control(kind: str, description: str, default: object = None, **settings: object) -> dict[str, object]:
    value = {} if default is None else {"default_value": default}
    return {"kind": f"NodeSocket{kind}", "description": description, **settings, **value}


def _share(description: str, default: float) -> dict[str, object]:
    return _control("Float", description, default, subtype="FACTOR", min_value=0, max_value=1)


# By the modifier's panel that shows them. The add-on sets those in the last, which has no name and is hidden.
CONTROLS = {
    "Timing": {
        "Frame Offset": _control("Int", "Scene frame minus capture frame, where the take starts to play"),
        "Trim Start": _control("Int", "How many frames to leave out at the start of the take", min_value=0),
        "Trim End": _control("Int", "How many frames to leave out at the end of the take", min_value=0),
        "Speed": _control("Float", "1 is as captured. Key it for a ramp", 1, min_value=0),
        "Real Time": _control("Bool", "Allow for the scene's frame rate. Off, each frame shows the next", True),
        "Reverse": _control("Bool", "Play from the last frame to the first"),
        "Smooth Motion": _control("Bool", "Between the take's frames, move the splats along their velocities"),
        "Ends": _control("Menu", "What the actor does before and after the take"),
        "Hold": _control("Bool", "Stand still at Hold Frame"),
        "Hold Frame": _control("Int", "The capture frame to hold"),
        "Remap": _control("Bool", "Follow Remap Frame, in place of the offset, speed and direction"),
        "Remap Frame": _control("Float", "The capture frame to show. Key it to draw a time-remap curve"),
    },
    "Crop": {
        "Floor Cut": _control("Bool", "Remove the splats below Floor Height"),
        "Floor Height": _control("Float", "Above the floor of the take, before any scaling", 0.01, subtype="DISTANCE"),
        "Crop Volumes": _control("Collection", "Keep only the splats inside these cube empties and closed meshes"),
        "Erase Volumes": _control("Collection", "Remove the splats inside these cube empties and closed meshes"),
        "Volume Origin": _control("Object", "Stands for the actor among the volumes, so that duplicates are cut alike"),
    },
    "Look": {
        "Relight": _share("0 keeps the captured light, and 1 takes the light from the scene", 0),
        "Exposure": _control("Float", "Brighten or darken, in stops", min_value=-10, max_value=10),
        "Tint": _control("Color", "Multiplies the captured colors", (1, 1, 1, 1)),
        "Undo Tone Mapping": _control("Bool", "Under AgX, come as close to the photos' colors as it allows", True),
        "Material": _control("Material", "Shades the splats"),
        "Viewport Density": _share("The share of the splats that the viewport draws. Renders have them all", 1),
    },
    "": {
        "Ramped": _control("Bool", "Speed has keys"),
        "Ramp": _control("Float", "How many frames the keys on Speed have gained on a speed of 1"),
        "Remap Slope": _control("Float", "How fast the keys on Remap Frame change it"),
        "Followed": _control("Bool", "Find the center, for a follower"),
        "Full Density": _control("Bool", "Ignore Viewport Density"),
    },
}


def add_input(tree: bpy.types.NodeTree, name: str, kind: object, **settings: object) -> bpy.types.bpy_struct:
    """Makes the input, or brings the one of that name up to date."""
    items = tree.interface.items_tree
    if name not in items:
        tree.interface.new_socket(name, description=settings.get("description", ""), socket_type=kind)
    for setting, value in (settings | {"structure_type": "SINGLE"}).items():
        item = items[name]  # looked up anew, as a subtype changes its class
        if getattr(item, setting) != value:  # any write makes Blender update the tree
            setattr(item, setting, value)
    return items[name]


def player_modifier(obj: bpy.types.Object) -> bpy.types.Modifier:
    """None unless the object is an actor."""
    with_nodes = (modifier for modifier in obj.modifiers if modifier.type == "NODES" and modifier.node_group)
    return next((modifier for modifier in with_nodes if PLAYER in modifier.node_group.nodes), None)


def is_actor(obj: bpy.types.Object | None) -> bool:
    return bool(obj and player_modifier(obj))


def player_node(actor: bpy.types.Object) -> bpy.types.Node:
    """Its Folder, First and Last inputs say what the actor plays."""
    return player_modifier(actor).node_group.nodes[PLAYER]


def fellows(actor: bpy.types.Object) -> list[bpy.types.Object]:
    """It and its duplicates, which share its nodes."""
    return [obj for obj in bpy.data.objects if is_actor(obj) and player_node(obj) == player_node(actor)]


def played_folder(actor: bpy.types.Object) -> Path:
    player = player_node(actor)
    frames = bpy.path.abspath(player.inputs["Folder"].default_value, library=player.id_data.library)
    return Path(os.path.normpath(frames)).parent


def has_controls(actor: bpy.types.Object) -> bool:
    """An actor from 0.1 has only a Frame Offset until it is upgraded."""
    return "Ends" in player_node(actor).inputs


def control(actor: bpy.types.Object, name: str) -> bpy.types.bpy_struct:
    """One of the modifier's inputs, which has a `value`."""
    modifier = player_modifier(actor)
    return getattr(modifier.properties.inputs, modifier.node_group.interface.items_tree[name].identifier)


def set_controls(actor: bpy.types.Object, values: dict[str, object]) -> None:
    for name, value in values.items():
        control(actor, name).value = value
    actor.update_tag()


def player_warnings(actor: bpy.types.Object) -> list[str]:
    """What went wrong with the current frame. The player's own sentence says more than the importer's beside it."""
    errors = [warning.message for warning in player_modifier(actor).node_warnings if warning.type == "ERROR"]
    return [error for error in errors if error.startswith("Frame ")] or errors
