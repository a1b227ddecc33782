"""Where in the world a cutout lies, going by the other cameras' cutouts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from pointsplat.capture.camera import Camera
from pointsplat.capture.layout import Points
from pointsplat.matting.cutout import Cutout, covered
from pointsplat.matting.regions import Flags
from pointsplat.matting.sight import in_frame, pixels_of, rays_of

type ByView = Sequence[Sequence[Cutout]]

DEPTHS = np.geomspace(0.05, 10, 360)  # in widths of the rig
JURY = 24  # cameras that are asked for the depth, at most
MISS = 0.5  # what a camera that sees nothing there weighs against one that sees a match
MOSTLY = 0.5


@dataclass(frozen=True, eq=False)
class Fix:
    core: Points  # [N, 3], on the cutout's rays
    length: float  # in world units
    watching: Flags  # [V]: the camera has it in frame,
    seeing: Flags  # [V]: and some cutout there,
    matching: Flags  # [V]: and one that may show the same thing


def fix_of(seed: Cutout, cameras: Sequence[Camera], cutouts: ByView, matches: ByView) -> Fix | None:
    """None unless enough cameras confirm it. Cutouts that are no match may still hide it, so they count neither way."""
    camera = cameras[seed.view]
    rays, angle = rays_of(camera, seed.samples), seed.length / camera.fx
    width = max(np.linalg.norm(other.position - camera.position) for other in cameras)
    points = camera.position + width * DEPTHS[:, None, None] * rays
    votes = np.zeros(points[..., 0].size)
    for view in set(np.linspace(0, len(cameras) - 1, JURY).round().astype(int)) - {seed.view}:
        pixels = pixels_of(cameras[view], points.reshape(-1, 3))
        (framed,) = np.nonzero(in_frame(pixels))
        votes[framed] += covered(matches[view], pixels[framed]) - MISS * ~covered(cutouts[view], pixels[framed])
    core = points[_depths(votes.reshape(points.shape[:2]), angle), np.arange(len(rays))]

    watching, seeing, matching = np.zeros((3, len(cameras)), bool)
    for view, other in enumerate(cameras):
        pixels = pixels_of(other, core)
        pixels = pixels[in_frame(pixels)]
        if len(pixels) > len(core) / 4:
            watching[view] = True
            seeing[view], matching[view] = (covered(own[view], pixels).mean() > MOSTLY for own in (cutouts, matches))
    if seeing.sum() < MOSTLY * watching.sum() or matching.sum() < max(2, watching.sum() / 3):
        return None
    return Fix(core, angle * float(np.linalg.norm(core.mean(0) - camera.position)), watching, seeing, matching)


def _depths(votes: np.ndarray, angle: float) -> np.ndarray:
    """Each ray's best depth [N] by the votes [D, N], within one slab as thick as a third of the thing's length."""
    reach = 1 + round(angle / 6 / np.log(DEPTHS[1] / DEPTHS[0]))
    # The plain votes settle ties in favour of the thing's middle.
    middle = (ndimage.maximum_filter1d(votes, 2 * reach + 1, axis=0) + 0.2 * votes).sum(1).argmax()
    slab = np.clip(middle + np.array(sorted(range(-reach, reach + 1), key=abs)), 0, len(votes) - 1)
    return slab[votes[slab].argmax(0)]
