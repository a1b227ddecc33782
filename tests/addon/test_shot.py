"""The main job: a capture goes in through Blender, and an actor comes back on the timeline."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import cv2
import msgspec
import numpy as np
import pytest

from pointsplat.capture.capture import open_capture
from pointsplat.splats.gaussians import Gaussians
from pointsplat.splats.ply import read_ply, write_ply
from pointsplat.splats.take import Take


@pytest.fixture(scope="module")
def shot(artist, capture, tmp_path_factory):
    """Made in one folder, and then moved, as a project is when it goes to a colleague."""
    made, project = (tmp_path_factory.mktemp("projects") / name for name in ("made", "größer {v2}"))
    seen = artist("make_shot", capture, made)
    made.rename(project)
    take = Take.open(project / Path(seen["take"]).relative_to(made))
    return SimpleNamespace(seen=seen, project=project, blend=project / "versions" / "shot.blend", take=take)


@pytest.fixture(scope="module")
def reopened(colleague, shot):
    return colleague("scrub_and_render", shot.blend, colleague.blender.home)


def splats(take, *frames):
    means = [read_ply(take.frame_path(frame)).means for frame in frames]
    return [[len(points), *points[0].tolist()] for points in means]


def read(path):
    return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED).astype(np.float32) / 255


def write_dots(take, folder):
    """A take with the placement of `take`, and a small round splat at the extremes of its subject."""
    means = read_ply(take.frame_path(1002)).means
    upright = means @ take.placement[:3, :3].T
    points = means[[*upright.argmin(axis=0)[[0, 2]], *upright.argmax(axis=0)[[0, 2]]]]
    ones = np.ones((len(points), 1), np.float32)
    dots = Gaussians(points, ones * [12, 12, 12], ones * [1, 0, 0, 0], ones[:, 0], np.ones((len(points), 1, 3)))
    write_ply(Take.create(folder, take.manifest).frame_path(1002), dots)
    return points


def centre_near(image, x, y, reach=6):
    rows, columns = np.indices(image.shape) + 0.5
    weights = image * (np.hypot(columns - x, rows - y) < reach)
    return np.average(columns, weights=weights), np.average(rows, weights=weights)


def assert_dots_line_up(points, capture, renders):
    for camera in open_capture(capture).cameras[:2]:  # one has fx > fy, the other fx < fy
        alpha = read(renders / f"{camera.name}.png")[..., 3]
        expected = camera.project(points)[:, :2]
        np.testing.assert_allclose([centre_near(alpha, *pixel) for pixel in expected], expected, atol=0.25)


def test_a_second_range_joins_the_same_take_and_actor(shot, capture):
    assert shot.take.root == shot.project / "takes" / f"{capture.name}-draft"
    assert shot.take.frames == (1001, 1002, 1003)
    assert shot.seen["first_go"] == splats(shot.take, 1001, 1002, 1002)
    assert shot.seen["actors"] == 1


def test_the_scene_keeps_its_settings(shot):
    assert shot.seen["scene_untouched"]


def test_blender_uses_the_bundled_wheels_and_no_torch(shot, artist):
    assert Path(shot.seen["zmq"]).is_relative_to(artist.blender.home)
    assert not shot.seen["torch"]


def test_plays_without_the_addon_and_holds_outside_the_take(shot, reopened):
    assert reopened["type"] == "GAUSSIAN_SPLAT"
    assert reopened["splats"] == splats(shot.take, 1001, 1001, 1002, 1003, 1003)


def test_the_actor_stands_on_the_floor_in_metres(reopened):
    assert reopened["feet"] == pytest.approx(0, abs=0.06)
    assert 1.5 < reopened["head"] < 2.1


@pytest.mark.usefixtures("reopened")
def test_cycles_and_eevee_render_each_frame_alike(colleague):
    def outline(engine, frame):
        return read(colleague.blender.home / f"{engine}-{frame}.png")[..., 3]

    for frame, other in (1, 3), (3, 1):
        cycles = outline("CYCLES", frame)
        same, different = (np.abs(cycles - outline("BLENDER_EEVEE", shown)).sum() for shown in (frame, other))
        assert same < min(different, 0.2 * cycles.sum())


def test_a_render_lines_up_with_the_photo(artist, shot, capture, tmp_path):
    artist("render_through_cameras", shot.blend, tmp_path)
    footage = open_capture(capture)
    for camera in footage.cameras[:2]:
        photo = read(footage.image_path(camera.name, 1002)) * read(footage.mask_path(camera.name, 1002))
        render = read(tmp_path / f"{camera.name}.png")
        assert render.shape[:2] == photo.shape[:2]
        pair = photo.mean(axis=2), render[..., :3].mean(axis=2) * render[..., 3]
        likeness, warp = cv2.findTransformECC(*pair, np.eye(2, 3, dtype=np.float32), cv2.MOTION_TRANSLATION)
        assert likeness > 0.9
        assert np.linalg.norm(warp[:, 2]) < 0.5


def test_a_take_lands_where_the_calibration_projects_it_after_the_capture_has_moved(artist, shot, capture, tmp_path):
    points = write_dots(shot.take, tmp_path / "dots")
    artist("import_both_and_render", shutil.copytree(capture, tmp_path / "moved"), tmp_path / "dots", tmp_path)
    assert_dots_line_up(points, capture, tmp_path)


def test_cameras_come_to_a_take_that_was_imported_first(artist, shot, capture, tmp_path):
    points = write_dots(shot.take, tmp_path / "dots")
    seen = artist("import_take_first_and_render", capture, tmp_path / "dots", tmp_path)
    assert_dots_line_up(points, capture, tmp_path)
    np.testing.assert_allclose(seen["after"], seen["before"], atol=1e-5)
    assert seen["footage_start"] == 1001 - 990


def test_a_take_of_older_weights_is_kept_and_a_new_one_begun(artist, key_file, project, tmp_path):
    capture, old = project[0], Take.open(project[1])
    settings = msgspec.structs.replace(old.manifest.settings, model="older")
    Take.create(old.root, msgspec.structs.replace(old.manifest, settings=settings))
    files = {file: file.stat().st_mtime_ns for file in old.root.rglob("*")}
    seen, new = artist("reconstruct_into", key_file, capture, old.root), tmp_path / f"{capture.name}-draft"
    assert seen["take"] == seen["plays"] == str(new)
    assert Take.open(new).frames == (1001,)
    assert f"new frames go to {new}" in seen["panel"]
    assert files == {file: file.stat().st_mtime_ns for file in old.root.rglob("*")}


def test_the_panel_draws_and_warns_of_other_rates_and_gaps(artist, shot, capture, tmp_path):
    take = Take.open(shutil.copytree(shot.take.root, tmp_path / "take"))
    take.frame_path(1002).rename(take.frame_path(1007))
    seen = artist("read_the_panel", capture, take.root)
    assert {state for state, text in seen.items() if "29.97 fps and the scene 24" in text} == {"capture"}
    gaps = {state for state, text in seen.items() if "lacks frames: 1002, 1004-1006." in text}
    assert gaps == {"take", "both", "trouble"}
    assert "Busy" in seen["trouble"] and "It broke." in seen["trouble"]


def test_a_take_alone_is_placed_and_starts_with_the_scene(artist, shot):
    seen = artist("import_take_alone", shot.take.root)
    assert seen["splats"] == splats(shot.take, 1001, 1002, 1003)
    np.testing.assert_allclose(seen["matrix"], shot.take.placement, atol=1e-5)


def test_backgrounds_follow_the_timeline(artist, capture):
    seen, footage = artist("look_at_footage", capture), open_capture(capture)
    assert seen["cameras"] == len(footage.cameras)
    assert seen["image"] == ["SEQUENCE", str(footage.image_path(footage.cameras[0].name, 1001))]
    assert seen["shown"] == [1001, 1002, 1003]
    assert seen["fps"] == pytest.approx(29.97)


def test_reconstructing_again_keeps_the_actor_and_every_take(artist, key_file, finished_job, tmp_path):
    capture = finished_job.capture.root
    seen, takes = artist("reconstruct_again", key_file, capture, tmp_path), tmp_path / "PointSplat"
    assert (seen["same_actor"], seen["x"], seen["after_delete"]) == (True, 7, 1)
    assert str(takes / f"{capture.name}-standard" / "frames") in seen["folders"]
    assert {take.name.removeprefix(capture.name) for take in takes.iterdir()} == {"-draft", "-standard", "-2-draft"}
