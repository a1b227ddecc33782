"""Whose task runs next."""

from collections import defaultdict
from threading import Condition

from pointsplat.server.session import Session, Task

_URGENT_SECONDS = 60.0  # how far ahead of the others an artist's previews may take them


class Schedule:
    """The backend's time is shared evenly between keys, however many jobs each runs. Urgent tasks go first."""

    def __init__(self) -> None:
        self._changed = Condition()
        self._tasks: list[Task] = []  # in order of arrival, with the one that is running
        self._used = defaultdict[str, float](float)  # seconds, by key
        self._level = 0.0  # the least that any waiting key has used

    def add(self, task: Task) -> None:
        with self._changed:
            owner = task.session.owner
            self._used[owner] = max(self._used[owner], self._level)  # time spent idle earns no credit
            self._tasks.append(task)
            self._changed.notify()

    def next(self, timeout: float) -> Task | None:
        with self._changed:
            self._changed.wait_for(lambda: self._tasks, timeout)
            if not self._tasks:
                return None
            self._level = min(self._used[task.session.owner] for task in self._tasks)
            return min(self._tasks, key=lambda task: self._turn(task.session))

    def after(self, running: Task) -> list[Task]:
        """The later tasks of the same job."""
        return [task for task in self.tasks() if task.session is running.session and task is not running]

    def finish(self, task: Task, seconds: float) -> None:
        with self._changed:
            self._used[task.session.owner] += seconds
            self._tasks = [other for other in self._tasks if other is not task]

    def tasks(self) -> list[Task]:
        with self._changed:
            return list(self._tasks)

    def drop(self, session: Session) -> list[Task]:
        with self._changed:
            dropped = [task for task in self._tasks if task.session is session]
            self._tasks = [task for task in self._tasks if task.session is not session]
            return dropped

    def _turn(self, session: Session) -> float:
        return self._used[session.owner] - _URGENT_SECONDS * session.wishes.urgent
