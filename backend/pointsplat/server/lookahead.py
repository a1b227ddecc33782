"""Prepares a job's next frames while the device works on this one."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from weakref import WeakKeyDictionary

import torch

from pointsplat.preparation import Prepared
from pointsplat.server.deputy import Deputy, attempt
from pointsplat.server.session import Task

MOST_DEPUTIES, CORES_PER_DEPUTY = 3, 4

type Preparing = Callable[[], Prepared]


def deputies_for(device: torch.device) -> int:
    """A GPU is only as fast as the thread that feeds it, and other threads' Python would hold that one up."""
    return min((os.cpu_count() or 1) // CORES_PER_DEPUTY, MOST_DEPUTIES) if device.type == "cuda" else 0


class Lookahead:
    """Without deputies, a thread does the work. A dropped task takes its prepared frame with it."""

    def __init__(self, deputies: int) -> None:
        self.depth = max(deputies, 1)  # in frames
        self._threads = ThreadPoolExecutor(self.depth, "prepare")
        self._begun = WeakKeyDictionary[Task, Future[Prepared | None]]()
        self._idle = SimpleQueue[Callable[[Preparing], Prepared | None]]()
        for _ in range(self.depth):
            self._idle.put(Deputy(Prepared.__module__).attempt if deputies else attempt)

    def begin(self, task: Task, gathering: Callable[[], Preparing]) -> None:
        if task not in self._begun:
            self._begun[task] = self._threads.submit(self._prepare, gathering)

    def take(self, task: Task) -> Prepared | None:
        """None if the frame has to be prepared in its turn, which is also when its errors are told."""
        begun = self._begun.pop(task, None)
        return None if begun is None or begun.cancel() else begun.result()

    def _prepare(self, gathering: Callable[[], Preparing]) -> Prepared | None:
        preparing, preparer = attempt(gathering), self._idle.get()
        try:
            return preparer(preparing) if preparing else None
        finally:
            self._idle.put(preparer)
