"""Begins a job's next frames while the device works on this one."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from operator import call
from queue import SimpleQueue
from weakref import WeakKeyDictionary

from pointsplat.link.messages import Finished
from pointsplat.preparation import Prepared
from pointsplat.server.deputy import Deputy
from pointsplat.server.session import Task

FINISHING = 2  # frames at the pipeline's process: one computing, one waiting

type Preparing = Callable[[], Prepared]
type Finishing = Callable[[Prepared], Finished]


@dataclass(frozen=True, eq=False)
class Ahead:
    prepared: Prepared
    finished: Finished | None


class Lookahead:
    """Without deputies, a thread prepares the frames. A dropped task takes its frame with it."""

    def __init__(self, deputies: int) -> None:
        self.depth = deputies + FINISHING if deputies else 1  # in frames
        self._threads = ThreadPoolExecutor(self.depth, "prepare")
        self._begun = WeakKeyDictionary[Task, Future[Ahead | None]]()
        self._idle = SimpleQueue[Callable[[Preparing], Prepared]]()
        for _ in range(max(deputies, 1)):
            self._idle.put(Deputy(Prepared.__module__).call if deputies else call)

    def begin(self, task: Task, gathering: Callable[[], Preparing], finishing: Finishing | None = None) -> None:
        if task not in self._begun:
            self._begun[task] = self._threads.submit(self._advance, gathering, finishing)

    def take(self, task: Task) -> Ahead | None:
        """What is missing has to be done in the task's turn, which is also when its errors are told."""
        begun = self._begun.pop(task, None)
        return None if begun is None or begun.cancel() else begun.result()

    def _advance(self, gathering: Callable[[], Preparing], finishing: Finishing | None) -> Ahead | None:
        prepared = _attempt(lambda: self._prepare(gathering()))
        if prepared is None:
            return None
        return Ahead(prepared, _attempt(lambda: finishing(prepared)) if finishing else None)

    def _prepare(self, preparing: Preparing) -> Prepared:
        preparer = self._idle.get()
        try:
            return preparer(preparing)
        finally:
            self._idle.put(preparer)


def _attempt[Result](work: Callable[[], Result]) -> Result | None:
    try:
        return work()
    except Exception:
        return None
