"""A 3D U-Net over a list of voxels."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from numba import prange
from torch import Tensor, nn

from pointsplat.geometry.projection import Ints
from pointsplat.kernels.portable import Kernel
from pointsplat.network.sparse.convolution import Residual


@dataclass(frozen=True, eq=False)
class Level:
    neighbours: Tensor  # [N, 27] int32
    octants: Tensor  # [N]: 8 * the voxel's parent on the next level + its corner of that parent


def pyramid(voxels: Tensor, depth: int) -> list[Level]:
    """The levels over distinct, non-negative voxels [N, 3]."""
    levels, shape = [], (voxels.amax(0) + 1).tolist()
    around = torch.ones((3, 3, 3), device=voxels.device).nonzero() - 1
    for _ in range(depth):
        padded = [side + 2 for side in shape]
        places = _flat(voxels + 1, padded).int()
        numbers = places.new_full((padded[0] * padded[1] * padded[2],), -1)
        numbers[places] = torch.arange(len(voxels), dtype=torch.int32, device=voxels.device)
        neighbours = places.new_empty(len(places), 27)
        _look_around([neighbours], numbers, places, _flat(around, padded).int())

        shape = [(side + 1) // 2 for side in shape]
        parents, taken = _flat(voxels >> 1, shape), torch.zeros(shape, dtype=torch.bool, device=voxels.device)
        taken.view(-1)[parents] = True
        levels.append(Level(neighbours, (taken.view(-1).cumsum(0)[parents] - 1) * 8 + _flat(voxels & 1, (2, 2, 2))))
        voxels = taken.nonzero()
    return levels


@Kernel
def _look_around(neighbours: Ints, numbers: Ints, places: Ints, steps: Ints) -> None:
    for n in prange(len(places)):
        for k in range(len(steps)):
            neighbours[n, k] = numbers[places[n] + steps[k]]


def _flat(voxels: Tensor, shape: Sequence[int]) -> Tensor:
    return (voxels[:, 0] * shape[1] + voxels[:, 1]) * shape[2] + voxels[:, 2]


class UNet(nn.Module):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(Residual(width, 27) for width in widths)
        self.decoders = nn.ModuleList(Residual(width, 27) for width in widths[:-1])
        self.downs = nn.ModuleList(nn.Linear(8 * fine, coarse) for fine, coarse in pairwise(widths))
        self.ups = nn.ModuleList(nn.Linear(coarse, 8 * fine) for fine, coarse in pairwise(widths))

    def forward(self, x: Tensor, levels: Sequence[Level], depth: int = 0) -> Tensor:
        """Features [N, widths[0]] in and out."""
        level = levels[depth]
        x = self.encoders[depth](x, level.neighbours)
        if depth == len(self.decoders):
            return x
        parents = len(levels[depth + 1].neighbours)
        children = x.new_zeros(8 * parents, x.shape[1]).index_copy_(0, level.octants, x)
        context = self.forward(self.downs[depth](children.view(parents, -1)), levels, depth + 1)
        x = self.ups[depth](context).view(8 * parents, -1).index_select(0, level.octants).add_(x)
        return self.decoders[depth](x, level.neighbours)
