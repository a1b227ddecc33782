from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import ndimage
from scipy.spatial.transform import Rotation

from pointsplat.errors import PointSplatError
from pointsplat.footage.atlas import Atlas
from pointsplat.footage.outline import outline_distances
from pointsplat.geometry.carving import carve
from pointsplat.geometry.field import Field, Grid, sample
from pointsplat.geometry.phantoms import without_islands
from pointsplat.geometry.pieces import pieces_of
from pointsplat.geometry.restoring import with_what_masks_need

BODY, HAND = (0, 0, 1, 0.4), (0.55, 0.1, 1.3, 0.12)


def solid_points(views, device="cpu"):
    """The world points inside the hull, and the volume of each."""
    hull = carve(Atlas.of(views).to(torch.device(device)))
    return hull.grid.world_points((hull.distances < 0).nonzero().float()).cpu().numpy(), hull.grid.voxel**3


def filled(points, volume, ball):
    return (np.linalg.norm(points - ball[:3], axis=1) < ball[3]).sum() * volume / (4 / 3 * np.pi * ball[3] ** 3)


def excess(points, balls):
    return np.min([np.linalg.norm(points - ball[:3], axis=1) - ball[3] for ball in balls], axis=0).max()


def test_outlines_are_measured_to_a_fraction_of_a_pixel():
    y, x = np.mgrid[:80, :90]
    true = np.hypot(x - 44.3, y - 39.8) - 25.4
    found = outline_distances((255 * np.clip(0.5 - true, 0, 1)).round().astype(np.uint8))
    assert np.abs(found - true)[np.abs(true) < 3].mean() < 0.05
    assert np.abs(found - true).max() < 1.2


@pytest.mark.parametrize("count", [4, 8, 110])
def test_the_hull_holds_the_subject_and_little_else(ring, photograph, device, count):
    points, volume = solid_points(photograph(ring(count), [BODY]), device)
    assert filled(points, volume, BODY) > 0.98
    assert excess(points, [BODY]) < {4: 0.25, 8: 0.15, 110: 0.03}[count]


@pytest.mark.parametrize(("seed", "unit"), [(0, 1000.0), (1, 0.01), (2, 7.0)])
def test_units_axes_and_origin_do_not_matter(ring, photograph, seed, unit):
    views = photograph(ring(), [BODY, HAND])
    turn, shift = Rotation.random(rng=seed).as_matrix(), np.array([30.0, -12.0, 5.0]) * unit

    def moved(view):
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = turn @ view.camera.to_world[:3, :3], turn @ view.camera.position * unit + shift
        return replace(view, camera=replace(view.camera, to_world=pose))

    points, volume = solid_points([moved(view) for view in views])
    points, volume = (points - shift) @ turn / unit, volume / unit**3
    expected, expected_volume = solid_points(views)
    assert len(points) * volume == pytest.approx(len(expected) * expected_volume, rel=0.02)
    assert points.mean(0) == pytest.approx(expected.mean(0), abs=0.005)


def test_a_camera_does_not_carve_outside_its_frame(ring, photograph):
    other = (1.3, 0.9, 1.0, 0.25)
    views = photograph(ring(16), [BODY, other])
    assert sum(not 0 < view.camera.project(np.array([other[:3]]))[0, 0] < view.camera.width for view in views) >= 8
    points, volume = solid_points(views)
    assert min(filled(points, volume, BODY), filled(points, volume, other)) > 0.95


def test_one_bad_mask_and_one_empty_mask_cut_nothing_off(ring, photograph):
    views = photograph(ring(), [BODY, HAND])
    views[2] = photograph(ring()[2:3], [BODY])[0]
    views[5] = replace(views[5], mask=np.zeros_like(views[5].mask))
    assert filled(*solid_points(views), HAND) > 0.93


def test_the_corridor_between_facing_cameras_is_not_filled(ring, photograph):
    cameras = ring(6, radius=4.0, focal=450.0)
    raised = [replace(c, to_world=c.to_world + np.pad([[0.1]], ((2, 1), (3, 0)))) for c in cameras]
    points, _ = solid_points(photograph(cameras + raised, [BODY]))
    assert excess(points, [BODY]) < 0.5  # the corridor runs 3.5 from the ball to the cameras


def test_an_island_goes_unless_it_shows_by_itself(ring, photograph):
    shown, hidden = (0.1, 0.1, 1.65, 0.06), (0.0, 0.0, 1.0, 0.06)
    grid = Grid(np.eye(3), np.array([-0.6, -0.6, 0.4]), 0.02)
    points = grid.world_points(torch.ones(61, 61, 71).nonzero().float())
    body, *islands = ((points - torch.tensor(ball[:3])).norm(dim=1) - ball[3] for ball in (BODY, shown, hidden))
    distances = torch.stack([torch.maximum(body, -0.2 - body), *islands]).amin(0).view(61, 61, 71) / grid.voxel
    field = without_islands(Atlas.of(photograph(ring(), [BODY, shown])), Field(grid, distances, 0 * distances))
    probes = (torch.tensor([(0.3, 0, 1), shown[:3], hidden[:3]]) - torch.tensor(grid.origin).float()) / grid.voxel
    assert (sample(field.distances, probes) < 0).tolist() == [True, True, False]


def test_masks_that_share_no_volume_are_an_error(ring, photograph):
    views = [photograph([camera], [(0, 0, 0.5 + 0.3 * index, 0.03)])[0] for index, camera in enumerate(ring(4))]
    with pytest.raises(PointSplatError, match="hull is empty"):
        solid_points(views)


def test_a_prop_that_the_surface_lost_is_put_back(ring, photograph, device):
    body, prop = (0, 0, 0.9, 0.3), (0.1, 0, 1.4, 0.1)
    atlas = Atlas.of(photograph(ring(), [body, prop])).to(device)
    hull = carve(atlas)
    fine = hull.doubled()
    points = fine.grid.world_points(torch.ones_like(fine.distances).nonzero().float())
    to_body = ((points - points.new_tensor(body[:3])).norm(dim=1) - body[3]) / fine.grid.voxel
    restored = with_what_masks_need(atlas, hull, replace(fine, distances=to_body.view_as(fine.distances)))
    probes = fine.grid.grid_points(points.new_tensor([prop[:3], (0, 0, 1.25)]))
    assert (sample(restored.distances, probes) < 0).tolist() == [True, False]
    low = points[:, 2] < 1.15
    assert torch.equal(restored.distances.flatten()[low], to_body[low])


def test_a_doubled_field_is_the_interpolated_one(device):
    volumes = torch.randn(2, 5, 3, 4, generator=torch.Generator().manual_seed(0)).to(device)
    fine = Field(Grid(np.eye(3), np.zeros(3), 1.0), *volumes).doubled()
    expected = 2 * torch.nn.functional.interpolate(volumes[None], (9, 5, 7), mode="trilinear", align_corners=True)[0]
    torch.testing.assert_close(torch.stack([fine.distances, fine.doubt]), expected)


@pytest.mark.parametrize("filled", [0.0, 0.1, 0.3, 0.6])
def test_pieces_are_those_that_scipy_finds(filled):
    solid = np.random.default_rng(0).random((17, 12, 23)) < filled
    np.testing.assert_array_equal(pieces_of(np.argwhere(solid)), ndimage.label(solid)[0][solid] - 1)
