"""`pointsplat serve`."""

import signal
from pathlib import Path
from typing import Annotated

import typer

from pointsplat.cli.options import Device, Model
from pointsplat.server import parent

_DEFAULT_KEY_FILE = Path(typer.get_app_dir("pointsplat")) / "key.json"


def serve(
    key_file: Annotated[Path, typer.Option(help="Where to write the key that clients need.")] = _DEFAULT_KEY_FILE,
    device: Device = "auto",
    model: Model = None,
    exit_with_parent: Annotated[bool, typer.Option("--exit-with-parent", help="End when stdin closes.")] = False,
) -> None:
    """Keep a backend running for clients on this machine."""
    if exit_with_parent:
        parent.exit_with_parent()  # before the slow imports, which the parent may not outlive
    from pointsplat.pipeline import Pipeline
    from pointsplat.server.server import Server

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    pipeline = Pipeline(device, model)
    server = Server(pipeline)
    with server.key.published(key_file):
        typer.echo(f"Serving on {pipeline.device} at {server.key.address}. Press Ctrl+C to stop.")
        typer.echo(f'Use it with: pointsplat reconstruct CAPTURE TAKE --backend "{key_file.absolute()}"')
        server.run()
