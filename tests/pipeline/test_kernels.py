"""The kernels as CUDA gets them, compiled for the CPU."""

from functools import cache

import numba
import numpy as np
from scipy.spatial import KDTree

from pointsplat.kernels.portable import Kernel, in_one_lane
from pointsplat.pipeline import Pipeline
from pointsplat.quality import Quality


def test_a_draft_in_one_lane_matches_that_in_sixteen(ring, photograph, monkeypatch):
    views = photograph(ring(), [(0, 0, 0.9, 0.35), (0.15, 0.1, 1.42, 0.14)])
    expected = Pipeline("cpu").reconstruct(views, Quality.DRAFT)
    compiled = cache(lambda kernel: numba.njit(in_one_lane(kernel.loop), error_model="numpy"))
    monkeypatch.setattr(Kernel, "on_cpu", property(compiled), raising=False)
    found = Pipeline("cpu").reconstruct(views, Quality.DRAFT)
    distances, twins = KDTree(expected.means).query(found.means)
    assert compiled.cache_info().currsize >= 10
    assert np.median(distances) < 1e-3 and np.abs(found.sh - expected.sh[twins]).mean() < 0.03
