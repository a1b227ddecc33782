import json
import os
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest

from pointsplat.capture.capture import open_capture
from pointsplat.capture.frames import select_frames
from pointsplat.capture.limits import MAX_FILE_BYTES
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


def rig(root, files, names="abcd"):
    entries = [{"file_path": f"{name}/0.png", "mask_path": f"masks/{name}/0.png"} for name in names]
    return open_capture(write_capture(root, entries, files))


def everything(frames, names="abcd"):
    return {f"{folder}{name}/{frame}.png" for folder in ("", "masks/") for name in names for frame in frames}


def names(cameras):
    return "".join(camera.name for camera in cameras)


@pytest.mark.parametrize(("dropped", "notice"), [("b/1.png", "no image of"), ("masks/b/1.png", "no mask file for")])
def test_the_other_cameras_carry_a_dropped_frame(tmp_path, dropped, notice):
    capture = rig(tmp_path, everything(range(3)) - {dropped})
    assert [names(capture.cameras_at(frame)) for frame in capture.frames] == ["abcd", "acd", "abcd"]
    (sentence,) = capture.notices
    assert f"{notice} frame 1" in sentence and "(camera b)" in sentence


def test_a_dropped_frame_is_not_read_from_another(tmp_path):
    capture = rig(tmp_path, everything(range(3)) - {"b/1.png"})
    with pytest.raises(PointSplatError, match="Camera b, frame 1: .* no such frame"):
        capture.read_shot(capture.cameras[1], 1)


def test_a_mask_for_one_frame_is_not_a_mask_for_all(tmp_path):
    capture = rig(tmp_path, everything([0]) | {f"{name}/1.png" for name in "abcd"})
    assert names(capture.cameras_at(1)) == "abcd"
    assert [capture.read_shot(capture.cameras[0], frame).mask is None for frame in (0, 1)] == [False, True]


def test_opens_once_the_masks_are_deleted(tmp_path):
    capture = rig(tmp_path, [])
    assert capture.read_shot(capture.cameras[0], 0).mask is None
    assert "masks that the calibration names are missing" in capture.notices[0]


def test_finds_footage_that_was_converted_after_calibrating(tmp_path):
    write_capture(tmp_path, [{"file_path": f"{name}/7.jpg"} for name in "ab"], ["a/7.exr", "a/8.exr", "b/7.EXR"])
    for name in "ab":
        (tmp_path / name / "7.jpg").unlink()
    capture = open_capture(tmp_path)
    assert (capture.frames, capture.image_path("b", 7).name) == ((7, 8), "7.EXR")


def test_stills_that_their_cameras_numbered_are_one_frame(tmp_path):
    entries = [{"file_path": "a/DSC_0012.jpg"}, {"file_path": "b/DSC_0345.jpg", "mask_path": "b/DSC_0345_mask.png"}]
    capture = open_capture(write_capture(tmp_path, entries, ["b/DSC_0345_mask.png"]))
    assert (capture.frames, capture.mask_path("b", 0).name) == ((0,), "DSC_0345_mask.png")


def test_cameras_that_number_by_their_own_clocks_count_from_their_first(tmp_path):
    clocks = {"a": (100, 133), "b": (102, 136), "c": (99, 132)}
    entries = [{"file_path": f"{name}/{times[0]}.png"} for name, times in clocks.items()]
    capture = open_capture(write_capture(tmp_path, entries, [f for n in clocks for f in everything(clocks[n], n)]))
    shot = capture.read_shot(capture.cameras[1], 1)
    assert (capture.frames, shot.image.data, shot.mask.data) == ((0, 1), b"b/136.png", b"masks/b/136.png")
    assert "count from 0" in capture.notices[0]


def test_masks_whose_numbers_count_cameras_stay_with_their_cameras(tmp_path):
    entries = [{"file_path": f"cam{n}/1.png", "mask_path": f"masks/cam{n}.png"} for n in (1, 2)]
    capture = open_capture(write_capture(tmp_path, entries, ["masks/cam1.png", "masks/cam2.png"]))
    assert capture.mask_path("cam2", 1).name == "cam2.png"


def test_finds_masks_that_the_calibration_does_not_name(tmp_path):
    entries = [{"file_path": f"{name}_7.png", "camera_label": name.upper() * 2} for name in "ab"]
    capture = open_capture(write_capture(tmp_path, entries, ["a_7_mask.png", "b_7_mask.png"]))
    assert capture.mask_path("BB", 7).name == "b_7_mask.png"


def test_thuman_is_a_still_whatever_lies_beside_its_images(tmp_path, write_image):
    for name in "0001_000", "0001_001":
        for file in f"img/{name}/0.jpg", f"img/{name}/2.jpg", f"mask/{name}/0.png", f"mask/{name}/2.png":
            write_image(file, np.zeros((48, 64), np.uint8))
        (tmp_path / "parm" / name).mkdir(parents=True)
        np.save(tmp_path / "parm" / name / "2_intrinsic.npy", [50.0, 50, 32, 24])
        np.save(tmp_path / "parm" / name / "2_extrinsic.npy", np.eye(4))
    capture = open_capture(tmp_path)
    assert capture.frames == (0,)
    assert (capture.image_path("0001_001", 0).name, capture.mask_path("0001_001", 0).name) == ("2.jpg", "2.png")


def test_a_calibration_made_from_one_frame_opens_them_all(tmp_path):
    entries = [{"file_path": f"frame_01/cam{n}.png", "mask_path": f"frame_01/masks/cam{n}.png"} for n in (1, 2)]
    files = [f"frame_0{frame}/{folder}cam{n}.png" for frame in (1, 2) for n in (1, 2) for folder in ("", "masks/")]
    capture = open_capture(write_capture(tmp_path, entries, files))
    assert (capture.frames, capture.mask_path("cam1", 2)) == ((1, 2), tmp_path / "frame_02/masks/cam1.png")


