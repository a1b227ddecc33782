"""What several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from pointsplat.errors import PointSplatError

PAPER_REPOSITORY, PAPER_FILE = "Yujie0012/PointSplat_pretrained_weights", "pointsplat_mixed.pt"
PAPER_TERMS = f"""\
The paper's checkpoint (about 780 MB) belongs to its authors and is not part of this program.
Their code, zju3dv/PointSplat, has been offered under Apache-2.0 and under the Project Registration
License v1.0, which is free of charge, requires an organisation to register by e-mail before any use in a
project, and grants no patent rights. The terms of the weights are not known to us: read them at
https://huggingface.co/{PAPER_REPOSITORY}"""


@contextmanager
def needing_extra(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise PointSplatError(f"This needs {error.name}: install PointSplat with its [{name}] extra.") from error


def _model_file(model: Path | None) -> Path | None:
    if model != Path("paper"):
        return model
    with needing_extra("train"):
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(PAPER_REPOSITORY, PAPER_FILE), str):
        return Path(cached)
    typer.confirm(f"{PAPER_TERMS}\nDownload it?", abort=True, err=True)
    try:
        return Path(hf_hub_download(PAPER_REPOSITORY, PAPER_FILE))
    except OSError as error:
        raise PointSplatError(f"{PAPER_FILE} could not be downloaded from {PAPER_REPOSITORY}.") from error


Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")]
Model = Annotated[
    Path | None,
    typer.Option(help="Other weights: a file, or `paper` to download the authors'.", callback=_model_file),
]
