"""A backend in a child process."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Self

from pointsplat.errors import PointSplatError
from pointsplat.link.key import Key


class LocalBackend:
    """Starts `pointsplat serve` without waiting for it. It serves jobs until it is closed or this process ends."""

    def __init__(self, python: Path | str | None = None, device: str = "auto", model: Path | str | None = None) -> None:
        """`python` is the interpreter of the backend's environment; by default, this one."""
        self._folder = tempfile.TemporaryDirectory(prefix="pointsplat-", ignore_cleanup_errors=True)
        self._key_file = Path(self._folder.name) / "key.json"
        self._key: Key | None = None
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - a pipe that nobody reads would fill up and block
        # -I keeps our PYTHONPATH and PYTHONHOME out of another environment; -P keeps only the current folder out.
        command = [str(python), "-I"] if python else [sys.executable, "-P"]
        command += ["-X", "utf8", "-m", "pointsplat", "serve", "--exit-with-parent", "--key-file", str(self._key_file)]
        command += ["--device", device, *(["--model", str(model)] if model else [])]
        try:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,  # closes when this process ends, however it ends
                stdout=self._log,
                stderr=self._log,
                start_new_session=True,  # Ctrl+C is the client's to handle
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            self._remove_files()
            raise PointSplatError(f"Cannot start the backend with {command[0]}: {error.strerror}.") from error

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def key(self) -> Key | None:
        if not self.alive:
            raise PointSplatError("The backend has stopped." if self._key else self._why_it_did_not_start())
        if self._key is None and self._key_file.exists():
            self._key = Key.read(self._key_file)
            self._folder.cleanup()
        return self._key

    def close(self) -> None:
        self.process.kill()  # safe: the client writes the take, and the backend holds nothing worth saving
        self.process.communicate()
        self._remove_files()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _remove_files(self) -> None:
        self._log.close()
        self._folder.cleanup()

    def _why_it_did_not_start(self) -> str:
        cause = f"it ended with status {self.process.returncode}"
        if self.process.returncode > 0 and not self._log.closed:
            self._log.seek(0)
            lines = self._log.read().decode(errors="replace").strip().splitlines()
            cause = lines[-1].removeprefix("Error: ").rstrip(".") if lines else cause
        return f"The backend could not start: {cause}."
