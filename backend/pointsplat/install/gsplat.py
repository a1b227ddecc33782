"""Compiles gsplat once, from its source distribution. Its wheel would compile in every backend that starts."""

import os
import re
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pointsplat.install.builds import Gpu
from pointsplat.install.uv import Uv

_MEMORY_PER_COMPILER = 4 * 2**30


def find_toolkits() -> dict[int, Path]:
    """The CUDA toolkits that could build gsplat, by major version. It is reported not to build with MSVC."""
    if sys.platform != "linux":
        return {}
    nvcc = shutil.which("nvcc")
    usual = [*sorted(Path("/usr/local").glob("cuda*")), *([Path(nvcc).resolve().parents[1]] if nvcc else [])]
    toolkits = {}
    for home in [Path(chosen)] if (chosen := os.environ.get("CUDA_HOME")) else usual:
        with suppress(OSError):
            version = re.search(rb"#define CUDART_VERSION +(\d+)", (home / "include/cuda_runtime_api.h").read_bytes())
            if version and (home / "bin/nvcc").exists():
                toolkits[int(version[1]) // 1000] = home
    return toolkits


def build_gsplat(uv: Uv, gpu: Gpu, toolkit: Path, report: Callable[[float], None]) -> None:
    """Leaves gsplat either compiled and loadable, or not installed."""

    def watch(output: str) -> None:
        done, steps = [(0, 1), *re.findall(r"\[(\d+)/(\d+)\] ", output)][-1]  # ninja's count
        report(int(done) / int(steps))

    uv.install("--no-build", "ninja", "setuptools")
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    headers = uv.environment.root.glob("lib/*/site-packages/nvidia/*/include")  # a small toolkit lacks cuBLAS's
    variables = {
        "CUDA_HOME": str(toolkit),
        "CPATH": os.pathsep.join(map(str, headers)),
        "NVCC_APPEND_FLAGS": "-std=c++20",  # PyTorch's headers need it, and gsplat asks for C++17
        "TORCH_CUDA_ARCH_LIST": str(gpu.capability),
        "MAX_JOBS": str(max(1, min(os.cpu_count() or 1, memory // _MEMORY_PER_COMPILER))),
    }
    # uv's cache would keep the result for a PyTorch that it no longer fits. Only --verbose shows ninja's output.
    options = "--no-binary=gsplat", "--no-build-isolation", "--no-cache", "--verbose"
    replace(uv, variables=variables).install(*options, "gsplat", watch=watch)
    uv.keep_if_it_runs("gsplat", "import torch, gsplat.csrc")
