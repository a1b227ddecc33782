"""One loop, written once, compiled for the CPU's cores or for CUDA."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib.util import find_spec
from types import FunctionType
from typing import Any

import numba
import numpy as np
import torch
from numba.core.dispatcher import Dispatcher
from torch import Tensor

from pointsplat.kernels import lanes, one_lane
from pointsplat.kernels.jit import kernel

# A plain literal would turn the arithmetic around it into float64, which most GPUs run many times slower.
single: Any = np.float32  # for constants, which the kernels' annotations count as floats
ZERO, HALF, ONE, TINY = single([0, 0.5, 1, 1e-9])


class Kernel:
    """Wraps a function whose body is a `for i in prange(n)` loop that fills its leading arguments.

    It may work in lanes, of which a CUDA thread has one. Without numba-cuda, and on MPS, the tensors visit the CPU.
    """

    def __init__(self, loop: Callable[..., None]) -> None:
        self.loop, self.on_cpu = loop, kernel(loop)
        self._on_cuda: dict[tuple[object, ...], Callable[..., None]] = {}  # by the arguments' kinds

    def __call__(self, outputs: Sequence[Tensor], *inputs: Tensor | float) -> None:
        """The outputs must be contiguous."""
        arguments = [a.contiguous() if isinstance(a, Tensor) else a for a in inputs]
        if outputs[0].is_cuda and compiles_for_cuda():
            self._launch([*outputs, *arguments], outputs[0].device)
            return
        results = [output.cpu() for output in outputs]
        self.on_cpu(*(a.cpu().numpy() if isinstance(a, Tensor) else a for a in (*results, *arguments)))
        for output, result in zip(outputs, results, strict=True):
            output.copy_(result)

    def _launch(self, arguments: Sequence[Tensor | float], device: torch.device) -> None:
        kinds = device, *[(a.dtype, a.ndim) if isinstance(a, Tensor) else type(a) for a in arguments]
        if kinds not in self._on_cuda:
            from pointsplat.kernels import cuda

            loop = in_one_lane(self.loop, prange=cuda.share)
            loop.__qualname__ = f"{self.loop.__qualname__}_on_cuda"  # which names its cache
            self._on_cuda[kinds] = cuda.compiled(loop, arguments, device)
        self._on_cuda[kinds](arguments)


def in_one_lane(function: Callable[..., Any], **replaced: object) -> Callable[..., Any]:
    """A copy in which lanes are plain numbers, as they are in the parts that it calls."""
    names = {name: function.__globals__[name] for name in function.__code__.co_names if name in function.__globals__}
    names |= {name: getattr(one_lane, name) for name in one_lane.__all__ if names.get(name) is getattr(lanes, name)}
    for name, part in names.items():
        if isinstance(part, Dispatcher):
            names[name] = numba.njit(inline="always", fastmath=True, error_model="numpy")(in_one_lane(part.py_func))
    return FunctionType(function.__code__, function.__globals__ | names | replaced)


@cache
def compiles_for_cuda() -> bool:
    if not torch.cuda.is_available() or find_spec("numba_cuda") is None:
        return False
    vars(np).setdefault("row_stack", np.vstack)  # numba-cuda 0.30 still registers this name, which NumPy 2.5 dropped
    from numba import cuda

    return bool(cuda.is_available())
