"""Jobs against a real backend process."""

import re
import shutil
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread

import cv2
import msgspec
import numpy as np
import pytest

from pointsplat.capture.capture import open_capture
from pointsplat.errors import PointSplatError
from pointsplat.link import connection, requests
from pointsplat.link.backend import RunningBackend
from pointsplat.link.job import Job
from pointsplat.link.local import LocalBackend
from pointsplat.link.messages import TASKS_IN_FLIGHT
from pointsplat.splats.gaussians import SH_DC
from pointsplat.splats.ply import read_ply
from pointsplat.splats.take import Take

BLACK = cv2.imencode(".png", np.zeros((80, 96), np.uint8))[1].tobytes()


@pytest.fixture
def capture(project):
    return open_capture(project[0])


@pytest.fixture
def new_job(capture, project, backend):
    """Jobs on a take that is begun, but has no frames."""
    shutil.rmtree(project[1] / "frames")

    def make(frames=capture.frames, backend=backend, capture=capture):
        return Job(capture, project[1], frames, "draft", backend)

    return make


def test_frames_arrive_under_their_numbers_in_the_calibrations_coordinates(finished_job):
    take = Take.open(finished_job.take_path)
    assert take.frames == tuple(finished_job.finished) == tuple(range(1001, 1006))
    assert {"carving", "writing"} < finished_job.stage_seconds.keys()
    for step, frame in enumerate(take.frames):
        ball = read_ply(take.frame_path(frame))
        assert np.median(np.linalg.norm(ball.means - (0.05 * step, 0, 0.5), axis=1)) == pytest.approx(0.5, abs=0.06)
        np.testing.assert_allclose(
            0.5 + SH_DC * np.median(ball.sh[:, 0], axis=0), np.divide((200, 40, 40), 255), atol=0.15
        )


def test_cancel_keeps_finished_frames_and_a_rerun_makes_the_rest_alike(new_job, finished_job):
    job = new_job([1001, 1002, 1003])
    job.run(lambda job: job.finished and job.cancel())
    assert (job.done, job.status, job.tick(), job.take.frames) == (True, "Cancelled", False, (1001,))
    job, seen = new_job([1001, 1002, 1003]), []
    job.run(lambda job: seen.append((job.progress, job.status, job.seconds_left)))
    progress, statuses, times = zip(*seen, strict=True)
    assert (job.kept, job.finished) == ([1001], [1002, 1003])
    assert list(progress) == sorted(progress) and progress[-1] == 1
    assert any(status.startswith("Frame 1002: ") for status in statuses) and any(times)
    ours, whole = (read_ply(one.take.frame_path(1003)) for one in (job, finished_job))
    np.testing.assert_allclose(ours.means, whole.means, atol=1e-4)
    np.testing.assert_allclose(ours.velocities, whole.velocities, atol=1e-3)


def test_bad_frames_are_listed_and_skipped(new_job, capture):
    capture.image_path("cam2", 1001).unlink()
    for frame in 1002, 1004:
        mask = capture.mask_path("cam2", frame)
        mask.write_bytes(mask.read_bytes()[:100])
    job = new_job([1001, 1002, 1003, 1004])
    with pytest.raises(
        PointSplatError, match="^Skipped frames 1001-1002,1004, .*cam2, frame 1001: cannot read"
    ) as error:
        job.run()
    assert (job.done, job.status, job.take.frames) == (True, str(error.value), (1003,))
    assert re.match(r"Camera cam2, frame 1004: .*masks.cam2.1004\.png is damaged", job.failed[1004])


def test_a_long_empty_stage_gives_empty_frames_and_is_read_only_a_little_ahead(new_job, project, monkeypatch):
    for folder in project[0].glob("*/cam*"):
        for frame in range(1006, 1041):
            (folder / f"{frame}.png").write_bytes(BLACK)
    capture, reads = open_capture(project[0]), []
    job, read_shot = new_job(range(1007, 1041), capture=capture), type(capture).read_shot

    def watched(self, camera, frame):
        reads.append((camera.name, frame))
        assert frame <= 1007 + len(job.finished) + TASKS_IN_FLIGHT
        return read_shot(self, camera, frame)

    monkeypatch.setattr(type(capture), "read_shot", watched)
    job.run()
    assert len(reads) == len(set(reads)) == 6 * 35
    assert len(read_ply(job.take.frame_path(1020)).means) == 0
    assert job.notices == ["Nobody is on the stage in frames 1007-1040, so the take is empty there."]


