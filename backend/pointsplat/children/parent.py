"""Ties a child process's life to its parent's."""

import os
from collections.abc import Callable
from threading import Thread


def exit_with_parent(clean_up: Callable[[], object] = lambda: None) -> None:
    """Ends this process when its stdin closes, which every system does for a parent that ends or is killed."""
    Thread(target=_exit_at_end_of, args=(take_stdin(), clean_up), name="parent", daemon=True).start()


def take_stdin() -> int:
    """On Windows, loading a DLL hangs while another thread is reading from the standard input itself."""
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    return pipe


def _exit_at_end_of(pipe: int, clean_up: Callable[[], object]) -> None:
    try:
        while os.read(pipe, 1024):
            pass
        clean_up()
    finally:
        os._exit(0)
