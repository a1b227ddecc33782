"""A frame's file, in either of the formats that a take may use."""

from pathlib import Path

import numpy as np

from pointsplat.splats.gaussians import Gaussians
from pointsplat.splats.ply import read_ply, write_ply
from pointsplat.splats.spz import read_spz, write_spz

EMPTY_BYTES = 4096  # a larger file has splats in it


def read_frame(path: Path) -> Gaussians[np.ndarray]:
    return (read_spz if path.suffix.lower() == ".spz" else read_ply)(path)


def write_frame(path: Path, gaussians: Gaussians[np.ndarray]) -> None:
    (write_spz if path.suffix.lower() == ".spz" else write_ply)(path, gaussians)
