"""What an actor shows, with its timing and crops applied and all of its splats: as arrays, or as a point cloud."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Matrix

from pointsplat.errors import PointSplatError
from pointsplat.splats.gaussians import Gaussians

from ..animation import animating
from ..objects import home_collection
from .controls import has_controls, is_actor, player_warnings, set_controls
from .curves import refresh_curves
from .follower import CENTRE
from .look import prepare_object
from .simulations import shows_as_rendered

MARGIN = 0.1  # metres between the actor and a new box around it
_LAYOUTS = {"FLOAT_VECTOR": ("vector", 3), "FLOAT4": ("vector", 4), "QUATERNION": ("value", 4)}


@dataclass(frozen=True)
class Shown:
    gaussians: Gaussians[np.ndarray]  # in the object's own space
    matrix: np.ndarray  # [4, 4], from there to the world
    frame: int | None  # of the capture; None where the actor is hidden, or is one from 0.1
    disabled: bool  # in renders, by its animation


def shown(context: bpy.types.Context, actors: Sequence[bpy.types.Object], frame: int | None = None) -> list[Shown]:
    """Now, or else at `frame`, where it leaves the playhead. A plain cloud of splats may stand for an actor."""
    with ExitStack() as stack:
        stand_ins = [stack.enter_context(_stand_in(context, actor)) for actor in actors]
        if frame is not None:  # only now, as Blender does not animate what only a hidden actor depends on
            context.scene.frame_set(frame)
        return [_read(actor, _evaluate(context, each)) for actor, each in zip(actors, stand_ins, strict=True)]


def freeze(context: bpy.types.Context, actor: bpy.types.Object) -> bpy.types.Object:
    """A plain point cloud of the current frame, where the actor stands."""
    with _stand_in(context, actor) as stand_in:
        evaluated = _evaluate(context, stand_in)
        if not evaluated.data.points:
            raise PointSplatError(f"{actor.name} shows no splats at frame {context.scene.frame_current}.")
        cloud = evaluated.data.copy()
    for name in "velocity", "vx", "vy", "vz", CENTRE:
        if name in cloud.attributes:
            cloud.attributes.remove(cloud.attributes[name])
    cloud.name = f"{actor.name} Frame {context.scene.frame_current}"
    frozen = bpy.data.objects.new(cloud.name, cloud)
    home_collection(*actor.users_collection).objects.link(frozen)
    frozen.matrix_world, frozen.visible_shadow = actor.matrix_world, actor.visible_shadow
    prepare_object(frozen)
    return frozen


def current_points(context: bpy.types.Context, actor: bpy.types.Object, matrix: Matrix) -> np.ndarray:
    """[N, 3]: the centres of the current frame's splats, taken from the actor's own space by `matrix`."""
    [now] = shown(context, [actor])
    rows = np.array(matrix)
    return np.asarray(now.gaussians.means @ rows[:3, :3].T + rows[:3, 3])


def upright_box(context: bpy.types.Context, actor: bpy.types.Object) -> Matrix:
    """The cube around the current frame, in the space that the actor's own transform leads to."""
    points, basis = current_points(context, actor, actor.matrix_basis), np.array(actor.matrix_basis)
    low, high = (points.min(axis=0), points.max(axis=0)) if len(points) else (basis[:3, 3] - 1, basis[:3, 3] + 1)
    return Matrix.LocRotScale((low + high) / 2, None, (high - low) / 2 + MARGIN)


@contextmanager
def _stand_in(context: bpy.types.Context, actor: bpy.types.Object) -> Iterator[bpy.types.Object]:
    """An object that the viewport evaluates as a render would: a copy, if the actor is hidden or thinned."""
    refresh_curves(actor)
    if shows_as_rendered(actor):  # a copy is more work, and lacks the state of its simulations
        yield actor
        return
    copy = actor.copy()
    hiding = animating(copy, "hide_viewport")
    try:
        context.scene.collection.objects.link(copy)
        for curve in hiding:
            curve.mute = True
        if not actor.visible_get():  # its keyed values are those of when it was last seen
            copy.update_tag(refresh={"TIME"})
        copy.hide_viewport = False
        for modifier in copy.modifiers:
            modifier.show_viewport = modifier.show_render
        if is_actor(copy) and has_controls(copy):
            set_controls(copy, {"Full Density": True})
        yield copy
    finally:
        for curve in hiding:  # the actor shares them
            curve.mute = False
        bpy.data.objects.remove(copy)


def _evaluate(context: bpy.types.Context, actor: bpy.types.Object) -> bpy.types.Object:
    evaluated = actor.evaluated_get(context.evaluated_depsgraph_get())
    for sentence in player_warnings(actor) if is_actor(actor) else ():
        raise PointSplatError(sentence)
    if evaluated.evaluated_geometry().instances_pointcloud():
        raise PointSplatError("A modifier turns the actor into instances, whose splats cannot be read: turn it off.")
    return evaluated


def _read(actor: bpy.types.Object, evaluated: bpy.types.Object) -> Shown:
    name = evaluated.evaluated_geometry().name
    number = int(name) if name.isdecimal() else None
    disabled = evaluated.hide_render and bool(animating(actor, "hide_render"))
    return Shown(_gaussians(evaluated.data), np.array(evaluated.matrix_world), number, disabled)


def _gaussians(cloud: bpy.types.PointCloud) -> Gaussians[np.ndarray]:
    def read(name: str, kind: str = "FLOAT_VECTOR") -> np.ndarray:
        key, width = _LAYOUTS[kind]
        values = np.empty((len(cloud.points), width), np.float32)
        if cloud.points:
            if name not in cloud.attributes:
                raise PointSplatError(f"The splats of {cloud.name} have lost their attribute '{name}'.")
            cloud.attributes[name].data.foreach_get(key, values.ravel())
        return values

    base = read("radiance:base", "FLOAT4")
    higher = sum(attribute.name.startswith("radiance:sh_") for attribute in cloud.attributes)
    sh = np.stack([base[:, :3], *(read(f"radiance:sh_{index}") for index in range(higher))], axis=1)
    velocities = read("velocity") if "velocity" in cloud.attributes else None
    return Gaussians(read("position"), read("scale"), read("rotation", "QUATERNION"), base[:, 3], sh, velocities)
