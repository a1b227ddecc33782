from dataclasses import replace

import numba
import numpy as np
import pytest
import torch
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from pointsplat.footage.atlas import Atlas
from pointsplat.geometry import raycast, rotations
from pointsplat.geometry.anchors import LAYERS, cast_anchors
from pointsplat.geometry.colouring import colour
from pointsplat.geometry.field import Field, Grid
from pointsplat.geometry.grading import COARSE, FINE, graded
from pointsplat.geometry.raycast import in_the_open
from pointsplat.geometry.sightings import SOLID, sight
from pointsplat.kernels.portable import in_one_lane

BALL = (0, 0, 1, 0.4)
GRID = Grid(np.eye(3), np.array([-0.6, -0.6, 0.4]), 0.02)


def ball_field(device, hollow=0.0):
    radii = (torch.ones(61, 61, 61).nonzero() - 30.0).norm(dim=1).view(61, 61, 61).to(device)
    return Field(GRID, torch.maximum(radii - 20, hollow - radii - 2), torch.zeros_like(radii))


def test_anchors_cover_the_outside_evenly_and_skip_cavities(ring, photograph, device):
    atlas = Atlas.of(photograph(ring(), [BALL])).to(device)
    anchors = cast_anchors(atlas, ball_field(device, hollow=10), 8000, side=1.42)
    points = anchors.points.cpu().numpy() - 30
    assert 6000 < len(points) <= 8000
    assert np.linalg.norm(points, axis=1) == pytest.approx(20, abs=0.05)
    assert anchors.normals.cpu().numpy() == pytest.approx(points / 20, abs=0.02)
    everywhere = Rotation.random(5000, rng=0).apply([0, 0, 20])
    assert KDTree(points).query(everywhere)[0].max() < 1.1 * anchors.spacing


def test_each_layer_of_anchors_covers_the_surface_by_itself(ring, photograph, device):
    anchors = cast_anchors(Atlas.of(photograph(ring(), [BALL])).to(device), ball_field(device), 8000, side=1.42)
    points, layers = anchors.points.cpu().numpy(), anchors.layers.cpu().numpy()
    assert np.bincount(layers) == pytest.approx(len(layers) / LAYERS, rel=0.1)
    assert np.mean(layers[KDTree(points).query(points, 5)[1][:, 1:]] == layers[:, None]) < 0.02
    assert np.quantile(KDTree(points[layers == 0]).query(points)[0], 0.95) < 2.6 * anchors.spacing


def lattices(atlas, budget, side):
    return (cast_anchors(atlas, ball_field(atlas.rgba.device), int(share * budget), side) for share in (COARSE, FINE))


def test_the_fine_lattice_goes_where_the_colours_have_detail(ring, photograph, device):
    coarse, fine = lattices(Atlas.of(photograph(ring(), [BALL])).to(device), 8000, side=1.29)
    speckles = torch.rand(len(coarse.points), 3, generator=torch.Generator().manual_seed(0)).to(device)
    plain, detailed = graded(coarse, speckles * (coarse.points[:, 2:] > 40), fine, 8000)
    assert 7950 < len(plain.points) + len(detailed.points) <= 8000
    assert detailed.spacing < plain.spacing and plain.points[:, 2].max() < 40 and detailed.points[:, 2].min() > 30
    points = torch.cat([plain.points, detailed.points]).cpu().numpy() - 30
    assert KDTree(points).query(Rotation.random(5000, rng=0).apply([0, 0, 20]))[0].max() < 1.2 * plain.spacing


def test_grading_adds_nothing_to_one_colour_and_little_to_a_small_subject(ring, photograph, device):
    coarse, fine = lattices(Atlas.of(photograph(ring(), [BALL])).to(device), 32_000, side=2.58)
    assert [len(part.points) for part in graded(coarse, 0 * coarse.points, fine, 32_000)] == [len(coarse.points)]
    assert 7000 < sum(len(part.points) for part in graded(coarse, coarse.points.sin(), fine, 32_000)) < 8500


