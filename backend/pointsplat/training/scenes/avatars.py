"""Rigged people, and the compact file that holds a set of them."""

import hashlib
import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pointsplat.training.scenes.skeleton import BONES

POSITION_STEP = 1e-4  # metres
UV_STEPS = 8192
VALIDATION_EVERY = 12


@dataclass(frozen=True, eq=False)
class Avatar:
    """A closed body in the skeleton's rest pose, with its wig's faces last."""

    name: str
    dressed: bool
    body_faces: int
    positions: NDArray  # [V, 3] int16, in POSITION_STEP
    faces: NDArray  # [F, 3] uint16
    uv: NDArray  # [3F, 2] uint16, in UV_STEPS
    colours: NDArray  # [V, 3] uint8
    bones: NDArray  # [V, 4] uint8
    weights: NDArray  # [V, 4] uint8
    joints: NDArray  # [B, 3], metres
    body_image: NDArray  # the bytes of an image file
    wig_image: NDArray

    def skin_weights(self) -> sparse.csr_array:
        weights = self.weights / self.weights.sum(1, keepdims=True)
        rows = np.arange(0, weights.size + 1, 4)
        return sparse.csr_array((weights.ravel(), self.bones.ravel(), rows), (len(weights), len(BONES)))


def decode(image: NDArray) -> NDArray:
    return np.asarray(cv2.imdecode(image, cv2.IMREAD_COLOR_RGB))


def save_avatars(avatars: list[Avatar], file: Path) -> None:
    """Arrays are stored once each, as differences between rows: avatars share topology, and neighbours are alike."""
    arrays: dict = {}

    def stored(value: object) -> object:
        if not isinstance(value, np.ndarray):
            return value
        key = hashlib.sha256(value.tobytes()).hexdigest()[:16]
        arrays[key] = np.asfortranarray(np.diff(value, axis=0, prepend=0 * value[:1])) if _by_row(value) else value
        return {"array": key}

    index = [{field.name: stored(getattr(avatar, field.name)) for field in fields(Avatar)} for avatar in avatars]
    with file.open("wb") as stream:
        np.savez_compressed(stream, index=json.dumps(index), **arrays)


def load_avatars(file: Path | str, split: Literal["train", "validation"] = "train") -> list[Avatar]:
    with np.load(file) as stored:
        index = json.loads(stored["index"].item())
        arrays = {key: stored[key] for key in stored.files if key != "index"}
    arrays = {key: np.cumsum(a, axis=0, dtype=a.dtype).copy() if _by_row(a) else a for key, a in arrays.items()}
    return [
        Avatar(**{name: arrays[value["array"]] if isinstance(value, dict) else value for name, value in entry.items()})
        for number, entry in enumerate(index)
        if (number % VALIDATION_EVERY == 1) == (split == "validation")
    ]


def _by_row(array: NDArray) -> bool:
    return array.ndim > 1 and array.dtype.kind in "iu"
