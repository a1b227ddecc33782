"""Sets up .venv, then runs the demo, the checks or the packaging. Needs nothing but Python 3.11 or later."""

import argparse
import ctypes.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
UV_ENV = ROOT / "build" / "uv"
LOCK = "requirements.lock"
BLENDER_PYTHON = "3.13"

# What bpy links to, and Mesa's software GPU for EEVEE, with the Debian or Ubuntu package that holds each.
LINUX_LIBRARIES = {
    "EGL": "libegl1",
    "EGL_mesa": "libegl-mesa0 libgl1-mesa-dri",
    "GL": "libgl1",
    "SM": "libsm6",
    "X11": "libx11-6",
    "Xext": "libxext6",
    "Xfixes": "libxfixes3",
    "Xi": "libxi6",
    "Xrender": "libxrender1",
    "xkbcommon": "libxkbcommon0",
}


def run(*command: str | Path) -> None:
    words = [str(word) for word in command]
    print("+", *words, flush=True)
    if status := subprocess.run(words, cwd=ROOT).returncode:
        sys.exit(status)


def program(environment: Path, name: str) -> Path:
    return environment / "Scripts" / f"{name}.exe" if os.name == "nt" else environment / "bin" / name


def python(*arguments: str | Path) -> None:
    run(program(VENV, "python"), *arguments)


def uv(*arguments: str | Path) -> None:
    if not program(UV_ENV, "uv").exists():
        run(sys.executable, "-m", "venv", "--clear", UV_ENV)
        run(program(UV_ENV, "python"), "-m", "pip", "install", "--quiet", "uv")
    run(program(UV_ENV, "uv"), *arguments)


def offer_pyenv_python() -> None:
    """uv cannot see past pyenv's shims, and not every network lets it download a Python."""
    if pyenv := shutil.which("pyenv"):
        found = subprocess.run([pyenv, "prefix", BLENDER_PYTHON], capture_output=True, text=True)
        if found.returncode == 0:
            os.environ["PATH"] = os.pathsep.join([str(Path(found.stdout.strip(), "bin")), os.environ["PATH"]])


def missing_packages() -> str:
    libraries = LINUX_LIBRARIES if sys.platform == "linux" else {}
    return " ".join(package for name, package in libraries.items() if not ctypes.util.find_library(name))


def require_libraries() -> None:
    if packages := missing_packages():
        sys.exit(f"Blender needs system libraries. On Debian or Ubuntu, run: sudo apt-get install {packages}")


def setup() -> None:
    """Make .venv match the lock file."""
    if not program(VENV, "python").exists():
        offer_pyenv_python()
        uv("venv", "--clear", "--python", BLENDER_PYTHON, VENV)
    uv("pip", "install", "--quiet", "--python", VENV, "--exact", "--requirement", LOCK, "--editable", ".")


def demo() -> None:
    """Reconstruct the sample through the installed extension, and render it to build/demo."""
    require_libraries()
    setup()
    python("scripts/demo.py")


def test() -> None:
    """Run lint, types and tests."""
    require_libraries()
    setup()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process that a test starts would compile PyTorch's source
    python("-m", "ruff", "check")
    python("-m", "ruff", "format", "--check")
    python("-m", "pyrefly", "check", "--python-interpreter-path", program(VENV, "python"))
    python("-m", "pytest", "--numprocesses=2", "--dist=loadgroup", "--no-loadscope-reorder", "-m", "not long")


def long() -> None:
    """Run the tests that `test` leaves out for their time."""
    setup()
    python("-m", "pytest", "-m", "long")


def gpu() -> None:
    """Run the CUDA tests and the benchmark, on a machine with an NVIDIA GPU and nvcc."""
    setup()
    uv("pip", "install", "--quiet", "--python", VENV, "--constraint", LOCK, "--editable", ".[cuda]")
    python("-m", "pytest", "tests/link", "tests/pipeline", "tests/render", "-k", "cuda")
    python("scripts/benchmark.py", "sample", "--device", "cuda", "--frames", "12")


def package() -> None:
    """Write the wheel, the extension zips and their repository index to dist."""
    setup()
    python("scripts/package.py")


def lock() -> None:
    """Lock the latest release of everything that pyproject.toml allows."""
    offer_pyenv_python()
    wanted = [
        "pyproject.toml",
        "--group",
        "dev",
        *(f"--extra={name}" for name in ("cluster", "matting", "train", "usd")),
    ]
    target = ["--universal", "--python-version", BLENDER_PYTHON, "--output-file", LOCK]
    uv("pip", "compile", "--quiet", "--upgrade", *wanted, *target, "--custom-compile-command", "python3 build.py lock")


def libraries() -> None:
    """Install the system libraries that Blender lacks here, with apt-get. Needs root."""
    if packages := missing_packages():
        run("apt-get", "update")
        run("apt-get", "install", "--yes", "--no-install-recommends", *packages.split())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for command in (demo, test, long, gpu, package, setup, lock, libraries):
        commands.add_parser(command.__name__, help=command.__doc__).set_defaults(command=command)
    parser.parse_args().command()


if __name__ == "__main__":
    main()
