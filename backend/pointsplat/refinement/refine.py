"""Gradient descent on the input views, one view a step."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from pointsplat.refinement.adam import Adam
from pointsplat.refinement.fit import Fit
from pointsplat.refinement.targets import Target
from pointsplat.render import render
from pointsplat.splats.gaussians import Gaussians

RATES = {
    "lifts": 0.1,
    "means": 0.02,
    "scales": 0.06,
    "rotations": 0.012,
    "opacities": 0.25,
    "sh": 0.02,
    "sheen": 0.005,
    "poses": 0.3,
    "gains": 0.002,
}
FAINT = 0.01  # the gradient of a Gaussian that is barely seen
FAINT_POSE = 300.0  # that of a camera a small part of a pixel off; a good calibration is left alone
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
    fit = Fit(start, spacing, [target.camera for target in targets], degree)
    optimisers = [
        Adam(changes, RATES[name], FAINT_POSE if name == "poses" else FAINT)
        for name, changes in fit.named_parameters()
        if changes.numel()
    ]
    random = np.random.default_rng(0)
    order = np.concatenate([random.permutation(len(targets)) for _ in range(steps // len(targets) + 1)])
    for step, camera in enumerate(order[:steps].tolist()):
        report(step / steps)
        target = targets[camera]
        loss = target.loss(render(fit.gaussians(camera), target.camera), fit.gain(camera))
        gradients = torch.autograd.grad(loss, [optimiser.changes for optimiser in optimisers])
        for optimiser, gradient in zip(optimisers, gradients, strict=True):
            optimiser.step(gradient, share=1 - 0.95 * step / steps)
    result = fit.result()
    kept = (result.opacities >= FAINTEST_KEPT).nonzero()[:, 0]
    return result.map(lambda values: values[kept])
