"""Volume that the masks call for and the tightener took away, as it may with a prop unlike any that it learned on."""

from dataclasses import replace

import torch
from torch import Tensor

from pointsplat.device import like
from pointsplat.footage.atlas import Atlas
from pointsplat.geometry.field import Field
from pointsplat.geometry.silhouettes import judge
from pointsplat.geometry.tiles import tilings

CLEAR = 2.0  # voxels from the surface; what is nearer is a matter of its outline
BARE_VIEWS = 2  # must show a point where nothing else is
LEAST_CROWD = 8  # such points, within two of the hull's voxels; fewer are the masks' noise


def with_what_masks_need(atlas: Atlas, hull: Field, surface: Field) -> Field:
    """`surface` has voxels half as wide as the `hull` that it was made from."""
    coarse = surface.distances[::2, ::2, ::2]
    lost = 2 * ((hull.distances < 0) & (coarse > CLEAR)).nonzero()
    lost = lost[_strict_distances(atlas, surface, lost) < 0]
    needed = lost[_bare_views(atlas, surface, lost, 2 * (coarse.abs() < 1.5).nonzero()) >= BARE_VIEWS]
    if len(needed) < LEAST_CROWD:
        return surface
    voxels = surface.voxels_in(_around_crowds(needed // 2, coarse.shape))
    restored = torch.minimum(surface.distances[voxels.unbind(1)], _strict_distances(atlas, surface, voxels))
    return replace(surface, distances=surface.distances.index_put(voxels.unbind(1), restored))


def _around_crowds(cells: Tensor, shape: torch.Size) -> Tensor:
    """The cells of a grid that lie within two of a crowded one of `cells` [N, 3]."""
    marks = cells.new_zeros([side + 4 for side in shape], dtype=torch.bool)
    flat, strides = marks.view(-1), like(cells, marks.stride())
    places, steps = ((voxels * strides).sum(1).int() for voxels in (cells + 2, marks.new_ones(5, 5, 5).nonzero() - 2))
    flat[places] = True
    crowded = places[flat[places[:, None] + steps].sum(1) >= LEAST_CROWD]
    flat.zero_()[crowded[:, None] + steps] = True
    return marks[2:-2, 2:-2, 2:-2].nonzero()


def _strict_distances(atlas: Atlas, field: Field, voxels: Tensor) -> Tensor:
    """To the hull in which no mask is overruled."""
    verdicts = judge(atlas, field.grid, voxels.float())
    return verdicts.distances[:, 0].maximum(verdicts.hull_distances)


def _bare_views(atlas: Atlas, field: Field, lost: Tensor, kept: Tensor) -> Tensor:
    """[N]: how many views show each lost voxel [N, 3] where none of the kept ones [M, 3] is."""
    points, count, bare = torch.cat([lost, kept]).float(), len(lost), lost.new_zeros(len(lost))
    covers = (torch.arange(len(points), device=points.device) >= count).float()
    for tiling in tilings(atlas, field.grid, points) if count else ():
        bare += (tiling.in_frame & (tiling.greatest(covers) == 0))[:, :count].sum(0)
    return bare
