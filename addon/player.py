"""The Geometry Nodes that load a take's frame for the current time. They run without the add-on."""

import bpy

PLAYER = "PointSplat Player"


def take_tree(name: str) -> bpy.types.NodeTree:
    """One take's tree. Its folder sits on a nested node, because Save As skips a modifier's own inputs."""
    tree, inputs, output = _new_tree(name, {"Frame Offset": "NodeSocketInt"})
    tree.is_modifier = True
    tree.interface.items_tree["Frame Offset"].description = "Scene frame minus capture frame"
    time = _add(tree, "GeometryNodeInputSceneTime", (0, 1))
    frame = _add(tree, "ShaderNodeMath", (1, 0), time.outputs["Frame"], inputs["Frame Offset"], operation="SUBTRACT")
    player = _add(tree, "GeometryNodeGroup", (2, 0), frame.outputs[0], node_tree=_player_tree(), name=PLAYER, width=200)
    _finish(player, output)
    return tree


def player_nodes(obj: bpy.types.Object) -> list[bpy.types.Node]:
    """The nodes whose Folder, First and Last inputs say what `obj` plays."""
    trees = [modifier.node_group for modifier in obj.modifiers if modifier.type == "NODES" and modifier.node_group]
    return [tree.nodes[PLAYER] for tree in trees if PLAYER in tree.nodes]


def _player_tree() -> bpy.types.NodeTree:
    if shared := bpy.data.node_groups.get((PLAYER, None)):
        return shared
    sockets = {"Frame": "NodeSocketFloat", "First": "NodeSocketInt", "Last": "NodeSocketInt"}
    tree, inputs, output = _new_tree(PLAYER, sockets | {"Folder": "NodeSocketString"})
    tree.interface.items_tree["Folder"].subtype = "FILE_PATH"
    held = _add(tree, "ShaderNodeClamp", (1, 0), inputs["Frame"], inputs["First"], inputs["Last"])
    # Rounding keeps every motion-blur step of an image on the same frame.
    number = _add(tree, "FunctionNodeFloatToInt", (2, 0), held.outputs[0], rounding_mode="ROUND")
    path = _add(tree, "FunctionNodeFormatString", (3, 1))
    path.inputs["Format"].default_value = "{folder}/{number:06}.ply"
    for kind, name, source in ("STRING", "folder", inputs["Folder"]), ("INT", "number", number.outputs[0]):
        path.format_items.new(kind, name)
        tree.links.new(source, path.inputs[name])
    _finish(_add(tree, "GeometryNodeImportPLY", (4, 0), path.outputs[0]), output)
    return tree


def _new_tree(name: str, sockets: dict[str, str]) -> tuple[bpy.types.NodeTree, bpy.types.NodeOutputs, bpy.types.Node]:
    tree = bpy.data.node_groups.new(name, "GeometryNodeTree")
    tree.interface.new_socket("Splats", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    for socket, kind in sockets.items():
        tree.interface.new_socket(socket, socket_type=kind)
    return tree, _add(tree, "NodeGroupInput", (0, 0)).outputs, _add(tree, "NodeGroupOutput", (0, 0))


def _add(
    tree: bpy.types.NodeTree, kind: str, cell: tuple[int, int], *sources: bpy.types.NodeSocket, **settings: object
) -> bpy.types.Node:
    """A node at a column and row of the editor, with `sources` linked to its first inputs."""
    node = tree.nodes.new(kind)
    node.location = 240 * cell[0], -180 * cell[1]
    for name, value in settings.items():
        setattr(node, name, value)
    for source, socket in zip(sources, node.inputs, strict=False):
        tree.links.new(source, socket)
    return node


def _finish(last: bpy.types.Node, output: bpy.types.Node) -> None:
    output.location = last.location.x + 240, last.location.y
    last.id_data.links.new(last.outputs[0], output.inputs[0])
