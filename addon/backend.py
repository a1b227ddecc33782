"""The local backend process: started for the first job, and kept warm for the next."""

from pathlib import Path
from typing import TYPE_CHECKING

import bpy

from pointsplat.errors import PointSplatError

from .environment import installed_python

if TYPE_CHECKING:
    from pointsplat.link.local import LocalBackend

_backend: "LocalBackend | None" = None
_started_with: tuple[Path, str] | None = None


def python() -> Path | None:
    chosen = _preferences().backend_python
    return Path(bpy.path.abspath(chosen)) if chosen else installed_python()


def running() -> "LocalBackend":
    from pointsplat.link.local import LocalBackend

    global _backend, _started_with
    if not (program := python()):
        raise PointSplatError("The backend is not installed: press Install Backend in the PointSplat panel.")
    wanted = program, _preferences().device
    if not (_backend and _backend.alive and wanted == _started_with):
        stop()
        _backend, _started_with = LocalBackend(*wanted), wanted
    return _backend


def stop() -> None:
    global _backend
    if _backend:
        _backend.close()
    _backend = None


def _preferences() -> bpy.types.AddonPreferences:
    return bpy.context.preferences.addons[__package__].preferences