@pytest.mark.parametrize("folders", [("images_2", "images_4"), ("take1", "take2")])
def test_other_numbered_folders_are_not_frames(tmp_path, folders):
    entries = [{"file_path": f"{folders[0]}/cam{n}.png"} for n in (1, 2)]
    capture = open_capture(write_capture(tmp_path, entries, [f"{folders[1]}/cam{n}.png" for n in (1, 2)]))
    assert (capture.frames, capture.image_path("cam2", 0).parent.name) == ((0,), folders[0])


def test_a_calibration_may_be_kept_elsewhere(tmp_path):
    write_capture(tmp_path / "calibration", [{"file_path": f"{name}/0.png"} for name in "ab"])
    take = write_capture(tmp_path / "take", [{"file_path": f"{name}/5.png"} for name in "ab"])
    (take / "transforms.json").unlink()
    assert open_capture(take, tmp_path / "calibration").frames == (5,)


def test_offsets_line_cameras_up(tmp_path):
    capture = rig(tmp_path, everything(range(5))).with_offsets({"a": 1}).with_offsets({"b": 2, "c": 1})
    assert (capture.frames, capture.offsets) == ((0, 1, 2, 3), {"b": 2, "c": 1})
    shots = [capture.read_shot(camera, 1) for camera in capture.cameras]
    assert [shot.image.data for shot in shots] == [b"a/1.png", b"b/3.png", b"c/2.png", b"d/1.png"]
    assert shots[1].mask.data == b"masks/b/3.png"
    with pytest.raises(PointSplatError, match="no frame in common"):
        capture.with_offsets({"a": 9, "b": -9})
    with pytest.raises(PointSplatError, match="no camera e: it has cameras a, b, c, d"):
        capture.with_offsets({"e": 1})


def test_a_derived_capture_is_the_same_capture_with_other_frames(tmp_path):
    capture = rig(tmp_path, everything(range(3)))
    moved = capture.with_cameras([replace(capture.cameras[1], cx=1.0)])
    derived = [capture, capture.without("a"), moved, capture.with_offsets({"a": 1})]
    assert (names(derived[1].cameras), [camera.cx for camera in moved.cameras]) == ("bcd", [50, 1, 50, 50])
    assert len({each.digest(1) for each in derived}) == 1
    assert len({each.fingerprint(1) for each in derived}) == 4


def test_a_fingerprint_follows_its_own_frame_and_survives_a_copy(tmp_path):
    capture = rig(tmp_path / "here", everything(range(3)))
    mask = capture.mask_path("c", 1)
    mask.write_bytes(bytes(100_000))
    before = [capture.fingerprint(frame) for frame in capture.frames]
    copy = open_capture(shutil.copytree(capture.root, tmp_path / "there", copy_function=shutil.copyfile))
    assert [pickle.loads(pickle.dumps(copy)).fingerprint(frame) for frame in copy.frames] == before
    mask.write_bytes(bytes(10_000) + b"!" + bytes(89_999))
    capture.image_path("d", 2).write_text("d/9.png")
    assert [capture.fingerprint(frame) == before[frame] for frame in capture.frames] == [True, False, False]


def test_keeps_the_digest_that_the_first_release_wrote_into_takes(tmp_path):
    assert rig(tmp_path, everything(range(2))).digest(1) == "069e8bc382133d5b"


def test_refuses_a_file_past_the_limit_without_reading_it(tmp_path):
    capture = rig(tmp_path, everything([0]))
    os.truncate(capture.image_path("b", 0), MAX_FILE_BYTES + 1)
    with pytest.raises(PointSplatError, match=r"Camera b, frame 0: .*0\.png is past the limit"):
        capture.read_shot(capture.cameras[1], 0)


@pytest.mark.parametrize("limit", ["folders.MAX_FILES", "reels.MAX_FRAMES"])
def test_refuses_too_many_files(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(f"pointsplat.capture.{limit}", 2)
    with pytest.raises(PointSplatError, match="2 (files|frames)"):
        rig(tmp_path, everything(range(3)))


def test_names_what_is_wrong_with_the_folder(tmp_path):
    with pytest.raises(PointSplatError, match="no capture at"):
        open_capture(tmp_path)
    (write_capture(tmp_path, [{"file_path": "b/0.png"}]) / "b/0.png").unlink()
    with pytest.raises(PointSplatError, match="Camera b has no images"):
        open_capture(tmp_path)


@pytest.mark.parametrize(
    ("name", "cameras", "frames"), [("speaker", 8, 24), ("dome", 8, 1), ("plaid", 7, 1), ("basketball", 22, 24)]
)
def test_opens_real_captures(shared, name, cameras, frames):
    capture = open_capture(shared / "captures" / name / "input")
    assert (len(capture.cameras), capture.frames) == (cameras, tuple(range(frames)))
    assert not capture.notices


def test_selects_frames():
    with pytest.raises(PointSplatError, match="a gap at 3"):
        select_frames("2,3", [2, 4])
    assert select_frames("8, 2-6,4", [2, 4, 6, 8, 10]) == [2, 4, 6, 8]


@pytest.mark.parametrize("text", ["", "a", "1..3", "3", "6-4", "0-4", "4-99999999999"])
def test_refuses_frames_that_are_not_there(text):
    with pytest.raises(PointSplatError, match=text or "not a frame"):
        select_frames(text, [2, 4, 6])
