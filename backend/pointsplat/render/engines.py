"""Chooses the engine for a device."""

import torch
from torch import Tensor

from pointsplat.capture.camera import Camera
from pointsplat.render import cuda
from pointsplat.render.cpu import engine as cpu
from pointsplat.splats.gaussians import Gaussians


def render(gaussians: Gaussians[Tensor], camera: Camera, classic: bool = False, lean: Tensor | None = None) -> Tensor:
    """Premultiplied linear RGB and alpha [H, W, 4], in float32 on the Gaussians' device.

    Differentiable in all five fields. Quaternions need not have unit length. With `classic`, it blends as
    the original 3DGS code and most viewers do, and the colour is premultiplied sRGB. Splats blend in their
    order along the camera's axis, to which `lean` [3] is added.
    """
    device = gaussians.means.device
    gaussians = gaussians.map(Tensor.float)
    if cuda.runs_on(device) and len(gaussians.means):  # gsplat crashes on none
        return cuda.render(gaussians, cuda.Viewpoint.of([camera], device)[0], classic, lean)[0]
    return cpu.render(gaussians.map(Tensor.cpu), camera, classic, lean).to(device)


def engine_report(device: torch.device) -> str:
    """Which engine `render` uses for tensors on `device`, and why."""
    fallback = f"numba on the CPU (threads: {cpu.thread_count()})"
    if device.type == "cpu":
        return fallback
    obstacle = cuda.obstacle() if device.type == "cuda" else f"gsplat does not run on {device.type.upper()}"
    return f"{fallback}, because {obstacle}" if obstacle else "gsplat on CUDA"
