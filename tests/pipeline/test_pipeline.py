"""The whole pipeline with the shipped weights, scored on cameras that it is not given."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from pointsplat.capture.capture import open_capture
from pointsplat.errors import PointSplatError
from pointsplat.evaluation.scores import compare, mean_scores
from pointsplat.footage.atlas import Atlas
from pointsplat.footage.decode import decode_frame
from pointsplat.geometry.anchors import cast_anchors
from pointsplat.geometry.carving import carve
from pointsplat.geometry.colouring import colour
from pointsplat.geometry.discs import discs
from pointsplat.network.model import load_model, save_model
from pointsplat.pipeline import Pipeline
from pointsplat.quality import Quality

BALLS = [(0, 0, 0.9, 0.35), (0.3, 0.1, 1.3, 0.2), (-0.2, 0.3, 1.35, 0.12)]


def psnr(gaussians, views):
    return mean_scores([comparison.scores() for comparison in compare(gaussians, views)])["psnr"]


def plain_discs(views):
    atlas = Atlas.of(views)
    anchors = cast_anchors(atlas, carve(atlas).doubled(), 70_000)
    return discs(anchors, colour(atlas, anchors).colours).map(torch.Tensor.numpy)


@pytest.mark.long
def test_a_subject_that_is_no_person_beats_its_hull_and_gains_from_refinement(ring, photograph, device):
    views, unseen = photograph(ring(focal=260), BALLS), photograph(ring(3, focal=260, start=0.4), BALLS)
    pipeline = Pipeline(str(device))
    draft, standard = (psnr(pipeline.reconstruct(views, quality), unseen) for quality in list(Quality)[:2])
    assert psnr(plain_discs(views), unseen) + 3 < draft < standard


def test_high_quality_adds_gaussians_and_view_dependent_colour(ring, photograph, device):
    views, unseen = photograph(ring(12), BALLS), photograph(ring(3, start=0.4), BALLS)
    draft, high = (Pipeline(str(device)).reconstruct(views, quality) for quality in (Quality.DRAFT, Quality.HIGH))
    assert len(high.means) > 1.3 * len(draft.means)
    assert high.sh[:, 1:].any()
    assert psnr(high, unseen) > psnr(draft, unseen)


def test_cuda_agrees_with_the_cpu(sample):
    if not torch.cuda.is_available():
        pytest.skip("needs CUDA")
    unseen, *views = decode_frame(open_capture(sample), 0)
    for quality in list(Quality)[:2]:
        on_cpu, on_cuda = (psnr(Pipeline(name).reconstruct(views, quality), [unseen]) for name in ("cpu", "cuda"))
        assert on_cuda == pytest.approx(on_cpu, abs=0.2)


@pytest.mark.long
def test_a_mask_that_lacks_the_head_does_not_behead_the_actor(sample):
    views = [view.reduced(24) for view in decode_frame(open_capture(sample), 0)]
    whole, (_, top, _, height) = views[2], views[2].subject_box(0)
    views[2] = replace(whole, mask=whole.mask * (np.arange(len(whole.mask)) > top + height // 5)[:, None])
    assert psnr(Pipeline("cpu").reconstruct(views, Quality.STANDARD), [whole]) > 25


def test_inverted_masks_are_refused(ring, photograph):
    views = [replace(view, mask=255 - view.mask) for view in photograph(ring(), BALLS)]
    with pytest.raises(PointSplatError, match="camera 0, are white all around"):
        Pipeline("cpu").reconstruct(views, Quality.DRAFT)


def test_footage_that_is_paired_with_the_wrong_cameras_is_refused(ring, photograph):
    views = photograph(ring(), [(0, 0, 1, 0.15), (0.5, 0, 1.3, 0.25), (-0.2, 0.5, 0.65, 0.25)])
    swapped = [replace(view, camera=views[(3 * index) % 8].camera) for index, view in enumerate(views)]
    with pytest.raises(PointSplatError, match="cameras disagree"):
        Pipeline("cpu").reconstruct(swapped, Quality.DRAFT)


def test_zero_heads_give_the_plain_discs(ring, photograph, tmp_path):
    model, views = load_model(), photograph(ring(), BALLS)
    model.painter.zero_heads()
    for sculptor in (model.tightener.coarse, model.tightener.fine):
        sculptor.head.requires_grad_(False).weight.zero_()
        sculptor.head.bias.zero_()
    save_model(model, tmp_path / "zero.safetensors")
    found = Pipeline("cpu", tmp_path / "zero.safetensors").reconstruct(views, Quality.DRAFT)
    for ours, expected in zip(found.arrays.values(), plain_discs(views).arrays.values(), strict=True):
        np.testing.assert_allclose(ours, expected, atol=4e-3)


long = partial(pytest.param, marks=pytest.mark.long)


@pytest.mark.parametrize(
    ("name", "least"), [("speaker", 34), long("dome", 22.1), long("plaid", 19.4), long("basketball", 25.3)]
)
def test_real_captures_keep_their_scores(shared, name, least):
    views, unseen = (decode_frame(open_capture(shared / "captures" / name / part), 0) for part in ("input", "heldout"))
    pipeline = Pipeline("cpu")
    gaussians = pipeline.reconstruct(views, Quality.STANDARD, constants=pipeline.constants(views)[0])
    assert len(gaussians.means) <= 70_000
    assert psnr(gaussians, unseen) > least


def test_a_subject_of_few_pixels_costs_less_and_scores_no_worse(sample, monkeypatch):
    unseen, *views = (view.resized(96, 96) for view in decode_frame(open_capture(sample), 0))
    pipeline = Pipeline("cpu")
    small = pipeline.reconstruct(views, Quality.DRAFT, constants=pipeline.constants(views)[0])
    monkeypatch.setattr(Atlas, "pixel", 0.0)
    full = pipeline.reconstruct(views, Quality.DRAFT)
    assert len(small.means) < len(full.means) / 3
    assert psnr(small, [unseen]) > psnr(full, [unseen])
