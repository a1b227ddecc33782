"""The kernels as CUDA gets them, compiled for the CPU, and their cache."""

import importlib
import sys
from functools import cache
from types import SimpleNamespace

import numba
import numpy as np
import pytest
from scipy.spatial import KDTree

from pointsplat.kernels import jit
from pointsplat.kernels.portable import Kernel, in_one_lane
from pointsplat.pipeline import Pipeline
from pointsplat.quality import Quality


@pytest.mark.long
def test_a_draft_in_one_lane_matches_that_in_sixteen(ring, photograph, monkeypatch):
    views = photograph(ring(), [(0, 0, 0.9, 0.35), (0.15, 0.1, 1.42, 0.14)])
    expected = Pipeline("cpu").reconstruct(views, Quality.DRAFT)
    compiled = cache(lambda kernel: numba.njit(in_one_lane(kernel.loop), error_model="numpy"))
    monkeypatch.setattr(Kernel, "on_cpu", property(compiled), raising=False)
    found = Pipeline("cpu").reconstruct(views, Quality.DRAFT)
    distances, twins = KDTree(expected.means).query(found.means)
    assert compiled.cache_info().currsize >= 10
    assert np.median(distances) < 1e-3 and np.abs(found.sh - expected.sh[twins]).mean() < 0.03


UNCHANGED = """
from numba import prange
from changed import FILLING
from pointsplat.kernels.jit import kernel

@kernel
def fill(values):
    for i in prange(len(values)):
        values[i] = FILLING
"""


def test_an_upgrade_reaches_a_kernel_whose_own_file_is_unchanged(tmp_path, monkeypatch):
    (tmp_path / "unchanged.py").write_text(UNCHANGED)
    monkeypatch.syspath_prepend(tmp_path)
    for release in 1, 2:
        monkeypatch.setattr(jit, "_RELEASE", release)
        monkeypatch.setitem(sys.modules, "changed", SimpleNamespace(FILLING=release))
        sys.modules.pop("unchanged", None)
        importlib.import_module("unchanged").fill(values := np.zeros(1))
        assert values[0] == release
