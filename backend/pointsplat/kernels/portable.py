"""One loop, written once, compiled for the CPU's cores or for CUDA."""

import warnings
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

CUDA_LAUNCH = (2048, 128)  # blocks and threads; each thread strides over its share of the loop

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
        """Left to work out each tensor's type and stream, numba would take longer than the kernel does."""
        from cuda.core.utils import StridedMemoryView
        from numba import cuda

        kinds = tuple((a.dtype, a.ndim) if isinstance(a, Tensor) else type(a) for a in arguments)
        views = (StridedMemoryView.from_dlpack(a, stream_ptr=-1) if isinstance(a, Tensor) else a for a in arguments)
        with cuda.gpus[device.index]:
            if kinds not in self._on_cuda:
                self._on_cuda[kinds] = _compiled_for_cuda(self.loop, arguments)
            self._on_cuda[kinds](*views)


def _compiled_for_cuda(loop: Callable[..., None], arguments: Sequence[Tensor | float]) -> Callable[..., None]:
    from numba import cuda

    share = cuda.jit(device=True)(lambda count: range(cuda.grid(1), count, cuda.gridsize(1)))  # type: ignore[call-arg]
    loop = in_one_lane(loop, prange=share)
    loop.__qualname__ += "_on_cuda"  # which names its cache
    likes = (torch.empty([0] * a.ndim, dtype=a.dtype).numpy() if isinstance(a, Tensor) else a for a in arguments)
    with warnings.catch_warnings(action="ignore"):
        return cuda.jit(tuple(map(numba.typeof, likes)), fastmath=True, cache=True)(loop)[CUDA_LAUNCH]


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
