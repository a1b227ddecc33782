"""Prepares a job's next frame on another thread, while the device works on this one."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from weakref import WeakKeyDictionary

from pointsplat.preparation import Prepared
from pointsplat.server.session import Task


class Lookahead:
    """A dropped task takes its prepared frame with it."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "prepare")
        self._begun = WeakKeyDictionary[Task, Future[Prepared | None]]()

    def begin(self, task: Task, preparing: Callable[[], Prepared]) -> None:
        if task not in self._begun:
            self._begun[task] = self._thread.submit(_attempt, preparing)

    def take(self, task: Task) -> Prepared | None:
        """None if the frame has to be prepared in its turn, which is also when its errors are told."""
        begun = self._begun.pop(task, None)
        return None if begun is None or begun.cancel() else begun.result()


def _attempt(preparing: Callable[[], Prepared]) -> Prepared | None:
    try:
        return preparing()
    except Exception:
        return None
