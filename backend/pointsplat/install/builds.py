"""Which build of PyTorch suits the machine.

uv's `--torch-backend auto` goes by the driver alone, so it would give an older card a build that has dropped it.
"""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass

from pointsplat.install.commands import CommandError, Commands


@dataclass(frozen=True, order=True)
class Gpu:
    capability: float
    driver: int
    name: str


@dataclass(frozen=True)
class Build:
    name: str  # of its index, as uv knows it
    cuda: int = 0  # the major version
    driver: int = 0  # the oldest
    capabilities: tuple[float, float] = (0, 0)
    last_torch: str = ""  # the last release to have it, if that is older than the locked one

    def runs_on(self, gpu: Gpu | None) -> bool:
        oldest, newest = self.capabilities
        return gpu is not None and gpu.driver >= self.driver and oldest <= gpu.capability <= newest


# In order of preference. PyTorch's RELEASE.md lists them for each release.
CUDA_BUILDS = (
    Build("cu132", 13, 580, (7.5, math.inf)),
    Build("cu126", 12, 525, (5.0, 9.0), last_torch="2.14"),
    Build("cu128", 12, 525, (7.5, math.inf), last_torch="2.11"),
)
PLAIN = Build("cpu")  # on a Mac it has Metal
ON_PYPI = {"linux": CUDA_BUILDS[0], "win32": PLAIN, "darwin": PLAIN}


def find_gpu(commands: Commands) -> Gpu | None:
    """The newest NVIDIA card."""
    try:
        cards = commands.run("nvidia-smi", "--query-gpu=compute_cap,driver_version,name", "--format=csv,noheader")
    except CommandError:
        return None
    found = re.findall(r"^(\d+\.\d+), (\d+)[\d.]*, (.+)", cards, re.M)
    return max((Gpu(float(capability), int(driver), name.strip()) for capability, driver, name in found), default=None)


def choose_build(gpu: Gpu | None, toolkits: Collection[int] = ()) -> Build:
    """gsplat needs a build of the same major version as one of the machine's CUDA `toolkits`."""
    usable = [build for build in CUDA_BUILDS if build.runs_on(gpu)]
    return min(usable, key=lambda build: build.cuda not in toolkits, default=PLAIN)
