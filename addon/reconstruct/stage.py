"""The box that limits what is reconstructed."""

from contextlib import suppress

import bpy
import numpy as np
from mathutils import Matrix

from pointsplat.capture.layout import meeting_point
from pointsplat.errors import PointSplatError

from ..actor.shown import MARGIN, current_points
from ..capture.rig import put_in_rig, rig_actor, rig_cameras, rig_stage, within_rig
from ..objects import home_collection


def add_stage(rig: bpy.types.Object, matrix: Matrix) -> bpy.types.Object:
    box = rig.pointsplat.stage = bpy.data.objects.new(f"{rig.name} Stage", None)
    box.empty_display_type = "CUBE"
    home_collection(*rig.users_collection).objects.link(box)
    put_in_rig(box, rig, matrix)
    return box


def likely_stage(rig: bpy.types.Object) -> Matrix:
    """Around the point that the cameras look at and halfway out to them, or further where the actor reaches."""
    poses = np.array([within_rig(camera, rig) for camera in rig_cameras(rig).values()])
    if not len(poses):
        raise PointSplatError(f"The cameras of {rig.name} are gone: press Reload Capture.")
    centre = meeting_point(poses[:, :3, 3], poses[:, :3, 2])
    reach = np.median(np.linalg.norm(poses[:, :3, 3] - centre, axis=1)) / 2
    points = _actor_points(rig)
    held = np.vstack([centre - reach, centre + reach, points - MARGIN, points + MARGIN])
    low, high = held.min(axis=0), held.max(axis=0)
    return Matrix.LocRotScale((low + high) / 2, None, (high - low) / 2)


def _actor_points(rig: bpy.types.Object) -> np.ndarray:
    """[N, 3]: the current frame, if there is one, where the cameras saw it."""
    if actor := rig_actor(rig):
        with suppress(PointSplatError):
            return current_points(bpy.context, actor, rig.pointsplat.placement)
    return np.empty((0, 3))


def stage_matrix(rig: bpy.types.Object) -> np.ndarray | None:
    """From the cube [-1, 1]³ to the calibration's coordinates."""
    if not (box := rig_stage(rig)):
        return None
    cube = within_rig(box, rig) @ Matrix.Scale(box.empty_display_size, 4)
    return np.linalg.solve(np.array(rig.pointsplat.placement, np.float64), np.array(cube))
