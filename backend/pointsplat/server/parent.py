"""Ties the backend's life to its parent's."""

import os
from threading import Thread


def exit_with_parent() -> None:
    """Ends this process when its stdin closes, which every system does for a parent that ends or is killed."""
    pipe = os.dup(0)
    # On Windows, loading a DLL hangs while another thread is reading from the standard input itself.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    Thread(target=_exit_at_end_of, args=(pipe,), name="parent", daemon=True).start()


def _exit_at_end_of(pipe: int) -> None:
    try:
        while os.read(pipe, 1024):
            pass
    finally:
        os._exit(0)