def test_a_capture_of_nobody_leaves_no_take(capture, tmp_path, backend):
    for mask in capture.root.glob("masks/*/*.png"):
        mask.write_bytes(BLACK)
    with pytest.raises(PointSplatError, match="^Frame 1003: "):
        Job(capture, tmp_path / "new", capture.frames, "draft", backend).run()
    assert not (tmp_path / "new").exists()


def test_a_camera_that_is_left_out_is_told_once(new_job, capture):
    for mask in capture.root.glob("masks/cam3/*.png"):
        mask.write_bytes(cv2.imencode(".png", np.roll(cv2.imdecode(np.fromfile(mask, "u1"), 0), 20, axis=0))[1])
    job = new_job([1001, 1002])
    job.run()
    assert len(job.notices) == 1 and "cam3" in job.notices[0]


def test_refuses_frames_that_no_camera_has(new_job):
    with pytest.raises(PointSplatError, match="No camera has frame 7: .* 1001-1005"):
        new_job([7, 1001])


def test_refuses_two_cameras(new_job, capture):
    with pytest.raises(PointSplatError, match="at least 3 cameras: .* has 2"):
        new_job(capture=capture.without(["cam0", "cam1", "cam2", "cam3"]))


def test_refuses_map_coordinates(new_job, capture):
    for camera in capture.cameras:
        camera.position[1] += 4e6
    with pytest.raises(PointSplatError, match="too far from the origin"):
        new_job()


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


def test_a_dropped_connection_is_taken_up_again(new_job, backend, tmp_path):
    key, links = backend.key(), []

    def copy(source, target):
        with suppress(OSError):
            while data := source.recv(2**16):
                target.sendall(data)

    def relay():
        for _ in range(2):
            links.append(pair := (listener.accept()[0], socket.create_connection((key.host, key.port))))
            for ends in pair, pair[::-1]:
                Thread(target=copy, args=ends, daemon=True).start()

    def cut(job):
        for end in links[0] if job.finished and len(links) == 1 else ():
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        Thread(target=relay, daemon=True).start()
        msgspec.structs.replace(key, port=listener.getsockname()[1]).write(tmp_path / "relay.json")
        job = new_job([1001, 1002], RunningBackend(tmp_path / "relay.json"))
        job.run(cut)
    assert (job.finished, len(links)) == ([1001, 1002], 2)
    for end in *links[0], *links[1]:
        end.close()


@pytest.mark.long
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_stays_flat(sample, tmp_path):
    peaks = []

    def watch(job):
        if len(job.finished) > len(peaks):
            peaks.append(int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{backend.process.pid}/status").read_text())[1]))

    with LocalBackend(device="cpu") as backend:
        Job(open_capture(sample), tmp_path / "take", range(6), "draft", backend).run(watch)
    assert len(peaks) >= 5 and peaks[-1] < 1.2 * peaks[1]


def test_a_killed_backend_loses_nothing(new_job, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONHOME", str(tmp_path))  # as Blender may set it; no Python could start with it
        doomed = LocalBackend(python=sys.executable, device="cpu")

    def watch(job):
        if len(job.finished) >= 2:
            doomed.process.kill()

    with doomed, pytest.raises(PointSplatError) as stopped:
        (job := new_job(backend=doomed)).run(watch)
    (rerun := new_job()).run()
    assert str(stopped.value).startswith(f"The backend stopped while it was working on frame {rerun.finished[0]}")
    assert rerun.kept == job.finished and rerun.kept[:2] == [1001, 1002]
    assert rerun.kept + rerun.finished == [1001, 1002, 1003, 1004, 1005]


def test_an_inspection_reports_an_unreadable_frame(capture, backend):
    capture.image_path("cam1", 1002).write_text("not a picture")
    report = requests.inspect(capture, [1001, 1002], backend)
    assert report.frames == (1001,) and len(report.cameras) == 6
    assert len(report.findings) == 1 and "Camera cam1, frame 1002" in report.findings[0]
