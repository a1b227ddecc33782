"""How a process of ours takes memory from the system."""

import ctypes
import sys

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # from glibc's malloc.h
_MEGABYTE = 2**20


def reuse_freed_memory() -> None:
    """By default glibc hands large arrays back to Linux, and each frame then pays to fault their pages in again."""
    if sys.platform == "linux":
        for option, megabytes in (_MMAP_THRESHOLD, 32), (_TOP_PAD, 64), (_TRIM_THRESHOLD, 512):
            ctypes.CDLL(None).mallopt(option, megabytes * _MEGABYTE)
