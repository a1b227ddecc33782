import json
import pickle
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from pointsplat.errors import PointSplatError
from pointsplat.training.scenes import generate_scene, load_avatars, pack_avatars
from pointsplat.training.scenes.mesh import caps
from pointsplat.training.scenes.sample import render_sample
from pointsplat.training.scenes.subjects import random_subject

SAMPLE = Path(__file__).resolve().parents[2] / "sample"


def test_splits_are_apart_and_leave_out_the_sample(pack):
    names = {split: [avatar.name for avatar in load_avatars(pack, split)] for split in ("train", "validation")}
    assert names == {"train": ["Asian_M_2_Default", "White_F_3_Casual"], "validation": ["Black_M_1_Casual"]}


def test_a_folder_without_avatars_is_named(tmp_path):
    with pytest.raises(PointSplatError, match=tmp_path.name):
        pack_avatars(tmp_path, tmp_path / "pack.npz")


def test_a_file_that_is_no_avatar_is_named(tmp_path):
    (tmp_path / "notes.glb").write_text("not a model")
    with pytest.raises(PointSplatError, match="notes.glb"):
        pack_avatars(tmp_path, tmp_path / "pack.npz")


@pytest.mark.long
def test_a_seed_decides_the_scene(avatars):
    first, again, other = (pickle.dumps(generate_scene(avatars, seed, cameras=4)) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("seed", range(6))
def test_every_mesh_is_closed(avatars, seed):
    for mesh in random_subject(np.random.default_rng(seed), avatars, alone=False):
        assert len(caps(mesh.faces, len(mesh.vertices))[1]) == 0


def closest_approach(distance, camera, rows, columns):
    """The least distance along each pixel's ray."""
    rays = np.stack([(columns + 0.5 - camera.cx) / camera.fx, (rows + 0.5 - camera.cy) / camera.fy, 0 * rows + 1], 1)
    middle = camera.project(distance.origin[None] + distance.voxel * np.array(distance.values.shape) / 2)[0, 2]
    points = camera.position + np.arange(middle - 1.2, middle + 1.2, 0.003)[:, None, None] * (
        rays @ camera.to_world[:3, :3].T
    )
    voxels = np.moveaxis(points - distance.origin, -1, 0) / distance.voxel
    return map_coordinates(distance.values.astype(np.float32), voxels, order=1, cval=1).min(0)


@pytest.mark.parametrize("seed", range(3))
def test_the_distance_field_grazes_the_silhouettes(avatars, seed):
    scene = generate_scene(avatars, seed, cameras=5, clean=True)
    assert (len(scene.inputs), len(scene.targets)) == (5, 4)
    for view in (scene.inputs[0], scene.targets[-1]):
        half_covered = np.nonzero((view.mask > 100) & (view.mask < 155))
        gaps = closest_approach(scene.distance, view.camera, *half_covered)
        assert abs(np.median(gaps)) < 4e-4
        assert np.quantile(np.abs(gaps), 0.8) < 1.5e-3


def test_the_sample_is_what_its_script_renders(avatar_folder, tmp_path):
    render_sample(avatar_folder, tmp_path, frames=1)
    fresh, bundled = (json.loads((folder / "transforms.json").read_text()) for folder in (tmp_path, SAMPLE))
    assert fresh == bundled
    for entry in bundled["frames"]:
        for path in (entry["file_path"], entry["mask_path"]):
            assert cv2.PSNR(cv2.imread(str(tmp_path / path)), cv2.imread(str(SAMPLE / path))) > 40
