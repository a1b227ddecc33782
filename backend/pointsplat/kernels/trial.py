"""The smallest kernel, which shows at install whether numba-cuda works with this machine's card and driver."""

import numpy as np
import torch
from numba import prange

from pointsplat.kernels.portable import Kernel


@Kernel
def _count(numbers: np.ndarray) -> None:
    for i in prange(len(numbers)):
        numbers[i] = i


def run(device: str) -> None:
    numbers = torch.zeros(4, device=device)
    _count([numbers])
    if numbers.tolist() != [0, 1, 2, 3]:
        raise RuntimeError(f"The kernel counted {numbers.tolist()}")
