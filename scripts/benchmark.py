"""Times a capture through a real backend, stage by stage and end to end, and scores it on held-out cameras."""

import tempfile
import time
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import typer

from pointsplat.capture.capture import open_capture
from pointsplat.evaluation.scores import compare, mean_scores
from pointsplat.footage.decode import decode_frame
from pointsplat.link.job import Job
from pointsplat.link.local import LocalBackend
from pointsplat.quality import Quality
from pointsplat.splats.ply import read_ply


def main(capture: Path, held_out: Path, frames: int = 6, device: str = "auto", model: Path | None = None) -> None:
    """Prints a Markdown table. Times are warm means over the first frames; the scores are the first frame's."""
    footage = open_capture(capture)
    unseen = decode_frame(open_capture(held_out), footage.frames[0])
    print("| Quality | Seconds | Stages | psnr | psnr_inner | ssim | Gaussians |\n|---|---|---|---|---|---|---|")
    with LocalBackend(device=device, model=model) as backend:
        for quality in Quality:
            with tempfile.TemporaryDirectory() as take:
                Job(footage, take, footage.frames[:1], quality, backend).run()
                stages = seconds_a_frame(Job(footage, take, footage.frames[:frames], quality, backend))
                gaussians = read_ply(min(Path(take, "frames").glob("*.ply")))
            psnr, inner, ssim = mean_scores([comparison.scores() for comparison in compare(gaussians, unseen)]).values()
            slow = ", ".join(f"{stage} {seconds:.2f}" for stage, seconds in stages.items() if seconds >= 0.01)
            scores = f"{psnr:.2f} | {inner:.2f} | {ssim:.3f} | {len(gaussians.means):,}"
            print(f"| {quality} | {sum(stages.values()):.2f} | {slow} | {scores} |", flush=True)


def seconds_a_frame(job: Job) -> dict[str, float]:
    """Runs the job, and splits its time by the stage that its status shows."""
    marks = [("sending images", time.perf_counter())]
    job.run(lambda job: marks.append((job.status.rpartition(": ")[2], time.perf_counter())))
    stages = defaultdict[str, float](float)
    for (stage, start), (_, end) in pairwise(marks):
        stages[stage] += (end - start) / len(job.frames)
    return stages


if __name__ == "__main__":
    typer.run(main)
