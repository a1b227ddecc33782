"""What all commands share: how help and errors look, and how they take memory."""

from typing import Any

import typer
from typer.core import TyperGroup

from pointsplat.allocator import reuse_freed_memory
from pointsplat.errors import PointSplatError


class WrongOptions(PointSplatError):
    """Options that do not go together, whatever the files hold."""


class _PlainErrors(TyperGroup):
    def invoke(self, ctx: Any) -> Any:  # noqa: ANN401
        reuse_freed_memory()
        try:
            return super().invoke(ctx)
        except PointSplatError as error:
            typer.echo(f"Error: {error}", err=True)
            raise typer.Exit(2 if isinstance(error, WrongOptions) else 1) from error
        except PermissionError as error:
            typer.echo(f"Error: Cannot use {error.filename}: {error.strerror}.", err=True)
            raise typer.Exit(1) from error


app = typer.Typer(
    cls=_PlainErrors,
    help="Turns multi-camera footage of an actor into a Gaussian-splat sequence.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # rich's help takes longer to import than the rest of the command
)
