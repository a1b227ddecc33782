"""A process that works for the threads of this one, so that the two do not take turns at Python's lock."""

import copyreg
import os
import pickle
import subprocess
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from importlib import import_module
from itertools import count
from queue import SimpleQueue
from threading import Lock, Thread
from typing import IO, Any

from pointsplat.allocator import reuse_freed_memory
from pointsplat.children.parent import take_stdin
from pointsplat.errors import PointSplatError
from pointsplat.server.imports import kept_for_good

MOST_DEPUTIES, CORES_PER_DEPUTY = 4, 4
_PIPE_BYTES = 2**20  # the most that Linux allows by default
_RETURNED, _RAISED = -1, -2  # kinds of reply; the others count the listeners

type _Work = Callable[..., object]


def deputies_for_cores() -> int:
    return min((os.cpu_count() or 1) // CORES_PER_DEPUTY, MOST_DEPUTIES)


class DeputyLost(Exception):
    pass


class Deputy:
    """Ends when this process does. It imports `module` at once, to be ready for its functions."""

    def __init__(self, module: str) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-I" if sys.flags.isolated else "-P", "-m", __name__, module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pipesize=_PIPE_BYTES,
            start_new_session=True,  # Ctrl+C is the parent's to handle
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._sending, self._numbers = Lock(), count()
        self._calls: dict[int, SimpleQueue[tuple[int, Any]]] = {}
        self._router = Thread(target=self._route, name="deputy", daemon=True)
        self._router.start()

    def call[Result](self, work: Callable[..., Result], *listeners: Callable[..., object]) -> Result:
        """As `work(*listeners)`, in its turn. The listeners run here; one that raises stops the work soon after."""
        number, replies = next(self._numbers), SimpleQueue[tuple[int, Any]]()
        self._calls[number] = replies
        try:
            self._send(number, work, len(listeners))
            while (reply := replies.get())[0] >= 0:
                listeners[reply[0]](*reply[1])
        except BaseException:
            with suppress(DeputyLost):
                self._send(number, None, 0)
            raise
        finally:
            del self._calls[number]
        if reply[0] == _RAISED:
            raise reply[1]
        return reply[1]

    def _send(self, number: int, work: _Work | None, listeners: int) -> None:
        assert self.process.stdin
        try:
            with self._sending:
                _dump((number, work, listeners), self.process.stdin)
        except BaseException as error:  # Ctrl+C too
            self.process.kill()  # half a message may be in the pipe
            if isinstance(error, Exception):
                raise DeputyLost from error
            raise

    def _route(self) -> None:
        assert self.process.stdin and self.process.stdout
        with suppress(Exception):
            while True:
                self._deliver(*pickle.load(self.process.stdout))
        self.process.kill()
        with self._sending, suppress(OSError):
            self.process.stdin.close()  # so that later calls fail too
        for number in list(self._calls):
            self._deliver(number, _RAISED, DeputyLost())

    def _deliver(self, number: int, kind: int, value: object) -> None:
        if replies := self._calls.get(number):
            replies.put((kind, value))


def _dump(message: object, pipe: IO[bytes]) -> None:
    import torch  # late, so that a deputy can be started before this process's slow imports

    pickler = pickle.Pickler(pipe, pickle.HIGHEST_PROTOCOL)  # which copies no arrays, though it would tensors
    pickler.dispatch_table = copyreg.dispatch_table | {torch.Tensor: lambda t: (torch.as_tensor, (t.numpy(),))}
    pickler.dump(message)
    pipe.flush()


class _Desk:
    """The deputy's end. Threads read and write, so that the work never waits for a pipe."""

    def __init__(self, orders: IO[bytes], answers: IO[bytes]) -> None:
        self._orders, self._answers, self._writer = orders, answers, ThreadPoolExecutor(1)
        self._waiting = SimpleQueue[tuple[int, _Work, int]]()
        self._wanted: set[int] = set()

    def run(self) -> None:
        Thread(target=self._or_exit, args=[self._read], daemon=True).start()
        while True:
            self._do(*self._waiting.get())

    def _read(self) -> None:
        while True:
            number, work, listeners = pickle.load(self._orders)
            if work:
                self._wanted.add(number)
                self._waiting.put((number, work, listeners))
            else:
                self._wanted.discard(number)

    def _do(self, number: int, work: _Work, listeners: int) -> None:
        def tell(listener: int, *arguments: object) -> None:
            if number not in self._wanted:
                raise CancelledError
            self._reply(number, listener, arguments)

        try:
            self._reply(number, _RETURNED, work(*(partial(tell, index) for index in range(listeners))))
        except Exception as error:
            self._reply(number, _RAISED, _sendable(error))
        self._wanted.discard(number)

    def _reply(self, number: int, kind: int, value: object) -> None:
        self._writer.submit(self._or_exit, partial(_dump, (number, kind, value), self._answers))

    @staticmethod
    def _or_exit(using_pipe: Callable[[], None]) -> None:
        try:
            using_pipe()
        except Exception:  # the parent has gone
            os._exit(0)


def _sendable(error: Exception) -> Exception:
    """Not every library's errors survive pickling."""
    if isinstance(error, PointSplatError | MemoryError):
        return error.with_traceback(None)  # which holds on to the work's tensors
    plain = RuntimeError(f"{type(error).__name__}: {error}")
    plain.add_note(traceback.format_exc())
    return plain


if __name__ == "__main__":
    reuse_freed_memory()
    desk = _Desk(os.fdopen(take_stdin(), "rb"), os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # whatever a library prints stays out of the answers
    with kept_for_good():
        import_module(sys.argv[1])
    desk.run()
