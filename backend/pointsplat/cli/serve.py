"""`pointsplat serve`."""

import re
import socket
import sys
from pathlib import Path
from typing import Annotated

import typer

from pointsplat.children import parent
from pointsplat.cli.options import Device, Model
from pointsplat.cli.root import WrongOptions
from pointsplat.cli.stopping import stopped_gently
from pointsplat.errors import PointSplatError

_SETTINGS = Path(typer.get_app_dir("pointsplat"))
_PORT = 5757


def serve(
    key_file: Annotated[
        Path | None, typer.Option(help="Where to write the key for this machine's clients, or the invited one's.")
    ] = None,
    device: Device = "auto",
    model: Model = None,
    listen: Annotated[
        str | None, typer.Option(help=f"Serve invited clients at this IP[:PORT], such as 0.0.0.0:{_PORT}.")
    ] = None,
    invite: Annotated[str | None, typer.Option(help="Make a key file for the client of this name, and exit.")] = None,
    address: Annotated[
        str | None, typer.Option(help="With --invite: HOST[:PORT] as that client reaches this machine.")
    ] = None,
    revoke: Annotated[str | None, typer.Option(help="Withdraw the key of the client of this name, and exit.")] = None,
    keyring: Annotated[Path, typer.Option(help="The folder of the invited clients.")] = _SETTINGS / "keyring",
    memory: Annotated[
        float | None, typer.Option(min=0.001, help="GB of decoded footage to hold.", show_default="60% of the RAM")
    ] = None,
    exit_with_parent: Annotated[bool, typer.Option("--exit-with-parent", help="End when stdin closes.")] = False,
) -> None:
    """Keep a backend running, for this machine or for a studio."""
    if exit_with_parent:
        parent.exit_with_parent()  # before the slow imports, which the parent may not outlive
    from pointsplat.server.keyring import Keyring

    if sum(option is not None for option in (listen, invite, revoke)) > 1 or (address and invite is None):
        raise WrongOptions("Give only one of --listen, --revoke, and --invite with its --address.")
    if revoke is not None:
        Keyring(keyring).revoke(revoke)
        typer.echo(f"The key of {revoke} no longer works.")
    elif invite is not None:
        (host, port), key_file = _host_and_port(address or socket.gethostname()), key_file or Path(f"{invite}.key.json")
        if not port:
            raise PointSplatError("An invitation needs the port that the server listens at, which cannot be 0.")
        Keyring(keyring).invite(invite, host, port, key_file)
        typer.echo(f"Give {key_file} to {invite}, as you would a password. It leads to {host}:{port}.")
    else:
        _serve(key_file or _SETTINGS / "key.json", device, model, listen, keyring, memory)


def _serve(
    key_file: Path, device: str, model: Path | None, listen: str | None, keyring: Path, gigabytes: float | None
) -> None:
    from pointsplat.server.deputy import Deputy, deputies_for_cores
    from pointsplat.server.imports import kept_for_good
    from pointsplat.server.keyring import Keyring
    from pointsplat.server.listener import Listener

    listener = Listener(*_host_and_port(listen), Keyring(keyring)) if listen else Listener()
    # Only PyTorch can tell whether a deputy will be needed, and the two then import it at the same time.
    deputy = Deputy("pointsplat.server.remote_pipeline") if device != "cpu" and deputies_for_cores() else None
    with kept_for_good():
        from pointsplat.server.server import open_pipeline, serve

    with stopped_gently(lambda *_: sys.exit()):  # a service manager counts any other status as a failure
        pipeline = open_pipeline(device, model, deputy)
        with listener.key.published(key_file):
            typer.echo(f"Serving on {pipeline.device} at tcp://{listener.address}. Press Ctrl+C to stop.")
            typer.echo(f'Use it with: pointsplat reconstruct CAPTURE TAKE --backend "{key_file.absolute()}"')
            serve(pipeline, listener, gigabytes and gigabytes * 1e9)


def _host_and_port(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:tcp://)?([0-9A-Za-z][0-9A-Za-z._-]*)(?::([0-9]{1,5}))?", text)
    if not match or int(match[2] or 0) >= 2**16:
        raise PointSplatError(f"'{text}' is not an address such as 192.168.1.20:{_PORT}.")
    return match[1], int(match[2] or _PORT)
