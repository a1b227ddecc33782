"""Drafts whose networks are replayed on padded tables. Without CUDA, a replay runs the recorded work again."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.spatial import KDTree
from torch.utils._python_dispatch import TorchDispatchMode

from pointsplat.kernels import graphs
from pointsplat.pipeline import Pipeline
from pointsplat.quality import Quality

WAITING = "nonzero", "_local_scalar_dense", "item", "lift_fresh", "_unique2", "unique_consecutive", "bincount"


class Recordable(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        assert function.overloadpacket.__name__ not in WAITING
        return function(*args, **kwargs or {})


def checked(work):
    with Recordable():
        work()


@pytest.fixture
def recorded(monkeypatch, device):
    def record(work, device):
        made.append(work)
        return real(work, device) if device.type == "cuda" else SimpleNamespace(replay=partial(checked, work))

    made, real = [], graphs.record
    monkeypatch.setattr(graphs, "record", record)
    monkeypatch.setattr(graphs, "_records_on", lambda _: True)
    graphs.forget_graphs()
    yield made
    graphs.forget_graphs()


def test_a_recording_serves_tables_of_about_its_length(recorded, device):
    def centred(rows, middle):
        return rows - rows.sum() - middle

    counts, middle = [], torch.tensor([1, 2], device=device)
    with torch.inference_mode():
        for length in 700, 700, 800, 600, 1000, 700, 10, 10, 900:
            rows = torch.arange(2 * length, device=device).view(-1, 2)
            assert graphs.replayed(centred, rows, middle=middle).equal(centred(rows, middle))
            counts.append(len(recorded))
    assert counts == [0, 1, 1, 1, 2, 2, 2, 3, 3]


def test_work_that_has_no_memory_for_a_graph_goes_on_without(recorded, device, monkeypatch):
    def refuse(work, device):
        recorded.append(work)
        raise torch.OutOfMemoryError

    monkeypatch.setattr(graphs, "record", refuse)
    with torch.inference_mode():
        assert all(graphs.replayed(torch.neg, torch.ones(5, device=device)).sum() == -5 for _ in range(4))
    assert len(recorded) == 1


def test_a_replayed_draft_is_the_plain_one(recorded, device, ring, photograph):
    cameras = [camera.resized(2 * camera.width, 2 * camera.height) for camera in ring()]  # for all 768 patches
    small, large = (photograph(cameras, [(0, 0, 0.9, size), (0.15, 0.1, 1.42, 0.14)]) for size in (0.345, 0.35))
    pipeline = Pipeline(str(device))
    constants, _ = pipeline.constants(small)
    graphs.forget_graphs()
    plain, _, found = (pipeline.reconstruct(v, Quality.DRAFT, constants=constants) for v in (small, large, small))
    assert {"_heads", "_see", "_paint"} < {getattr(k[0], "__name__", "") for k, r in graphs._recordings.items() if r}
    if device.type == "cuda":  # refinement's graph shares their memory, and is made outside inference mode
        assert len(pipeline.reconstruct(small, Quality.STANDARD, constants=constants).means) > len(plain.means) / 2
        found = pipeline.reconstruct(small, Quality.DRAFT, constants=constants)
    distances, twins = KDTree(plain.means).query(found.means)
    assert len(found.means) == pytest.approx(len(plain.means), rel=1e-3)
    assert np.median(distances) < 1e-4 and np.abs(found.sh - plain.sh[twins]).mean() < 0.003
