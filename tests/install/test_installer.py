"""The real installer and uv, offline behind a mirror of tiny packages. tests/addon installs the real ones."""

import os
import select
import sys
import tarfile
import time
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from uv import find_uv_bin

from pointsplat.errors import PointSplatError
from pointsplat.install.builds import ON_PYPI
from pointsplat.install.commands import Commands
from pointsplat.install.diagnosis import diagnose
from pointsplat.install.environment import NOTES, Environment, State
from pointsplat.install.installer import install, remove
from pointsplat.install.uv import Uv
from pointsplat.link.errand import Errand

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="expects Linux's builds, and runs shell scripts")

UV = Path(find_uv_bin())
TRIAL = "import os\ndef run(device): assert 'BROKEN_DRIVER' not in os.environ"
DOCTOR = "import json, torch; print(json.dumps({'torch': torch.VERSION}))"


def write_wheel(folder, name, version, files=(), requires=()):
    module = name.replace("-", "_")
    folder.mkdir(parents=True, exist_ok=True)
    path, info = folder / f"{module}-{version}-py3-none-any.whl", f"{module}-{version}.dist-info"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", "Provides-Extra: matting"]
    contents = {
        f"{module}/__init__.py": f"VERSION = {version!r}",
        f"{info}/METADATA": "\n".join([*metadata, *(f"Requires-Dist: {other}" for other in requires)]),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any",
        **dict(files),
    }
    contents[f"{info}/RECORD"] = "".join(f"{file},,\n" for file in [*contents, f"{info}/RECORD"])
    with zipfile.ZipFile(path, "w") as wheel:
        for file, text in contents.items():
            wheel.writestr(file, text)
    return path


