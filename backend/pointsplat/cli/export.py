"""`pointsplat export`."""

from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pointsplat.cli.options import Device, KeyFile, choose_backend, needing_extra
from pointsplat.cli.root import WrongOptions
from pointsplat.cli.stopping import stopped_gently
from pointsplat.export.format import Format

if TYPE_CHECKING:
    from pointsplat.export.source import Source

Vector = tuple[float, float, float]
Box = tuple[float, float, float, float, float, float] | None
_XYZ, _CORNERS = "X Y Z", "X Y Z X Y Z"


def export(
    take: Annotated[Path, typer.Argument(help="The take folder, or another tool's PLY or SPZ file.")],
    output: Annotated[Path, typer.Argument(help="A folder, or a file ending in .ply, .spz, .glb or .usdc.")],
    format: Annotated[Format | None, typer.Option(help="For a folder. PLY, if left out.")] = None,
    frames: Annotated[str | None, typer.Option(help="Such as 7, 0-23 or 0-5,12. All, if left out.")] = None,
    single: Annotated[bool, typer.Option("--single", help="Only the file named, not its numbered siblings.")] = False,
    start: Annotated[int | None, typer.Option(min=0, help="The first frame's new number.")] = None,
    speed: Annotated[float, typer.Option(help="2 is twice as fast, and -1 is backwards.")] = 1.0,
    fps: Annotated[float | None, typer.Option(min=0.001, help="The take's, if left out.")] = None,
    location: Annotated[Vector, typer.Option(metavar=_XYZ, help="In metres, with Z up.")] = (0, 0, 0),
    rotation: Annotated[Vector, typer.Option(metavar=_XYZ, help="In degrees.")] = (0, 0, 0),
    scale: Annotated[Vector, typer.Option(metavar=_XYZ, help="A negative one mirrors.")] = (1, 1, 1),
    crop: Annotated[Box, typer.Option(metavar=_CORNERS, help="Keep what is between two corners.")] = None,
    erase: Annotated[Box, typer.Option(metavar=_CORNERS, help="Remove what is between two corners.")] = None,
    floor: Annotated[float | None, typer.Option(help="Remove what is below this height.")] = None,
    placed: Annotated[
        bool, typer.Option("--placed/--as-calibrated", help="Upright on the origin, or in the cameras' coordinates.")
    ] = True,
    y_down: Annotated[
        bool | None, typer.Option("--y-down/--z-up", help="A PLY's axes. Y is down for --classic, Z up otherwise.")
    ] = None,
    classic: Annotated[bool, typer.Option("--classic", help="Refit for viewers that blend as 3DGS does.")] = False,
    pixels_per_metre: Annotated[
        float | None, typer.Option(min=1, max=1e6, help="The size on screen for --classic. As filmed, if left out.")
    ] = None,
    device: Device = "auto",
    backend: KeyFile = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files of the same names.")] = False,
) -> None:
    """Export a take as PLY, SPZ, glTF or USD."""
    from pointsplat.capture.frames import describe_frames, select_frames
    from pointsplat.export import job
    from pointsplat.export.destination import Destination
    from pointsplat.export.source import open_source
    from pointsplat.export.staging import Cuts, object_matrix, retime
    from pointsplat.splats.foreign import holds_frames, is_splat_file

    if pixels_per_metre and not classic:
        raise WrongOptions("--pixels-per-metre needs --classic.")
    if single and (frames is not None or not is_splat_file(take)):
        raise WrongOptions("--single needs a PLY or SPZ file, and no --frames.")
    with ExitStack() as stack:
        stack.enter_context(stopped_gently())  # so that the scratch folder goes
        source = open_source(take, fps, single)
        if frames is None and is_splat_file(take):
            if holds_frames(take.absolute().parent):
                frames = take.stem
            elif (count := len(source.files)) > 1:
                typer.echo(f"{take.name} is one of {count} numbered files: --single exports it alone.")
        chosen = list(source.files) if frames is None else select_frames(frames, list(source.files), "take")
        _warn_of_frames(source, chosen)
        fps = fps or source.fps
        timing = retime(chosen, chosen[0] if start is None else start, speed * source.fps / fps)
        matrix = object_matrix(location, rotation, scale)
        rows = (matrix @ source.placement if placed else matrix).tolist()
        shown = {new: [job.Appearance(source.files[old], rows, source.pixel)] for new, old in timing.items()}
        destination = Destination.at(output, list(shown), format, overwrite)
        if destination.format == Format.USD:
            with needing_extra("usd"):
                import pxr  # noqa: F401
        y_down = classic and placed if y_down is None else y_down
        delivery = job.Delivery(shown, destination, fps, Cuts(crop, erase, floor), y_down, pixels_per_metre)
        refitter = stack.enter_context(choose_backend(backend, device, None)) if classic else None
        emptied = job.export(delivery, Path(stack.enter_context(destination.scratch())), refitter, _print_frames)
    typer.echo(destination.summary)
    if emptied:
        advice = "check --scale, and that --crop, --erase and --floor are in metres"
        _warn(f"no splats are left in {describe_frames(emptied)}: {advice}.")


def _warn_of_frames(source: "Source", chosen: list[int]) -> None:
    from pointsplat.capture.frames import describe_frames

    if source.renumbered:
        ends = " and ".join(f"frame {frame} is {source.files[frame].name}" for frame in sorted({chosen[0], chosen[-1]}))
        _warn(f"the files count in order from 0, so {ends}. For one file, name it and give --single.")
    for before, after in pairwise(source.files):
        if chosen[0] <= before < after - 1 < chosen[-1]:
            _warn(f"the take has nothing between frames {before} and {after}.")
    if outdated := set(source.outdated).intersection(chosen):
        _warn(f"the take has {describe_frames(outdated)} from other settings.")


def _warn(sentence: str) -> None:
    typer.echo(f"Warning: {sentence}", err=True)


def _print_frames(_status: str, _progress: float = 0, _left: float = 0, finished: tuple[int, ...] = ()) -> None:
    for frame in finished:
        typer.echo(f"Wrote frame {frame}")
