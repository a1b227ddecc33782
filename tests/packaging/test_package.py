"""What `build.py package` ships."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

from package import BUNDLED, LOCK, PLATFORMS, ROOT, package, python
from pointsplat.splats.take import Take


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    package(folder)
    return folder


@pytest.fixture(scope="module")
def wheel(dist):
    return next(dist.glob("*.whl"))


@pytest.mark.parametrize(
    ("platform", "tag"), [("linux-x64", "linux"), ("windows-x64", "win"), ("macos-arm64", "macosx")]
)
def test_each_zip_holds_the_wheel_the_sample_and_its_own_platforms_libraries(dist, wheel, platform, tag):
    [listing] = [e for e in json.loads((dist / "index.json").read_bytes())["data"] if e["platforms"] == [platform]]
    with zipfile.ZipFile(dist / listing["archive_url"]) as archive:
        names = archive.namelist()
        assert archive.read(f"wheels/{wheel.name}") == wheel.read_bytes()
    wheels = [name.removeprefix("wheels/") for name in names if name.endswith(".whl")]
    assert sorted(name.split("-")[0] for name in wheels) == sorted([*BUNDLED, "pointsplat"])
    assert all(tag in name or name.endswith("-any.whl") for name in wheels)
    assert {"sample/transforms.json", "LICENSE", "requirements.lock", "__init__.py"} <= set(names)
    assert not any("__pycache__" in name for name in names)


def test_the_manifest_promises_only_platforms_that_are_built():
    assert tomllib.loads((ROOT / "blender_manifest.toml").read_text("utf-8"))["platforms"] == list(PLATFORMS)


def test_the_wheel_carries_the_models(wheel):
    models = {f"pointsplat/models/{file.name}" for file in (ROOT / "models").iterdir()}
    assert any(name.endswith(".safetensors") for name in models)
    assert models <= set(zipfile.ZipFile(wheel).namelist())


def test_the_wheel_reconstructs_outside_the_checkout(wheel, draw_capture, tmp_path):
    """Its environment has the wheel's own dependencies, and none of the extras or tools."""
    environment, uv = tmp_path / "environment", ["-m", "uv", "--quiet"]
    python(*uv, "venv", "--python", sys.executable, environment)
    python(*uv, "pip", "install", "--python", environment, "--constraint", LOCK, wheel)
    [installed], source = environment.glob("**/site-packages/pointsplat"), ROOT / "backend" / "pointsplat"
    for kernel in source.rglob("*.nb[ic]"):  # numba checks each against its source, and compiling takes a minute
        (folder := installed / kernel.parent.relative_to(source)).mkdir(exist_ok=True)
        shutil.copy(kernel, folder)
    program = environment / ("Scripts" if os.name == "nt" else "bin") / "pointsplat"
    command = [program, "reconstruct", draw_capture(frames=[0]), "take", "--quality", "draft"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert Take.open(tmp_path / "take").frames == (0,)


@pytest.mark.parametrize("platform", ["x86_64-pc-windows-msvc", "aarch64-apple-darwin"])
def test_the_tested_versions_need_no_compiler_on_other_systems(wheel, platform):
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--no-build", "--constraints", LOCK.name]
    pins = subprocess.check_output(
        [*command, "--python-platform", platform],
        input=f"pointsplat[matting] @ {wheel.as_uri()}",
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "15.0"},
        cwd=LOCK.parent,
        text=True,
    )
    assert "torch==" in pins


def test_the_lock_file_names_no_registry():
    assert "://" not in LOCK.read_text("utf-8")
