"""What runs on a worker: an ordinary job, on a backend that stays loaded."""

import pickle
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Lock

from pointsplat.capture.capture import Capture
from pointsplat.errors import PointSplatError
from pointsplat.link.job import Job
from pointsplat.link.local import LocalBackend
from pointsplat.link.tally import SkippedFrames
from pointsplat.quality import Quality
from pointsplat.splats.take import Take
from pointsplat.splats.take_writer import Options

_lock = Lock()
_backends: dict[object, LocalBackend] = {}  # at most one


@dataclass(frozen=True)
class Order:
    """What all chunks of a job have in common."""

    capture: Capture
    take_path: Path
    quality: Quality
    options: Options
    device: str
    model: Path | None
    token: Path  # a file in the take, which proves that a worker writes to the same disk, and that the job is still on


@dataclass(frozen=True)
class Outcome:
    finished: list[int]
    empty: list[int]
    kept: list[int]
    failed: dict[int, str]
    notices: list[str]
    basis: str  # the take's


def warm_backend(device: str, model: Path | None) -> LocalBackend:
    """This worker's. It ends when the worker does."""
    key = device, model, model and model.exists() and model.stat().st_mtime_ns  # training writes over its weights
    with _lock:
        if key not in _backends or not _backends[key].alive:
            while _backends:
                _backends.popitem()[1].close()
            _backends[key] = LocalBackend(device=device, model=model)
        return _backends[key]


def reconstruct_chunk(pickled_order: bytes, frames: Sequence[int], basis: str) -> Outcome:
    """Each chunk unpickles a capture of its own, since threads cannot share an open video."""
    order: Order = pickle.loads(pickled_order)
    if not order.token.exists():
        raise PointSplatError(
            f"The worker {socket.gethostname()} cannot see {order.take_path}:"
            " the capture and the take must be on shared storage, at the same paths everywhere."
        )

    def stop_with_the_job(chunk: Job) -> None:
        if not order.token.exists():  # going on could write over a later job's frames
            chunk.cancel()

    backend = warm_backend(order.device, order.model)
    order.options["basis"] = basis
    job = Job(order.capture, order.take_path, frames, order.quality, backend, **order.options)
    with suppress(SkippedFrames):
        job.run(stop_with_the_job)
    return Outcome(job.finished, job.empty, job.kept, job.failed, job.notices, Take.open(job.take_path).manifest.basis)
