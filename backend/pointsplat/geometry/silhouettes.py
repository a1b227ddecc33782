"""What the masks say about a point."""

from dataclasses import dataclass

import numpy as np
import torch
from numba import prange
from torch import Tensor

from pointsplat.capture.limits import MIN_CAMERAS
from pointsplat.device import like
from pointsplat.footage.atlas import Atlas
from pointsplat.geometry.field import Grid
from pointsplat.geometry.projection import Floats, Ints, frame_clearance, lenses_of, outline_distance, project
from pointsplat.kernels.portable import Kernel, single

FAR = single(1e4)
KEPT = 4  # the distances that each point remembers
WITNESSES_PER_PARDON = (6, 14, 28)  # with this many, one, two or three masks may be wrong


@dataclass(frozen=True, eq=False)
class Verdicts:
    """A witness is a camera that has the point in frame. No other camera has a say."""

    distances: Tensor  # [N, KEPT], voxels outside the silhouettes that it is furthest outside, falling
    views: Tensor  # [N, 2] int32, whose silhouettes the first two are
    witnesses: Tensor  # [N] int32
    cameras: int

    @property
    def hull_distances(self) -> Tensor:
        """[N], the signed distance to the hull, once the harshest masks are overruled."""
        first, *more = WITNESSES_PER_PARDON
        first = max(min(first, self.cameras), MIN_CAMERAS + 1)  # a small rig gets its pardon where all of it sees
        pardons = torch.bucketize(self.witnesses, like(self.witnesses, [first, *more]), right=True)
        distances = self.distances.gather(1, pardons[:, None])[:, 0]
        return torch.where(self.witnesses >= MIN_CAMERAS, distances, float(FAR))


def judge(atlas: Atlas, grid: Grid, points: Tensor, radius: float = 0.0) -> Verdicts:
    """Tests grid points [N, 3] against every mask. A camera that sees only part of `radius` cannot condemn it."""
    distances = points.new_empty(len(points), KEPT)
    views = points.new_empty((len(points), 2), dtype=torch.int32)
    witnesses = points.new_empty(len(points), dtype=torch.int32)
    lenses = lenses_of(atlas.cameras, grid, points.device)
    _judge([distances, views, witnesses], points, lenses, atlas.crops, atlas.outline, float(radius))
    return Verdicts(distances, views, witnesses, len(lenses))


@Kernel
def _judge(
    distances: Floats,
    views: Ints,
    witnesses: Ints,
    points: Floats,
    lenses: Floats,
    crops: Ints,
    outline: Floats,
    radius: float,
) -> None:
    for n in prange(len(points)):
        count, reach = 0, np.float32(radius)
        first = second = third = fourth = -FAR
        first_view = second_view = 0
        for view in range(len(lenses)):
            u, v, pixel = project(lenses, view, points[n, 0], points[n, 1], points[n, 2])
            clearance = frame_clearance(crops, view, u, v) * pixel
            if pixel <= 0 or clearance < -reach:
                continue
            count += 1
            if clearance >= reach:
                # Sorted without a branch, as no processor could predict it.
                new = outline_distance(crops, outline, view, u, v) * pixel
                second_view += (view - second_view) * (new > second) + (first_view - view) * (new > first)
                first_view += (view - first_view) * (new > first)
                fourth, third = max(fourth, min(new, third)), max(third, min(new, second))
                second, first = max(second, min(new, first)), max(first, new)
        distances[n, 0], distances[n, 1], distances[n, 2], distances[n, 3] = first, second, third, fourth
        views[n, 0], views[n, 1], witnesses[n] = first_view, second_view, count
