"""Running out of memory."""

import gc
import re

import torch

from pointsplat.kernels.graphs import forget_graphs

# The allocators of the CPU, of Metal, of CUDA's own libraries and of OpenCV raise no type of their own.
_WORDINGS = re.compile("out of memory|can't allocate memory|not enough memory|insufficient memory|ALLOC_FAILED", re.I)


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or bool(_WORDINGS.search(str(error)))


def free_memory(device: torch.device) -> None:
    forget_graphs()
    gc.collect()
    if device.type != "cpu":
        getattr(torch, device.type).empty_cache()


def shortage_advice(device: torch.device) -> str:
    """The end of a sentence."""
    advice = "close other programs, lower the quality, or use fewer cameras or smaller images"
    return advice if device.type == "cpu" else f"{advice}, or choose the device cpu"
