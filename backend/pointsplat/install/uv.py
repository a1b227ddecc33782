"""uv, held to the tested versions."""

import os
import platform
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pointsplat.install.builds import ON_PYPI, Build
from pointsplat.install.commands import CommandError, Commands, Watch
from pointsplat.install.environment import Environment

# Relative to the folder where uv runs, as it splits some of its path options at spaces.
_CONSTRAINTS, _WANTED = "constraints.txt", "requirements.in"


@dataclass(frozen=True)
class Uv:
    program: Path
    environment: Environment
    build: Build
    variables: Mapping[str, str] = field(default_factory=dict)

    @property
    def cache(self) -> Path:
        return Path(os.environ.get("UV_CACHE_DIR") or self.environment.downloads)

    def resolve(self, requirement: str) -> None:
        """Fails if `requirement` could not be installed, and changes no environment."""
        (self.environment.folder / _CONSTRAINTS).write_text(self._constraints(), "utf-8")
        (self.environment.folder / _WANTED).write_text(requirement, "utf-8")
        self._run(
            "pip", "compile", _WANTED, "--no-build", "--no-annotate", "--python", sys.executable, *self._versions()
        )

    def create_environment(self, python: str, *options: str) -> None:
        self._run("venv", "--no-project", "--allow-existing", "--python", python, *options, self.environment.root)

    def install(self, *arguments: str, watch: Watch = None) -> None:
        self._run("pip", "install", "--python", self.environment.python, *self._versions(), *arguments, watch=watch)

    def keep_if_it_runs(self, package: str, trial: str) -> None:
        """Uninstalls `package`, and raises, if the Python code `trial` fails in the environment."""
        try:
            Commands(self.environment.log).run(self.environment.python, "-I", "-X", "utf8", "-c", trial)
        except CommandError:
            self._run("pip", "uninstall", "--python", self.environment.python, package)
            raise

    def _versions(self) -> list[str]:
        index = [] if self.build == ON_PYPI[sys.platform] else ["--torch-backend", self.build.name]
        return ["--constraints", _CONSTRAINTS, *index]

    def _constraints(self) -> str:
        lock = self.environment.lock.read_text("utf-8")
        if self.build != ON_PYPI["linux"]:  # the lock's CUDA libraries are that build's; any other names its own
            lock = re.sub(r"(?m)^(cuda|nvidia)-.*", "", lock)
        if self.build.last_torch:  # it names its own triton, and may cap setuptools
            lock = re.sub(r"(?m)^(triton|setuptools)==.*", "", lock)
            lock = re.sub(r"(?m)^torch==.*", f"torch=={self.build.last_torch}.*", lock)
        if platform.mac_ver()[0].startswith("14."):  # from 5.1, OpenCV's wheel needs macOS 15
            lock = re.sub(r"(?m)^(opencv-python-headless)==.*", r"\1<5.1", lock)
        return lock

    def _run(self, *arguments: str | Path, watch: Watch = None) -> None:
        variables = {"UV_PYTHON_INSTALL_DIR": str(self.environment.own_python), **self.variables}
        options = "--system-certs", "--color=never", "--cache-dir", self.cache  # a studio's proxy has its own authority
        Commands(self.environment.log, variables).run(self.program, *options, *arguments, watch=watch)
