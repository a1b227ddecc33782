"""Gradient descent on the input views, one view a step."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from pointsplat.refinement.fit import Fit
from pointsplat.refinement.targets import Target
from pointsplat.render import render
from pointsplat.splats.gaussians import Gaussians

RATES = {
    "lifts": 0.12,
    "means": 0.02,
    "scales": 0.06,
    "rotations": 0.012,
    "opacities": 0.25,
    "sh": 0.02,
    "sheen": 0.005,
    "shifts": 0.02,
    "gains": 0.002,
}
TIE = 0.01  # the share of each change that is taken back at every step: a few cameras cannot pin everything down
FAINT = 0.01  # a gradient below this, from a Gaussian that is barely seen, moves it less than a full step
FAINTEST_KEPT = 0.02  # opacity


def refine(
    start: Gaussians[Tensor],
    spacing: float,
    targets: Sequence[Target],
    steps: int,
    degree: int,
    report: Callable[[float], None],
) -> Gaussians[Tensor]:
    """`spacing` is the usual distance between the Gaussians, and `degree` that of the harmonics to fit."""
    fit = Fit(start, spacing, len(targets), degree)
    groups = [
        {"params": [p], "lr": RATES[name], "weight_decay": TIE / RATES[name]} for name, p in fit.named_parameters()
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), eps=FAINT, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.05, steps)
    random = np.random.default_rng(0)
    order = np.concatenate([random.permutation(len(targets)) for _ in range(steps // len(targets) + 1)])
    for step, camera in enumerate(order[:steps].tolist()):
        report(step / steps)
        target = targets[camera]
        optimiser.zero_grad()
        target.loss(render(fit.gaussians(camera), target.camera), fit.gain(camera)).backward()
        optimiser.step()
        schedule.step()
    result = fit.result()
    kept = (result.opacities >= FAINTEST_KEPT).nonzero()[:, 0]
    return result.map(lambda values: values[kept])
