"""Steps over the targets. On CUDA one recorded graph serves them all, as Python could not keep the GPU busy."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import batched

import torch
from torch import Tensor

from pointsplat.refinement.targets import Target
from pointsplat.render import cuda, render
from pointsplat.splats.gaussians import Gaussians

Draw = Callable[[Gaussians[Tensor]], Tensor]
Step = Callable[[Target, Draw, Tensor | float], None]  # also takes the share of a full step

ENTRIES_PER_SPLAT = 4  # of room at first, which is about twice the usual need
CROWDED = 0.8  # of the room; the graph is then recorded again with twice what is needed
REPLAYS_AT_ONCE = 16

# A graph's memory is not reused once it is deleted, so each device's last one stays to hand that on.
_last_recorded: dict[torch.device, tuple[torch.cuda.Stream, torch.cuda.CUDAGraph]] = {}


def take_steps(step: Step, targets: Sequence[Target], schedule: Iterable[tuple[int, float]], splats: int) -> None:
    """`schedule` gives each step's target and share. A step must only change tensors in place."""
    if cuda.runs_on(targets[0].pixels.device):
        with torch.cuda.device(targets[0].pixels.device):
            _replay(step, targets, schedule, ENTRIES_PER_SPLAT * splats + 1)
    else:
        for view, share in schedule:
            step(targets[view], partial(render, camera=targets[view].camera), share)


def _replay(step: Step, targets: Sequence[Target], schedule: Iterable[tuple[int, float]], room: int) -> None:
    device, targets = targets[0].pixels.device, Target.alike(targets)
    lenses = cuda.Lens.of([target.camera for target in targets], device)
    target, lens = targets[0].map(Tensor.clone), replace(lenses[0], numbers=lenses[0].numbers.clone())
    share, needed = torch.zeros((), device=device), torch.zeros((), dtype=torch.int32, device=device)

    def draw(gaussians: Gaussians[Tensor]) -> Tensor:
        picture, entries = cuda.render(gaussians, lens, classic=False, room=room)
        needed.clamp_(min=entries)
        return picture

    graph, work = None, partial(step, target, draw, share)
    for steps in batched(schedule, REPLAYS_AT_ONCE):  # noqa: B911
        if int(needed) > CROWDED * room:
            graph, room = None, 2 * int(needed)
        for view, its_share in steps:
            sources = *targets[view].tensors, lenses[view].numbers
            for slot, source in zip((*target.tensors, lens.numbers), sources, strict=True):
                slot.copy_(source)
            share.fill_(its_share)
            if graph is None:
                graph = _record(work, device)
            graph.replay()


def _record(work: Callable[[], None], device: torch.device) -> torch.cuda.CUDAGraph:
    """Not `torch.cuda.graph`, which empties the allocator's cache first."""
    stream, last = _last_recorded.get(device) or (torch.cuda.Stream(), None)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(stream):
        graph.capture_begin(last.pool() if last else None, capture_error_mode="thread_local")
        try:
            work()
        finally:
            graph.capture_end()
    _last_recorded[device] = stream, graph
    return graph
