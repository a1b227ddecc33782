"""Enabling the add-on, and installing its backend."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

from clean_blender import CleanBlender
from package import ROOT


def test_enabling_loads_nothing_heavy(artist):
    loaded = set(artist("loaded_modules"))
    assert "bl_ext.user_default.pointsplat" in loaded
    assert not {"zmq", "msgspec", "plyfile", "torch"} & loaded


def test_installs_its_backend_from_the_bundled_wheel(artist, tmp_path):
    home = shutil.copytree(artist.blender.home, tmp_path / "home")  # the other tests expect no installed backend
    before, python = replace(artist, blender=CleanBlender(home))(
        "install_backend", shutil.copy(ROOT / "requirements.lock", tmp_path)
    )
    assert before is None
    locate = "import importlib.util as u, pointsplat; assert u.find_spec('torch'); print(pointsplat.__file__)"
    assert Path(subprocess.check_output([python, "-I", "-c", locate], text=True).strip()).is_relative_to(home)
