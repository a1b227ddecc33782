"""Renders against masked photos, both over white, in the subject's box plus 5%."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.ndimage import binary_erosion
from skimage.metrics import structural_similarity

from pointsplat.evaluation.perceptual import Perceptual
from pointsplat.footage.view import View
from pointsplat.render import over, render
from pointsplat.render.photo import Photo
from pointsplat.splats.gaussians import Gaussians

LEAST_PIXELS = 500  # a view with less of the subject says too little
INNER_MARGIN = 3  # pixels


@dataclass(frozen=True, eq=False)
class Comparison:
    camera: str
    picture: np.ndarray  # [H, W, 3]
    photo: np.ndarray  # [H, W, 3]
    inner: np.ndarray  # [H, W], well inside the mask

    def scores(self, perceptual: Perceptual | None = None) -> dict[str, float]:
        """`psnr` is mostly about the outline, and `psnr_inner` about faces and texture."""
        errors = (self.picture - self.photo) ** 2
        ssim = structural_similarity(self.picture, self.photo, channel_axis=2, gaussian_weights=True, data_range=1)
        scores = {"psnr": _decibels(errors), "psnr_inner": _decibels(errors[self.inner]), "ssim": float(ssim)}
        if perceptual:
            scores["lpips"] = float(perceptual(torch.tensor(self.picture[None]), torch.tensor(self.photo[None])))
        return scores


def compare(gaussians: Gaussians[np.ndarray], views: Sequence[View]) -> list[Comparison]:
    splats, white, comparisons = gaussians.map(torch.tensor), torch.ones(3), []
    for view in views:
        if np.count_nonzero(view.mask > 127) >= LEAST_PIXELS:
            photo = Photo.of(view, white.device, margin=int(0.05 * (max(view.subject_box(0)[2:]) - 1)))
            picture = over(render(splats, photo.camera), white).clamp(0, 1)
            inner = binary_erosion(photo.mask[..., 0].numpy() > 0.5, iterations=INNER_MARGIN)
            comparisons.append(Comparison(view.camera.name, picture.numpy(), photo.over(white).numpy(), inner))
    return comparisons


def mean_scores(rows: Sequence[dict[str, float]]) -> dict[str, float]:
    return {name: float(np.nanmean([row[name] for row in rows])) for name in rows[0]}


def _decibels(squared_errors: np.ndarray) -> float:
    return float(-10 * np.log10(squared_errors.mean() + 1e-10)) if squared_errors.size else np.nan
