"""What a job needs of a backend."""

from pathlib import Path
from typing import Protocol

from pointsplat.link.key import Key


class Backend(Protocol):
    def key(self) -> Key | None:
        """None while the backend is starting. Never blocks."""


class RunningBackend:
    """A `pointsplat serve` that was started by hand."""

    def __init__(self, key_file: Path) -> None:
        self._key = Key.read(key_file)

    def key(self) -> Key:
        return self._key
