"""A 3D U-Net over a list of voxels."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from numba import prange
from torch import Tensor, nn

from pointsplat.geometry.projection import Ints
from pointsplat.kernels.portable import Kernel
from pointsplat.network.sparse.convolution import Residual


@dataclass(frozen=True, eq=False)
class Level:
    neighbours: Tensor  # [N, 27] int32
    octants: Tensor  # [N]: 1 + 8 * the voxel's parent on the next level + its corner of that parent; 0 is for padding


def pyramid(voxels: Tensor, depth: int) -> list[Level]:
    """The levels over distinct, non-negative voxels [N, 3]."""
    levels, shape = [], (voxels.amax(0) + 1).tolist()
    numbers = _volume(voxels, shape)
    _number([numbers], voxels, 0)
    for _ in range(depth):
        shape = [(side + 1) // 2 for side in shape]
        above = _volume(voxels, shape)
        _number([above], voxels, 1)
        parents = (above[1:-1, 1:-1, 1:-1] >= 0).nonzero()
        _number([above], parents, 0)
        levels.append(Level(numbers.new_empty(len(voxels), 27), voxels.new_empty(len(voxels))))
        _link([levels[-1].neighbours, levels[-1].octants], voxels, numbers, above)
        voxels, numbers = parents, above
    return levels


def _volume(voxels: Tensor, shape: Sequence[int]) -> Tensor:
    """With a border one voxel wide, and -1 where there is no voxel."""
    return voxels.new_full([side + 2 for side in shape], -1, dtype=torch.int32)


@Kernel
def _number(volume: Ints, voxels: np.ndarray, halvings: int) -> None:
    for n in prange(len(voxels)):
        volume[(voxels[n, 0] >> halvings) + 1, (voxels[n, 1] >> halvings) + 1, (voxels[n, 2] >> halvings) + 1] = n


@Kernel
def _link(neighbours: Ints, octants: np.ndarray, voxels: np.ndarray, numbers: Ints, above: Ints) -> None:
    for n in prange(len(voxels)):
        x, y, z = voxels[n, 0], voxels[n, 1], voxels[n, 2]
        octants[n] = 1 + 8 * above[x // 2 + 1, y // 2 + 1, z // 2 + 1] + x % 2 * 4 + y % 2 * 2 + z % 2
        for i in range(3):
            for j in range(3):
                for k in range(3):
                    neighbours[n, 9 * i + 3 * j + k] = numbers[x + i, y + j, z + k]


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
        children = x.new_zeros(1 + 8 * parents, x.shape[1]).index_copy_(0, level.octants, x)[1:]
        context = self.forward(self.downs[depth](children.view(parents, -1)), levels, depth + 1)
        x = self.ups[depth](context).view(8 * parents, -1).index_select(0, (level.octants - 1).clamp_(min=0)).add_(x)
        return self.decoders[depth](x, level.neighbours)
