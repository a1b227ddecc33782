"""One camera's numbered files."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

_LAST_NUMBER = re.compile(r"(.*?)([0-9]+)([^0-9]*)")


@dataclass(frozen=True)
class FileSequence:
    """Files whose names differ only in the frame number."""

    folder: Path
    prefix: str
    digits: int
    suffix: str

    @staticmethod
    def around(file: Path) -> "FileSequence | None":
        """The sequence that `file` belongs to, if its name holds a number."""
        match = _LAST_NUMBER.fullmatch(file.stem)
        return match and FileSequence(file.parent, match[1], len(match[2]), match[3] + file.suffix)

    @cached_property
    def files(self) -> dict[int, Path]:
        name = re.compile(f"{re.escape(self.prefix)}([0-9]+){re.escape(self.suffix)}", re.IGNORECASE)
        return {int(match[1]): file for file in sorted(self.folder.glob("*")) if (match := name.fullmatch(file.name))}

    def path(self, frame: int) -> Path:
        """The frame's file, or where it should have been."""
        return self.files.get(frame) or self.folder / f"{self.prefix}{frame:0{self.digits}}{self.suffix}"


@dataclass(frozen=True)
class Still:
    """A single file, which is frame 0."""

    file: Path

    @property
    def files(self) -> dict[int, Path]:
        return {0: self.file} if self.file.is_file() else {}

    def path(self, frame: int) -> Path:
        return self.file
