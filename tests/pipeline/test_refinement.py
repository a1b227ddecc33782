"""The order in which a step draws, and what lets one CUDA graph take every step."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from pointsplat.evaluation.scores import compare, mean_scores
from pointsplat.pipeline import Pipeline
from pointsplat.quality import Quality
from pointsplat.refinement import replay
from pointsplat.refinement.fit import Fit
from pointsplat.refinement.targets import Target
from pointsplat.render import render
from pointsplat.splats.gaussians import SH_DC, Gaussians

BALLS = [(0, 0, 0.9, 0.35), (0.3, 0.1, 1.3, 0.2)]
UP = np.array([0, 0, 1.0])


def test_leaning_changes_the_order_of_splats_but_not_their_footprints(ring, photograph):
    target = Target.of(photograph(ring(), BALLS)[1], UP)
    right, _, forward = target.camera.to_world[:3, :3].T
    means = np.array(BALLS[0][:3]) + np.outer([-0.05, 0.05], right) + np.outer([0, 0.02], forward)
    red_and_blue = np.array([[[1, -1, -1]], [[-1, -1, 1]]]) / (2 * SH_DC)
    pair = Gaussians(means, np.full((2, 3), 0.08), np.eye(4)[[0, 0]], np.full(2, 0.9), red_and_blue).map(torch.tensor)
    plain, left_first, right_first = (render(pair, target.camera, lean=by * target.across) for by in (0, 0.4, -0.4))
    assert (left_first - plain).abs().max() < 1e-3
    assert (right_first - plain)[..., 3].abs().max() < 1e-3
    assert (right_first - plain)[..., 2].max() > 0.3


@pytest.mark.parametrize("name", ["lifts", "means", "rotations"])
def test_the_fits_gradients_tell_what_a_change_does(name):
    random = torch.Generator().manual_seed(0)
    start = Gaussians(*(torch.rand(20, *shape, generator=random) for shape in [(3,), (3,), (4,), (), (1, 3)]))
    fit, weights = Fit(start, 0.1, 0), torch.randn(20, 7, generator=random)

    def loss():
        gaussians = fit.gaussians()
        return (torch.cat([gaussians.means, gaussians.rotations], 1) * weights).sum()

    changes, before = fit.get_parameter(name), loss()
    (gradient,) = torch.autograd.grad(before, changes)
    with torch.no_grad():
        changes.normal_(generator=random)
        assert float(loss() - before) == pytest.approx(float((gradient * changes).sum()), rel=1e-3)


def test_targets_padded_to_one_shape_keep_their_losses(ring, photograph):
    targets = [Target.of(view, UP) for view in photograph(ring(4), BALLS)]
    padded, random = Target.alike(targets), torch.Generator().manual_seed(0)
    assert len({len(target.pixels) for target in targets}) > 1 == len({len(target.pixels) for target in padded})
    for target, alike in zip(targets, padded, strict=True):
        picture = torch.rand(target.camera.height, target.camera.width, 4, generator=random)
        right, below = alike.camera.width - target.camera.width, alike.camera.height - target.camera.height
        wider = F.pad(picture, (0, 0, 0, right, 0, below), value=0.7)
        assert float(alike.loss(wider)) == pytest.approx(float(target.loss(picture)), rel=1e-5)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_a_cuda_graph_that_is_recorded_again_and_again_gives_the_same(ring, photograph, monkeypatch):
    views, unseen = photograph(ring(), BALLS), photograph(ring(3, start=0.4), BALLS)

    def psnr(crowded):
        monkeypatch.setattr(replay, "CROWDED", crowded)
        gaussians = Pipeline("cuda").reconstruct(views, Quality.STANDARD)
        return mean_scores([comparison.scores() for comparison in compare(gaussians, unseen)])["psnr"]

    assert psnr(0.1) == pytest.approx(psnr(1), abs=0.1)
