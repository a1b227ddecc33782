"""Installing and removing the backend's environment. Both block, so the add-on runs them as errands."""

import shutil
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from pointsplat.errors import PointSplatError
from pointsplat.install.builds import CUDA_BUILDS, ON_PYPI, Build, Gpu, choose_build, find_gpu
from pointsplat.install.commands import CommandError, Commands
from pointsplat.install.diagnosis import diagnose
from pointsplat.install.downloads import download_progress
from pointsplat.install.environment import NOTES, Environment
from pointsplat.install.gsplat import build_gsplat, find_toolkits
from pointsplat.install.uv import Uv

type OnProgress = Callable[[str, float], None]  # the step, and the share of it that is done


def install(environment: Environment, uv_program: Path, report: OnProgress) -> None:
    """Builds the environment afresh, from the downloads that earlier attempts have left and the rest."""
    with _changing(environment, "installed"):
        environment.log.unlink(missing_ok=True)
        report("Choosing PyTorch", 0)
        gpu, toolkits = find_gpu(Commands(environment.log)), find_toolkits()
        wanted = choose_build(gpu, toolkits)
        uv = _reachable(Uv(uv_program, environment, wanted))  # first, so that a bad network costs nothing
        toolkit = toolkits.get(uv.build.cuda) if uv.build.runs_on(gpu) else None
        report("Preparing", 0)
        _create(uv, needs_headers=toolkit is not None)
        _download(uv, report)
        notes = [_torch_note(wanted, uv.build, gpu)]
        if gpu and uv.build.runs_on(gpu):
            report("Trying the GPU", 1)
            notes += _add_numba_cuda(uv), _add_gsplat(uv, gpu, toolkit, report)
        (environment.root / NOTES).write_text(" ".join(filter(None, notes)), "utf-8")
        report("Checking the backend", 1)
        _check(environment)
        environment.receipt.touch()


def remove(environment: Environment, report: OnProgress) -> None:
    with _changing(environment, "removed"):
        report("Removing the backend", 0)
        _clear(environment)
        _delete(environment.downloads)
        _delete(environment.own_python)


def _reachable(uv: Uv) -> Uv:
    """Behind a mirror of PyPI, PyTorch's own index is out of reach, and PyPI's build must do."""
    try:
        uv.resolve(uv.environment.requirement)
    except CommandError:
        if uv.build == ON_PYPI[sys.platform]:
            raise
        return _reachable(replace(uv, build=ON_PYPI[sys.platform]))
    return uv


def _create(uv: Uv, needs_headers: bool) -> None:
    _clear(uv.environment)
    if needs_headers and not Path(sysconfig.get_path("include"), "Python.h").exists():
        with suppress(CommandError):  # then only gsplat fails, and says so
            return uv.create_environment(sysconfig.get_python_version(), "--managed-python")
    return uv.create_environment(sys.executable)


def _download(uv: Uv, report: OnProgress) -> None:
    def watch(output: str) -> None:
        arrived, total = download_progress(output, uv.cache)
        if total and "\nPrepared " not in output:
            report(f"Downloading: {arrived / 1e9:.2f} of {total / 1e9:.2f} GB", arrived / total)
        else:
            report("Installing", 1)

    for partial in uv.environment.downloads.glob(".tmp*"):  # of a cancelled attempt
        _delete(partial)
    uv.install("--no-build", uv.environment.requirement, watch=watch)


def _torch_note(wanted: Build, got: Build, gpu: Gpu | None) -> str:
    if gpu is None:
        unneeded = "PyTorch's own index could not be reached, so PyPI's larger build, with CUDA, was installed."
        return unneeded if got != wanted else ""
    if got.runs_on(gpu):
        return ""
    if wanted.runs_on(gpu):
        return f"The {gpu.name} is unused, as PyTorch's own index, which has a build for it, could not be reached."
    return f"The {gpu.name} is unused, as it or its driver is too old (PyTorch needs driver {CUDA_BUILDS[-1].driver})."


def _add_numba_cuda(uv: Uv) -> str:
    """Why it is missing, if it is. Its compiler comes as a wheel, so it needs no toolkit."""
    wanted = [f"numba-cuda[cu{uv.build.cuda}]==0.30.*"]
    if uv.build == ON_PYPI[sys.platform]:  # the extra wants another CCCL than this torch, which brings all but NVVM
        wanted = ["numba-cuda==0.30.*", "cuda-toolkit[nvvm]"]
    try:
        uv.install("--no-build", "torch", *wanted)  # torch holds its libraries still
        uv.keep_if_it_runs("numba-cuda", "from pointsplat.kernels.trial import run; run('cuda')")
    except CommandError:
        return f"Carving stays on the CPU, as numba-cuda does not work here: {uv.environment.log} says why."
    return ""


def _add_gsplat(uv: Uv, gpu: Gpu, toolkit: Path | None, report: OnProgress) -> str:
    """Why it is missing, if it is."""
    if not toolkit:
        return f"gsplat was not built, as that needs Linux and NVIDIA's CUDA {uv.build.cuda} toolkit."
    try:
        build_gsplat(uv, gpu, toolkit, lambda fraction: report("Compiling gsplat", fraction))
    except CommandError:
        return f"gsplat could not be compiled: {uv.environment.log} says why."
    return ""


def _check(environment: Environment) -> None:
    try:
        diagnose(environment.python, "cpu", environment.log)
    except PointSplatError:
        _delete(environment.downloads)  # damage to an installed file is damage to the download that it links to
        raise


def _clear(environment: Environment) -> None:
    for receipt in environment.receipts:  # first, in case this is interrupted
        receipt.unlink()
    _delete(environment.root)


def _delete(folder: Path) -> None:
    if folder.exists():
        beyond_260_characters = sys.platform == "win32" and not folder.drive.startswith("\\\\")
        shutil.rmtree(f"\\\\?\\{folder}" if beyond_260_characters else folder)


@contextmanager
def _changing(environment: Environment, verb: str) -> Iterator[None]:
    """Keeps other Blenders out, and turns failures into a sentence."""
    try:
        environment.folder.mkdir(parents=True, exist_ok=True)
        with (environment.folder / "busy").open("wb") as busy:
            _lock(busy.fileno())
            yield
    except CommandError as error:
        raise PointSplatError(f"The backend could not be {verb}: {error} (see {environment.log}).") from error
    except OSError as error:
        place = error.filename or environment.folder
        raise PointSplatError(f"The backend could not be {verb}: {error.strerror} ({place}).") from error


def _lock(descriptor: int) -> None:
    """The system lifts it when this process ends, however it ends."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError) as error:
        raise PointSplatError("Another Blender is installing or removing the backend.") from error
