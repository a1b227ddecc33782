"""A job whose chunks run on a cluster. The workers read the capture and write the take themselves."""

import pickle
import secrets
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Unpack

from distributed import Client, Future, KilledWorker, as_completed
from distributed.comm import get_address_host_port

from pointsplat.capture.capture import Capture
from pointsplat.cluster.chunk import Order, Outcome, reconstruct_chunk, warm_backend
from pointsplat.errors import PointSplatError
from pointsplat.link.tally import Tally
from pointsplat.quality import Quality
from pointsplat.splats.atomic import write_atomically
from pointsplat.splats.take_writer import Options, TakeWriter

_CHUNKS_PER_WORKER = 4  # so that all finish at about the same time
_LONGEST_CHUNK = 24  # frames
_RETRIES = 2  # of a chunk that fails as a whole, as when its backend is killed
_POLL_SECONDS = 0.25


class ClusterJob(Tally):
    def __init__(
        self,
        capture: Capture,
        take_path: Path | str,
        frames: Iterable[int],
        quality: Quality | str,
        scheduler: str,
        device: str = "auto",
        model: Path | None = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(capture, take_path, frames)
        TakeWriter(self.take_path, capture, self.frames, Quality(quality), options)  # refuses what the workers would
        options["part_of"], self._scheduler = self.frames, scheduler
        token, model = self.take_path / f".cluster-{secrets.token_hex(4)}", model and model.absolute()
        self._order = Order(capture, self.take_path, Quality(quality), options, device, model, token)
        self._basis = ""  # until the first chunk has settled it

    def run(self, on_tick: Callable[["ClusterJob"], object] = lambda job: None) -> None:
        try:
            self._spread(on_tick)
        except (KilledWorker, CancelledError, OSError) as error:
            raise PointSplatError(
                "The cluster lost its scheduler or kept losing workers: run again to resume."
            ) from error
        finally:
            self.done = True
        self._conclude(f"the cluster at {self._scheduler}")

    def _spread(self, on_tick: Callable[["ClusterJob"], object]) -> None:
        with ExitStack() as stack:
            client = stack.enter_context(self._connect())
            self._warm_up_workers(client)
            with write_atomically(self._order.token):
                stack.callback(self._order.token.unlink, missing_ok=True)
            order = client.submit(bytes, pickle.dumps(self._order), pure=False)  # sent once, and not with each chunk
            self.status = "Working"
            self._gather(client, order, [self.frames[:1]], on_tick)  # alone, as it decides take.json for the rest
            self._start_clock()
            rest, workers = self.frames[1:], max(len(client.nthreads()), 1)
            size = min(1 + len(rest) // (_CHUNKS_PER_WORKER * workers), _LONGEST_CHUNK)
            self._gather(client, order, [rest[start : start + size] for start in range(0, len(rest), size)], on_tick)

    def _connect(self) -> Client:
        try:
            get_address_host_port(self._scheduler)  # a Client takes a minute to refuse what is no address
            return Client(self._scheduler, set_as_default=False)
        except (OSError, ValueError) as error:
            raise PointSplatError(f"No dask scheduler answers at {self._scheduler}.") from error

    def _warm_up_workers(self, client: Client) -> None:
        """A worker that lacks PointSplat would die of its first chunk, and say nothing."""
        results = client.run(_warm_up, self._order.device, self._order.model, on_error="return")
        for worker, error in results.items():
            if str(error).startswith(("ModuleNotFoundError", "ImportError", "AttributeError")):  # dask gives only text
                raise PointSplatError(f"Install this PointSplat on the worker at {worker}, which says {error}.")

    def _gather(
        self, client: Client, order: Future, chunks: list[Sequence[int]], on_tick: Callable[["ClusterJob"], object]
    ) -> None:
        submit = partial(client.submit, reconstruct_chunk, order, basis=self._basis, retries=_RETRIES, pure=False)
        pending = as_completed([submit(chunk) for chunk in chunks], loop=client.loop)
        while not pending.is_empty():
            time.sleep(_POLL_SECONDS)
            for future in pending.next_batch(block=False):
                self._add(future.result())
            if not pending.is_empty() and not client.nthreads():
                self._notify(f"The scheduler at {self._scheduler} has no workers: waiting for one.")
            on_tick(self)

    def _add(self, outcome: Outcome) -> None:
        self._basis = self._basis or outcome.basis
        self.finished += outcome.finished
        self.empty += outcome.empty
        self.kept += outcome.kept
        self.failed |= outcome.failed
        for notice in outcome.notices:
            self._notify(notice)


def _warm_up(device: str, model: Path | None) -> None:
    warm_backend(device, model)
