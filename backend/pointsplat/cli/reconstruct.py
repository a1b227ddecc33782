"""`pointsplat reconstruct`."""

import logging
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pointsplat.cli.options import (
    Calibration,
    CapturePath,
    Device,
    DownloadModels,
    KeyFile,
    LeaveOut,
    Model,
    Offsets,
    choose_backend,
    needing_extra,
    read_capture,
)
from pointsplat.cli.root import WrongOptions
from pointsplat.cli.stopping import stopped_gently
from pointsplat.errors import PointSplatError
from pointsplat.quality import Quality

if TYPE_CHECKING:
    from pointsplat.splats.take_writer import Options


def reconstruct(
    capture: CapturePath,
    take: Annotated[Path, typer.Argument(help="The folder to write: new, empty, or a take of this capture.")],
    frames: Annotated[str | None, typer.Option(help="Such as 7, 0-23 or 0-5,12. All, if left out.")] = None,
    quality: Annotated[Quality, typer.Option(help="Higher takes longer.")] = Quality.STANDARD,
    redo: Annotated[bool, typer.Option("--redo", help="Remake these frames, whatever the take holds.")] = False,
    calibration: Calibration = None,
    leave_out: LeaveOut = None,
    offset: Offsets = None,
    download_models: DownloadModels = False,
    stage: Annotated[
        str | None, typer.Option(help="Ignore all outside the box X0,Y0,Z0,X1,Y1,Z1, in the calibration's units.")
    ] = None,
    up: Annotated[str | None, typer.Option(help="The calibration's up axis: +x, -x, +y, -y, +z or -z.")] = None,
    unit: Annotated[float | None, typer.Option(help="The calibration's unit, in metres.")] = None,
    floor: Annotated[float | None, typer.Option(help="The floor's height, in the calibration's units.")] = None,
    storage: Annotated[Literal["ply", "spz"] | None, typer.Option(help="Of a new take.", show_default="ply")] = None,
    device: Device = "auto",
    model: Model = None,
    backend: KeyFile = None,
    scheduler: Annotated[str | None, typer.Option(help="The address of a dask.distributed scheduler.")] = None,
) -> None:
    """Reconstruct a capture's frames into a take. Run again, it makes only those that are missing or stale."""
    if backend and scheduler:
        raise WrongOptions("Give either --backend or --scheduler.")
    with ExitStack() as stack:
        # The backend takes seconds to start, so it does that while the rest loads and the capture opens.
        source = None if scheduler else stack.enter_context(choose_backend(backend, device, model))
        from pointsplat.capture.frames import InAGap, select_frames
        from pointsplat.cli.progress import run_with_progress
        from pointsplat.link.job import Job

        footage = read_capture(capture, calibration, leave_out, offset)
        try:
            chosen = footage.frames if frames is None else select_frames(frames, footage.frames)
        except InAGap as gap:  # a farm's chunk, whose failure would stop the others
            typer.echo(f"{gap} There is nothing to make.")
            return
        options = _take_options(take, stage, storage, up=up, metres_per_unit=unit, floor=floor)
        options["redo"], options["download_models"] = redo, download_models
        if source:
            status = run_with_progress(Job(footage, take, chosen, quality, source, **options))
        else:
            with needing_extra("cluster"):
                from pointsplat.cluster.job import ClusterJob

            logging.disable(logging.ERROR)  # dask logs tracebacks of the failures that the job reports
            job = ClusterJob(footage, take, chosen, quality, str(scheduler), device, model, **options)
            with stopped_gently():  # so that the workers are told to stop
                status = run_with_progress(job)
    typer.echo(f"{status}: {take}")


def _take_options(take: Path, stage: str | None, storage: str | None, **placement: object) -> "Options":
    """Only those that were given, so that the take keeps the others."""
    from msgspec.structs import replace

    from pointsplat.splats.placement import AUTOMATIC
    from pointsplat.splats.take import MANIFEST_NAME, Take

    options: Options = {}
    if stage is not None:
        options["stage"] = _stage_matrix(stage)
    if storage:
        options["storage"] = storage
    if given := {name: value for name, value in placement.items() if value is not None}:
        earlier = Take.open(take).manifest.overrides if (take / MANIFEST_NAME).is_file() else AUTOMATIC
        options["overrides"] = replace(earlier, **given)
    return options


def _stage_matrix(text: str) -> list[list[float]] | None:
    if text == "none":
        return None
    try:
        numbers = [float(number) for number in text.split(",")]
    except ValueError:
        numbers = []
    if len(numbers) == 16:
        return [numbers[start : start + 4] for start in range(0, 16, 4)]
    if len(numbers) != 6:
        raise PointSplatError(f"'{text}' is not a stage: give two corners as 6 numbers, a matrix as 16, or none.")
    rows = [[0.0, 0.0, 0.0, 1.0] for _ in range(4)]
    for axis, (low, high) in enumerate(zip(numbers[:3], numbers[3:], strict=True)):
        rows[axis][axis], rows[axis][3] = abs(high - low) / 2, (low + high) / 2
    return rows
