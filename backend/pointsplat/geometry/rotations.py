"""Quaternions, as w, x, y, z."""

import numpy as np
import torch
import torch.nn.functional as F
from scipy.spatial.transform import Rotation
from torch import Tensor


def facing(normals: Tensor) -> Tensor:
    """Rotations [N, 4] that turn z to the unit `normals` [N, 3] and keep y level."""
    turn, tilt = torch.atan2(normals[:, 1], normals[:, 0]) / 2, normals[:, 2].clamp(-1, 1).acos() / 2
    a, b, c, d = turn.cos(), turn.sin(), tilt.cos(), tilt.sin()
    return torch.stack([a * c, -b * d, a * d, b * c], 1)


def rotate(rotations: Tensor, vectors: Tensor) -> Tensor:
    """Vectors [..., 3], turned by unit quaternions [..., 4] with as many dimensions."""
    twice = 2 * torch.linalg.cross(rotations[..., 1:], vectors)
    return vectors + rotations[..., :1] * twice + torch.linalg.cross(rotations[..., 1:], twice)


def compose(second: Tensor, first: Tensor) -> Tensor:
    """The rotations [N, 4] that do `first`, then `second`."""
    (a, u), (b, v) = second.split([1, 3], 1), first.split([1, 3], 1)
    return torch.cat([a * b - (u * v).sum(1, keepdim=True), a * v + b * u + torch.linalg.cross(u, v)], 1)


def from_vector(vectors: Tensor) -> Tensor:
    """Rotations [N, 4] about `vectors` [N, 3], by about twice their length in radians."""
    return F.normalize(F.pad(vectors, (1, 0), value=1.0), dim=1)


def from_matrix(matrix: np.ndarray) -> np.ndarray:
    """The rotation [1, 4] of a matrix [3, 3]."""
    return Rotation.from_matrix(matrix).as_quat(scalar_first=True)[None]
