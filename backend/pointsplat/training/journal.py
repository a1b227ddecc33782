"""A run's curves and pictures."""

import csv
from pathlib import Path

import matplotlib.image
from matplotlib.figure import Figure
from torch import Tensor

BOOKKEEPING = ("step", "seconds")


def write_journal(folder: Path, history: list[dict[str, float]], picture: Tensor) -> None:
    """`history` has a row for each round, and `picture` is sRGB [H, W, 3]."""
    with (folder / "losses.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(history[0]))
        writer.writeheader()
        writer.writerows(history)
    figure = Figure()
    axes = figure.subplots(subplot_kw={"xlabel": "step", "ylabel": "loss on unseen samples", "yscale": "log"})
    for name in (name for name in history[0] if name not in BOOKKEEPING):
        axes.plot([row["step"] for row in history], [row[name] for row in history], label=name)
    axes.legend()
    figure.savefig(folder / "losses.png")
    matplotlib.image.imsave(folder / f"step-{history[-1]['step']:07.0f}.jpg", picture.clamp(0, 1).cpu().numpy())
