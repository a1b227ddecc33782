"""Refusing masks and calibrations that would give a wrong actor rather than none."""

from collections.abc import Sequence

import numpy as np
import torch

from pointsplat.errors import PointSplatError
from pointsplat.footage.atlas import Atlas
from pointsplat.footage.view import View
from pointsplat.geometry.field import Field
from pointsplat.geometry.tiles import tilings

MOST_BORDER = 0.85  # of a frame's border that a subject can cover
LEAST_COVER = 0.5  # of a mask that the hull must cover, in most cameras


def check_masks(views: Sequence[View]) -> None:
    borders = [np.concatenate([*view.mask[[0, -1]], *view.mask.T[[0, -1]]]) for view in views]
    filled = [view for view, border in zip(views, borders, strict=True) if (border > 127).mean() > MOST_BORDER]
    if 2 * len(filled) > len(views):
        raise PointSplatError(
            f"The masks of {len(filled)} cameras, such as camera {filled[0].camera.name}, are white all around "
            "the frame's edge: they must be white on the subject and black elsewhere."
        )


def check_hull(atlas: Atlas, hull: Field) -> None:
    points = (hull.distances < 1).nonzero().float()
    view, x, y = atlas.places[atlas.rgba[:, 3] > 127][::7].T
    covers = []
    for index, tiling in enumerate(tilings(atlas, hull.grid, points)):
        own = view == index
        covers.append(tiling.greatest(torch.ones_like(points[:, 0]), x[own], y[own]).mean())
    cover, typical = torch.stack(covers).nanmedian(0)
    if cover < LEAST_COVER:
        raise PointSplatError(
            f"The cameras disagree on where the subject is, and the hull covers only {cover:.0%} of camera "
            f"{atlas.cameras[typical].name}'s mask: check that the calibration is camera-to-world and fits the footage."
        )
