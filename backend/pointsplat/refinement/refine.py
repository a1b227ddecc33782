"""Gradient descent on the input views, one view a step."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice

import numpy as np
from torch import Tensor

from pointsplat.refinement.adam import Adam, descend
from pointsplat.refinement.cameras import CameraErrors
from pointsplat.refinement.fit import Fit
from pointsplat.refinement.replay import Draw, Schedule, take_steps
from pointsplat.refinement.targets import Target
from pointsplat.render import render
from pointsplat.splats.constants import Correction
from pointsplat.splats.gaussians import Gaussians

RATES = {
    "lifts": 0.066,
    "means": 0.06,
    "scales": 0.09,
    "rotations": 0.012,
    "opacities": 0.4,
    "sh": 0.008,
    "sheen": 0.005,
}
PACED_STEPS = 192  # that the rates suit
MOMENTUM = 0.5  # with more, Gaussians swing about their places
# Splats blend in the order of their centres' depths, so colours fitted to one order are noisy in the next.
LEAN = 0.4  # radians, at most, from a view to the one in whose order it is drawn
FAINT = 0.01  # the gradient of a Gaussian that is barely seen
FAINT_POSE = 1.8  # per root of its pixels, that of a camera that is barely off; a good calibration is left alone
POSE_RATE, GAIN_RATE = 0.3, 0.002
SETTLING = 0.125  # of the steps
FAINTEST_KEPT = 0.02  # opacity
VISITS, MOST_STEPS = 8, 300  # of each camera, and in all, to find the cameras' corrections


def refine(
    start: Gaussians[Tensor],
    spacing: float,
    targets: Sequence[Target],
    steps: int,
    degree: int,
    report: Callable[[float], None],
) -> Gaussians[Tensor]:
    """`spacing` is the usual distance between the Gaussians, and `degree` that of the harmonics to fit."""
    fit, schedule = Fit(start, spacing, degree), _schedule(len(targets), steps, report)
    optimisers = _optimisers(fit, calm=min(PACED_STEPS / steps, 1) ** 1.5)

    def step(chosen: Sequence[Adam], target: Target, draw: Draw, share: Tensor | float, lean: Tensor | float) -> None:
        descend(chosen, target.loss(draw(fit.gaussians(), lean=lean * target.across)), share)

    # At first only the smooth field moves the outline. Single Gaussians would reach for each mask, and grow fur.
    smooth = [optimisers[name] for name in ("lifts", "sh")]
    take_steps(partial(step, smooth), targets, islice(schedule, int(SETTLING * steps)), start)
    settled = fit.result()
    targets = [target.reconciled(render(settled, target.camera)) for target in targets]
    take_steps(partial(step, list(optimisers.values())), targets, schedule, settled)
    result = fit.result()
    kept = (result.opacities >= FAINTEST_KEPT).nonzero()[:, 0]
    return result.map(lambda values: values[kept])


def find_corrections(
    start: Gaussians[Tensor], spacing: float, targets: Sequence[Target], report: Callable[[float], None]
) -> dict[str, Correction]:
    """A short refinement in which each camera has its own gain, shift and roll."""
    cameras = [target.camera for target in targets]
    fit, errors = Fit(start, spacing, 0), CameraErrors(cameras, start.means, spacing)
    faint = FAINT_POSE * float(np.median([len(target.pixels) for target in targets])) ** 0.5
    optimisers = [
        *_optimisers(fit).values(),
        Adam(errors.poses, POSE_RATE, faint),
        Adam(errors.gains, GAIN_RATE, FAINT),
    ]
    for camera, share, _ in _schedule(len(targets), min(VISITS * len(targets), MOST_STEPS), report):
        picture = render(errors.as_seen(fit.gaussians(), camera), cameras[camera])
        descend(optimisers, targets[camera].exposed(errors.gain(camera)).loss(picture), share)
    return {target.camera.name: errors.correction(index, target.gain) for index, target in enumerate(targets)}


def _optimisers(fit: Fit, calm: float = 1.0) -> dict[str, Adam]:
    """`calm` slows the changes to single Gaussians' shapes, with which a long run would memorise the views."""
    rates = RATES | {name: calm * RATES[name] for name in ("means", "scales", "rotations", "opacities")}
    changes = {name: values for name, values in fit.named_parameters() if values.numel()}
    return {name: Adam(values, rates[name], FAINT, MOMENTUM) for name, values in changes.items()}


def _schedule(views: int, steps: int, report: Callable[[float], None]) -> Schedule:
    random = np.random.default_rng(0)
    order = np.concatenate([random.permutation(views) for _ in range(steps // views + 1)])
    for step, view in enumerate(order[:steps].tolist()):
        report(step / steps)
        yield view, 1 - 0.95 * step / steps, random.uniform(-LEAN, LEAN)
