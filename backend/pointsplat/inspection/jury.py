"""Testing masks against each other: the ray through a pixel of the subject must meet the other cameras' hull."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numba
import numpy as np
import torch
from numpy.typing import NDArray

from pointsplat.capture.layout import meeting_point
from pointsplat.capture.limits import MIN_CAMERAS
from pointsplat.geometry.field import Grid
from pointsplat.geometry.projection import Floats, Ints, frame_clearance, lenses_of, outline_distance, project
from pointsplat.inspection.silhouette import Silhouette
from pointsplat.kernels.jit import per_release

# Lengths count subject widths: the root of the area that the subject shows a camera, about 0.7 m for a person.
TOLERANCE = 0.02  # a ray that misses by this much counts in full
LEAST_STEP = 0.01
CORE = 1.0  # around the subject's depth; here, a point that other cameras have out of frame is believed
STAGE = 0.75  # of the way to the cameras; a ray that passes further out has no such core
QUORUM = MIN_CAMERAS - 1  # other cameras must have any other point in frame
FAR = 1e4


@dataclass(frozen=True)
class Dissent:
    """How one camera differs from the rest, in shares of masks. All are zero in a perfect rig, whatever the subject."""

    excess: float  # of its own mask, that the others' hull does not account for
    harm: float  # of the others' masks, that it alone contradicts
    noise: float  # the others' mean excess among themselves
    miss: float  # in subject widths: the mean distance by which the rays behind `excess` and `harm` miss

    @property
    def total(self) -> float:
        return self.excess + self.harm

    @property
    def thin(self) -> bool:
        """A camera that is out of place errs in a thin band all along the outline. A bad mask errs in a patch."""
        return self.miss < 0.2 * math.sqrt(self.total)

    @property
    def agreement(self) -> float:
        return (1 - self.excess) * (1 - self.harm)


def stage_of(silhouettes: Sequence[Silhouette]) -> Grid:
    """Centred on the subject, and counting subject widths."""
    positions = np.array([one.camera.position for one in silhouettes])
    rays = np.vstack([one.camera.rays(one.samples.mean(0, keepdims=True)) for one in silhouettes])
    centre = meeting_point(positions, rays)
    angles = np.sqrt([len(one.pixels) / (one.camera.fx * one.camera.fy) for one in silhouettes])
    return Grid(np.eye(3), centre, float(np.median(angles * np.linalg.norm(positions - centre, axis=1))) or 1.0)


@dataclass(frozen=True, eq=False)
class Jury:
    members: Sequence[Silhouette]
    stage: Grid
    slack: float = 0.5  # pixels by which a ray may miss a mask: a hard edge is that unsure

    def dissents(self) -> list[Dissent]:
        """One for each member."""
        misses = [self.cast(index, member.samples)[0] for index, member in enumerate(self.members)]
        excess, harm, noise = _blame(np.array([(some / TOLERANCE).clip(0, 1).mean(0) for some in misses]))
        within, without, _ = _blame(np.array([some.clip(0, 1).mean(0) for some in misses]))
        miss = (within + without) / (excess + harm + 1e-9)
        return [Dissent(*row) for row in np.column_stack([excess, harm, noise, miss]).tolist()]

    def weigh(self, stranger: Silhouette) -> Dissent:
        return self.joined_by(stranger).dissents()[-1]

    def misses(self, stranger: Silhouette, pixels: NDArray[np.float64]) -> Floats:
        """[N]: by how much the rays through a stranger's pixels [N, 2] miss the members' hull."""
        return self.joined_by(stranger).cast(len(self.members), pixels)[0][:, -1]

    def joined_by(self, stranger: Silhouette) -> "Jury":
        return replace(self, members=[*self.members, stranger])

    def without(self, member: Silhouette) -> "Jury":
        return replace(self, members=[other for other in self.members if other is not member])

    def cast(self, index: int, pixels: NDArray[np.float64]) -> tuple[Floats, NDArray[np.float64]]:
        """By how much the rays through one member's pixels [N, 2] miss the others' hull, and where they come closest.

        The misses [N, V] have a column for each member, with that member left out. The points [N, 3] are in the world.
        """
        member = self.members[index]
        rays = member.camera.rays(pixels)
        misses, depths = np.full((len(rays), len(self.members)), FAR, np.float32), np.zeros(len(rays))
        _march(misses, depths, rays, index, self.slack, *self._packed)
        return misses, member.camera.position + rays * depths[:, None] * self.stage.voxel

    @cached_property
    def _packed(self) -> tuple[float, Floats, Ints, Floats]:
        """The stage's radius, then the lenses, crops and outlines as an atlas has them."""
        lenses = lenses_of(tuple(one.camera for one in self.members), self.stage, torch.device("cpu")).numpy()
        crops, start = [], 0
        for one in self.members:
            crops.append((start, one.left, one.top, *one.outline.shape[::-1], one.camera.width, one.camera.height))
            start += one.outline.size
        outline = np.concatenate([one.outline.ravel() for one in self.members])
        return float(np.median(np.linalg.norm(lenses[:, 3, :3], axis=1))), lenses, np.array(crops, np.int32), outline


