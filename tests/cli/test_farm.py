"""One take from several machines, each played by a process."""

import os
import pickle
import re
import shutil
import subprocess
import sys
import sysconfig
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from distributed import Client
from msgspec.structs import replace
from scipy.spatial import KDTree

from pointsplat.capture.capture import open_capture
from pointsplat.cluster import chunk
from pointsplat.cluster.chunk import warm_backend
from pointsplat.errors import PointSplatError
from pointsplat.evaluation.scores import compare, mean_scores
from pointsplat.footage.decode import decode_frame
from pointsplat.network.model import SHIPPED
from pointsplat.splats.ply import read_ply
from pointsplat.splats.take import Take

RECONSTRUCT = [sys.executable, "-m", "pointsplat", "reconstruct", "--quality", "draft"]


def assert_same_frames(take, job, frames):
    other = job.take
    assert take.frames == tuple(frames)
    assert {take.record(frame).basis for frame in frames} == {take.manifest.basis}
    np.testing.assert_allclose(take.placement, other.placement, atol=1e-3)
    for frame in frames:  # two processes may round differently, which adds or drops a few splats
        ours, theirs = (read_ply(one.frame_path(frame)) for one in (take, other))
        views = decode_frame(job.capture, frame)
        ours_db, theirs_db = (mean_scores([c.scores() for c in compare(one, views)])["psnr"] for one in (ours, theirs))
        assert ours_db == pytest.approx(theirs_db, abs=0.1) and ours_db > 15
        twins = KDTree(theirs.means).query(ours.means)[1]
        assert len(ours.means) == pytest.approx(len(theirs.means), rel=0.002)
        for name, values in ours.arrays.items():
            assert np.abs(values - theirs.arrays[name][twins]).mean() < 1e-3, name


def test_commands_that_start_together_write_one_take_without_a_seam(finished_job, key_file, tmp_path):
    command = [*RECONSTRUCT, finished_job.capture.root, tmp_path / "take", "--backend", key_file, "--frames"]
    tasks = [subprocess.Popen([*command, frames]) for frames in ("1001-1002", "1003")]
    assert [task.wait() for task in tasks] == [0, 0]
    assert_same_frames(Take.open(tmp_path / "take"), finished_job, range(1001, 1004))


@pytest.fixture
def start():
    def start(*command, **options):
        process = stack.enter_context(subprocess.Popen(command, **options))
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        yield start


@pytest.fixture
def dask(start, tmp_path):
    """Starts a scheduler or a worker, on this machine only."""
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    file = "--scheduler-file", tmp_path / "scheduler.json"
    return lambda *command, **options: start(sys.executable, "-m", "dask", *command, *local, *file, **options)


def test_a_cluster_that_loses_a_worker_matches_one_machine(finished_job, start, dask, tmp_path):
    dask("scheduler", "--port", "0")
    workers = [dask("worker", "--no-nanny", "--nthreads", "1", "--name", name) for name in "01"]
    take = tmp_path / "take"
    with Client(scheduler_file=str(tmp_path / "scheduler.json"), timeout=120) as client:
        client.wait_for_workers(2)
        names = client.run(lambda dask_worker: dask_worker.name)
        command = [*RECONSTRUCT, finished_job.capture.root, take, "--frames", "1001-1005", "--device", "cpu"]
        job = start(*command, "--scheduler", client.scheduler.address, stdout=subprocess.PIPE)
        assert job.stdout.readline().startswith(b"Wrote frame 1001")
        while not (busy := [worker for worker, tasks in client.processing().items() if tasks]):
            assert job.poll() is None
            time.sleep(0.01)
        workers[int(names[busy[0]])].kill()
        assert job.wait() == 0
    assert_same_frames(Take.open(take), finished_job, range(1001, 1006))
    assert not list(take.glob(".*"))


def test_a_worker_without_pointsplat_and_a_lost_scheduler_each_give_a_sentence(draw_capture, start, dask, tmp_path):
    (tmp_path / "pointsplat.py").touch()  # hides the real one
    scheduler, worker = dask("scheduler", "--port", "0"), dask("worker", "--no-nanny", cwd=tmp_path)
    with Client(scheduler_file=str(tmp_path / "scheduler.json"), timeout=120) as client:
        client.wait_for_workers(1)
        command = [*RECONSTRUCT, draw_capture(), tmp_path / "take", "--scheduler", client.scheduler.address]
    refused = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert re.fullmatch("Error: Install this PointSplat on the worker at .*\n", refused.stderr)
    worker.kill()
    job = start(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert "has no workers" in job.stdout.readline()
    scheduler.kill()
    assert re.fullmatch("Error: The cluster lost its scheduler .*\n", job.communicate(timeout=120)[1])


def test_a_worker_loads_weights_again_once_they_are_replaced(tmp_path):
    model = Path(shutil.copy(SHIPPED, tmp_path))
    first = warm_backend("cpu", model)
    assert warm_backend("cpu", model) is first
    os.utime(model, (0, 0))
    with warm_backend("cpu", model) as second:
        assert second is not first and not first.alive


@pytest.fixture
def order(project, backend, monkeypatch):
    """For chunks that run in this process, on a take that has only its first frame."""
    capture, take = open_capture(project[0]), Take.open(project[1])
    for frame in take.frames[1:]:
        take.frame_path(frame).unlink()
    monkeypatch.setattr(chunk, "warm_backend", lambda *_: backend)
    (token := take.root / ".token").touch()
    return chunk.Order(capture, take.root, "draft", {"part_of": capture.frames}, "cpu", None, token)


@pytest.mark.parametrize("change", [{"model": "newer"}, {"stage": np.diag([3.0, 3, 3, 1]).tolist()}])
def test_a_later_chunk_never_changes_the_takes_settings(order, change):
    order.options["stage"], began = None, Take.open(order.take_path).manifest
    changed = Take.create(order.take_path, replace(began, settings=replace(began.settings, **change)))
    with pytest.raises(PointSplatError, match="changed midway"):
        chunk.reconstruct_chunk(pickle.dumps(order), [1002], began.basis)
    assert Take.open(order.take_path) == changed


def test_a_chunk_stops_once_its_job_has_ended(order):
    take = Take.open(order.take_path)
    with ThreadPoolExecutor() as worker:
        outcome = worker.submit(chunk.reconstruct_chunk, pickle.dumps(order), range(1002, 1006), take.manifest.basis)
        while not (take.frame_path(1002).exists() or outcome.done()):
            time.sleep(0.005)
        order.token.unlink()
    assert outcome.result().finished[0] == 1002 and 1005 not in take.frames


@pytest.mark.long
def test_the_open_job_description_template_runs(project):
    capture, take = project
    Take.open(take).frame_path(1004).unlink()
    program = shutil.which("pointsplat", path=sysconfig.get_path("scripts"))
    values = {"Capture": capture, "Take": take, "Frames": "1001-1005", "Quality": "draft", "Program": program}
    template = Path(__file__).parents[2] / "farm/pointsplat.openjd.yaml"
    options = [f"--job-param={name}={value}" for name, value in (values | {"ChunkSize": 3}).items()]
    result = subprocess.run([sys.executable, "-m", "openjd", "run", template, *options], capture_output=True, text=True)
    assert result.returncode == 0 and result.stdout.count("already made") == 2, result.stdout + result.stderr
    assert Take.open(take).frames == tuple(range(1001, 1006))
