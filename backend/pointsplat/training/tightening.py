"""Teaching the tightener, against the true distances of generated scenes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from pointsplat.device import mixed_precision
from pointsplat.errors import PointSplatError
from pointsplat.geometry.field import sample as sample_volume
from pointsplat.network.evidence import Evidence
from pointsplat.network.model import Model
from pointsplat.network.pixels import Pixels
from pointsplat.network.sparse.unet import Level, pyramid
from pointsplat.network.tightener import Pass, Sculptor
from pointsplat.training.loop import Pace
from pointsplat.training.samples import Sample, Truth

CROP_VOXELS = 8_000
LIMIT = 3.0  # voxels; beyond it only the side of the surface matters


@dataclass(frozen=True, eq=False)
class Exercise:
    sculptor: Sculptor
    evidence: Evidence
    levels: list[Level]
    answer: Tensor  # [N, 2]: the true distance, and how much it matters


@dataclass(frozen=True, eq=False)
class Batch:
    pixels: Pixels
    exercises: dict[str, Exercise]


@dataclass(frozen=True, eq=False)
class Example:
    """A scene, or a part of one: the coarse pass's evidence and answer, then the fine pass's."""

    pixels: Pixels
    evidence: list[Evidence]
    answers: list[Tensor]


class Tightening:
    def __init__(self, model: Model, device: torch.device) -> None:
        self.student, self.device = model.tightener, device
        # A GPU needs whole scenes to be busy. A CPU learns faster from many small steps, on crops.
        self.crops = 0 if device.type == "cuda" else 6
        self.pace = Pace(2, 16, 3) if self.crops else Pace(4, 16, 9)

    def prepare(self, samples: Sequence[Sample]) -> list[Batch]:
        scenes = []
        for sample in samples:
            random = np.random.default_rng([sample.seed, 2])
            if whole := self._example(sample, random):
                scenes.append([_cropped(whole, random) for _ in range(self.crops)] or [whole])
        return [self._batch(examples) for examples in zip(*scenes, strict=True)]

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        losses = {}
        for name, (distances, doubt) in self._predict(batch).items():
            answer, importance = batch.exercises[name].answer.unbind(1)
            excused = (answer.abs() > LIMIT) & (distances * answer.sign() > LIMIT)
            error = (distances - answer.clamp(-LIMIT, LIMIT)).abs() * ~excused
            weight = 0.15 + importance * torch.exp(-torch.minimum(answer.abs(), distances.detach().abs()).square() / 2)
            losses[name] = (weight * error).sum() / weight.sum()
            losses[f"{name} doubt"] = 0.02 * (error.detach() / (doubt + 0.02) + (1 + doubt / 0.02).log()).mean()
        return losses

    def picture(self, batch: Batch) -> Tensor:
        """Slices through the first scene: red is solid before the fine pass, green after it, blue in truth."""
        exercise, distances = batch.exercises["fine"], self._predict(batch)["fine"][0]
        x, y, z = exercise.evidence.voxels.T
        shown = (z % 24 == 0) & (x < 256) & (y < 256) & (z < 288)
        solid = (0.5 - torch.stack([exercise.evidence.distances, distances, exercise.answer[:, 0]], 1)).clamp(0, 1)
        sheet = solid.new_zeros(3 * 256, 4 * 256, 3)
        sheet[(z // 96 * 256 + y)[shown], (z // 24 % 4 * 256 + x)[shown]] = solid[shown]
        return sheet

    def _predict(self, batch: Batch) -> dict[str, tuple[Tensor, Tensor]]:
        with mixed_precision(self.device):
            features = self.student.pixels(batch.pixels)
            return {name: e.sculptor(e.evidence, features, e.levels) for name, e in batch.exercises.items()}

    def _example(self, sample: Sample, random: np.random.Generator) -> Example | None:
        """Runs the student for a random number of passes, so that it learns to mend its own mistakes."""
        if sample.truth is None:
            raise PointSplatError("The tightener learns from generated scenes only: leave out --capture.")
        atlas, truth = sample.atlas.to(self.device), sample.truth.distances.to(self.device).float()
        pixels, coarse, fine = Pixels.of(atlas), int(random.choice([1, 2])), int(random.choice([1, 1, 2]))
        features = self.student.features(pixels)
        passes = list(self.student.passes(atlas, features, sample.hull.to(self.device), coarse, fine))
        last = passes[coarse - 1], passes[-1]
        answers = [_answer(Truth(sample.truth.grid, truth), step) for step in last]
        return Example(pixels, [step.evidence for step in last], answers) if len(answers[1]) else None

    def _batch(self, examples: Sequence[Example]) -> Batch:
        exercises, rows = {}, [len(example.pixels.inputs) for example in examples]
        for index, (name, sculptor) in enumerate((("coarse", self.student.coarse), ("fine", self.student.fine))):
            evidence = Evidence.joined([example.evidence[index] for example in examples], rows)
            answer = torch.cat([example.answers[index] for example in examples])
            exercises[name] = Exercise(sculptor, evidence, pyramid(evidence.voxels, sculptor.depth), answer)
        return Batch(Pixels.joined([example.pixels for example in examples]), exercises)


def _cropped(example: Example, random: np.random.Generator) -> Example:
    """The voxels in a flat box around a random one, with only the pixels that they need."""
    centre, parts, answers = example.evidence[1].voxels[random.integers(len(example.answers[1]))], [], []
    for evidence, answer, shift in zip(example.evidence, example.answers, (1, 0), strict=True):
        reach = ((evidence.voxels - (centre >> shift)).abs() * centre.new_tensor([2, 2, 3])).amax(1)
        kept = reach.topk(min(CROP_VOXELS, len(reach)), largest=False).indices.sort().values
        parts.append(Evidence(*(values[kept] for values in vars(evidence).values())))
        answers.append(answer[kept])
    pixels = example.pixels
    needed = pixels.inputs.new_zeros(len(pixels.inputs) + 1, dtype=torch.bool)  # the extra row stands for -1
    for part in parts:
        needed[part.rows[part.weights > 0]] = True
    for _ in range(3):
        needed[pixels.neighbours[needed[:-1]]] = True
    needed[0], needed[-1] = True, False
    numbers = (needed.cumsum(0) * needed - 1).int()
    parts = [replace(part, rows=numbers[part.rows].clamp(min=0)) for part in parts]
    return Example(Pixels(pixels.inputs[needed[:-1]], numbers[pixels.neighbours[needed[:-1]]]), parts, answers)


def _answer(truth: Truth, step: Pass) -> Tensor:
    """A finger makes far more outline than a back of the same area, so importance grows with curvature."""
    grid, voxels = step.result.grid, step.evidence.voxels
    axes = torch.eye(3, device=voxels.device)
    points = grid.world_points((voxels + torch.cat([0 * axes[:1], axes, -axes])[:, None]).flatten(0, 1))
    distances = sample_volume(truth.distances, truth.grid.grid_points(points)).view(7, -1) / grid.voxel
    curvature = distances[1:].sum(0) - 6 * distances[0]
    return torch.stack([distances[0], 1 + (2.5 * curvature).clamp(0, 3)], 1)
