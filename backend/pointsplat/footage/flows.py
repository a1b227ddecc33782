"""The optical flow of all views in one tensor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor

from pointsplat.capture.camera import Camera
from pointsplat.footage.motion import Flow


@dataclass(frozen=True, eq=False)
class Flows:
    cameras: tuple[Camera, ...]  # of the flows' own pictures
    pictures: Tensor  # [V, 4]: the first row of `speeds`, width, height, and 1 if the flow is known
    speeds: Tensor  # [P, 2], pixels a second

    @staticmethod
    def of(cameras: Sequence[Camera], found: Mapping[str, Flow]) -> "Flows":
        flows = [found.get(camera.name, Flow(camera, np.zeros((1, 1, 2), np.float32))) for camera in cameras]
        speeds = [flow.speeds.reshape(-1, 2) for flow in flows]
        starts = accumulate(map(len, speeds), initial=0)
        pictures = [(s, *f.speeds.shape[1::-1], f.camera.name in found) for f, s in zip(flows, starts, strict=False)]
        return Flows(tuple(flow.camera for flow in flows), torch.tensor(pictures), torch.from_numpy(np.vstack(speeds)))

    def to(self, device: torch.device) -> "Flows":
        return Flows(self.cameras, self.pictures.to(device), self.speeds.to(device))

    def at(self, views: Tensor, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The speeds [..., 2] nearest to pixels [..., 2] of views [...], and whether they are known [...]."""
        start, size, known = self.pictures[views].split([1, 2, 1], -1)
        x, y = pixels.clamp(min=0).minimum(size - 1).long().unbind(-1)
        return self.speeds[start[..., 0] + y * size[..., 0] + x], known[..., 0]
