"""The backend's own environment, as this copy of the add-on places and builds it."""

import os
import sys
import zlib
from functools import cache
from pathlib import Path

import bpy

from pointsplat.install.environment import Environment

ADDON = __name__.rsplit(".", 2)[0]


@cache
def own_environment() -> Environment:
    addon = Path(__file__).parents[1]
    return Environment(_folder(), next((addon / "wheels").glob("pointsplat-*.whl")), addon / "requirements.lock")


def uv_program() -> Path:
    """Blender unpacks a wheel's programs as plain files, where uv.find_uv_bin() does not look."""
    import uv

    name = "uv.exe" if sys.platform == "win32" else "uv"
    program = next(Path(uv.__file__).parents[1].glob(f"uv-*.data/scripts/{name}"))
    if not os.access(program, os.X_OK):
        program.chmod(0o755)
    return program


def _folder() -> Path:
    folder = Path(bpy.utils.extension_path_user(ADDON))
    if sys.platform == "win32":
        # There that folder roams with the profile, and is so deep that PyTorch's files would pass 260 characters.
        return Path(os.environ["LOCALAPPDATA"], "PointSplat", f"{zlib.crc32(os.fsencode(folder)):08x}")
    return folder
