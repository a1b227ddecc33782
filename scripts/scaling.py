"""Benchmarks generated captures of other sizes: more cameras, more pixels and more people."""

import subprocess
import sys
import tempfile
import timeit
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import typer

from benchmark import measure, scores
from pointsplat.capture.capture import open_capture
from pointsplat.device import choose_device
from pointsplat.quality import Quality
from pointsplat.training.scenes.sample import render_capture, ring

FRAMES = 4


@dataclass(frozen=True)
class Size:
    cameras: int = 8
    width: int = 512
    height: int = 512
    people: int = 1

    def __str__(self) -> str:
        return f"{self.cameras} cameras, {self.width}x{self.height}" + f", {self.people} people" * (self.people > 1)


SIZES = *map(Size, (4, 8, 16, 48, 100)), Size(8, 1920, 1080), Size(8, 3840, 2160), Size(16, 1920, 1080, people=3)


def main(avatars: Path, folder: Path, quality: list[Quality] | None = None, device: str = "auto") -> None:
    """Prints a Markdown table. The captures are kept in FOLDER for the next run."""
    print("| Capture | Open | Inspect | Quality | Seconds | GB | psnr | psnr_inner | ssim |\n" + "|---" * 9 + "|")
    for size in SIZES:
        root = generate(avatars, folder / str(size), size)
        opening = timeit.timeit(lambda: open_capture(root / "input"), number=1)  # noqa: B023
        capture, start = open_capture(root / "input"), f"{size} | {opening:.2f} | {inspecting(root / 'input'):.1f}"
        for each in quality or Quality:
            run = measure(capture, capture.frames, each, choose_device(device), None)
            found = scores(run.gaussians, root / "heldout")
            print(f"| {start} | {each} | {run.seconds:.1f} | {run.memory:.1f} | {found} |", flush=True)
            start = "| |"


def generate(avatars: Path, root: Path, size: Size) -> Path:
    for part, count, start, frames in ("input", size.cameras, 0.0, FRAMES), ("heldout", 3, 17.0, 1):
        if not (root / part / "transforms.json").exists():
            cameras = ring(count, size.width, size.height, 1.3 * size.height, start)
            places = [
                0.75 * np.array([np.cos(angle), np.sin(angle), 0]) * (size.people > 1)
                for angle in range(0, 2 * size.people, 2)
            ]
            render_capture(avatars, root / part, cameras, frames, places)
    return root


def inspecting(capture: Path) -> float:
    """Seconds for the whole command, with the start of its backend."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "pointsplat", "inspect", capture, "--sheet", Path(folder, "sheet.jpg")]
        return timeit.timeit(lambda: subprocess.run(command, check=True, capture_output=True), number=1)


if __name__ == "__main__":
    typer.run(main)
