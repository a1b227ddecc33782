"""Appearance tokens: patches of colour and Plücker rays, sampled by the mask."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from pointsplat.capture.camera import Camera
from pointsplat.device import like, upload
from pointsplat.footage.atlas import Atlas
from pointsplat.geometry.field import Grid

PATCHES_PER_SIDE = 1 << 14  # more than any frame has


@dataclass(frozen=True, eq=False)
class Patches:
    places: Tensor  # [n, 3]: view, patch row and patch column, in rising order
    values: Tensor  # [n, size * size * 9]: each pixel's colour and ray
    of_rows: Tensor  # [M]: the patch that holds each of the atlas's rows, or n if none does


def sample_patches(atlas: Atlas, frame: Grid, size: int, limit: int, backdrop: Tensor) -> Patches:
    """The `limit` patches that the masks cover most. Their rays are given in the coordinates of `frame`."""
    view, x, y = atlas.places.long().T
    keys, members = ((view * PATCHES_PER_SIDE + y // size) * PATCHES_PER_SIDE + x // size).unique(return_inverse=True)
    cover = torch.zeros_like(keys).index_add_(0, members, atlas.rgba[:, 3].long())
    # Most patches are covered whole: scrambling the ties spreads the choice over all views.
    scramble = torch.arange(len(keys), device=keys.device) * 40503 % 65536
    chosen = (cover * 65536 + scramble).topk(min(limit, int(cover.count_nonzero()))).indices.sort().values
    numbers = torch.full_like(keys, len(chosen)).index_put_((chosen,), torch.arange(len(chosen), device=keys.device))
    places = keys[chosen, None] // like(keys, [PATCHES_PER_SIDE**2, PATCHES_PER_SIDE, 1]) % PATCHES_PER_SIDE

    view, top, left = places[:, :, None, None].unbind(1)
    steps = torch.arange(size, device=keys.device)
    x, y = torch.broadcast_tensors(left * size + steps, top * size + steps[:, None])
    rows = atlas.rows_at(view, x, y)
    rgba = atlas.rgba[rows] / 255 * (rows >= 0)[..., None]
    rgb, rays = torch.lerp(backdrop, rgba[..., :3], rgba[..., 3:]), _pixel_rays(atlas.cameras, frame, view, x, y)
    return Patches(places, torch.cat([2 * rgb - 1, rays], 3).flatten(1), numbers[members])


def plucker(origins: Tensor, directions: Tensor) -> Tensor:
    """Rays through origins [..., 3] along unit directions [..., 3], as moment and direction [..., 6]."""
    return torch.cat([torch.linalg.cross(origins, directions), directions], -1)


def _pixel_rays(cameras: Sequence[Camera], frame: Grid, view: Tensor, x: Tensor, y: Tensor) -> Tensor:
    poses = frame.pose_of(np.array([camera.to_world for camera in cameras]))
    numbers = [[c.fx, c.fy, c.cx, c.cy, *pose[:3].T.ravel()] for c, pose in zip(cameras, poses, strict=True)]
    table = upload(torch.from_numpy(np.array(numbers, np.float32)), x.device)
    fx, fy, cx, cy, right, down, forward, origin = table[view].split([1] * 4 + [3] * 4, -1)
    directions = (x[..., None] + 0.5 - cx) / fx * right + (y[..., None] + 0.5 - cy) / fy * down + forward
    return plucker(origin, F.normalize(directions, dim=-1))
