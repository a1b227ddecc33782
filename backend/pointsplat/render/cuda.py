"""The CUDA engine: gsplat's projection and rasteriser, around a listing that a CUDA graph can hold."""

import math
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor

from pointsplat.capture.camera import Camera
from pointsplat.render.blending import CLASSIC_FILTER, FILTER, NEAR, guard_frame
from pointsplat.render.colour import to_linear
from pointsplat.render.listing import TILE, list_by_tile, tiles_touched
from pointsplat.splats.gaussians import SH_DC, Gaussians


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """A camera on the device."""

    numbers: Tensor  # [28]: the 4 × 4 matrix from the world, the 3 × 3 intrinsics, and the position
    width: int
    height: int
    guard: int

    @staticmethod
    def of(cameras: Sequence[Camera], device: torch.device) -> "list[Viewpoint]":
        rows = [[*c.from_world.ravel(), c.fx, 0, c.cx, 0, c.fy, c.cy, 0, 0, 1, *c.position] for c in cameras]
        numbers = torch.from_numpy(np.array(rows, np.float32)).to(device, non_blocking=True)
        guard = max(map(guard_frame, cameras))
        return [
            Viewpoint(row, camera.width, camera.height, guard) for row, camera in zip(numbers, cameras, strict=True)
        ]


def runs_on(device: torch.device) -> bool:
    return device.type == "cuda" and obstacle() is None


@cache
def obstacle() -> str | None:
    """Why gsplat cannot be used, if it cannot. The first call may compile it, which takes minutes."""
    try:
        with redirect_stdout(sys.stderr):  # it prints its progress
            from gsplat.cuda._backend import _C
    except Exception as error:  # a failed build raises almost anything
        if isinstance(error, ModuleNotFoundError) and str(error.name).startswith("gsplat"):
            return "gsplat is not installed"
        first_line = str(error).partition("\n")[0]
        return f"gsplat could not be built or loaded ({first_line:.200})"
    return "gsplat found no CUDA toolkit to build with" if _C is None else None


def render(
    gaussians: Gaussians[Tensor],
    viewpoint: Viewpoint,
    classic: bool,
    lean: Tensor | None = None,
    room: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The picture [H, W, 4], and the `room` for entries that it needs: see `list_by_tile`."""
    import gsplat

    radii, centres, depths, conics, compensations = _projected(gaussians, viewpoint, classic)
    position = viewpoint.numbers[-3:]
    depths = depths.detach()[0]
    if lean is not None:
        depths = depths + ((gaussians.means.detach() - position) * lean).sum(1)
    listing = list_by_tile(centres.detach()[0], radii[0], depths, viewpoint.width, viewpoint.height, room)
    colours, opacities = _colours(gaussians, position)[None], gaussians.opacities[None]
    if not classic:
        colours, opacities = to_linear(colours), opacities * compensations
    layers = gsplat.rasterize_to_pixels(
        centres,
        conics,
        colours,
        opacities,
        viewpoint.width,
        viewpoint.height,
        TILE,
        listing.starts[None],
        listing.splats,
    )
    return torch.cat(layers, dim=-1).squeeze(0), listing.needed


def room_needed(gaussians: Gaussians[Tensor], viewpoint: Viewpoint) -> Tensor:
    """As `render` would tell, without drawing."""
    radii, centres, *_ = _projected(gaussians, viewpoint, classic=False)
    across, down = tiles_touched(centres[0], radii[0], viewpoint.width, viewpoint.height)[1].unbind(1)
    return (across * down).sum(dtype=torch.int32)


def _projected(gaussians: Gaussians[Tensor], viewpoint: Viewpoint, classic: bool) -> tuple[Tensor, ...]:
    import gsplat

    from_world, intrinsics, _ = viewpoint.numbers.split([16, 9, 3])
    return gsplat.fully_fused_projection(
        gaussians.means,
        None,
        gaussians.rotations,
        gaussians.scales,
        from_world.view(1, 4, 4),
        intrinsics.view(1, 3, 3),
        width=viewpoint.guard,
        height=viewpoint.guard,
        eps2d=CLASSIC_FILTER if classic else FILTER,
        near_plane=NEAR,
        calc_compensations=not classic,
        opacities=gaussians.opacities,
    )


def _colours(gaussians: Gaussians[Tensor], position: Tensor) -> Tensor:  # [3] -> [N, 3], sRGB
    import gsplat

    if degree := math.isqrt(gaussians.sh.shape[1]) - 1:
        shade = gsplat.spherical_harmonics(degree, gaussians.means - position, gaussians.sh)
    else:
        shade = SH_DC * gaussians.sh.squeeze(1)
    return torch.relu(shade + 0.5)
