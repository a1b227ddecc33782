"""The sparse convolution in Triton, which gathers inside the matrix product."""

import torch
import triton
import triton.language as tl
from torch import Tensor

BLOCK = 128  # sites


def convolve(x: Tensor, weight: Tensor, bias: Tensor, neighbours: Tensor) -> Tensor:
    """Features [N, C], weights [K * C, C], bias [C] and neighbours [N, K] to [N, C]. C is 16, 32, 64 and so on."""
    result, (count, width) = torch.empty_like(x), x.shape
    arguments = result, x, weight.contiguous(), bias, neighbours, count, neighbours.shape[1], width, BLOCK
    with torch.cuda.device(x.device):  # Triton launches on the current one
        _convolve[(triton.cdiv(count, BLOCK),)](*arguments, num_stages=2)
    return result


def correlate(x: Tensor, gradient: Tensor, neighbours: Tensor) -> Tensor:
    """The weights' gradient [K * C, C]. Partial sums rather than atomics keep it repeatable."""
    (count, width), stencil = x.shape, neighbours.shape[1]
    shares = min(triton.cdiv(count, 8 * BLOCK), 128)
    sums = x.new_empty((shares, stencil * width, width), dtype=torch.float32)
    with torch.cuda.device(x.device):
        _correlate[(stencil, shares)](sums, x, gradient, neighbours, count, stencil, width, BLOCK, num_stages=2)
    return sums.sum(0)


@triton.jit
def _neighbour_features(
    x: tl.tensor, neighbours: tl.tensor, sites: tl.tensor, count: int, k: int, K: tl.constexpr, C: tl.constexpr
) -> tl.tensor:
    sources = tl.load(neighbours + sites * K + k, mask=sites < count, other=-1)[:, None]
    return tl.load(x + sources * C + tl.arange(0, C)[None, :], mask=sources >= 0, other=0.0)


@triton.jit(do_not_specialize=["count"])
def _convolve(
    result: tl.tensor,
    x: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    neighbours: tl.tensor,
    count: int,
    K: tl.constexpr,
    C: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    sites, channels = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), tl.arange(0, C)
    total = tl.zeros((BLOCK, C), tl.float32)
    for k in range(K):
        weights = tl.load(weight + (k * C + channels[:, None]) * C + channels[None, :])
        total = tl.dot(_neighbour_features(x, neighbours, sites, count, k, K, C), weights, total)
    total += tl.load(bias + channels)[None, :]
    tl.store(result + sites[:, None] * C + channels[None, :], total, mask=sites[:, None] < count)


@triton.jit(do_not_specialize=["count"])
def _correlate(
    sums: tl.tensor,
    x: tl.tensor,
    gradient: tl.tensor,
    neighbours: tl.tensor,
    count: int,
    K: tl.constexpr,
    C: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    k, share, channels = tl.program_id(0), tl.program_id(1), tl.arange(0, C)
    total = tl.zeros((C, C), tl.float32)
    for start in range(share * BLOCK, count, tl.num_programs(1) * BLOCK):
        sites = start + tl.arange(0, BLOCK)
        gradients = tl.load(gradient + sites[:, None] * C + channels[None, :], mask=sites[:, None] < count, other=0.0)
        total = tl.dot(tl.trans(_neighbour_features(x, neighbours, sites, count, k, K, C)), gradients, total)
    tl.store(sums + ((share * K + k) * C + channels[:, None]) * C + channels[None, :], total)
