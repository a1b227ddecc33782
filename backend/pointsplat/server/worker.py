"""Does the work that clients ask for, one task at a time."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import NoReturn

import cv2
import numpy as np

from pointsplat.errors import PointSplatError
from pointsplat.footage.masks import mask_of_alpha
from pointsplat.footage.motion import Neighbour
from pointsplat.footage.picture import Picture
from pointsplat.footage.view import View
from pointsplat.inspection.rig import inspect_rig
from pointsplat.link.messages import (
    Answer,
    Decide,
    Decided,
    Decode,
    Decoded,
    Failed,
    Finished,
    Inspect,
    Inspected,
    Masks,
    ModelsNeeded,
    Reconstruct,
    Refit,
    Refitted,
    Skipped,
)
from pointsplat.matting.download import ModelsMissing
from pointsplat.matting.matter import Matter
from pointsplat.pipeline import Pipeline
from pointsplat.preparation import Prepared, prepare
from pointsplat.recipes import RECIPES
from pointsplat.refinement.classic import refit_classic
from pointsplat.server.lookahead import Lookahead, Preparing
from pointsplat.server.remote_pipeline import RemotePipeline
from pointsplat.server.reporter import Dropped, Reporter, Send
from pointsplat.server.schedule import Schedule
from pointsplat.server.session import Task
from pointsplat.server.shortage import free_memory, is_out_of_memory, shortage_advice
from pointsplat.splats.manifest import MatrixRows


class Worker:
    def __init__(
        self, pipeline: Pipeline | RemotePipeline, schedule: Schedule, lookahead: Lookahead, send: Send
    ) -> None:
        self.send, self._pipeline, self._matter = send, pipeline, Matter(pipeline.device)
        self._schedule, self._lookahead = schedule, lookahead

    def answer(self, task: Task) -> Answer | None:
        """None if the task was dropped."""
        frame = task.work.frame if isinstance(task.work, Decide | Reconstruct | Decode) else None
        what = "The work" if frame is None else f"Frame {frame}"
        try:
            return self._do_within_memory(task, Reporter(task.session, frame, self.send), what)
        except Dropped:
            return None
        except ModelsMissing as error:
            return ModelsNeeded(str(error))
        except PointSplatError as error:
            reason = str(error)
        except Exception as error:  # a bug: the backend stays up for the next task
            if task.session.ended:  # its frames were abandoned under it
                return None
            logging.getLogger(__name__).exception("A task failed")
            cause = f"{type(error).__name__}: {error}".splitlines()[0].rstrip(".")
            reason = f"{what} failed in the backend ({cause})."
        return Failed(reason) if frame is None else Skipped(frame, reason)

    def _do_within_memory(self, task: Task, report: Reporter, what: str) -> Answer:
        device = self._pipeline.device
        for _ in range(2):
            try:
                return self._do(task, report)
            except Exception as error:
                if isinstance(error, PointSplatError) or not is_out_of_memory(error):
                    raise
            self._matter = Matter(device)  # lets go of its models
            free_memory(device)  # only here, as the error held on to every tensor
            if isinstance(self._pipeline, RemotePipeline):
                self._pipeline.free_memory()
        raise PointSplatError(f"{what} ran out of memory on {device}: {shortage_advice(device)}.")

    def _do(self, task: Task, report: Reporter) -> Answer:
        match task.work:
            case Decide() as work:
                return self._decide(task, work, report)
            case Reconstruct() as work:
                return self._reconstruct(task, work, report)
            case Decode(frame):
                self._views(task, frame, report)
                return Decoded(frame)
            case Inspect(frames):
                footage = {frame: self._views(task, frame, report) for frame in frames}
                return Inspected(inspect_rig(footage, partial(report, "inspecting")))
            case Refit(gaussians, pixel):
                clean = gaussians.map(lambda array: array.astype(np.float32)).finite()
                return Refitted(refit_classic(clean, pixel, self._pipeline.device, partial(report, "refitting")))

    def _decide(self, task: Task, work: Decide, report: Reporter) -> Decided:
        views, stage = self._views(task, work.frame, report), _matrix(work.stage)
        with _naming(work.frame):
            return Decided(*self._pipeline.constants(views, report, stage))

    def _reconstruct(self, task: Task, work: Reconstruct, report: Reporter) -> Finished:
        report("preparing", 0.0)
        ahead = self._lookahead.take(task)
        frame = ahead.prepared if ahead else _preparation(work, partial(self._views, task, report=report))
        self._look_ahead(task)
        if not (ahead and ahead.finished):
            return self._complete(work, report, frame)
        for notice in ahead.prepared.notices:
            report.notify(notice)
        return ahead.finished

    def _look_ahead(self, task: Task) -> None:
        for later in self._schedule.after(task)[: self._lookahead.depth]:
            if isinstance(work := later.work, Reconstruct):
                # A GPU's draft is over before anyone could miss its progress, or mind that it went out of turn.
                quick = isinstance(self._pipeline, RemotePipeline) and not RECIPES[work.quality].steps
                finishing = partial(self._complete, work, Reporter(later.session, work.frame)) if quick else None
                self._lookahead.begin(later, partial(_preparation, work, partial(_masked_views, later)), finishing)

    def _complete(self, work: Reconstruct, report: Reporter, frame: Prepared | Preparing) -> Finished:
        with _naming(work.frame):
            stage = _matrix(work.stage)
            gaussians = self._pipeline.complete(frame, work.quality, report, report.notify, work.constants, stage)
        return Finished(work.frame, gaussians, report.seconds())

    def _views(self, task: Task, frame: int, report: Reporter) -> list[View]:
        def find_masks(pictures: Sequence[Picture]) -> dict[str, np.ndarray]:
            report("matting", 0.0)
            self._matter.download = task.session.wishes.download_models
            found = self._matter.masks(pictures, lambda _: report("matting", 0.0))
            masks = {name: mask_of_alpha(mask) for name, mask in found.items()}  # as a rerun will read them
            report.tell(Masks(frame, {name: cv2.imencode(".png", mask)[1].tobytes() for name, mask in masks.items()}))
            return masks

        report("decoding", 0.0)
        return task.frame(frame).views(find_masks)


def _preparation(work: Reconstruct, views_of: Callable[[int], list[View]]) -> Preparing:
    """Gathers the views now, and leaves preparing them to the caller."""
    views, neighbours = views_of(work.frame), []
    for frame, seconds in work.neighbours.items():
        with suppress(PointSplatError):  # a bad frame does not spoil those beside it
            neighbours.append(Neighbour(seconds, views_of(frame)))
    corrections = work.constants.cameras if work.constants else {}
    return partial(prepare, views, neighbours, RECIPES[work.quality], corrections, _matrix(work.stage))


def _masked_views(task: Task, frame: int) -> list[View]:
    def refuse(_: Sequence[Picture]) -> NoReturn:
        raise BlockingIOError("Matting needs the device, so it waits for the task's turn.")

    return task.frame(frame).views(refuse)


@contextmanager
def _naming(frame: int) -> Iterator[None]:
    try:
        yield
    except PointSplatError as error:
        raise PointSplatError(f"Frame {frame}: {error}") from error


def _matrix(rows: MatrixRows | None) -> np.ndarray | None:
    return None if rows is None else np.array(rows)
