"""One frame's views in, its Gaussians out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from pointsplat.device import choose_device
from pointsplat.errors import PointSplatError
from pointsplat.footage.atlas import Atlas, within_budget
from pointsplat.footage.view import View
from pointsplat.geometry.anchors import cast_anchors
from pointsplat.geometry.carving import carve
from pointsplat.geometry.silhouettes import MIN_WITNESSES
from pointsplat.network.model import SHIPPED, digest, load_model
from pointsplat.network.pixels import Pixels
from pointsplat.quality import Quality
from pointsplat.splats.gaussians import Gaussians

Report = Callable[[str, float], None]


class Pipeline:
    def __init__(self, device: str = "auto", model: str | None = None) -> None:
        path = Path(model) if model else SHIPPED
        self.device = choose_device(device)
        self.model = load_model(path).to(self.device).requires_grad_(False)
        self.model_id = digest(path)

    def reconstruct(self, views: Sequence[View], quality: Quality, report: Report) -> Gaussians[np.ndarray]:
        report("carving", 0.0)
        views = [view for view in views if view.mask.max() > 127]
        if len(views) < MIN_WITNESSES:
            raise PointSplatError("Fewer than three cameras' masks show the subject, so the hull is empty.")
        atlas = Atlas.of([within_budget(view, 80_000) for view in views]).to(self.device)
        hull = carve(atlas)
        report("tightening", 0.2)
        pixels = Pixels.of(atlas)
        surface = self.model.tightener(atlas, pixels, hull)
        report("ray casting", 0.6)
        anchors = cast_anchors(atlas, surface, 70_000)
        report("predicting", 0.8)
        gaussians = self.model.painter(self.model.painter.prepare(atlas, pixels, anchors))
        return gaussians.map(lambda values: values.cpu().numpy())
