"""A process that works for a thread of this one, so that the two do not take turns at Python's lock."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module

_PIPE_BYTES = 2**20  # the most that Linux allows by default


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

    def attempt[Result](self, work: Callable[[], Result]) -> Result | None:
        """None if the work fails, or the deputy has."""
        assert self.process.stdin and self.process.stdout
        try:
            pickle.dump(work, self.process.stdin, pickle.HIGHEST_PROTOCOL)  # which copies no arrays
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except Exception:
            self.process.kill()  # half a message may be in the pipe
            return None


def attempt[Result](work: Callable[[], Result]) -> Result | None:
    try:
        return work()
    except Exception:
        return None


def _serve(module: str) -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints stays out of them
    import_module(module)
    with suppress(EOFError, OSError, pickle.UnpicklingError):  # the parent has gone
        while True:
            pickle.dump(attempt(pickle.load(sys.stdin.buffer)), answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()
    os._exit(0)


if __name__ == "__main__":
    _serve(sys.argv[1])
