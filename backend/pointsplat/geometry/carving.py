"""Space carving: from masks to the visual hull, with no hint of bounds, units or up axis."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from numba import prange
from torch import Tensor

from pointsplat.capture.camera import Matrix
from pointsplat.capture.layout import find_up, turn_upright
from pointsplat.device import like
from pointsplat.errors import PointSplatError
from pointsplat.footage.atlas import Atlas, EmptyHull
from pointsplat.geometry.field import Field, Grid, eighths_of
from pointsplat.geometry.phantoms import ghosts
from pointsplat.geometry.silhouettes import judge
from pointsplat.kernels.portable import Kernel

TRUNCATION = 4.0  # voxels
SEARCH_CELLS = 32  # along each side of the first cube
MAX_SPLITS = 8
CELLS_TO_MEASURE = 3_000  # inside the hull, before its area and volume are trusted
CELL_RADIUS = 1.0  # half a diagonal, and some more for perspective
VOXELS_PER_THICKNESS = 3.4  # about 14 mm on a person, however many people there are
SURFACE_VOXELS = (9_000, 30_000)  # these bound the cost
FINEST_VOXEL = 1.4  # pixels; finer ones cost more and score worse
MAX_VOXELS = 3_000_000
VOXEL_LEEWAY = 1.26  # how far a subject may outgrow its take's voxels before they are widened
EMPTY_HULL = "The masks have no volume in common, so the hull is empty: check the calibration and the masks."
EMPTY_STAGE = "The cameras see no subject inside the stage box: move or enlarge it."


def carve(
    atlas: Atlas,
    detail: float = 1.0,
    upright: Matrix | None = None,
    voxel: float | None = None,
    stage: Matrix | None = None,
) -> Field:
    """The hull, on a grid sized to the subject and turned by `upright` [3, 3].

    The voxels are `voxel` wide if that suits the subject, and are then divided by `detail`.
    `stage` [4, 4] takes the cube from -1 to 1 to the box that holds the subject.
    """
    whole = _rig_grid(atlas, turn_upright(find_up(atlas.cameras)) if upright is None else upright)
    grid, cells, distances = _search(atlas, whole, stage)
    if not (distances < 0).any():
        raise EmptyHull(EMPTY_HULL if stage is None else EMPTY_STAGE)
    cells = cells[distances < CELL_RADIUS]
    corner = cells.amin(0) - 2
    occupied = torch.zeros((cells.amax(0) + 3 - corner).int().tolist(), device=cells.device)
    occupied[(cells - corner).long().unbind(1)] = 1
    width = grid.voxel * max(_voxel_width(distances), (occupied.numel() / MAX_VOXELS) ** (1 / 3))
    width = max(width, min(FINEST_VOXEL * atlas.pixel, voxel or math.inf))  # an actor who walks away keeps theirs
    if voxel:
        width = voxel * VOXEL_LEEWAY ** int(math.log(width / voxel, VOXEL_LEEWAY))
    step = width / detail / grid.voxel

    grid = grid.rebased(corner, step)
    start = -grid.first_voxel % 1
    grid = grid.rebased(torch.from_numpy(start), 1)
    near = resampled(F.max_pool3d(occupied[None], 3, 1, 1)[0] > 0, step, start * step)
    field = torch.full(near.shape, TRUNCATION, device=cells.device)
    field[near] = _hull_distances(atlas, grid, near.nonzero().float(), stage).clamp(-TRUNCATION, TRUNCATION)
    return Field(grid, field, torch.zeros_like(field))


def resampled(volume: Tensor, step: float, start: Matrix) -> Tensor:
    """The nearest values of a volume [X, Y, Z] at every `step` voxels from `start` [3]."""
    shape = [max(math.floor((side - 1 - first) / step) + 1, 0) for side, first in zip(volume.shape, start, strict=True)]
    result = volume.new_empty(shape)
    _resample([result], volume, *(float(value) for value in (step, *start + 0.5)))
    return result


@Kernel
def _resample(result: np.ndarray, volume: np.ndarray, step: float, x: float, y: float, z: float) -> None:
    for row in prange(result.shape[0] * result.shape[1]):
        i, j = np.int64(row) // result.shape[1], np.int64(row) % result.shape[1]
        for k in range(result.shape[2]):
            result[i, j, k] = volume[int(x + i * step), int(y + j * step), int(z + k * step)]


def _search(atlas: Atlas, grid: Grid, stage: Matrix | None) -> tuple[Grid, Tensor, Tensor]:
    """Splits the cells that may hold some of the hull until they can measure it. Returns them with their distances."""
    device = atlas.outline.device
    cells = torch.ones((SEARCH_CELLS,) * 3, device=device).nonzero().float()
    for _ in range(MAX_SPLITS):
        cells = cells[_staged(judge(atlas, grid, cells, CELL_RADIUS).hull_distances, grid, cells, stage) < CELL_RADIUS]
        grid, cells = grid.rebased(torch.full((3,), -0.25), 0.5), eighths_of(cells)
        distances = _hull_distances(atlas, grid, cells, stage)
        if (distances < 0).sum() >= CELLS_TO_MEASURE:
            break
    return grid, cells, distances


def _rig_grid(atlas: Atlas, upright: Matrix) -> Grid:
    """An upright cube that reaches every camera from the subject."""
    centre = atlas.middle
    reach = float(np.linalg.norm([camera.position - centre for camera in atlas.cameras], axis=1).max())
    if reach == 0:
        raise PointSplatError("All cameras stand in the same place: check the calibration.")
    return Grid(upright.T, centre - upright.T @ np.full(3, reach), 2 * reach / (SEARCH_CELLS - 1))


def _hull_distances(atlas: Atlas, grid: Grid, points: Tensor, stage: Matrix | None) -> Tensor:
    verdicts = judge(atlas, grid, points)
    distances = _staged(verdicts.hull_distances, grid, points, stage)
    near = (distances < TRUNCATION / 2).nonzero()[:, 0]
    return distances.index_fill(0, near[ghosts(atlas, grid, points[near], verdicts.witnesses[near])], TRUNCATION)


def _staged(distances: Tensor, grid: Grid, points: Tensor, stage: Matrix | None) -> Tensor:
    """Distances [N] to a solid, as those to its part inside the stage's box."""
    if stage is None:
        return distances
    to_cube = like(points, (np.linalg.inv(stage) @ grid.to_world)[:3])
    beyond = (torch.addmm(to_cube[:, 3], points, to_cube[:, :3].T).abs() - 1) / to_cube[:, :3].norm(dim=1)
    return distances.maximum(beyond.amax(1))


def _voxel_width(distances: Tensor) -> float:
    """In cells, from the distances [N] of the cells in and around the hull."""
    volume, area = int((distances < 0).sum()), max(int((distances.abs() < 0.5).sum()), 1)
    coarsest, finest = (math.sqrt(area / count) for count in SURFACE_VOXELS)
    return min(max(volume / area / VOXELS_PER_THICKNESS, finest), coarsest)
