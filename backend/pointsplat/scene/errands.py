"""The work behind the add-on's buttons."""

import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Unpack

from pointsplat.capture.report import Report
from pointsplat.capture.survey import frames_to_inspect
from pointsplat.errors import PointSplatError
from pointsplat.link import requests
from pointsplat.link.backend import Backend
from pointsplat.link.reconstruct import reconstruct
from pointsplat.scene.setup import Setup
from pointsplat.splats.recognition import is_take_of
from pointsplat.splats.take import MANIFEST_NAME, MASKS_NAME, RECORDS_NAME, Take
from pointsplat.splats.take_writer import Options, OtherModelError


def first_match(pairs: Iterable[tuple[Path, Setup]]) -> int | None:
    """The index of the first take that was made from the capture beside it."""
    opened = cache(Setup.open)
    for index, (take, setup) in enumerate(pairs):
        with suppress(PointSplatError):  # one of the two is offline
            if is_take_of(Take.open(take), opened(setup)):
                return index
    return None


def check(setup: Setup, around: int, download_models: bool, backend: Backend, report: Callable[..., object]) -> Report:
    capture = setup.open()
    report("Starting the backend")
    return requests.inspect(capture, frames_to_inspect(capture, around), backend, report, download_models)


def reconstruct_range(
    setup: Setup,
    span: tuple[int, int],
    quality: str,
    folder: Path,
    predecessor: Path | None,
    backend: Backend,
    report: Callable[..., object],
    **options: Unpack[Options],
) -> None:
    """A new take starts with its predecessor's masks. A take of another model is not written over unasked."""
    capture = setup.open()
    report("Starting the backend")
    if not folder.exists() and predecessor:
        _copy_masks(predecessor, folder)
    guarded = (folder / MANIFEST_NAME).is_file() and not options.get("redo")
    if guarded and Take.open(folder).manifest.settings.model != requests.model_of(backend):
        raise OtherModelError(f"The take {folder} was made with another model.")
    frames = [frame for frame in capture.frames if span[0] <= frame <= span[1]]
    reconstruct(capture, folder, frames, quality, backend, report, **options)


def _copy_masks(old: Path, new: Path) -> None:
    """They are slow to compute, and may have been painted on. Their records retire those of other footage."""
    try:
        for record in (old / RECORDS_NAME).glob("*.masks.json"):
            (new / RECORDS_NAME).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(record, new / RECORDS_NAME / record.name)
        if new.exists() and (old / MASKS_NAME).is_dir():
            shutil.copytree(old / MASKS_NAME, new / MASKS_NAME)
    except OSError as error:
        raise PointSplatError(f"Cannot copy the masks of {old} to {new}: {error.strerror or error}.") from error
