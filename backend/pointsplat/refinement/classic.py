"""Refitting a frame for classic viewers, so that they show what Blender shows."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from pointsplat.capture.camera import Camera, look_at
from pointsplat.geometry.rotations import rotate
from pointsplat.refinement.adam import Adam, descend
from pointsplat.render import over, render
from pointsplat.splats.gaussians import Gaussians
from pointsplat.splats.harmonics import spread_directions

STEPS = 60
RATES = {"means": 0.035, "scales": 0.02, "rotations": 0.01, "opacities": 0.12, "sh": 0.018}  # lengths are in pixels
FAINT = 0.001  # the gradient of a Gaussian that is barely seen
SWELLING = 0.8  # pixels, by which a classic viewer's dilation moves an outline
DISTANCE = 6.0  # of the cameras, in radii of the subject
MAX_SIDE = 2048  # pixels


def refit_classic(
    gaussians: Gaussians[np.ndarray], pixel: float, device: torch.device, report: Callable[[float], None]
) -> Gaussians[np.ndarray]:
    """Fits the classic render to the frame's own render, from all around. It needs no footage.

    The dilation is in pixels, so the fit is for one size on screen: `pixel` is a pixel's width on the subject.
    """
    if not len(gaussians.means):
        return gaussians
    original = gaussians.map(lambda array: torch.tensor(array, device=device))
    normals = rotate(original.rotations, original.means.new_tensor([[0, 0, 1.0]]))
    start = replace(original, means=original.means - SWELLING * pixel * normals)
    changes = replace(start, velocities=None).map(lambda values: torch.zeros_like(values, requires_grad=True))
    optimisers = [Adam(values, RATES[name], FAINT) for name, values in changes.arrays.items()]
    for step, camera in enumerate(_cameras(gaussians, pixel)):
        report(step / STEPS)
        loss = _loss(render(_changed(start, changes, pixel), camera, classic=True), render(original, camera))
        descend(optimisers, loss, share=1 - 0.95 * step / STEPS)
    result = _changed(start, changes, pixel)
    return replace(result, rotations=F.normalize(result.rotations)).map(lambda values: values.numpy(force=True))


def _changed(start: Gaussians[Tensor], changes: Gaussians[Tensor], pixel: float) -> Gaussians[Tensor]:
    return replace(
        start,
        means=torch.add(start.means, changes.means, alpha=pixel),
        scales=start.scales * changes.scales.exp(),
        rotations=start.rotations + changes.rotations,
        opacities=torch.sigmoid(torch.logit(start.opacities, eps=0.002) + changes.opacities),
        sh=start.sh + changes.sh,
    )


def _cameras(gaussians: Gaussians[np.ndarray], pixel: float) -> Iterator[Camera]:
    """One a step, cropped to the subject, or to a part of one that is too large."""
    low, high = np.quantile(gaussians.means, [0.001, 0.999], axis=0).astype(np.float64)
    margin = 4 * (float(np.median(gaussians.scales.max(axis=1))) + pixel)
    centre, distance = (low + high) / 2, DISTANCE * (float(np.linalg.norm(high - low)) / 2 + margin)
    points, focal = gaussians.means[:: 1 + len(gaussians.means) // 4000].clip(low, high), distance / pixel
    random = np.random.default_rng(0)
    for direction in random.permutation(spread_directions(STEPS)):
        camera = Camera("", 0, 0, focal, focal, 0, 0, look_at(centre + distance * direction, centre))
        seen = camera.project(points)[:, :2]
        span = np.ptp(seen, axis=0) + 2 * margin / pixel
        size = np.minimum(span, MAX_SIDE)
        corner = seen.min(axis=0) - margin / pixel + random.uniform(0, span - size)
        yield camera.cropped(*corner, *np.ceil(size).astype(int).tolist())


def _loss(classic: Tensor, wanted: Tensor) -> Tensor:  # both [H, W, 4]
    """The squared error over a grey, and of the matte, which together cover every background."""
    colour, alpha = classic.split([3, 1], dim=-1)
    errors = colour + 0.5 * (1 - alpha) - over(wanted, 0.5)
    return errors.square().sum() + (alpha - wanted[..., 3:]).square().sum()
