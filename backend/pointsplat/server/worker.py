"""Runs the pipeline on one task after another."""

import logging
import time

import zmq

from pointsplat.errors import PointSplatError
from pointsplat.link.messages import Failed, Finished, Progress, Reply, encode
from pointsplat.pipeline import Pipeline
from pointsplat.server.session import Task

_PROGRESS_SECONDS = 0.1


class _Dropped(Exception):
    """Nobody wants this frame any more."""


class Worker:
    def __init__(self, pipeline: Pipeline, replies: zmq.Socket) -> None:
        self._pipeline, self._replies = pipeline, replies
        self._reported_stage, self._reported_at = "", 0.0

    def work(self, task: Task) -> None:
        try:
            reply = self._reconstruct(task)
        except _Dropped:
            for view in task.views:
                view.cancel()
            return
        except PointSplatError as error:
            reply = Failed(str(error))
        except Exception as error:  # out of memory, or a bug: the backend stays up for the next job
            logging.getLogger(__name__).exception("Frame %d failed", task.frame)
            cause = f"{type(error).__name__}: {error}".splitlines()[0].rstrip(".")
            reply = Failed(f"Frame {task.frame} failed in the backend ({cause}).")
        task.session.slots.release()
        self._send(task, reply)

    def _reconstruct(self, task: Task) -> Reply:
        self._report(task, "decoding", 0.0)
        views = [view.result() for view in task.views]
        try:
            gaussians = self._pipeline.reconstruct(views, task.quality, lambda *step: self._report(task, *step))
        except PointSplatError as error:
            raise PointSplatError(f"Frame {task.frame}: {error}") from error
        return Finished(task.frame, gaussians)

    def _report(self, task: Task, stage: str, fraction: float) -> None:
        if task.session.ended:
            raise _Dropped
        if stage != self._reported_stage or time.monotonic() > self._reported_at + _PROGRESS_SECONDS:
            self._reported_stage, self._reported_at = stage, time.monotonic()
            self._send(task, Progress(task.frame, stage, float(fraction)))

    def _send(self, task: Task, reply: Reply) -> None:
        self._replies.send_multipart([task.session.client, encode(reply)], copy=False)
