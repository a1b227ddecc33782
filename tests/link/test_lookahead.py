"""A job's next frame is prepared while this one computes."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest

from pointsplat.capture.shot import ImageFile
from pointsplat.link.messages import Finished, Reconstruct, Skipped
from pointsplat.pipeline import Pipeline
from pointsplat.preparation import prepare
from pointsplat.quality import Quality
from pointsplat.server import worker as worker_module
from pointsplat.server.deputy import Deputy
from pointsplat.server.held_frame import HeldFrame
from pointsplat.server.lookahead import Lookahead
from pointsplat.server.remote_pipeline import RemotePipeline
from pointsplat.server.schedule import Schedule
from pointsplat.server.server import open_pipeline
from pointsplat.server.session import Session, Task
from pointsplat.server.worker import Worker


@pytest.fixture
def job(finished_job):
    """A worker, with tasks for three frames of which the first shot of the last may be changed."""

    def build(change=lambda shot: shot, pipeline=None):
        capture, session, schedule = finished_job.capture, Session(b"", ""), Schedule()
        frames = {number: HeldFrame(thumbnails=False) for number in (1001, 1002, 1003)}
        with ThreadPoolExecutor(1) as decoder:
            for number, frame in frames.items():
                for index, camera in enumerate(capture.cameras):
                    shot = capture.read_shot(camera, number)
                    frame.add(change(shot) if (number, index) == (1003, 0) else shot, 0, decoder)
        for number, neighbours in (1001, {1002: 0.04}), (1002, {1001: -0.04, 1003: 0.04}), (1003, {1002: -0.04}):
            schedule.add(Task(session, Reconstruct(number, Quality.DRAFT, neighbours=neighbours), frames))
        return schedule, Worker(pipeline or Pipeline("cpu"), schedule, Lookahead(0), lambda *_: None)

    return build


@pytest.fixture
def threads(monkeypatch):
    """Whether each frame was prepared on the main thread."""

    def watched(*arguments):
        seen.append(threading.current_thread() is threading.main_thread())
        return prepare(*arguments)

    seen = []
    monkeypatch.setattr(worker_module, "prepare", watched)
    return seen


def answers(schedule, worker):
    while task := schedule.next(0):
        yield worker.answer(task)
        schedule.finish(task, 1)


def test_frames_are_prepared_ahead_once_and_come_out_the_same(job, threads):
    ahead = list(answers(*job()))
    assert sorted(threads) == [False, False, True]
    schedule, worker = job()
    tasks = schedule.drop(schedule.tasks()[0].session)
    for answer, task in zip(ahead, tasks, strict=True):
        np.testing.assert_array_equal(answer.gaussians.means, worker.answer(task).gaussians.means)
    assert threads[3:] == [True] * 3


def test_a_bad_frame_is_told_in_its_own_turn(job):
    *good, bad = answers(*job(lambda shot: replace(shot, image=ImageFile("", shot.image.data[:60]))))
    assert [type(answer) for answer in good] == [Finished, Finished]
    assert isinstance(bad, Skipped) and bad.frame == 1003 and "cam0" in bad.reason


def test_a_neighbour_that_needs_masks_is_waited_for_and_not_left_out(job, threads):
    def plated(shot):
        return replace(
            shot, mask=None, plate=ImageFile("", cv2.imencode(".png", np.zeros((80, 96, 3), "u1"))[1].tobytes())
        )

    assert [type(answer) for answer in answers(*job(plated))] == [Finished] * 3
    assert sorted(threads) == [False, True, True]


def test_a_pipeline_in_its_own_process_drafts_ahead_and_its_death_ends_the_backend(job, monkeypatch):
    def watched(*arguments):
        in_turn.append(threading.current_thread() is threading.main_thread())
        return complete(*arguments)

    deputy, in_turn, complete = Deputy(RemotePipeline.__module__), [], RemotePipeline.complete
    monkeypatch.setattr(RemotePipeline, "complete", watched)
    remote = RemotePipeline(deputy, "cpu", None)
    for ours, local in zip(answers(*job(pipeline=remote)), answers(*job()), strict=True):
        np.testing.assert_allclose(ours.gaussians.means, local.gaussians.means, atol=1e-5)
        assert ours.seconds["tightening"] > 0
    assert sorted(in_turn) == [False, False, True]
    assert isinstance(open_pipeline("cpu", None, deputy), Pipeline)  # which lets the deputy go
    with pytest.raises(SystemExit):
        next(answers(*job(pipeline=remote)))
