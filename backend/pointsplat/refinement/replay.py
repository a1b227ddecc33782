"""Steps over the targets. On CUDA one recorded graph serves them all, as Python could not keep the GPU busy."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import batched

import torch
from torch import Tensor

from pointsplat.kernels.graphs import record
from pointsplat.refinement.targets import Target
from pointsplat.render import cuda, render
from pointsplat.splats.gaussians import Gaussians

type Schedule = Iterable[tuple[int, float, float]]  # each step's target, its share of a full step, and its lean
type Draw = Callable[..., Tensor]  # `render`, with its camera given
type Step = Callable[[Target, Draw, Tensor | float, Tensor | float], None]

HEADROOM = 2.0  # times the entries that the tiles' lists need, as splats grow
CROWDED = 0.75  # of the room; the graph is then recorded again
REPLAYS_AT_ONCE = 16


def take_steps(step: Step, targets: Sequence[Target], schedule: Schedule, start: Gaussians[Tensor]) -> None:
    """A step must only change tensors in place. `start` is what the first one will draw."""
    if cuda.runs_on(targets[0].pixels.device):
        with torch.cuda.device(targets[0].pixels.device):
            _replay(step, targets, schedule, start)
    else:
        for view, share, lean in schedule:
            step(targets[view], partial(render, camera=targets[view].camera), share, lean)


def _replay(step: Step, targets: Sequence[Target], schedule: Schedule, start: Gaussians[Tensor]) -> None:
    device, targets = targets[0].pixels.device, Target.alike(targets)
    viewpoints = cuda.Viewpoint.of([target.camera for target in targets], device)
    target, viewpoint = targets[0].map(Tensor.clone), replace(viewpoints[0], numbers=viewpoints[0].numbers.clone())
    needed = torch.stack([cuda.room_needed(start, each) for each in viewpoints]).amax()
    share, lean, room = torch.zeros((), device=device), torch.zeros((), device=device), 0

    def draw(gaussians: Gaussians[Tensor], lean: Tensor) -> Tensor:
        picture, entries = cuda.render(gaussians, viewpoint, classic=False, lean=lean, room=room)
        needed.clamp_(min=entries)
        return picture

    graph, work = None, partial(step, target, draw, share, lean)
    for steps in batched(schedule, REPLAYS_AT_ONCE):  # noqa: B911
        if (entries := int(needed)) >= CROWDED * room:
            graph, room = None, int(HEADROOM * entries) + 1
        for view, its_share, its_lean in steps:
            sources = *targets[view].tensors, viewpoints[view].numbers
            for slot, source in zip((*target.tensors, viewpoint.numbers), sources, strict=True):
                slot.copy_(source)
            share.fill_(its_share)
            lean.fill_(its_lean)
            if graph is None:
                graph = record(work, device)
            graph.replay()
