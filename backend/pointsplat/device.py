"""Where the pipeline computes, and in what precision."""

import torch

from pointsplat.errors import PointSplatError


def choose_device(name: str = "auto") -> torch.device:
    """`auto` is CUDA, else Apple's MPS, else the CPU."""
    present = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    if name == "auto":
        name = next(kind for kind, count in present.items() if count)
    kind, _, index = name.partition(":")
    if kind not in present or not (index or "0").isdecimal():
        raise PointSplatError(f"'{name}' is not a device: choose auto, cpu, mps, cuda or cuda:N.")
    if int(index or 0) >= present[kind]:
        raise PointSplatError(f"This machine has no device '{name}' that PyTorch can use.")
    return torch.device(name)


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.bfloat16, enabled=torch.cuda.get_device_capability(device)[0] >= 8)
    return torch.autocast("cpu", torch.bfloat16, enabled=device.type == "cpu" and torch.cpu._is_avx512_bf16_supported())
