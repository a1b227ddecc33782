import json

import numpy as np
import pytest

from pointsplat.capture.capture import open_capture
from pointsplat.capture.frames import select_frames
from pointsplat.errors import PointSplatError


def write_capture(root, entries, files=(), encoding="utf-8", **top):
    for name in [*files, *(entry["file_path"].replace("\\", "/") for entry in entries)]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)
    frames = [{"transform_matrix": np.eye(4).tolist()} | entry for entry in entries]
    calibration = {"w": 100.0, "h": 50, "fl_x": 200, "frames": frames} | top
    (root / "transforms.json").write_text(json.dumps(calibration), encoding)
    return root


def test_opengl_camera_looks_down_minus_z_with_y_up(tmp_path):
    pose = [[2, 0, 0, 1], [0, 2, 0, 0], [0, 0, 2, 0]]  # a scaled rig, without the last row
    entry = {"file_path": "a/0.png", "fl_y": 100, "cy": 20, "transform_matrix": pose}
    (camera,) = open_capture(write_capture(tmp_path, [entry])).cameras
    np.testing.assert_allclose(camera.project(np.array([[1.2, 0.2, -2]])), [[70, 10, 2]])


def test_an_entry_overrides_the_top_level(tmp_path):
    entries = [{"file_path": "a/0.png"}, {"file_path": "b/0.png", "w": 64, "camera_label": "left"}]
    capture = open_capture(write_capture(tmp_path, entries, fps=23.976, encoding="utf-8-sig") / "transforms.json")
    assert [(c.name, c.width) for c in capture.cameras] == [("a", 100), ("left", 64)]
    assert (capture.fps, capture.root, capture.mask_path("a", 0)) == (23.976, tmp_path, None)


def test_finds_unpadded_frames_among_litter(tmp_path):
    files = ["é [1]/v2_10.PNG", "é [1]/v2_1001.png", "é [1]/._v2_3.png", "é [1]/v2_4_mask.png", "é [1]/Thumbs.db"]
    capture = open_capture(write_capture(tmp_path, [{"file_path": "é [1]\\v2_9.png"}], files))
    assert capture.frames == (9, 10, 1001)
    assert capture.image_path("é [1]", 10) == tmp_path / files[0]


def test_numbers_that_count_cameras_are_not_frames(tmp_path):
    capture = open_capture(write_capture(tmp_path, [{"file_path": f"cam{n}.png"} for n in (1, 2)]))
    assert capture.frames == (0,)
    assert capture.image_path("cam2", 0).name == "cam2.png"


def test_a_frame_that_one_camera_lacks_is_listed_and_named(tmp_path):
    capture = open_capture(write_capture(tmp_path, [{"file_path": f"{c}/000.png"} for c in "ab"], ["b/001.png"]))
    assert capture.frames == (0, 1)
    with pytest.raises(PointSplatError, match=r"Camera a, frame 1: .*a.001\.png"):
        capture.read_shot(capture.cameras[0], 1)


@pytest.mark.parametrize(
    ("entry", "top", "message"),
    [
        ({"k1": 0.1}, {}, r"Entry 1 .* distortion \(k1\)"),
        ({}, {"p2": -0.01}, r"distortion \(p2\)"),
        ({"distortion_params": [0, 0.1]}, {}, "distortion"),
        ({}, {"camera_model": "OPENCV_FISHEYE"}, "OPENCV_FISHEYE"),
        ({"fl_x": 0}, {}, "fl_x"),
        ({"cx": float("nan")}, {}, "cx"),
        ({}, {"fps": -1}, "fps"),
        ({}, {"frames": []}, "frames"),
        ({"transform_matrix": np.diag([1, 1, -1, 1]).tolist()}, {}, "camera a .* is mirrored"),
        ({"transform_matrix": np.diag([1, 1, 2, 1]).tolist()}, {}, "camera a .* equally long"),
        ({"transform_matrix": np.zeros((4, 4)).tolist()}, {}, "camera a .* not a rotation"),
        ({"transform_matrix": np.full((4, 4), np.nan).tolist()}, {}, "camera a .* not a finite number"),
        ({"transform_matrix": [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [1, 2, 3, 1]]}, {}, "last column"),
        ({"mask_path": "mask.png"}, {}, "Camera a needs a mask per frame"),
    ],
)
def test_refuses_what_it_would_misread(tmp_path, entry, top, message):
    with pytest.raises(PointSplatError, match=message):
        open_capture(write_capture(tmp_path, [{"file_path": "a/0.png"} | entry], **top))


def test_zero_distortion_is_none(tmp_path):
    capture = open_capture(write_capture(tmp_path, [{"file_path": "a/0.png", "k1": 0.0}], camera_model="OPENCV"))
    assert len(capture.cameras) == 1


def test_names_what_is_wrong_with_the_folder(tmp_path):
    with pytest.raises(PointSplatError, match="no capture at"):
        open_capture(tmp_path)
    write_capture(tmp_path, [{"file_path": f"a/{n}.png", "camera_label": "a"} for n in range(2)])
    with pytest.raises(PointSplatError, match="camera a 2 times"):
        open_capture(tmp_path)
    (write_capture(tmp_path, [{"file_path": "b/0.png"}]) / "b/0.png").unlink()
    with pytest.raises(PointSplatError, match="Camera b has no images"):
        open_capture(tmp_path)
    (tmp_path / "transforms.json").write_text('{"frames": [')
    with pytest.raises(PointSplatError, match="transforms.json .* line 1"):
        open_capture(tmp_path)


@pytest.mark.parametrize(
    ("name", "cameras", "frames"), [("speaker", 8, 24), ("dome", 8, 1), ("plaid", 7, 1), ("basketball", 22, 24)]
)
def test_opens_real_captures(shared, name, cameras, frames):
    capture = open_capture(shared / "captures" / name / "input")
    assert (len(capture.cameras), capture.frames) == (cameras, tuple(range(frames)))


def test_selects_frames():
    assert select_frames("8, 2-6,4", [2, 4, 6, 8, 10]) == [2, 4, 6, 8]


@pytest.mark.parametrize("text", ["", "a", "1..3", "3", "6-4", "0-4", "4-99999999999"])
def test_refuses_frames_that_are_not_there(text):
    with pytest.raises(PointSplatError, match=text or "not a frame"):
        select_frames(text, [2, 4, 6])
