"""One frame's views in, its Gaussians out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from pointsplat.device import choose_device
from pointsplat.footage.atlas import Atlas
from pointsplat.footage.view import View
from pointsplat.geometry.anchors import cast_anchors
from pointsplat.geometry.carving import carve
from pointsplat.network.model import SHIPPED, digest, load_model
from pointsplat.network.pixels import Pixels
from pointsplat.network.published import Published, load_published
from pointsplat.quality import Quality
from pointsplat.splats.gaussians import Gaussians

Report = Callable[[str, float], None]


class Pipeline:
    def __init__(self, device: str = "auto", model: Path | str | None = None) -> None:
        path = Path(model) if model else SHIPPED
        self.device = choose_device(device)
        load = load_published if path.suffix.lower() in (".pt", ".pth", ".ckpt") else load_model
        self.model = load(path).to(self.device).requires_grad_(False)
        self.model_id = digest(path)

    def reconstruct(
        self, views: Sequence[View], quality: Quality, report: Report = lambda *_: None
    ) -> Gaussians[np.ndarray]:
        report("carving", 0.0)
        atlas = Atlas.of(views).to(self.device)
        hull = carve(atlas)
        if isinstance(self.model, Published):
            return self.model(atlas, cast_anchors(atlas, hull.doubled(), 70_000)).map(lambda v: v.cpu().numpy())
        report("tightening", 0.2)
        pixels = Pixels.of(atlas)
        surface = self.model.tightener(atlas, pixels, hull)
        report("ray casting", 0.6)
        anchors = cast_anchors(atlas, surface, 70_000)
        report("predicting", 0.8)
        gaussians = self.model.painter(self.model.painter.prepare(atlas, pixels, anchors))
        return gaussians.map(lambda values: values.cpu().numpy())
