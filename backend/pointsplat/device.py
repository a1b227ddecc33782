"""Where the pipeline computes, and in what precision."""

import re
from functools import cache

import torch
from numpy.typing import ArrayLike
from torch import nn

from pointsplat.errors import PointSplatError


def choose_device(name: str = "auto") -> torch.device:
    """`auto` is CUDA, else Apple's MPS, else the CPU."""
    cards = 0 if name == "cpu" or _cuda_obstacle() else torch.cuda.device_count()
    present = {"cuda": cards, "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    if name == "auto":
        name = next(kind for kind, count in present.items() if count)
    kind, _, index = name.partition(":")
    if kind not in present or not (index or "0").isdecimal():
        raise PointSplatError(f"'{name}' is not a device: choose auto, cpu, mps, cuda or cuda:N.")
    if int(index or 0) >= present[kind]:
        raise PointSplatError(f"This machine has no device '{name}' that PyTorch can use.")
    return torch.device(name)


def gpu_report() -> str:
    """The GPU that `auto` takes, or why there is none."""
    if torch.backends.mps.is_available():
        return "Apple's, through Metal"
    return f"none, because {obstacle}" if (obstacle := _cuda_obstacle()) else torch.cuda.get_device_name()


def _cuda_obstacle() -> str | None:
    """PyTorch also counts the cards that it cannot run on."""
    if not torch.backends.cuda.is_built():
        return "this build of PyTorch has no CUDA"
    if not torch.cuda.device_count():
        return "PyTorch finds no NVIDIA card"
    if not torch.cuda.is_available():
        return f"the NVIDIA driver does not support CUDA {torch.version.cuda}"
    major, minor = torch.cuda.get_device_capability()
    oldest = min((int(number) for number in re.findall(r"sm_(\d+)", " ".join(torch.cuda.get_arch_list()))), default=0)
    return f"the {torch.cuda.get_device_name()} is too old for this PyTorch" if 10 * major + minor < oldest else None


def like(tensor: torch.Tensor, values: ArrayLike) -> torch.Tensor:
    """As `tensor.new_tensor(values)`, which on CUDA would first wait for all work to end."""
    return upload(torch.tensor(values, dtype=tensor.dtype), tensor.device)


def upload(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    return tensor.to(device, non_blocking=device.type == "cuda")  # CUDA copies it aside at once, and Metal does not


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast("cuda" if device.type == "cuda" else "cpu", torch.bfloat16, enabled=has_bfloat16(device))


def frozen[Network: nn.Module](network: Network, device: torch.device) -> Network:
    """On the device, with its layers' weights rounded once, as `mixed_precision` would round them at every use."""
    for layer in network.to(device).requires_grad_(False).modules():
        for weights in layer.parameters(recurse=False):
            if has_bfloat16(device) and (weights.ndim == 2 or isinstance(layer, nn.Linear)):
                weights.data = weights.bfloat16()
    return network


@cache
def has_bfloat16(device: torch.device) -> bool:
    """In hardware; emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
