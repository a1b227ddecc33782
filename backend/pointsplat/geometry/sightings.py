"""How the views that see a point best see it, and through which pixels."""

from dataclasses import dataclass

import numpy as np
import torch
from numba import prange
from torch import Tensor

from pointsplat.footage.atlas import WIDTH, Atlas
from pointsplat.geometry.field import Field
from pointsplat.geometry.projection import Floats, Ints, crop_corner, lenses_of, outline_distance, project, towards
from pointsplat.geometry.raycast import rank_views
from pointsplat.kernels.portable import ONE, ZERO, Kernel

DIRECTION = slice(0, 3)  # the columns of Sightings.rays; the direction points at the camera
FACING, SOLID, OUTLINE, PIXEL, PRESENT = range(3, 8)


@dataclass(frozen=True, eq=False)
class Sightings:
    """The K views that see each point best, best first. Slots that no view fills are all zero."""

    views: Tensor  # [N, K] int32
    rays: Tensor  # [N, K, 8]; SOLID (in the way) and PIXEL (its width) are in voxels, OUTLINE in pixels
    rows: Tensor  # [N, K, 4] int32, the atlas rows around the point's image
    weights: Tensor  # [N, K, 4], their bilinear weights, zero off the subject


def sight(atlas: Atlas, field: Field, points: Tensor, normals: Tensor, count: int, lift: float = 0.0) -> Sightings:
    """Casts a ray between each grid point [N, 3] and each camera, leaving from `lift` voxels along the normal."""
    lenses = lenses_of(atlas.cameras, field.grid, points.device)
    views, solids = rank_views(atlas, field, lenses, torch.add(points, normals, alpha=lift), normals, count)
    rays, weights = points.new_empty(*views.shape, 8), points.new_empty(*views.shape, 4)
    rows, pictures = views.new_empty(*views.shape, 4), (atlas.crops, atlas.outline, atlas.rows, len(atlas.rgba))
    _describe([rays, rows, weights], views, solids, points, normals, lenses, *pictures)
    return Sightings(views.clamp_(min=0), rays, rows, weights)


@Kernel
def _describe(
    rays: Floats,
    rows: Ints,
    weights: Floats,
    views: Ints,
    solids: Floats,
    points: Floats,
    normals: Floats,
    lenses: Floats,
    crops: Ints,
    outline: Floats,
    atlas_rows: Ints,
    row_count: int,
) -> None:
    for n in prange(len(points)):
        x, y, z = points[n, 0], points[n, 1], points[n, 2]
        spare_row = np.int64(n) % row_count  # spread out, or gradients would queue for one row
        for slot in range(views.shape[1]):
            view, present = max(views[n, slot], 0), ONE if views[n, slot] >= 0 else ZERO
            u, v, pixel = project(lenses, view, x, y, z)
            dx, dy, dz, _ = towards(lenses, view, x, y, z)
            dx, dy, dz, stride = dx * present, dy * present, dz * present, crops[view, WIDTH]
            index, right, down, _ = crop_corner(crops, view, u, v)
            rays[n, slot, OUTLINE] = outline_distance(crops, outline, view, u, v) if present else ZERO
            rays[n, slot, 0], rays[n, slot, 1], rays[n, slot, 2] = dx, dy, dz
            rays[n, slot, FACING] = dx * normals[n, 0] + dy * normals[n, 1] + dz * normals[n, 2]
            rays[n, slot, SOLID], rays[n, slot, PIXEL] = solids[n, slot], pixel * present
            rays[n, slot, PRESENT] = present
            for corner in range(4):
                row = atlas_rows[index + corner // 2 * stride + corner % 2] if present else -1
                share = (right if corner % 2 else ONE - right) * (down if corner // 2 else ONE - down)
                rows[n, slot, corner], weights[n, slot, corner] = (row, share) if row >= 0 else (spare_row, ZERO)
