"""Between sRGB and linear light."""

import torch
import torch.nn.functional as F
from torch import Tensor

KNEE, SLOPE, OFFSET, GAMMA = 0.04045, 12.92, 0.055, 2.4  # sRGB is a line below the knee, and a power above


def to_linear(srgb: Tensor) -> Tensor:  # [...]
    curve = ((srgb.clamp_min(KNEE) + OFFSET) / (1 + OFFSET)) ** GAMMA
    return torch.where(srgb < KNEE, srgb / SLOPE, curve)


def to_srgb(linear: Tensor) -> Tensor:  # [...]
    # On the CPU, `where`, `**` and the gradient of `clamp` are several times slower than these.
    above = F.threshold(linear, KNEE / SLOPE, KNEE / SLOPE)
    return torch.add((1 + OFFSET) * torch.exp(above.log() / GAMMA) - OFFSET, linear - above, alpha=SLOPE)


def over(
    picture: Tensor,  # [H, W, 4], from `render`
    background: Tensor | float,  # sRGB: a grey level, [3] or [H, W, 3]
) -> Tensor:  # [H, W, 3], sRGB; not clipped, so that colours above 1 keep their gradient
    """Lays the picture over a background as a matte is laid: encoded first, then blended."""
    premultiplied, alpha = picture.split([3, 1], dim=-1)
    return to_srgb(premultiplied / alpha.clamp_min(1e-6)) * alpha + background * (1 - alpha)
