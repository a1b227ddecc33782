"""The Capture, Check and Reconstruct sections, beyond a plain shot."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from pointsplat.capture.calibrations.find import FORMATS
from pointsplat.capture.capture import open_capture
from pointsplat.splats.take import Take

HERE = Path(__file__).parent


@pytest.fixture
def work(artist):
    return replace(artist, sessions=HERE / "work_sessions.py")


def calibrated(capture):
    return {c.name: [c.fx, c.fy, c.cx, c.cy, *c.to_world.flat] for c in open_capture(capture).cameras}


def without_masks(capture, background):
    for mask in (capture / "masks").rglob("*.png"):
        image = capture / "images" / mask.parent.name / mask.name
        pixels, inside = (cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR) for file in (image, mask))
        image.write_bytes(cv2.imencode(".png", np.where(inside, pixels, background).astype(np.uint8))[1])
    shutil.rmtree(capture / "masks")
    calibration = capture / "transforms.json"
    calibration.write_text(calibration.read_text().replace('"mask_path"', '"unused"'))
    return capture


def test_check_rig_finds_a_late_camera_and_its_offset_mends_it(work, key_file, sample, tmp_path):
    capture = shutil.copytree(sample, tmp_path / "late")
    for folder in capture.glob("*/03"):
        files = sorted(folder.iterdir())
        for late, early in zip(files[:1:-1], files[-3::-1], strict=True):
            shutil.copy(early, late)
    seen = work("check_and_mend", key_file, capture)
    assert "out of sync by +2" in seen["checked"] and "not used" in seen["checked"]
    assert min(seen["sheet"]) > 100
    assert seen["offsets"] == seen["overshot"] == [0, 0, 0, 2, 0, 0, 0, 0]
    assert (seen["photo"][2], seen["mended photo"][2]) == (4, 6)
    assert "The cameras agree" in seen["mended"]


def test_only_what_the_artist_edits_departs_from_the_calibration(work, key_file, capture, tmp_path):
    seen, exact = work("edit_cameras", key_file, capture, tmp_path), calibrated(capture)
    assert seen["untouched"] == exact
    del exact["02"]
    edited = seen["edited"]
    assert {name for name in edited if edited[name] != exact[name]} == {"00", "01"}
    assert edited["00"][:4] == exact["00"][:4] and edited["01"][4:] == exact["01"][4:]
    step = np.linalg.solve(*(np.reshape(each["00"][4:], (4, 4)) for each in (exact, edited)))
    np.testing.assert_allclose(step[:3], np.column_stack([np.eye(3), (0, 0, -2)]), atol=2e-3)
    np.testing.assert_allclose(edited["01"][:2], np.multiply(exact["01"][:2], 1.001), rtol=1e-5)
    np.testing.assert_allclose(edited["01"][2:4], exact["01"][2:4], atol=1e-3)
    assert seen["distance"] < 10
    assert seen["placed"] == seen["reloaded"] == edited  # to the last bit, or Resume would make every frame again
    assert "in place of the calibration (cameras 00, 01)" in seen["panel"]
    assert seen["reset"] == exact


def test_a_nudged_camera_costs_no_take(work, key_file, project):
    capture, take = project
    files = {file: file.stat().st_mtime_ns for file in take.rglob("*")}
    seen = work("nudge_a_camera", key_file, capture, take)
    assert "before you edited camera cam1" in seen["refused"]
    assert files == {file: file.stat().st_mtime_ns for file in take.rglob("*")}
    assert seen["plays"] == seen["trial"] != str(take)
    assert "Finished 1 frame on cpu, and kept 1 already made" in seen["panel"]


def test_a_copied_project_reconstructs_into_its_own_take(work, key_file, finished_job, tmp_path):
    made, copied, renamed = (tmp_path / name for name in ("made", "copied", "renamed"))
    made.mkdir()
    seen = work("move_a_project", key_file, finished_job.capture.root, made, copied, renamed)
    [original] = (made / "takes").iterdir()
    assert Take.open(original).frames == (1001,)
    assert seen["take"] == seen["plays"] == str(copied / "takes" / original.name)
    assert seen["frames"] == ["001001.ply", "001002.ply"]
    assert (seen["relinked"], seen["chosen"]) == (str(renamed), str(made / "renamed"))


def test_a_copied_scene_reconstructs_without_touching_the_original(work, key_file, project, tmp_path):
    seen = work("copy_a_scene", key_file, *project, tmp_path)
    assert seen["plays"] == str(project[1]) != seen["copy plays"]
    assert seen["after"] == seen["before"]
    np.testing.assert_allclose(np.ptp(seen["copy"], axis=0), 2 * np.ptp(seen["before"], axis=0), rtol=0.05)


def test_a_new_stage_box_holds_the_actor(work, key_file, project):
    seen = work("box_an_actor", key_file, *project)
    assert np.less(seen["box"][0], seen["actor"][0]).all() and np.greater(seen["box"][1], seen["actor"][1]).all()


def test_the_take_field_follows_a_deleted_actor_a_relink_and_an_append(work, key_file, project, tmp_path):
    made, copied, moved = (tmp_path / name for name in ("made", "copied", "moved"))
    made.mkdir()
    seen = work("lose_a_take", key_file, *project, made, copied, moved)
    assert seen["without its actor"] == seen["appended"] == str(copied / "takes/ball")
    assert seen["relinked"] == str(moved / "splats/ball")


def test_an_applied_transform_and_keys_on_a_rigs_parts_edit_no_camera(work, key_file, project):
    seen = work("handle_a_rig", key_file, *project)
    np.testing.assert_allclose(seen["after"], seen["before"], atol=1e-3)
    assert "Finished 0 frames" in seen["panel"] and "in place of the calibration" not in seen["panel"]
    assert seen["active"] and not seen["copy has an actor"]


def test_a_job_outlives_undo_and_disabling_leaves_nothing(work, key_file, draw_capture, tmp_path):
    seen = work("undo_and_disable", key_file, HERE / "fixtures" / "take", draw_capture(), tmp_path)
    assert (seen["home"], seen["cameras"], seen["undone"], seen["error"], seen["left"]) == (True, 8, True, "", [])
    assert seen["take"] == seen["plays"] == str(tmp_path / "take")


def test_the_scenes_cameras_calibrate_bare_footage(work, key_file, finished_job, tmp_path):
    capture = finished_job.capture.root
    seen = work("calibrate_by_hand", key_file, capture, tmp_path)
    assert "named after their footage" in seen["no cameras"]
    for name, values in calibrated(capture).items():
        values[11] += 2
        np.testing.assert_allclose(seen["cameras"][name], values, atol=1e-4)
    np.testing.assert_allclose(seen["centre"], (0, 2, 0.5), atol=0.08)
    assert seen["moved"] < 1e-5 and "Render" not in seen["members"]
    assert "Finished 1 frame on cpu, and kept 1 already made" in seen["panel"]


def test_previews_resumes_redoes_places_and_limits_a_take(work, key_file, finished_job, tmp_path):
    seen = work("refine_a_take", key_file, finished_job.capture.root, tmp_path)
    take = Take.open(seen["first take"])
    assert seen["previewed"] == ["001003.spz"]
    assert "Finished 4 frames on cpu, and kept 1 already made" in seen["resumed"]
    assert [take.record(frame).quality for frame in take.frames] == ["draft", "standard", "draft", "draft", "draft"]
    assert seen["plays"] == str(take.root)

    np.testing.assert_allclose(np.ptp(seen["doubled"], axis=0), 2 * np.ptp(seen["whole"], axis=0), rtol=0.05)
    assert seen["further"] == pytest.approx(2, rel=0.01)
    assert "Finished 0 frames" in seen["placed"]

    assert "another stage box" in seen["other box"]
    assert f"is kept: new frames go to {seen['second take']}" in seen["boxed"]
    assert (seen["halved"][0][2], seen["halved"][1][2]) == pytest.approx((1, seen["doubled"][1][2]), abs=0.15)
    assert seen["continued"] == ["001003.spz", "001004.spz"]


def test_computed_masks_follow_the_quality_and_models_are_only_offered(work, key_file, draw_capture, tmp_path):
    screened = without_masks(draw_capture("screened"), (40, 200, 40))
    raw = without_masks(draw_capture("raw"), np.random.default_rng(0).integers(256, size=(80, 96, 3)))
    seen = work("mask_raw_footage", key_file, screened, raw, tmp_path)
    assert seen["masks"] == str(tmp_path / "takes" / "screened-standard" / "masks")
    assert seen["paint"] == "painted"
    assert "MB from huggingface.co" in seen["no models"] and "Download Models" in seen["offer"].splitlines()
    assert "Allow Online Access" in seen["offline"]


def test_the_photo_follows_videos_and_a_folder_for_each_frame(work, draw_capture, tmp_path):
    videos, folders = draw_capture("videos"), draw_capture("folders")
    for folder in list((videos / "images").iterdir()):
        with av.open(str(folder.with_suffix(".mkv")), "w") as container:
            stream = container.add_stream("ffv1", 25, width=96, height=80)
            for file in sorted(folder.iterdir()):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(cv2.imread(file), format="bgr24")))
        shutil.rmtree(folder)
    for file in list(folders.glob("*/*/*.png")):
        os.renames(file, file.parents[1] / file.stem / f"{file.parent.name}.png")
    for capture, path, names in (videos, "{}.mkv", ["transforms"]), (folders, "0000/{}.png", ["first", "second"]):
        calibration = json.loads((capture / "transforms.json").read_text())
        (capture / "transforms.json").unlink()
        for index, entry in enumerate(calibration["frames"]):
            entry |= {"camera_label": f"cam{index}", "file_path": "images/" + path.format(f"cam{index}")}
            del entry["mask_path"]
        for name in names:
            (capture / f"{name}.json").write_text(json.dumps(calibration))
    seen = work("look_at_layouts", videos, folders)
    assert seen["video"] == ["MOVIE", str(videos / "images" / "cam1.mkv"), 3]
    assert seen["size"] == [96, 80] and not seen["av"]
    assert seen["folders"][1] == str(folders / "images" / "0002" / "cam1.png")
    assert seen["moved"][1] == str(tmp_path / "moved" / "images" / "0004" / "cam1.png")
    assert set(seen["suffixes"]) == {suffix for format in FORMATS for suffix in format.suffixes}


def test_a_long_take_is_listed_once_however_many_frames_arrive(work, key_file, project):
    capture, take = project[0], Take.open(project[1])
    for frame in range(1006, 2001):
        os.link(take.frame_path(1005), take.frame_path(frame))
    seen = work("play_a_long_take", key_file, capture, take.root)
    assert (seen["error"], seen["last"]) == ("", 2000)
    assert 1000 <= seen["looked"] <= 1004


def test_a_rig_from_the_first_release_reconstructs_by_its_calibration(work, key_file, small_sample, tmp_path):
    seen = work("reopen_an_old_rig", key_file, HERE / "fixtures" / "rig-0.1.0.blend", small_sample, tmp_path / "take")
    assert seen["cameras"] == {name: values for name, values in calibrated(small_sample).items() if name != "05"}
    assert Take.open(tmp_path / "take").frames == (0,)
    assert np.array(seen["bounds"])[:, 2] == pytest.approx((0, 1.75), abs=0.15)
