import json

import numpy as np
import pytest

from pointsplat.capture.camera import Camera, look_at
from pointsplat.capture.capture import open_capture
from pointsplat.errors import PointSplatError
from pointsplat.quality import Quality
from pointsplat.splats.gaussians import Gaussians
from pointsplat.splats.placement import find_placement
from pointsplat.splats.take import Take
from pointsplat.splats.take_writer import TakeWriter


def pole(foot, head, count=3000):
    ones = np.ones((count, 4), np.float32)
    return Gaussians(np.linspace(foot, head, count, dtype=np.float32), ones[:, :3], ones, ones[:, 0], ones[:, None, :3])


@pytest.fixture
def capture(draw_capture):
    return open_capture(draw_capture())


@pytest.fixture
def take(tmp_path, capture):
    TakeWriter(tmp_path / "take", capture, Quality.DRAFT).write(3, pole((0, 0, 1), (0, 0, 2.8)), "model")
    return Take.open(tmp_path / "take/take.json")


@pytest.mark.parametrize("up", [(0, 0, 1), (0, 0, -1), (0, -1, 0), (0.6, 0, 0.8)])
@pytest.mark.parametrize(
    ("height", "metres"), [(1.6, 1.6), (3.1, 3.1), (16, 1.6), (1600, 1.6), (66, 1.75), (0.2, 1.75)]
)
def test_placement_stands_the_subject_on_the_origin(up, height, metres):
    up, foot = np.array(up), np.array([3.0, -2, 5]) * height
    side = np.cross(up, (1, 2, 3))
    ring = [np.cos(a) * side + np.sin(a) * np.cross(up, side) for a in np.arange(6) * np.pi / 3]
    cameras = [Camera("", 9, 9, 9, 9, 4, 4, look_at(foot + height * (p + up), foot, up)) for p in ring]
    subject = pole(foot, foot + height * up)
    subject.means[0] -= height * up  # a stray splat under the floor
    placed = find_placement(cameras, subject) @ np.c_[[foot, foot + height * up], [1, 1]].T
    np.testing.assert_allclose(placed.T, [[0, 0, 0, 1], [0, 0, metres, 1]], atol=0.01)


def test_later_ranges_join_the_take_and_keep_its_placement(take, capture):
    moved = open_capture(capture.root.rename(capture.root.with_name("moved")))
    TakeWriter(take.root, moved, Quality.DRAFT).write(1, pole((4, 4, 4), (4, 4, 6)), "model")
    take = Take.open(take.root)
    assert (take.frames, take.fps) == ((1, 3), 25)
    assert sorted(file.name for file in take.frames_dir.iterdir()) == ["000001.ply", "000003.ply"]
    np.testing.assert_allclose(take.placement[:3, 3], (0, 0, -1), atol=0.01)


def test_refuses_other_footage_from_the_same_rig(take, draw_capture):
    with pytest.raises(PointSplatError, match="other footage"):
        TakeWriter(take.root, open_capture(draw_capture("other", colour=(9, 9, 9))), Quality.DRAFT)


def test_refuses_a_changed_calibration(take, capture):
    calibration = capture.root / "transforms.json"
    calibration.write_text(json.dumps(json.loads(calibration.read_text()) | {"fl_x": 151}))
    with pytest.raises(PointSplatError, match="other footage or cameras"):
        TakeWriter(take.root, open_capture(calibration), Quality.DRAFT)


def test_refuses_a_camera_that_was_only_turned(take, capture):
    capture.cameras[1].to_world[:3, 1:3] *= -1
    with pytest.raises(PointSplatError, match="other footage or cameras"):
        TakeWriter(take.root, capture, Quality.DRAFT)


def test_refuses_to_mix_settings(take, capture):
    with pytest.raises(PointSplatError, match="holds draft frames: set the quality to draft, or choose a new"):
        TakeWriter(take.root, capture, Quality.HIGH)
    with pytest.raises(PointSplatError, match=r"another model \(model, not other\): choose a new folder"):
        TakeWriter(take.root, capture, Quality.DRAFT).write(0, pole((0, 0, 0), (0, 0, 1)), "other")
    assert take.frames == (3,)


def test_refuses_a_take_that_another_job_began_meanwhile(tmp_path, capture):
    first, second = (TakeWriter(tmp_path / "take", capture, quality) for quality in (Quality.DRAFT, Quality.HIGH))
    first.write(0, pole((0, 0, 0), (0, 0, 1)), "model")
    with pytest.raises(PointSplatError, match="holds draft frames"):
        second.write(1, pole((0, 0, 0), (0, 0, 1)), "model")


def test_refuses_unrelated_files_but_not_litter(tmp_path, capture):
    root = tmp_path / "folder"
    root.mkdir()
    (root / ".DS_Store").touch()
    TakeWriter(root, capture, Quality.DRAFT)
    (root / "notes.txt").touch()
    for path in (root, root / "notes.txt"):
        with pytest.raises(PointSplatError, match="is not a take"):
            TakeWriter(path, capture, Quality.DRAFT)


@pytest.mark.parametrize(
    ("text", "message"), [('{"version": 2}', "newer PointSplat"), ('{"version": 1}', "fps"), ("", "not a readable")]
)
def test_refuses_a_manifest_it_cannot_read(tmp_path, text, message):
    (tmp_path / "take.json").write_text(text)
    with pytest.raises(PointSplatError, match=message):
        Take.open(tmp_path)