def publish(mirror):
    for project in mirror.iterdir():
        links = [f'<a href="{file.name}">{file.name}</a>' for file in project.glob("*-*")]
        (project / "index.html").write_text("\n".join(links))


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Call it to give the machine a card, or a toolkit too."""
    mirror, programs, toolkit = tmp_path / "mirror", tmp_path / "programs", tmp_path / "toolkit"
    packages = (
        "torch 2.11.0, torch 2.12.0, transformers 5.0, numba-cuda 0.30.4, cuda-toolkit 13.2, ninja 1.0, setuptools 80.0"
    )
    for name, version in map(str.split, packages.split(",")):
        write_wheel(mirror / name, name, version)
    publish(mirror)
    variables = {"UV_OFFLINE": 1, "UV_NO_CONFIG": 1, "UV_DEFAULT_INDEX": mirror.as_uri(), "CUDA_HOME": toolkit}
    for name, value in (variables | {"PATH": programs}).items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.delenv("UV_CACHE_DIR", raising=False)

    def equip(card, gsplat_build=None):
        programs.mkdir()
        (programs / "nvidia-smi").write_text(f"#!/bin/sh\necho '{card}'")
        (programs / "nvidia-smi").chmod(0o755)
        if gsplat_build:
            for file, text in {"bin/nvcc": "", "include/cuda_runtime_api.h": "#define CUDART_VERSION  13000"}.items():
                (toolkit / file).parent.mkdir(parents=True)
                (toolkit / file).write_text(text)
            write_gsplat_source(tmp_path / "gsplat-1.5.3", mirror / "gsplat", gsplat_build)
            publish(mirror)

    return equip


def write_gsplat_source(source, folder, build):
    """A source distribution whose build fails, or yields a module that loads or does not load."""
    files = {"loads": {"gsplat/csrc.py": ""}, "does not load": {}}
    wheel = write_wheel(source, "gsplat", "1.5.3", files.get(build, {}))
    step = "sys.exit('nvcc fatal')" if build == "fails" else "print('[1/2] nvcc', flush=True)"
    (source / "pyproject.toml").write_text(
        'build-system = {requires = [], build-backend = "hooks", backend-path = ["."]}\n'
        'project = {name = "gsplat", version = "1.5.3"}'
    )
    (source / "hooks.py").write_text(
        "import os, shutil, sys, torch\n"
        "def build_wheel(folder, *_, **__):\n"
        "    assert os.environ['NVCC_APPEND_FLAGS'] == '-std=c++20'\n"
        f"    assert os.environ['TORCH_CUDA_ARCH_LIST'] == '8.9'; {step}\n"
        f"    return os.path.basename(shutil.copy({wheel.name!r}, folder))"
    )
    folder.mkdir()
    with tarfile.open(folder / "gsplat-1.5.3.tar.gz", "w:gz") as archive:
        archive.add(source, source.name)


@pytest.fixture
def environment(tmp_path, machine):
    home = tmp_path / "Zoë's 撮影 #1 [50%]"
    requires = ["torch", "transformers; extra == 'matting'"]
    wheel = write_wheel(
        home,
        "pointsplat",
        "1.0",
        {"pointsplat/__main__.py": DOCTOR, "pointsplat/kernels/trial.py": TRIAL},
        requires,
    )
    (home / "requirements.lock").write_text("torch==2.11.0\n")
    return Environment(home / "user", wheel, home / "requirements.lock")


def installed(environment):
    """The steps that were reported, the packages, and the notes."""
    steps = []
    install(environment, UV, lambda *step: steps.append(step))
    assert environment.state is State.READY
    packages = {info.name.split("-")[0] for info in environment.root.glob("lib/*/site-packages/*.dist-info")}
    return steps, packages, (environment.root / NOTES).read_text("utf-8")


def test_installs_the_tested_versions_from_a_mirror_and_removes_them(environment):
    assert environment.state is State.ABSENT
    _, packages, notes = installed(environment)
    assert packages == {"pointsplat", "torch", "transformers"}
    assert diagnose(environment.python, "cpu") == {"torch": "2.11.0"}
    assert "--torch-backend cpu" in environment.log.read_text("utf-8") and "could not be reached" in notes
    remove(environment, lambda *_: None)
    assert environment.state is State.ABSENT and not environment.downloads.exists()


@pytest.mark.parametrize(
    ("card", "gsplat_build", "extras", "note"),
    [
        ("8.9, 581.15, RTX 4090", "loads", {"numba_cuda", "gsplat"}, ""),
        ("8.9, 581.15, RTX 4090", "fails", {"numba_cuda"}, "could not be compiled"),
        ("8.9, 581.15, RTX 4090", "does not load", {"numba_cuda"}, "could not be compiled"),
        ("8.9, 581.15, RTX 4090", None, {"numba_cuda"}, "CUDA 13 toolkit"),
        ("6.1, 581.15, GTX 1080", None, set(), "GTX 1080 is unused, as PyTorch's own index"),
        ("8.6, 516.94, RTX 3060", None, set(), "too old"),
    ],
)
def test_every_machine_ends_with_a_backend_and_the_reason(environment, machine, card, gsplat_build, extras, note):
    machine(card, gsplat_build)
    steps, packages, notes = installed(environment)
    assert packages & {"numba_cuda", "gsplat"} == extras
    assert note in notes and bool(note) == bool(notes)
    assert note or ("Compiling gsplat", 0.5) in steps


def test_a_discontinued_build_gets_the_last_pytorch_that_has_it(environment, monkeypatch, tmp_path):
    build = replace(ON_PYPI["linux"], last_torch="2.11")
    monkeypatch.setitem(ON_PYPI, "linux", build)  # so that it comes from the mirror
    write_wheel(tmp_path / "mirror/torch", "torch", "2.11.1", requires=["triton==3.6", "setuptools<82"])
    write_wheel(tmp_path / "mirror/triton", "triton", "3.6")
    publish(tmp_path / "mirror")
    environment.lock.write_text("setuptools==84.0\ntorch==2.12.0\ntriton==3.9 ; sys_platform == 'linux'\n")
    environment.folder.mkdir()
    Uv(UV, environment, build).resolve("torch")
    assert "torch==2.11.1" in environment.log.read_text("utf-8")


def test_kernels_that_fail_on_the_card_are_left_out(environment, machine, monkeypatch):
    machine("8.9, 581.15, RTX 4090")
    monkeypatch.setenv("BROKEN_DRIVER", "1")
    _, packages, notes = installed(environment)
    assert "numba_cuda" not in packages and "numba-cuda does not work" in notes


def test_the_trial_kernel_passes_where_kernels_work():
    from pointsplat.kernels.trial import _count, run

    run("cpu")
    assert _count.on_cpu.signatures


def test_an_old_or_orphaned_environment_is_recognised(environment):
    installed(environment)
    environment.lock.write_text("torch==2.12.0\n")
    updated = replace(environment)
    assert updated.state is State.OUTDATED
    installed(updated)
    assert diagnose(updated.python, "cpu") == {"torch": "2.12.0"}
    updated.python.unlink()
    assert updated.state is State.INCOMPLETE


def test_a_repair_that_cannot_download_keeps_the_backend(environment):
    installed(environment)
    environment.lock.write_text("torch==9\n")
    with pytest.raises(PointSplatError, match=r"could not be installed: .*torch.*install\.log"):
        installed(environment)
    assert environment.state is State.READY


def test_damaged_downloads_are_not_used_twice(environment, monkeypatch):
    monkeypatch.setenv("UV_LINK_MODE", "hardlink")
    installed(environment)
    next(environment.root.glob("lib/*/site-packages/torch/__init__.py")).write_text("raise OSError('damaged')")
    with pytest.raises(PointSplatError, match="does not work: OSError: damaged"):
        installed(environment)
    assert environment.state is State.INCOMPLETE
    installed(environment)


def test_one_install_at_a_time(environment):
    def intrude(*_):
        with pytest.raises(PointSplatError, match="Another Blender"):
            remove(environment, lambda *_: None)

    install(environment, UV, intrude)
    assert environment.state is State.READY


def test_cancelling_ends_the_programs_own_children(tmp_path):
    log = tmp_path / "log"
    errand = Errand(Commands(log).run, "sh", "-c", "sleep 600 & echo child $!; wait")
    while not (log.exists() and (found := [line for line in log.read_text().splitlines() if line[:5] == "child"])):
        errand.tick()
        assert not errand.done
        time.sleep(0.02)
    child = os.pidfd_open(int(found[0].split()[1]))
    errand.cancel()
    assert select.select([child], [], [], 60)[0]
    os.close(child)