def test_rays_measure_the_solid_in_their_way(ring, photograph, device):
    cameras = ring(4)
    points = Rotation.random(300, rng=1).apply([0, 0, 23]).astype(np.float32)
    on_grid, normals = torch.tensor(points + 30, device=device), torch.tensor(points / 23, device=device)
    seen = sight(Atlas.of(photograph(cameras, [BALL])).to(device), ball_field(device), on_grid, normals, 4)
    rays = (
        np.array([(camera.position - BALL[:3]) / GRID.voxel for camera in cameras])[seen.views.cpu()] - points[:, None]
    )
    along = -np.einsum("nc,nkc->nk", points, rays / np.linalg.norm(rays, axis=2, keepdims=True))
    chords = 2 * np.sqrt(np.maximum(20**2 - 23**2 + along**2, 0)) * (along > 0)
    solid, present = seen.rays[..., SOLID].cpu().numpy(), seen.rays[..., -1].cpu().numpy() > 0
    assert np.abs(solid - np.minimum(chords, 12))[present].mean() < 0.1
    assert (solid[present] > 10).mean() > 0.2
    assert (solid[:, 0] < 1).all()


def test_rays_in_one_lane_as_on_cuda_match_those_in_sixteen(ring, photograph, monkeypatch):
    atlas, field = Atlas.of(photograph(ring(), [BALL])), ball_field("cpu", hollow=10)
    random = torch.Generator().manual_seed(0)
    points = 70 * torch.rand(1003, 3, generator=random) - 5  # some are off the grid, and the last lanes are spare
    normals = torch.nn.functional.normalize(torch.randn(1003, 3, generator=random))
    seen, reached = sight(atlas, field, points, normals, 4), in_the_open(field, points, normals)
    for kernel in raycast._rank_views, raycast._least_solid:
        monkeypatch.setattr(kernel, "on_cpu", numba.njit(in_one_lane(kernel.loop)))
    alone = sight(atlas, field, points, normals, 4)
    assert torch.equal(alone.views, seen.views) and (alone.rays - seen.rays).abs().max() < 0.05
    assert torch.equal(in_the_open(field, points, normals), reached) and 0.5 < reached.float().mean() < 0.95


def test_colours_come_from_the_views_that_see_them_at_one_exposure(ring, photograph, device):
    views = photograph(ring(), [BALL])
    views[3] = replace(views[3], image=(views[3].image * 0.7).astype(np.uint8))
    atlas = Atlas.of(views).to(device)
    anchors = cast_anchors(atlas, ball_field(device), 8000)
    colouring = colour(atlas, anchors)
    gains = colouring.gains.mean(1).cpu().numpy()
    assert gains / gains[0] == pytest.approx([1, 1, 1, 1 / 0.7, 1, 1, 1, 1], abs=0.04)
    points = GRID.world_points(anchors.points).cpu().numpy() - BALL[:3]
    true = (128 + 90 * np.sin(14 * points + 3 * np.sin(9 * points[:, [1, 2, 0]]))) / 255
    errors = np.abs(colouring.colours.cpu().numpy() / gains[0] - true).mean(1)
    assert errors[np.abs(points[:, 2]) < 0.3].mean() < 0.02
    assert errors.max() < 0.6


def test_quaternions_agree_with_scipy():
    first, second = Rotation.random(50, rng=2), Rotation.random(50, rng=3)
    a, b = (torch.cat([torch.tensor(rotations.from_matrix(m)).float() for m in r.as_matrix()]) for r in (first, second))
    vectors = torch.tensor(first.apply([0, 0, 1])).float()
    turned = rotations.rotate(rotations.compose(b, a), vectors)
    assert turned.numpy() == pytest.approx((second * first).apply(vectors.numpy()), abs=1e-5)
    up = torch.tensor([[0.0, 0, 1]])
    assert rotations.rotate(rotations.facing(vectors), up).numpy() == pytest.approx(vectors.numpy(), abs=1e-4)
