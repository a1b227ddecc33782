"""The part of a frame that runs on the CPU on every machine, and so can overlap the frame before it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from pointsplat.capture.camera import Matrix
from pointsplat.capture.layout import find_up
from pointsplat.footage.atlas import Atlas, pixels_per_view
from pointsplat.footage.flows import Flows
from pointsplat.footage.frame import Frame
from pointsplat.footage.motion import Neighbour
from pointsplat.footage.view import View
from pointsplat.inspection.screening import screen
from pointsplat.recipes import Recipe
from pointsplat.refinement.targets import Target
from pointsplat.splats.constants import Correction

NOTABLE_TURN = np.radians(0.3)
ROUGH = "The calibration is rough, so the cameras were turned to fit their masks: inspect says how far."


@dataclass(frozen=True, eq=False)
class Prepared:
    """All that the later stages read."""

    atlas: Atlas
    flows: Flows | None
    targets: list[Target]  # one for each of the atlas's cameras, if the recipe refines
    notices: list[str]

    def to(self, device: torch.device) -> "Prepared":
        """The targets stay, as what is uploaded while inferring can be in no gradient."""
        return replace(self, atlas=self.atlas.to(device), flows=self.flows and self.flows.to(device))


def prepare(
    views: Sequence[View],
    neighbours: Sequence[Neighbour],
    recipe: Recipe,
    corrections: Mapping[str, Correction],
    stage: Matrix | None,
) -> Prepared:
    notices = [ROUGH] if any(np.linalg.norm(each.turn) > NOTABLE_TURN for each in corrections.values()) else []
    frame = Frame.of(views, neighbours, corrections, recipe.pixels or pixels_per_view(len(views)))
    views = screen(frame.views, notices.append, stage)
    atlas = Atlas.of(views)
    flows = Flows.of(atlas.cameras, frame.flows) if frame.flows else None
    return Prepared(atlas, flows, _targets(views) if recipe.steps else [], notices)


def _targets(views: Sequence[View]) -> list[Target]:
    up = find_up([view.camera for view in views])
    return [Target.of(view, up) for view in views]
