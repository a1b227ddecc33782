"""AdamW without `torch.optim.Optimizer`, whose first use imports the compiler stack and takes seconds."""

from collections.abc import Sequence
from itertools import groupby

import torch
from torch import Tensor
from torch.optim.adamw import adamw

TIE = 0.01  # the share of each change that a full step takes back: a few cameras cannot pin everything down


class Adam:
    """For one tensor of changes, which starts at zero and is kept near it.

    Gradients below `faint` take less than a full step.
    """

    def __init__(self, changes: Tensor, rate: float, faint: float, momentum: float = 0.9) -> None:
        self.changes, self.rate, self.faint, self.momentum = changes, rate, faint, momentum
        # The changes in units of `rate`, so that one call serves tensors of different rates.
        self.paces, self.mean, self.square = (torch.zeros_like(changes) for _ in range(3))
        self.count = changes.new_zeros(())


def descend(optimisers: Sequence[Adam], loss: Tensor, share: Tensor | float) -> None:
    """Takes `share` of a full step."""
    gradients = torch.autograd.grad(loss, [optimiser.changes for optimiser in optimisers])
    pairs = zip(optimisers, gradients, strict=True)
    for (faint, momentum), alike in groupby(pairs, lambda pair: (pair[0].faint, pair[0].momentum)):
        rows = [(each.paces, gradient.contiguous(), each.mean, each.square, each.count) for each, gradient in alike]
        paces, slopes, means, squares, counts = map(list, zip(*rows, strict=True))
        adamw(
            paces,
            slopes,
            means,
            squares,
            [],
            counts,
            fused=True,
            amsgrad=False,
            beta1=momentum,
            beta2=0.99,
            lr=share,
            weight_decay=TIE,
            eps=faint,
            maximize=False,
        )
    for optimiser in optimisers:
        torch.mul(optimiser.paces, optimiser.rate, out=optimiser.changes.detach())
