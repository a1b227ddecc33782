"""Node trees written as formulas: arithmetic on a `Value` adds nodes to the tree that is being built."""

import inspect
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import bpy

_trees: list[bpy.types.NodeTree] = []
# A file keeps the groups that its actors were made with. So a changed formula needs a new name, as do all around it.
_REVISIONS = {"crops": 2, "volumes": 2, "look": 2}


def _operator(operation: str) -> Callable[["Value", object], "Value"]:
    return lambda left, right: math(operation, left, right)


@dataclass(frozen=True)
class Value:
    """A node's output. Truth is a number here, as it is in shaders."""

    node: bpy.types.Node
    output: str = ""  # the first, unless named

    __add__, __sub__, __mul__ = _operator("ADD"), _operator("SUBTRACT"), _operator("MULTIPLY")
    __truediv__, __mod__, __pow__ = _operator("DIVIDE"), _operator("FLOORED_MODULO"), _operator("POWER")
    __lt__, __gt__ = _operator("LESS_THAN"), _operator("GREATER_THAN")
    __and__, __or__ = _operator("MINIMUM"), _operator("MAXIMUM")

    def __invert__(self) -> "Value":
        return self < 0.5

    def __getitem__(self, name: str) -> "Value":
        """Another output of the same node."""
        return Value(self.node, name)

    @property
    def socket(self) -> bpy.types.NodeSocket:
        return next(each for each in self.node.outputs if each.enabled and self.output in ("", each.name))


def node(kind: str, *sources: object, **settings: object) -> Value:
    """Adds a node, and returns its first output. `sources` feed its first inputs, and None skips one."""
    added = _trees[-1].nodes.new(kind)
    for name, setting in settings.items():
        setattr(added, name, setting)
    feed(added, *sources)
    return Value(added)


def feed(target: bpy.types.Node, *sources: object) -> None:
    for source, socket in zip(sources, [socket for socket in target.inputs if socket.enabled], strict=False):
        if isinstance(source, Value):
            target.id_data.links.new(source.socket, socket)
        elif source is not None:
            socket.default_value = source


def math(operation: str, *operands: object) -> Value:
    """On vectors if an operand is one, where a plain number stands for three."""
    if not any(isinstance(operand, Value) and operand.socket.type in ("VECTOR", "RGBA") for operand in operands):
        return node("ShaderNodeMath", *operands, operation=operation)
    vectors = [(operand,) * 3 if isinstance(operand, int | float) else operand for operand in operands]
    return node("ShaderNodeVectorMath", *vectors, operation=operation)


def clamp(value: Value, low: object, high: object) -> Value:
    return math("MINIMUM", math("MAXIMUM", value, low), high)


def axes(vector: Value) -> tuple[Value, Value, Value]:
    x = node("ShaderNodeSeparateXYZ", vector)
    return x, x["Y"], x["Z"]


def where(condition: Value, then: object, otherwise: object, kind: str = "FLOAT") -> Value:
    """Unless the condition varies by splat, only the chosen side is computed: so an unused feature costs nothing."""
    return node("GeometryNodeSwitch", condition, otherwise, then, input_type=kind)


def attribute(name: str, kind: str = "FLOAT") -> Value:
    return node("GeometryNodeInputNamedAttribute", name, data_type=kind)


def store(splats: Value, name: str, value: Value, kind: str = "FLOAT") -> Value:
    return node("GeometryNodeStoreNamedAttribute", splats, None, name, value, data_type=kind)


def count(geometry: Value, component: str = "POINTCLOUD") -> Value:
    return node("GeometryNodeAttributeDomainSize", geometry, component=component)


def text(template: str, **items: Value) -> Value:
    """Numbers go in as integers."""
    result = node("FunctionNodeFormatString")
    for name, item in items.items():
        result.node.format_items.new("STRING" if item.socket.type == "STRING" else "INT", name)
    feed(result.node, template, *items.values())
    return result


def scene_setting(path: str) -> Value:
    """A number from whichever scene shows the actor. This kind of driver needs no permission to run scripts."""
    value = node("ShaderNodeValue", label=path)
    curve = value.socket.driver_add("default_value")
    curve.keyframe_points.clear()
    curve.driver.type = "SUM"
    variable = curve.driver.variables.new()
    variable.type = "CONTEXT_PROP"
    variable.targets[0].context_property, variable.targets[0].data_path = "ACTIVE_SCENE", path
    return value


def group(formula: Callable[..., dict[str, Value]]) -> Callable[..., Value]:
    """Makes a formula a node group, which a file holds once. A call picks the arguments that the formula names."""
    names = list(inspect.signature(formula).parameters)

    def call(**values: Value) -> Value:
        title = f"PointSplat {label(formula.__name__)} {_REVISIONS.get(formula.__name__, '')}".rstrip()
        tree = bpy.data.node_groups.get((title, None))
        if not tree:
            tree = bpy.data.node_groups.new(title, "GeometryNodeTree")
            for name in names:
                _add_socket(tree, label(name), "INPUT", values[name])
            with building(tree):
                outputs(formula(**inputs()))
        return node("GeometryNodeGroup", *(values[name] for name in names), node_tree=tree, width=200)

    return call


def inputs() -> dict[str, Value]:
    source = node("NodeGroupInput")
    return {socket.name.lower().replace(" ", "_"): source[socket.name] for socket in source.node.outputs if socket.name}


def outputs(values: dict[str, Value]) -> None:
    for name, value in values.items():
        _add_socket(_trees[-1], name, "OUTPUT", value)
    node("NodeGroupOutput", *values.values())


def label(name: str) -> str:
    return name.replace("_", " ").title()


@contextmanager
def building(tree: bpy.types.NodeTree) -> Iterator[None]:
    _trees.append(tree)
    try:
        yield
    finally:
        _trees.pop()
    _arrange(tree)


def _add_socket(tree: bpy.types.NodeTree, name: str, side: str, like: Value) -> None:
    kind = {"VALUE": "Float", "BOOLEAN": "Bool", "RGBA": "Color"}.get(like.socket.type, like.socket.type.title())
    tree.interface.new_socket(name, in_out=side, socket_type=f"NodeSocket{kind}")


def _arrange(tree: bpy.types.NodeTree) -> None:
    """Each node goes one column to the left of all that it feeds."""
    targets = defaultdict(list)
    for link in tree.links:
        targets[link.from_node.name].append(link.to_node.name)

    @cache
    def column(name: str) -> int:
        return min((column(target) - 1 for target in targets[name]), default=0)

    rows: Counter[int] = Counter()
    locations: list[int] = []
    for each in tree.nodes:
        locations += 240 * column(each.name), -220 * rows[column(each.name)]
        rows[column(each.name)] += 1
    tree.nodes.foreach_set("location", locations)  # one at a time, each would update the whole tree
