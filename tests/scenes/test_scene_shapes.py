"""The distance field, the rasteriser and the flaws, against shapes whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest

from pointsplat.capture.camera import Camera, look_at
from pointsplat.training.scenes.flaws import Flaws, miscalibrated, photographed
from pointsplat.training.scenes.lighting import Lights
from pointsplat.training.scenes.poses import turn
from pointsplat.training.scenes.raster import build_stage, render
from pointsplat.training.scenes.shapes import ball, block

ORANGE = np.full((4, 4, 3), (200, 120, 40), np.uint8)
SKY = Lights(np.empty((0, 3)), np.empty((0, 3)), np.ones(3), bounce=1)
CAMERA = Camera("", 160, 120, 300, 300, 83.3, 57.6, look_at((0, -1, 0), (0, 0, 0)))


def grid_of(meshes):
    distance = build_stage(meshes, SKY).distance
    return distance.origin + distance.voxel * np.moveaxis(np.indices(distance.values.shape), 0, -1), distance.values


def box_distance(points, half):
    beyond = np.abs(points) - half
    return np.linalg.norm(np.maximum(beyond, 0), axis=-1) + np.minimum(beyond.max(-1), 0)


def test_distance_to_a_tilted_box():
    rotation, half = turn(20, 35, 50), (0.1, 0.1, 0.14)
    points, values = grid_of([block(half, ORANGE).moved(rotation)])
    truth = np.clip(box_distance(points @ rotation, half), -0.06, 0.06)
    error = values - truth
    assert np.abs(error[np.abs(truth) < 0.015]).mean() < 2e-4
    assert np.quantile(np.abs(error), 0.99) < 0.006  # Further out, a voxel is close enough.


def test_distance_ignores_surfaces_inside_the_union():
    alone = grid_of([ball(0.1, ORANGE)])[1]
    assert np.array_equal(grid_of([ball(0.1, ORANGE), ball(0.097, ORANGE), block([0.03] * 3, ORANGE)])[1], alone)


def test_distance_fills_a_closed_cavity():
    cavity = ball(0.05, ORANGE)
    hollow = grid_of([ball(0.1, ORANGE), replace(cavity, faces=cavity.faces[:, ::-1])])[1]
    assert np.array_equal(hollow, grid_of([ball(0.1, ORANGE)])[1])


@pytest.fixture
def view():
    return render(build_stage([ball(0.1, ORANGE)], SKY), CAMERA)


def radius_of(mask):
    return (mask.sum() / 255 / np.pi) ** 0.5


def test_coverage_has_the_right_size_and_place(view):
    assert radius_of(view.mask) == pytest.approx(300 * np.tan(np.arcsin(0.1)), abs=0.08)
    y, x = ((np.indices(view.mask.shape) + 0.5) * view.mask).sum((1, 2)) / view.mask.sum()
    assert (x, y) == pytest.approx((CAMERA.cx, CAMERA.cy), abs=0.03)


def test_edge_pixels_keep_the_subjects_colour(view):
    edge = (view.mask > 0) & (view.mask < 255)
    assert edge.sum() > 100
    assert np.abs(view.image[edge].astype(int) - ORANGE[0, 0]).max() <= 6


@pytest.mark.parametrize("growth", [-0.7, 0.0, 1.0])
def test_masks_grow_by_the_amount_asked(view, growth):
    rng, before = np.random.default_rng(0), radius_of(view.mask)
    copies = (replace(view, image=view.image.copy(), mask=view.mask.copy()) for _ in range(40))
    radii = [radius_of(photographed(rng, copy, Flaws(growth=growth), maimed=False).mask) for copy in copies]
    assert np.mean(radii) - before == pytest.approx(growth, abs=0.2)


def test_calibration_is_off_by_the_amount_asked():
    rng, point = np.random.default_rng(0), np.array([[0, 0, 0.1]])
    errors = [miscalibrated(rng, CAMERA, 1.0).project(point) - CAMERA.project(point) for _ in range(200)]
    assert np.sqrt(np.square(errors).sum(-1).mean()) == pytest.approx(1.0, abs=0.15)
