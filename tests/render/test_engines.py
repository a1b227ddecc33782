import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch

from pointsplat.render import cuda, engine_report


class FailedBuild:
    def __getattr__(self, name):
        raise RuntimeError("Error building extension\nand pages of compiler output")


@pytest.mark.parametrize(
    ("backend", "ending"),
    [
        (None, "on the CPU .*because gsplat is not installed"),
        (SimpleNamespace(_C=None), "on the CPU .*because gsplat found no CUDA toolkit to build with"),
        (FailedBuild(), r"on the CPU .*because gsplat could not be built or loaded \(Error building extension\)"),
        (SimpleNamespace(_C=object()), "gsplat on CUDA"),
    ],
    ids=["missing", "no toolkit", "failed build", "working"],
)
def test_the_report_says_what_became_of_gsplat(backend, ending, monkeypatch):
    monkeypatch.setitem(sys.modules, "gsplat.cuda._backend", backend)
    monkeypatch.setattr(cuda, "obstacle", cuda.obstacle.__wrapped__)
    assert re.search(f"{ending}$", engine_report(torch.device("cuda")))


def test_the_report_explains_mps():
    assert engine_report(torch.device("mps")).endswith("because gsplat does not run on MPS")


FIRST_RENDER = """
import sys, numpy, torch
from pointsplat.capture.camera import Camera
from pointsplat.render import render
from pointsplat.splats.gaussians import Gaussians

torch.set_num_threads(1)
splat = Gaussians(*(torch.ones(1, *shape) for shape in [(3,), (3,), (4,), (), (1, 3)]))
render(splat, Camera("test", 8, 8, 4, 4, 4, 4, numpy.eye(4)))
print(torch.get_num_threads(), "gsplat" in sys.modules)
"""


def test_the_first_cpu_render_leaves_torch_threads_and_gsplat_alone():
    assert subprocess.check_output([sys.executable, "-c", FIRST_RENDER], text=True).split() == ["1", "False"]
