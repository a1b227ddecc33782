"""A view as the target of a render."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pointsplat.capture.camera import Camera
from pointsplat.footage.view import View


@dataclass(frozen=True, eq=False)
class Photo:
    camera: Camera
    rgb: Tensor  # [H, W, 3], sRGB
    mask: Tensor  # [H, W, 1]

    @staticmethod
    def of(view: View, device: torch.device, margin: int = 8) -> "Photo":
        """Cropped to the subject."""
        crop = view.cropped(*view.subject_box(margin))
        rgb, mask = (torch.tensor(pixels.copy(), device=device) / 255 for pixels in (crop.image, crop.mask))
        return Photo(crop.camera, rgb, mask[..., None])

    def over(self, background: Tensor) -> Tensor:
        """[H, W, 3]: the subject on an sRGB colour [3]."""
        return torch.lerp(background, self.rgb, self.mask)
