"""Jobs against a real backend process."""

import re
import shutil
import signal
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from pointsplat.capture.capture import open_capture
from pointsplat.errors import PointSplatError
from pointsplat.link import connection
from pointsplat.link.job import Job
from pointsplat.link.local import LocalBackend
from pointsplat.link.messages import FRAMES_IN_FLIGHT
from pointsplat.splats.gaussians import SH_DC
from pointsplat.splats.ply import read_ply
from pointsplat.splats.take import Take


@pytest.fixture
def capture(draw_capture):
    return open_capture(draw_capture(frames=range(1001, 1006)))


@pytest.fixture
def new_job(capture, tmp_path, backend):
    def make(frames=capture.frames, name="take", backend=backend):
        return Job(capture, tmp_path / name, frames, "draft", backend)

    return make


def test_frames_arrive_under_their_numbers_in_the_calibrations_coordinates(new_job):
    job, progress, statuses = new_job(), [], set()
    job.run(lambda job: (progress.append(job.progress), statuses.add(job.status)))
    take = Take.open(job.take_path)
    assert take.frames == tuple(job.finished) == tuple(range(1001, 1006))
    assert progress == sorted(progress) and progress[-1] == 1
    assert any(status.startswith("Frame 1001: ") for status in statuses)
    for step, frame in enumerate(take.frames):
        ball = read_ply(take.frame_path(frame))
        assert np.median(np.linalg.norm(ball.means - (0.05 * step, 0, 0.5), axis=1)) == pytest.approx(0.5, abs=0.06)
        np.testing.assert_allclose(
            0.5 + SH_DC * np.median(ball.sh[:, 0], axis=0), np.divide((200, 40, 40), 255), atol=0.15
        )


def test_two_jobs_share_a_backend(new_job):
    jobs = [new_job([1001], "a"), new_job([1003], "b")]
    jobs[0].run(lambda _: jobs[1].tick())
    jobs[1].run()
    assert [job.take.frames for job in jobs] == [(1001,), (1003,)]


def test_reads_only_a_few_frames_ahead(new_job, capture):
    late = capture.image_path("cam0", capture.frames[FRAMES_IN_FLIGHT + 1])
    hidden = late.rename(late.with_name("hidden"))
    job = new_job()
    job.run(lambda job: job.finished and hidden.exists() and hidden.rename(late))
    assert job.take.frames == capture.frames


def test_cancel_keeps_finished_frames_and_frees_the_backend(new_job, capture):
    job = new_job()
    job.run(lambda job: job.finished and job.cancel())
    assert (job.done, job.status, job.tick()) == (True, "Cancelled", False)
    assert 0 < len(job.take.frames) < len(capture.frames)
    new_job([1005]).run()
    assert job.take.frames == (*job.finished, 1005)


def remove_image(capture):
    capture.image_path("cam2", 1003).unlink()


def truncate_mask(capture):
    path = capture.mask_path("cam2", 1003)
    path.write_bytes(path.read_bytes()[:100])


def leave_the_stage(capture):
    for camera in capture.cameras:
        capture.mask_path(camera.name, 1003).write_bytes(cv2.imencode(".png", np.zeros((80, 96), np.uint8))[1])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (remove_image, r"^Camera cam2, frame 1003: cannot read .*images.cam2.1003\.png"),
        (truncate_mask, r"^Camera cam2, frame 1003: .*masks.cam2.1003\.png is damaged"),
        (leave_the_stage, r"^Frame 1003: "),
    ],
)
def test_a_bad_frame_is_named_and_earlier_frames_stay(new_job, capture, damage, message):
    damage(capture)
    job = new_job()
    with pytest.raises(PointSplatError, match=message) as error:
        job.run()
    assert (job.done, job.status, job.take.frames) == (True, str(error.value), (1001, 1002))


def test_refuses_frames_that_no_camera_has(new_job):
    with pytest.raises(PointSplatError, match="No camera has frame 7: .* 1001-1005"):
        new_job([7, 1001])


def test_refuses_two_cameras(capture, tmp_path, backend):
    with pytest.raises(PointSplatError, match="at least 3 cameras: .* has 2"):
        Job(replace(capture, cameras=capture.cameras[:2]), tmp_path / "take", [1001], "draft", backend)


def test_refuses_map_coordinates(new_job, capture):
    for camera in capture.cameras:
        camera.position[1] += 4e6
    with pytest.raises(PointSplatError, match="too far from the origin"):
        new_job()


def test_names_a_frame_that_cannot_be_written(new_job):
    first = new_job([1001])
    first.run()
    shutil.rmtree(first.take.frames_dir)
    first.take.frames_dir.touch()
    with pytest.raises(PointSplatError, match=r"Cannot write .*001002\.ply"):
        new_job([1002]).run()


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGSTOP")
def test_notices_a_frozen_backend(new_job, backend, monkeypatch):
    def freeze(job):
        if job.finished:
            backend.process.send_signal(signal.SIGSTOP)
            monkeypatch.setattr(connection, "SILENCE_LIMIT", 0.2)

    try:
        with pytest.raises(PointSplatError, match="The backend stopped"):
            new_job().run(freeze)
    finally:
        backend.process.send_signal(signal.SIGCONT)


def test_a_killed_backend_is_reported_with_its_frame(new_job, monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONHOME", str(tmp_path))  # as Blender may set it; no Python could start with it
    with LocalBackend(python=sys.executable, device="cpu") as backend:
        job = new_job(backend=backend)
        with pytest.raises(PointSplatError, match="The backend stopped") as error:
            job.run(lambda job: job.finished and backend.process.kill())
        assert job.take.frames == tuple(job.finished)
        assert f"frame {job.finished[-1] + 1}" in str(error.value)
    assert not backend.alive


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_does_not_grow_with_the_take(sample, tmp_path):
    capture, peaks = open_capture(sample), []
    with LocalBackend(device="cpu") as backend:
        for frames in capture.frames[:2], capture.frames[2:8]:
            Job(capture, tmp_path, frames, "draft", backend).run()
            peaks.append(int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{backend.process.pid}/status").read_text())[1]))
    assert peaks[1] < 1.2 * peaks[0]
