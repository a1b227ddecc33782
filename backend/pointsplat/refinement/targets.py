"""What a render is held to in one view."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
import torch.nn.functional as F
from scipy.special import expit
from torch import Tensor

from pointsplat.capture.camera import Camera
from pointsplat.capture.layout import Vector
from pointsplat.footage.outline import outline_distances
from pointsplat.footage.view import View
from pointsplat.render import to_srgb

DISPUTED = 3.0  # pixels outside a mask; further out, the mask is likelier to be wrong than the surface
EXACT = 0.45  # pixels from the render's outline, on average, within which a mask is believed
FRINGE = 1.0  # pixels inside a mask, whose colour may be the background's
FAINTEST = 0.02  # alpha that a colour is divided by
COLOUR_KNEE = 0.008  # errors below this count squared, and those above it linearly
COLOUR_WEIGHT = 4.0  # against the mask


@dataclass(frozen=True, eq=False)
class Target:
    """The M pixels on the subject or just around it."""

    camera: Camera
    across: Tensor  # [3], level and square to its axis
    gain: Tensor  # [3], which `rgb` has had
    pixels: Tensor  # [M], into the camera's H * W
    rgb: Tensor  # [3, M]
    mask: Tensor  # [M]
    purity: Tensor  # [M], how far the colour is the subject's own
    counted: Tensor  # [M], 0 for padding and otherwise 1
    perimeter: Tensor  # of the mask, in pixels

    @staticmethod
    def of(view: View, up: Vector) -> "Target":
        crop = view.cropped(*view.subject_box(int(DISPUTED) + 1))
        outline = outline_distances(crop.mask)
        near = outline < DISPUTED
        rgb, mask = crop.image[near].T.copy() / np.float32(255), crop.mask[near] / np.float32(255)
        purity = mask * expit(-2 * (outline[near] + FRINGE))
        perimeter = np.float32(np.count_nonzero(np.abs(outline) < 1) / 2)
        across = np.cross(crop.camera.to_world[:3, 2], up).astype(np.float32)
        arrays = across, np.ones(3, np.float32), np.flatnonzero(near), rgb, mask, purity, np.ones_like(mask), perimeter
        return Target(crop.camera, *map(torch.as_tensor, arrays))

    @staticmethod
    def alike(targets: Sequence["Target"]) -> "list[Target]":
        """Padded to one shape, which changes no loss."""
        width, height = (max(getattr(each.camera, side) for each in targets) for side in ("width", "height"))
        count = max(len(target.pixels) for target in targets)
        return [target._padded(width, height, count) for target in targets]

    def _padded(self, width: int, height: int, count: int) -> "Target":
        extra, old_width = count - len(self.pixels), self.camera.width
        own = torch.add(self.pixels, self.pixels // old_width, alpha=width - old_width)
        pixels = torch.cat([own, torch.arange(extra, device=own.device)])  # apart, or gradients would queue
        tables = self.rgb, self.mask, self.purity, self.counted
        rgb, mask, purity, counted = (F.pad(table, (0, extra)) for table in tables)
        camera = self.camera.cropped(0, 0, width, height)
        return replace(self, camera=camera, pixels=pixels, rgb=rgb, mask=mask, purity=purity, counted=counted)

    @property
    def tensors(self) -> list[Tensor]:
        return list(vars(self).values())[1:]

    def map(self, function: Callable[[Tensor], Tensor]) -> "Target":
        return Target(self.camera, *map(function, self.tensors))

    def to(self, device: torch.device) -> "Target":
        return self.map(lambda tensor: tensor.to(device))

    def exposed(self, gain: Tensor) -> "Target":
        """`gain` [3] brings the view to the rig's mean exposure."""
        return replace(self, gain=self.gain * gain, rgb=self.rgb * gain[:, None])

    def reconciled(self, picture: Tensor) -> "Target":
        """Moves the mask towards a render [H, W, 4] of the surface that suits all masks, if it lies far off."""
        alpha = picture.view(-1, 4)[self.pixels, 3]
        misfit = (alpha - self.mask).abs().sum() / self.perimeter.clamp(min=1)
        return replace(self, mask=torch.lerp(alpha, self.mask, (EXACT / misfit).clamp(max=1) ** 2))

    def loss(self, picture: Tensor) -> Tensor:
        """For a render [H, W, 4]."""
        layers = picture.view(-1, 4).T.gather(1, self.pixels.expand(4, -1))
        colour, alpha = layers.split([3, 1])
        errors = to_srgb(colour / F.threshold(alpha, FAINTEST, FAINTEST)) - self.rgb
        distances = ((errors * errors).mean(0) + COLOUR_KNEE**2).sqrt()
        misfit = (alpha - self.mask).square() * self.counted
        return torch.addcmul(misfit, distances, self.purity * alpha.detach(), value=COLOUR_WEIGHT).sum()
