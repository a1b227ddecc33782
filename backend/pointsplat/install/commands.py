"""Running other programs, so that none outlives a cancelled install or a Blender that has crashed."""

import os
import re
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pointsplat.errors import PointSplatError

type Watch = Callable[[str], None] | None  # gets a program's output so far, twice a second

_GUARD = "import sys; sys.path.insert(0, sys.argv[1]); from pointsplat.children.guard import run; run(sys.argv[2:])"
_FOREIGN = {"PYTHONHOME", "PYTHONPATH", "VIRTUAL_ENV", "UV_TORCH_BACKEND"}  # meant for some other environment


class CommandError(PointSplatError):
    """Its text is the program's own last complaint, as part of a sentence."""


@dataclass(frozen=True)
class Commands:
    """Programs run in the log's folder, and add their output to the log."""

    log: Path
    variables: Mapping[str, str] = field(default_factory=dict)

    def run(self, *command: str | Path, watch: Watch = None) -> str:
        """The program's output."""
        inherited = {name: value for name, value in os.environ.items() if name not in _FOREIGN}
        with self.log.open("ab", buffering=0) as sink, self.log.open("rb") as source:
            sink.write(f"> {subprocess.list2cmdline(command)}\n".encode(errors="replace"))
            source.seek(0, os.SEEK_END)
            with subprocess.Popen(
                [sys.executable, "-I", "-X", "utf8", "-c", _GUARD, Path(__file__).parents[2], *command],
                stdin=subprocess.PIPE,  # the guard acts when this closes
                stdout=sink,
                stderr=sink,
                cwd=self.log.parent,
                env=inherited | dict(self.variables),
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),  # a hidden console, which the rest inherit
            ) as process:
                output = ""
                while process.returncode is None:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(0.5)
                    output += source.read().decode(errors="replace")
                    if watch:
                        watch(output)
        if process.returncode:
            raise CommandError(_complaint(output) or f"it ended with status {process.returncode}")
        return output


def _complaint(output: str) -> str:
    """uv lists its causes down to the root, and Python ends with its exception."""
    lines = re.findall(r"^\s*(?:error|cause): (.+)", output, re.M | re.I) or output.strip().splitlines()
    return lines[-1].strip().rstrip(".")[:300] if lines else ""
