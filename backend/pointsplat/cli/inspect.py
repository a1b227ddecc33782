"""`pointsplat inspect`."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pointsplat.capture.frames import describe_span, select_frames
from pointsplat.cli.options import (
    Calibration,
    CapturePath,
    Device,
    DownloadModels,
    KeyFile,
    LeaveOut,
    Offsets,
    Sheet,
    choose_backend,
    read_capture,
)
from pointsplat.errors import PointSplatError

if TYPE_CHECKING:
    from pointsplat.capture.report import Report


def inspect(
    capture: CapturePath,
    frame: Annotated[int | None, typer.Option(help="Look around this frame.", show_default="the middle one")] = None,
    sheet: Sheet = None,
    calibration: Calibration = None,
    leave_out: LeaveOut = None,
    offset: Offsets = None,
    download_models: DownloadModels = False,
    device: Device = "auto",
    backend: KeyFile = None,
) -> None:
    """Check a capture, and name the cameras that are miscalibrated, out of sync or badly masked.

    Without --sheet, the contact sheet goes to a temporary file.
    """
    with choose_backend(backend, device, None) as source:
        from rich.console import Console
        from rich.text import Text

        from pointsplat.capture.survey import frames_to_inspect, survey
        from pointsplat.link import requests

        footage = read_capture(capture, calibration, leave_out, offset)
        frames = frames_to_inspect(footage, None if frame is None else select_frames(str(frame), footage.frames)[0])
        typer.echo("\n".join(survey(footage)))
        with Console(stderr=True).status("Starting the backend") as status:
            report = requests.inspect(
                footage, frames, source, lambda step, _: status.update(Text(step)), download_models
            )
    typer.echo("\n".join(["", *_table(report), "", *(report.findings or [report.summary])]))
    typer.echo(f"Contact sheet: {_write(report.sheet, sheet)}")


def _table(report: "Report") -> list[str]:
    rows = [("Camera", "Agreement", "Verdict"), *((row.name, row.score, row.verdict) for row in report.cameras)]
    width, span = max(len(name) for name, *_ in rows), describe_span(report.frames)
    return [f"Each mask against the others' hull, in {span}:", *(f"{a:{width}}  {b:>9}  {c}" for a, b, c in rows)]


def _write(jpeg: bytes, path: Path | None) -> Path:
    path, data = path or Path(tempfile.mkdtemp(prefix="pointsplat-"), "sheet.jpg"), jpeg
    if path.suffix.lower() == ".png":
        import cv2
        import numpy as np

        pixels = np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR))
        data = cv2.imencode(".png", pixels)[1].tobytes()
    try:
        path.write_bytes(data)
    except OSError as error:
        raise PointSplatError(f"Cannot write {path}: {error.strerror}.") from error
    return path
