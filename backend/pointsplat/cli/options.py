"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")]
Model = Annotated[Path | None, typer.Option(help="Weights to use in place of the shipped ones.")]
