"""Times a capture through a real backend, stage by stage and end to end, and scores it on held-out cameras."""

import tempfile
import time
import timeit
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import psutil
import torch
import typer

from pointsplat.allocator import reuse_freed_memory
from pointsplat.capture.capture import Capture, open_capture
from pointsplat.device import choose_device, frozen, has_bfloat16
from pointsplat.evaluation.scores import compare, mean_scores
from pointsplat.footage.decode import decode_frame
from pointsplat.link.job import Job
from pointsplat.link.local import LocalBackend
from pointsplat.network.published import PAPER, Published
from pointsplat.pipeline import Pipeline
from pointsplat.quality import Quality
from pointsplat.splats.gaussians import Gaussians
from pointsplat.splats.ply import read_ply
from pointsplat.splats.take import Take

AUTHORS_FLOP = 16.6e12  # of their network, for one frame
GB = 1e9
WARM_UP_FRAMES = 12


@dataclass(frozen=True)
class Run:
    first: float  # seconds from starting the backend to the first frame of a new take
    seconds: float  # a frame, warm, from the image files to the frame on disk
    stages: dict[str, float]
    memory: float  # GB: the backend's peak, on its device
    gaussians: Gaussians  # of the first frame


def main(
    capture: Path,
    held_out: Annotated[Path | None, typer.Argument()] = None,
    frames: int = 6,
    quality: list[Quality] | None = None,
    device: str = "auto",
    model: Path | None = None,
) -> None:
    """Prints a Markdown table. Times are means over the first frames; the scores are the first frame's."""
    reuse_freed_memory()  # as `pointsplat reconstruct` does
    footage, chosen = open_capture(capture), choose_device(device)
    baseline = AUTHORS_FLOP / best_matmul_rate(chosen)
    print(f"Baseline on {chosen}: {baseline:.3g} s")
    print("\n| Quality | Seconds | × baseline | Stages | First frame | GB | Gaussians | psnr | psnr_inner | ssim |")
    print("|---" * 10 + "|")
    for each in quality or Quality:
        run = measure(footage, footage.frames[:frames], each, chosen, model)
        stages = ", ".join(f"{name} {s:.2g}" for name, s in run.stages.items() if s >= run.seconds / 100)
        times = f"{run.seconds:.3g} | {baseline / run.seconds:.1f} | {stages} | {run.first:.1f} | {run.memory:.2f}"
        found = scores(run.gaussians, held_out) if held_out else "| |"
        print(f"| {each} | {times} | {len(run.gaussians.means):,} | {found} |", flush=True)
    if chosen.type == "cuda":
        print(f"\nThe authors' configuration, with random weights: {authors_seconds(footage, chosen):.3g} s")


def measure(capture: Capture, frames: Sequence[int], quality: Quality, device: torch.device, model: Path | None) -> Run:
    start, others_use = time.perf_counter(), _gpu_bytes(device)
    with LocalBackend(device=str(device), model=model) as backend, tempfile.TemporaryDirectory() as take:
        process, peak = psutil.Process(backend.process.pid), 0.0

        def watch(_: Job) -> None:
            nonlocal peak
            peak = max(peak, process.memory_info().rss)

        Job(capture, take, frames[:1], quality, backend).run(watch)
        first = time.perf_counter() - start
        if device.type == "cuda":  # one frame warms neither its deputies nor its graphs
            Job(capture, take, frames[:WARM_UP_FRAMES], quality, backend).run(watch)
        for frame in Take.open(take).frames:
            Take.open(take).frame_path(frame).unlink()
        warm, job = time.perf_counter(), Job(capture, take, frames, quality, backend)
        job.run(watch)
        seconds = (time.perf_counter() - warm) / len(frames)
        stages = {name: total / len(frames) for name, total in job.stage_seconds.items()}
        peak = _gpu_bytes(device) - others_use or peak  # PyTorch keeps what it has used
        return Run(first, seconds, stages, peak / GB, read_ply(Take.open(take).frame_path(frames[0])))


def scores(gaussians: Gaussians, held_out: Path) -> str:
    unseen = open_capture(held_out)
    comparisons = compare(gaussians, decode_frame(unseen, unseen.frames[0]))
    return "{:.2f} | {:.2f} | {:.3f}".format(*mean_scores([each.scores() for each in comparisons]).values())


def best_matmul_rate(device: torch.device) -> float:
    """FLOP a second, in whichever precision is faster."""
    side = 8192 if device.type == "cuda" else 2048
    dtypes = [torch.float32] + [torch.bfloat16] * has_bfloat16(device)  # emulated, it would take many minutes
    matrices = (torch.randn(side, side, device=device).to(dtype) for dtype in dtypes)
    return 2 * side**3 / min(_best_seconds(partial(torch.mm, matrix, matrix), device) for matrix in matrices)


def authors_seconds(capture: Capture, device: torch.device) -> float:
    """From decoded views to Gaussians."""
    pipeline, views = Pipeline(str(device)), decode_frame(capture, capture.frames[0])
    pipeline.model = frozen(Published(PAPER), device)
    return _best_seconds(lambda: pipeline.reconstruct(views, Quality.DRAFT), device)


def _best_seconds(work: Callable[[], object], device: torch.device) -> float:
    wait = torch.get_device_module(device).synchronize
    return min(timeit.repeat(lambda: (work(), wait()), repeat=12, number=1))


def _gpu_bytes(device: torch.device) -> int:
    free, total = torch.cuda.mem_get_info(device) if device.type == "cuda" else (0, 0)
    return total - free


if __name__ == "__main__":
    typer.run(main)
