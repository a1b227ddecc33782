"""An actor's node trees: one for its take, around the player that all takes share."""

import bpy

from pointsplat.errors import PointSplatError

from .controls import CONTROLS, PLAYER, add_input
from .crops import crops
from .follower import centre
from .loading import loading, motion, naming
from .look import actor_material, look, thinning
from .nodes import Value, building, inputs, node
from .timing import timing

_SHARED = f"{PLAYER} 3"  # a file may also hold earlier ones, which its older actors keep
_BLANK = ".PointSplat Controls"  # the dot hides it, and having no users it is never saved

# What the player knows of its take. Links and keys find sockets by their order, so those from 0.1 come first.
_FACTS: dict[str, dict[str, object]] = {
    "First": {"kind": "NodeSocketInt"},
    "Last": {"kind": "NodeSocketInt"},
    "Folder": {"kind": "NodeSocketString", "subtype": "FILE_PATH"},
    "Suffix": {"kind": "NodeSocketString"},
    "Empty Frames": {"kind": "NodeSocketString"},
    "Frame Rate": {"kind": "NodeSocketFloat"},
    "Up": {"kind": "NodeSocketVector"},
    "Ground": {"kind": "NodeSocketFloat"},
}


def _play(**given: Value) -> Value:
    time = timing(**given)
    splats = loading(**given, number=time["Number"], hidden=time["Hidden"])
    splats = motion(**given, splats=splats, rate=time["Rate"], leftover=time["Leftover"])
    splats = crops(**given, splats=splats)
    splats = centre(**given, splats=splats)
    splats = thinning(**given, splats=splats)
    splats = look(**given, splats=splats)
    return naming(splats=splats, number=time["Number"], hidden=time["Hidden"])


def take_tree(name: str) -> bpy.types.NodeTree:
    """One take's tree. Its folder sits on a nested node, because Save As skips a modifier's own inputs."""
    tree = _blank_tree().copy()
    tree.name, tree.is_modifier = name, True
    with building(tree):
        node("NodeGroupOutput", node("GeometryNodeGroup", node_tree=_player_tree(), name=PLAYER, width=200))
        _connect_controls(tree, node("NodeGroupInput").node)
    return tree


def build_shared_nodes() -> None:
    """The first actor of a file takes a moment, which is better spent at a button's press than in mid-playback."""
    _player_tree()
    _blank_tree()
    actor_material()


def upgrade_tree(tree: bpy.types.NodeTree) -> None:
    """Changes a tree from 0.1 in place, so that Frame Offset's values and keys, and nodes after the player, stay."""
    player = tree.nodes[PLAYER]
    feeding = [link.from_node for link in player.inputs["Frame"].links]
    feeding += [link.from_node for each in feeding for socket in each.inputs for link in socket.links]
    if [each.type for each in feeding] != ["MATH", "INPUT_SCENE_TIME", "GROUP_INPUT"]:
        raise PointSplatError(f"The timing nodes of {tree.name} were edited: import its take again for the controls.")
    *timing_nodes, source = feeding
    tree.links.remove(player.inputs["Frame"].links[0])
    for each in timing_nodes:
        if not any(socket.links for socket in each.outputs):
            tree.nodes.remove(each)
    player.node_tree = _player_tree()
    _add_controls(tree)
    _connect_controls(tree, source)


def _blank_tree() -> bpy.types.NodeTree:
    """The controls without nodes. Copying them is many times faster than adding them."""
    if not (tree := bpy.data.node_groups.get((_BLANK, None))):
        _add_controls(tree := _splats_tree(_BLANK))
    return tree


def _splats_tree(name: str) -> bpy.types.NodeTree:
    tree = bpy.data.node_groups.new(name, "GeometryNodeTree")
    tree.interface.new_socket("Splats", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    return tree


def _add_controls(tree: bpy.types.NodeTree) -> None:
    interface = tree.interface
    for title, controls in CONTROLS.items():
        items = [add_input(tree, name, **settings, hide_in_modifier=not title) for name, settings in controls.items()]
        if title:
            panel = interface.new_panel(title)
            for position, item in enumerate(items):
                interface.move_to_parent(item, panel, position)


def _connect_controls(tree: bpy.types.NodeTree, source: bpy.types.Node) -> None:
    for controls in CONTROLS.values():
        for name in controls:
            tree.links.new(source.outputs[name], tree.nodes[PLAYER].inputs[name])
    tree.interface.items_tree["Ends"].default_value = "Hold"  # a menu gets its choices through its link
    tree.interface.items_tree["Material"].default_value = actor_material()


def _player_tree() -> bpy.types.NodeTree:
    if shared := bpy.data.node_groups.get((_SHARED, None)):
        return shared
    tree = _splats_tree(_SHARED)
    controls = {name: settings for panel in CONTROLS.values() for name, settings in panel.items()}
    for name, settings in ({"Frame Offset": controls["Frame Offset"]} | _FACTS | controls).items():
        add_input(tree, name, **settings)
    with building(tree):
        node("NodeGroupOutput", _play(**inputs()))
    return tree
