"""One frame's views in, its Gaussians out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from pointsplat.capture.camera import Matrix
from pointsplat.capture.layout import find_up, turn_upright
from pointsplat.device import choose_device, frozen, like
from pointsplat.footage.atlas import Atlas, EmptyHull
from pointsplat.footage.motion import Neighbour
from pointsplat.footage.view import View
from pointsplat.geometry.anchors import Anchors, cast_anchors, least_side
from pointsplat.geometry.carving import carve
from pointsplat.geometry.colouring import Colouring, colour
from pointsplat.geometry.field import Field, averaged
from pointsplat.geometry.grading import COARSE, FINE, graded
from pointsplat.geometry.velocity import velocities
from pointsplat.inspection.alignment import aligning_turns
from pointsplat.network.model import SHIPPED, digest, load_model
from pointsplat.network.pixels import Pixels
from pointsplat.network.published import Published, load_published
from pointsplat.preparation import Prepared, prepare
from pointsplat.quality import Quality
from pointsplat.recipes import MEASURING, RECIPES, Recipe
from pointsplat.refinement.cameras import as_turn, composed
from pointsplat.refinement.refine import find_corrections, refine
from pointsplat.refinement.targets import Target
from pointsplat.splats.constants import Constants, Correction
from pointsplat.splats.gaussians import Gaussians

OnProgress = Callable[[str, float], None]  # the stage, and the frame's share that is done; it may raise to cancel

NO_GAUSSIANS = Gaussians(*(np.empty((0, *shape), np.float32) for shape in ((3,), (3,), (4,), (), (1, 3))))


def _unreported(*_: object) -> None:
    pass


@dataclass(frozen=True, eq=False)
class Sketch:
    """A frame before refinement."""

    gaussians: Gaussians[Tensor]
    anchors: Anchors  # of the whole surface; the coarse ones, if it is graded
    gains: Tensor  # [V, 3], which bring each view to the rig's mean exposure

    def targets(self, frame: Prepared) -> list[Target]:
        return [target.to(gain.device).exposed(gain) for target, gain in zip(frame.targets, self.gains, strict=True)]


class Pipeline:
    def __init__(self, device: str = "auto", model: Path | str | None = None) -> None:
        path = Path(model or SHIPPED)
        load = load_published if path.suffix.lower() == ".pt" else load_model
        self.device = choose_device(device)
        self.model = frozen(load(path), self.device)
        self.model_id = digest(path)

    def constants(
        self, views: Sequence[View], report: OnProgress = _unreported, stage: Matrix | None = None
    ) -> tuple[Constants, Gaussians[np.ndarray]]:
        """Measures what all of a take's frames share, on one of them. Also returns a draft of that one."""

        def measuring(*_: object) -> None:
            report("measuring", 0.0)

        measuring()
        turns = {name: Correction(as_turn(turn)) for name, turn in aligning_turns(views, stage).items()}
        frame = prepare(views, (), MEASURING, turns, stage)
        sketch = self._sketch(frame, MEASURING, None, stage, measuring)
        found = find_corrections(sketch.gaussians, sketch.anchors.world_spacing, sketch.targets(frame), measuring)
        cameras = turns | {name: composed(turns.get(name, Correction()), then) for name, then in found.items()}
        grid, pixels = sketch.anchors.field.grid, int(np.median([view.subject_pixels for view in views]))
        upright = as_turn(Rotation.from_matrix(grid.rotation.T))
        side = max(sketch.anchors.side, least_side(frame.atlas))
        return Constants(upright, 2 * grid.voxel, side, pixels, cameras), _on_cpu(sketch.gaussians)

    def reconstruct(
        self,
        views: Sequence[View],
        quality: Quality,
        report: OnProgress = _unreported,
        notify: Callable[[str], None] = _unreported,
        constants: Constants | None = None,
        stage: Matrix | None = None,
        neighbours: Sequence[Neighbour] = (),
    ) -> Gaussians[np.ndarray]:
        """Without `constants`, the frame has a grid of its own and the cameras stand as they were calibrated."""
        preparing = partial(prepare, views, neighbours, RECIPES[quality], constants.cameras if constants else {}, stage)
        return self.complete(preparing, quality, report, notify, constants, stage)

    def complete(
        self,
        frame: Prepared | Callable[[], Prepared],
        quality: Quality,
        report: OnProgress,
        notify: Callable[[str], None],
        constants: Constants | None,
        stage: Matrix | None,
    ) -> Gaussians[np.ndarray]:
        """As `reconstruct`, for a caller that may have prepared the frame earlier."""
        recipe = RECIPES[quality]
        share = 1 / (1 + recipe.steps / 50)  # of the time, that comes before refinement
        report("preparing", 0.0)
        try:
            frame = frame() if callable(frame) else frame
            for notice in frame.notices:
                notify(notice)
            sketch = self._sketch(frame, recipe, constants, stage, lambda name, done: report(name, done * share))
        except EmptyHull:
            if constants is None:
                raise
            return NO_GAUSSIANS  # the rig has found a subject before, so this one has left
        if not recipe.steps:
            return _on_cpu(sketch.gaussians)

        def refining(done: float) -> None:
            report("refining", share + done * (1 - share))

        refining(0.0)
        spacing, degree = sketch.anchors.world_spacing, recipe.degree(len(frame.targets))
        return _on_cpu(refine(sketch.gaussians, spacing, sketch.targets(frame), recipe.steps, degree, refining))

    @torch.inference_mode()
    def _sketch(
        self, frame: Prepared, recipe: Recipe, constants: Constants | None, stage: Matrix | None, report: OnProgress
    ) -> Sketch:
        report("carving", 0.05)
        frame = frame.to(self.device)
        atlas = frame.atlas
        hulls = [_carve(atlas, turn, detail, constants, stage) for turn, detail in recipe.grids]
        report("tightening", 0.1)
        pixels = Pixels.of(atlas)
        surface = self._tighten(atlas, pixels, hulls)
        report("ray casting", 0.7)
        side, subject_pixels = (constants.side, constants.pixels) if constants else (None, 0)
        budget = recipe.budget(subject_pixels)
        grading = recipe.graded and not isinstance(self.model, Published)  # it was trained on whole surfaces
        anchors = cast_anchors(atlas, surface, int(COARSE * budget) if grading else budget, side)
        fine = cast_anchors(atlas, surface, int(FINE * budget), side) if grading else None
        report("predicting", 0.8)
        colouring = colour(atlas, anchors, _gains(atlas, constants))
        if fine is None:
            gaussians = self._predict(frame, pixels, anchors, colouring)
        else:
            parts = graded(anchors, colouring.colours, fine, budget)
            painted = [self._predict(frame, pixels, part, colour(atlas, part, colouring.gains)) for part in parts]
            gaussians = Gaussians.joined(painted, torch.cat)
        return Sketch(gaussians, anchors, colouring.gains)

    def _tighten(self, atlas: Atlas, pixels: Pixels, hulls: Sequence[Field]) -> Field:
        if isinstance(self.model, Published):  # it was trained on plain hulls
            return averaged([hull.doubled() for hull in hulls])
        return self.model.tightener(atlas, pixels, *hulls)

    def _predict(self, frame: Prepared, pixels: Pixels, anchors: Anchors, colouring: Colouring) -> Gaussians[Tensor]:
        if isinstance(self.model, Published):
            gaussians = self.model(frame.atlas, anchors)
        else:
            gaussians = self.model.painter(self.model.painter.prepare(frame.atlas, pixels, anchors, colouring))
        return replace(gaussians, velocities=frame.flows and velocities(anchors, colouring.trust[:, :-1], frame.flows))


def _gains(atlas: Atlas, constants: Constants | None) -> Tensor | None:
    if constants is None:
        return None
    return like(atlas.outline, [constants.cameras.get(c.name, Correction()).gain for c in atlas.cameras])


def _carve(atlas: Atlas, turn: float, detail: float, constants: Constants | None, stage: Matrix | None) -> Field:
    upright = Rotation.from_rotvec(constants.upright).as_matrix() if constants else turn_upright(find_up(atlas.cameras))
    turned = Rotation.from_euler("z", turn, degrees=True).as_matrix() @ upright
    return carve(atlas, detail, turned, constants.voxel if constants else None, stage)


def _on_cpu(gaussians: Gaussians[Tensor]) -> Gaussians[np.ndarray]:
    return gaussians.map(lambda values: values.cpu().numpy())