def _blame(errors: NDArray[np.floating]) -> NDArray[np.float64]:
    """From each member's error without each other [V, V]: its own, what it adds to the rest's, and theirs [3, V]."""
    own, others = errors.diagonal().astype(np.float64), len(errors) - 1
    rest = (errors.sum(0, dtype=np.float64) - own) / others
    return np.array([own, (own.sum() - own) / others - rest, rest]).clip(0)


@numba.njit(cache=True, fastmath=True, nogil=True, error_model="numpy")
@per_release
def _march(
    misses: Floats,
    depths: NDArray[np.float64],
    rays: NDArray[np.float64],
    own: int,
    slack: float,
    reach: float,
    lenses: Floats,
    crops: Ints,
    outline: Floats,
) -> None:
    """Sphere tracing from the subject's depth, both ways, until a ray meets the hull. Most do in a few steps."""
    x, y, z = lenses[own, 3, 0], lenses[own, 3, 1], lenses[own, 3, 2]
    for n in range(len(rays)):
        dx, dy, dz = rays[n, 0], rays[n, 1], rays[n, 2]
        middle = max(-(x * dx + y * dy + z * dz), 0.0)
        on_stage = math.sqrt((x + middle * dx) ** 2 + (y + middle * dy) ** 2 + (z + middle * dz) ** 2) < STAGE * reach
        ahead, behind = 0.0, LEAST_STEP
        while misses[n, own] > 0 and min(ahead, behind) < reach:
            offset = min(ahead, behind)
            depth = middle + offset if ahead <= behind else max(middle - offset, 0.0)
            first, second, harshest, witnesses = 0.0, 0.0, own, 0
            for view in range(len(lenses)):
                u, v, pixel = project(lenses, view, x + depth * dx, y + depth * dy, z + depth * dz)
                if view == own or pixel <= 0 or frame_clearance(crops, view, u, v) < 0:
                    continue
                witnesses += 1
                distance = (outline_distance(crops, outline, view, u, v) - slack) * pixel
                if distance > first:
                    first, second, harshest = distance, first, view
                elif distance > second:
                    second = distance
            step = 0.05 * offset
            if (on_stage and offset < CORE) or witnesses >= QUORUM:
                if first < misses[n, own]:
                    misses[n, own], depths[n] = first, depth
                misses[n, harshest] = min(misses[n, harshest], second)
                step = second if misses[n, harshest] > 0 else first
            step = max(0.8 * step, LEAST_STEP * max(offset, 1.0))
            if ahead <= behind:
                ahead += step
            else:
                behind += step
        for view in range(len(lenses)):
            misses[n, view] = min(misses[n, view], misses[n, own])
