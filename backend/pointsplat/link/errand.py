"""Work done in a child process, so that Blender's own never decodes video or waits for a disk.

The two talk through files in a private folder: reading one never blocks on any system, and the child carries on
while Blender is too busy to listen.
"""

import pickle
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pointsplat.errors import PointSplatError
from pointsplat.link.backend import Backend
from pointsplat.link.child import Child
from pointsplat.splats.atomic import write_atomically

CALL, KEY, NEWS = "call", "key", "news"  # the files; the last is a series of pickles, each after its length
LENGTH_BYTES = 8
_START = "import sys; sys.path[:] = sys.argv[2:]; from pointsplat.children.errand import run; run(sys.argv[1])"


@dataclass(frozen=True)
class Update:
    """The arguments of `report`. Frames and notices are those since the last one."""

    status: str
    progress: float = 0.0
    seconds_left: float | None = None
    finished: Sequence[int] = ()
    notices: Sequence[str] = ()


@dataclass(frozen=True)
class Outcome:
    result: Any = None
    error: PointSplatError | None = None


class Errand[Result]:
    """Calls a function in a new process of this Python. Like a Job, it is ticked until `done`.

    The function, its arguments and its result must pickle. If it has a parameter `report`, it gets a function that
    takes an Update's fields. A `backend` is passed on under that name, and may still be starting.
    """

    result: Result  # once it has ended well

    def __init__(
        self, function: Callable[..., Result], *arguments: object, backend: Backend | None = None, **options: object
    ) -> None:
        self.status, self.progress, self.done = "Starting", 0.0, False
        self.seconds_left: float | None = None
        self.finished: list[int] = []
        self.notices: list[str] = []
        self._starting_backend, self._unread = backend, bytearray()
        self._folder = tempfile.TemporaryDirectory(prefix="pointsplat-", ignore_cleanup_errors=True)
        self._path = Path(self._folder.name)
        (self._path / CALL).write_bytes(pickle.dumps((function, arguments, options, backend is not None)))
        self._news = (self._path / NEWS).open("x+b", buffering=0)
        self._child = Child([sys.executable, "-I", "-X", "utf8", "-c", _START, self._folder.name, *sys.path])

    def tick(self) -> None:
        """Takes in what has happened, and never waits. A PointSplatError ends the errand."""
        if self.done:
            return
        try:
            alive = self._child.alive  # asked first, so that its last news is read
            self._read_news()
            if not self.done and not alive:
                raise PointSplatError(f"PointSplat's helper process stopped: {self._child.last_words()}.")
            self._pass_on_key()
        except PointSplatError as error:
            self._end(str(error))
            raise

    def cancel(self) -> None:
        if not self.done:
            self._end("Cancelled")

    def _pass_on_key(self) -> None:
        if not self.done and self._starting_backend and (key := self._starting_backend.key()):
            self._starting_backend = None
            with write_atomically(self._path / KEY, durable=False) as stream:
                pickle.dump(key, stream)

    def _read_news(self) -> None:
        self._unread += self._news.readall()
        while len(self._unread) >= (end := LENGTH_BYTES + int.from_bytes(self._unread[:LENGTH_BYTES])):
            news = pickle.loads(self._unread[LENGTH_BYTES:end])
            del self._unread[:end]
            if isinstance(news, Update):
                self.status, self.progress, self.seconds_left = news.status, news.progress, news.seconds_left
                self.finished += news.finished
                self.notices += news.notices
            elif news.error:
                raise news.error
            else:
                self.result, self.progress = news.result, 1.0
                self._end(self.status)

    def _end(self, status: str) -> None:
        self.done, self.status = True, status
        self._child.close()
        self._news.close()
        self._folder.cleanup()
