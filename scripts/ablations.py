"""What each part of the pipeline is worth: `draft` scores on generated scenes of people that training never saw."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import torch
import torch.nn.functional as F
import typer

from pointsplat.evaluation.scores import compare, mean_scores
from pointsplat.footage.atlas import Atlas
from pointsplat.footage.view import View
from pointsplat.geometry.anchors import VIEWS_PER_ANCHOR, Anchors, cast_anchors, z_order
from pointsplat.geometry.carving import carve, resampled
from pointsplat.geometry.colouring import colour
from pointsplat.geometry.field import Field, slopes
from pointsplat.geometry.sightings import sight
from pointsplat.network.model import SHIPPED, Model, ModelConfig, load_model
from pointsplat.network.pixels import Pixels
from pointsplat.network.transformer import TransformerConfig
from pointsplat.splats.gaussians import Gaussians
from pointsplat.training.samples import packed
from pointsplat.training.scenes import Scene, generate_scene, load_avatars

BUDGET = 70_000
RETRAINED = {
    "alternating": TransformerConfig(),
    "no-position": TransformerConfig(position_encoding=False, rotary=False),
    "full-attention": TransformerConfig(alternating=False),
}

type Method = Callable[[Sequence[View]], Gaussians[torch.Tensor]]


def main(avatars: Path, runs: Path, scenes: int = 6, steps: int = 960) -> None:
    """Trains the variants that RUNS lacks, alike and briefly, and prints a Markdown table."""
    pack, shipped = packed(avatars, runs), load_model().requires_grad_(False)
    people = load_avatars(pack, "validation")
    rigs = {n: [generate_scene(people, 10**6 + i, cameras=n, clean=True) for i in range(scenes)] for n in (4, 8, 16)}
    zeroed = deepcopy(shipped)
    zeroed.painter.zero_heads()
    print("| Variant | psnr | psnr_inner | ssim | Seconds |\n|---|---|---|---|---|")
    for count, rig in rigs.items():
        row(f"Shipped, {count} views", method(shipped), rig)
    row("No tightening", method(shipped, tighten=False), rigs[8])
    row("No ray casting", method(shipped, cast=solid_anchors), rigs[8])
    row("Zeroed heads", method(zeroed), rigs[8])
    for name, config in RETRAINED.items():
        model = retrained(runs / name, config, pack, steps)
        model.adopt_tightener(shipped)
        row(f"Retrained: {name}", method(model), rigs[8])


def method(model: Model, tighten: bool = True, cast: Callable[[Atlas, Field, int], Anchors] = cast_anchors) -> Method:
    def reconstruct(views: Sequence[View]) -> Gaussians[torch.Tensor]:
        atlas = Atlas.of(views)
        pixels, hull = Pixels.of(atlas), carve(atlas)
        surface = model.tightener(atlas, pixels, hull) if tighten else hull.doubled()
        anchors = cast(atlas, surface, BUDGET)
        return model.painter(model.painter.prepare(atlas, pixels, anchors, colour(atlas, anchors)))

    return reconstruct


def solid_anchors(atlas: Atlas, field: Field, budget: int) -> Anchors:
    """The same budget spread through the solid, and no ray to tell which cameras see what."""
    inside = field.distances < 0
    spacing = (int(inside.sum()) / budget) ** (1 / 3)
    sites = resampled(inside, spacing, np.zeros(3)).nonzero()
    sites = sites[z_order(sites)]
    points = sites * spacing
    normals = F.normalize(slopes(field.distances, points), dim=1)
    nothing = replace(field, distances=field.distances.abs() + 1)
    return Anchors(field, spacing, sites, points, normals, sight(atlas, nothing, points, normals, VIEWS_PER_ANCHOR))


def retrained(run: Path, config: TransformerConfig, pack: Path, steps: int) -> Model:
    if not (run / "model.safetensors").exists():
        run.with_suffix(".json").write_bytes(msgspec.json.encode(ModelConfig(transformer=config)))
        options = "--avatars", pack, "--start", run.with_suffix(".json"), "--tightener", SHIPPED, "--steps", steps
        command = sys.executable, "-m", "pointsplat", "train", run, *options, "--rate", 0.006, "--seed", 3
        subprocess.run([str(word) for word in command], check=True, stdout=sys.stderr)
    return load_model(run / "model.safetensors").requires_grad_(False)


def row(name: str, reconstruct: Method, scenes: Sequence[Scene]) -> None:
    rows, seconds = [], 0.0
    for scene in scenes:
        started = time.perf_counter()
        gaussians = reconstruct(scene.inputs).map(torch.Tensor.numpy)
        seconds += (time.perf_counter() - started) / len(scenes)
        rows += [comparison.scores() for comparison in compare(gaussians, scene.targets)]
    psnr, inner, ssim = mean_scores(rows).values()
    print(f"| {name} | {psnr:.2f} | {inner:.2f} | {ssim:.3f} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
