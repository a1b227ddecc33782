"""Times a capture through a real backend, stage by stage and end to end, and scores it on held-out cameras."""

import tempfile
import time
from itertools import pairwise
from pathlib import Path

import torch
import typer

from pointsplat.capture.capture import Capture, open_capture
from pointsplat.evaluation.scores import compare, mean_scores
from pointsplat.footage.decode import decode_frame
from pointsplat.link.job import Job
from pointsplat.link.local import LocalBackend
from pointsplat.pipeline import Pipeline
from pointsplat.quality import Quality
from pointsplat.render import engine_report
from pointsplat.splats.ply import read_ply


def main(capture: Path, held_out: Path, frames: int = 5, device: str = "auto", model: Path | None = None) -> None:
    """Prints a Markdown table. Times are warm; the score is that of the first frame."""
    footage, pipeline = open_capture(capture), Pipeline(device, model)
    unseen = decode_frame(open_capture(held_out), footage.frames[0])
    print(f"{pipeline.device}, {engine_report(pipeline.device)}\n")
    print("| Quality | Seconds a frame | Stages | psnr | psnr_inner | Gaussians |\n|---|---|---|---|---|---|")
    with LocalBackend(device=device, model=model) as backend:
        for quality in Quality:
            with tempfile.TemporaryDirectory() as take:
                Job(footage, take, footage.frames[:1], quality, backend).run()
                job = Job(footage, take, footage.frames[:frames], quality, backend)
                started = time.perf_counter()
                job.run()
                seconds = (time.perf_counter() - started) / len(job.frames)
                gaussians = read_ply(min(Path(take, "frames").glob("*.ply")))
            scores = mean_scores([comparison.scores() for comparison in compare(gaussians, unseen)])
            cells = f"{seconds:.2f}", stages(pipeline, footage, quality), f"{scores['psnr']:.2f}"
            print("|", " | ".join([quality, *cells, f"{scores['psnr_inner']:.2f}", f"{len(gaussians.means):,}"]), "|")


def stages(pipeline: Pipeline, footage: Capture, quality: Quality) -> str:
    views, marks = decode_frame(footage, footage.frames[0]), list[tuple[str, float]]()

    def mark(stage: str, _: float) -> None:
        if not marks or stage != marks[-1][0]:
            if pipeline.device.type != "cpu":
                torch.accelerator.synchronize()
            marks.append((stage, time.perf_counter()))

    for _ in range(2):  # the first time warms up
        marks.clear()
        pipeline.reconstruct(views, quality, mark)
        mark("done", 1.0)
    return ", ".join(f"{stage} {end - start:.3f}" for (stage, start), (_, end) in pairwise(marks))


if __name__ == "__main__":
    typer.run(main)
