"""`pointsplat reconstruct`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from pointsplat.cli.options import Device, Model
from pointsplat.errors import PointSplatError
from pointsplat.quality import Quality


def reconstruct(
    capture: Annotated[Path, typer.Argument(help="The capture folder, or its transforms.json.")],
    take: Annotated[Path, typer.Argument(help="The folder to write: new, empty, or a take of this capture.")],
    frames: Annotated[str | None, typer.Option(help="Such as 7, 0-23 or 0-5,12. All, if left out.")] = None,
    quality: Annotated[Quality, typer.Option(help="Higher takes longer.")] = Quality.STANDARD,
    device: Device = "auto",
    model: Model = None,
    backend: Annotated[Path | None, typer.Option(help="The key file of a running `pointsplat serve`.")] = None,
) -> None:
    """Reconstruct a capture's frames into a take."""
    from pointsplat.capture.capture import open_capture
    from pointsplat.capture.frames import select_frames
    from pointsplat.cli.progress import run_with_progress
    from pointsplat.link.backend import RunningBackend
    from pointsplat.link.job import Job
    from pointsplat.link.local import LocalBackend

    if backend and (model or device != "auto"):
        raise PointSplatError("With --backend, give --device and --model to `pointsplat serve` instead.")
    footage = open_capture(capture)
    chosen = footage.frames if frames is None else select_frames(frames, footage.frames)
    with nullcontext(RunningBackend(backend)) if backend else LocalBackend(device=device, model=model) as source:
        job = Job(footage, take, chosen, quality, source)
        run_with_progress(job)
    typer.echo(f"{job.status}: {take}")
