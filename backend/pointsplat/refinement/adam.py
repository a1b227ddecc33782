"""AdamW without `torch.optim.Optimizer`, whose first use imports the compiler stack and takes seconds."""

import torch
from torch import Tensor
from torch.optim.adamw import adamw

TIE = 0.01  # the share of each change that a full step takes back: a few cameras cannot pin everything down


class Adam:
    """For one tensor of changes, which it keeps near zero. Gradients below `faint` take less than a full step."""

    def __init__(self, changes: Tensor, rate: float, faint: float, momentum: float = 0.9) -> None:
        self.changes, self.rate, self.faint, self.momentum = changes, rate, faint, momentum
        self.mean, self.square = torch.zeros_like(changes), torch.zeros_like(changes)
        self.count = changes.new_zeros(())

    @torch.no_grad()
    def step(self, gradient: Tensor, share: Tensor | float) -> None:
        """Takes `share` of a full step."""
        adamw(
            [self.changes],
            [gradient.contiguous()],
            [self.mean],
            [self.square],
            [],
            [self.count],
            fused=True,
            amsgrad=False,
            beta1=self.momentum,
            beta2=0.99,
            lr=self.rate * share,
            weight_decay=TIE / self.rate,
            eps=self.faint,
            maximize=False,
        )
