"""The backend's own Python environment, which uv builds from the bundled wheel."""

import subprocess
import sys
import zlib
from functools import cache
from pathlib import Path

import bpy

from pointsplat.errors import PointSplatError

from .tasks import Status, Task


def installed_python() -> Path | None:
    """None until an install of the bundled wheel has run to its end."""
    return _python() if _receipt().exists() else None


def install() -> Task:
    if not bpy.app.online_access:
        raise PointSplatError("Installing downloads PyTorch: turn on Allow Online Access in Preferences > System.")
    _log().unlink(missing_ok=True)
    yield from _uv("venv", "--clear", "--python", sys.executable, _folder() / "backend")
    yield from _uv("pip", "install", "--python", _python(), _wheel())
    _receipt().touch()


def _uv(*arguments: str | Path) -> Task:
    with _log().open("a") as log:
        flags = getattr(subprocess, "CREATE_NO_WINDOW", 0)
        process = subprocess.Popen([_uv_program(), *arguments], stdout=log, stderr=log, creationflags=flags)
    try:
        while process.poll() is None:
            yield Status("Installing the backend")
    finally:
        process.kill()
        process.wait()
    if process.returncode:
        raise PointSplatError(f"The backend could not be installed: {_log()} says why.")


def _uv_program() -> Path:
    """Blender unpacks a wheel's programs as plain files, where uv.find_uv_bin() does not look."""
    import uv

    program = next(Path(uv.__file__).parents[1].glob("uv-*.data/scripts/" + _program_name("uv")))
    program.chmod(0o755)
    return program


def _program_name(name: str) -> str:
    return f"{name}.exe" if sys.platform == "win32" else name


def _folder() -> Path:
    return Path(bpy.utils.extension_path_user(__package__, create=True))


def _python() -> Path:
    return _folder() / "backend" / ("Scripts" if sys.platform == "win32" else "bin") / _program_name("python")


def _wheel() -> Path:
    return next((Path(__file__).parent / "wheels").glob("pointsplat-*.whl"))


@cache
def _receipt() -> Path:
    """Named after the wheel's content, as two builds can share a version number."""
    return _folder() / "backend" / f"installed-{zlib.crc32(_wheel().read_bytes()):08x}"


def _log() -> Path:
    return _folder() / "install.log"
