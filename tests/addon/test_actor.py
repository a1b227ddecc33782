"""An actor's timing, crops and look, with the add-on and without it."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import msgspec
import numpy as np
import pytest

from pointsplat.splats.frame_files import read_frame, write_frame
from pointsplat.splats.gaussians import SH_DC, Gaussians
from pointsplat.splats.take import Take

HERE = Path(__file__).parent
# The take is a post of 41 splats, 1 m tall, in a new order in each frame. In frames 1001 to 1006, at 24 fps, it steps
# 0.2 m along x. It is stored in millimetres with -y up. Each .blend was saved by the version in its name.
FIXTURES = HERE / "fixtures"

_ = None
TIMINGS = {  # controls, keys and the scene's rate: the frames shown from scene frame -1 to 10
    "plain": (({}, {}, 24), [0, 0, 0, 1, 2, 3, 4, 5, 5, 5, 5, 5]),
    "later": (({"Frame Offset": -998}, {}, 24), [0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 5, 5]),
    "trimmed": (({"Trim Start": 1, "Trim End": 2}, {}, 24), [1, 1, 1, 1, 2, 3, 3, 3, 3, 3, 3, 3]),
    "trimmed away": (({"Trim Start": 9, "Trim End": 9, "Ends": "Ping-Pong"}, {}, 24), [5] * 12),
    "slow": (({"Speed": 0.5}, {}, 24), [0, 0, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4]),
    "reverse": (({"Reverse": True}, {}, 24), [5, 5, 5, 4, 3, 2, 1, 0, 0, 0, 0, 0]),
    "slow reverse": (({"Reverse": True, "Speed": 0.5}, {}, 24), [5, 5, 5, 5, 4, 4, 3, 3, 2, 2, 1, 1]),
    "loop": (({"Ends": "Loop", "Trim End": 2}, {}, 24), [2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1]),
    "ping-pong": (({"Ends": "Ping-Pong", "Trim End": 2}, {}, 24), [2, 1, 0, 1, 2, 3, 2, 1, 0, 1, 2, 3]),
    "hide": (({"Ends": "Hide"}, {}, 24), [_, _, 0, 1, 2, 3, 4, 5, _, _, _, _]),
    "hold": (({"Hold Frame": 1002}, {"Hold": [[1, False], [4, True]]}, 24), [0, 0, 0, 1, 2, 1, 1, 1, 1, 1, 1, 1]),
    "fast scene": (({}, {}, 48), [0, 0, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4]),
    "slow scene": (({}, {}, 11.988), [0, 0, 0, 2, 4, 5, 5, 5, 5, 5, 5, 5]),
    "frame by frame": (({"Real Time": False}, {}, 48), [0, 0, 0, 1, 2, 3, 4, 5, 5, 5, 5, 5]),
    "ramp": (({}, {"Speed": [[3, 1], [7, 0]]}, 24), [0, 0, 0, 1, 2, 3, 3, 4, 4, 4, 4, 4]),
    "ramp, started again": (
        ({}, {"Speed": [[1, 0.5]], "Frame Offset": [[1, -1000], [6, -1000], [7, -994]]}, 24),
        [0, 0, 0, 0, 1, 1, 2, 2, 0, 0, 1, 1],
    ),
    "remap": (
        ({"Remap": True}, {"Remap Frame": [[1, 1006], [3, 1002], [9, 1005]]}, 48),
        [5, 5, 5, 3, 1, 1, 2, 2, 3, 3, 4, 4],
    ),
}
SPEEDS = {  # at some scene frames, in capture frames per scene frame
    "plain": {0: 0, 1: 1, 6: 1, 7: 0},
    "trimmed away": {3: 0},
    "slow": {3: 0.5},
    "reverse": {3: -1, 8: 0},
    "loop": {0: 1, 9: 1},
    "ping-pong": {2: 1, 5: -1},
    "hold": {3: 1, 5: 0},
    "fast scene": {3: 0.5},
    "frame by frame": {3: 1},
    "ramp": {2: 1, 5: 0.5, 9: 0},
    "remap": {0: 0, 2: -2, 5: 0.5, 10: 0},
}
CHART = np.array([[0.1, 0.1, 0.1], [0.8, 0.6, 0.5], [0.3, 0.45, 0.7], [0.85, 0.85, 0.85]])


@pytest.fixture(scope="module")
def animator(artist):
    return replace(artist, sessions=HERE / "actor_sessions.py")


@pytest.fixture(scope="module")
def farm(colleague):
    """Has no add-on."""
    return replace(colleague, sessions=HERE / "actor_sessions.py")


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(FIXTURES, tmp_path / "größer {v2}")


@pytest.fixture
def take(project):
    return Take.open(project / "take")


@pytest.fixture(scope="module")
def timings(animator, tmp_path_factory):
    cases = tmp_path_factory.mktemp("timings") / "cases.json"
    cases.write_text(json.dumps({name: case for name, (case, _frames) in TIMINGS.items()}))
    return animator("retime", FIXTURES / "take", cases)


def read(path):
    return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)[..., [2, 1, 0, 3]] / 255


def linear(srgb):
    return np.where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


@pytest.mark.parametrize("name", TIMINGS)
def test_timing(timings, name):
    assert timings[name]["frames"] == TIMINGS[name][1]


@pytest.mark.parametrize("name", [name for name in TIMINGS if name != "hold"])
def test_a_new_remap_curve_keeps_the_timing(timings, name):
    assert timings[name]["remapped"] == TIMINGS[name][1]


@pytest.mark.parametrize("name", SPEEDS)
def test_velocity_follows_the_timing(timings, name):
    assert {frame: timings[name]["speeds"][frame + 1] for frame in SPEEDS[name]} == SPEEDS[name]


def test_the_timing_and_look_buttons(animator, take):
    seen = animator("press_buttons", take.root)
    assert seen["started"] == [20, [1, 1, 2, 2, 3]]
    assert seen["held"] == [3, 3]
    assert seen["pose"] == 5
    assert set(seen["refreshed"]) <= {"Prop"}
    assert seen["remapped"] == [[1, 1, 2, 2, 3], 0.5]
    assert seen["reshaped"] == [[1, 2, 3, 4, 5], 1]
    assert seen["cleared"] == 0
    assert seen["smooth"] == [1, 2.25, 3.5, 4.75, 4, 2.75, 1.5]
    assert {"Remap Frame", "Floor Cut", "Relight"} < set(seen["panels"].splitlines())
    assert (seen["view_before"], seen["view_after"], seen["scenes"]) == ("AgX", "Standard", 1)


def test_crops_hold_for_the_take_go_with_duplicates_and_are_frozen_at_full_density(animator, take):
    seen = animator("cut", take.root)
    assert seen["added"] == [0, 1, 41]
    assert seen["crop"] == seen["erase_later"] == [0, 0.8, 33]
    assert seen["erase"] == seen["nested"] == seen["beside empty collections"] == [0, 0.675, 28]
    assert seen["floor"] == [0.1, 0.675, 24]
    assert seen["ball"] == [0.1, 0.675, 19]  # its bounding box would take 7 or more
    assert seen["twin"] == seen["original"] == seen["frozen"] == seen["ball"]
    assert seen["twin_cut"][0] >= 0.2
    assert 4 < seen["thinned"][2] < 15
    assert seen["plain"] == [0, "GAUSSIAN_SPLAT", 19, False]


def test_shown_gives_the_splats_of_the_file_and_leaves_no_trace(animator, take):
    seen = animator("hand_over", take.root)
    assert seen["views"] == [[1006, 21, 1], [1005, 21, 2], [None, 0, 2]]
    assert seen["left"] == [50, 1]
    stored = read_frame(take.frame_path(1006))
    upper = stored.where(stored.means[:, 1] < -490)
    for name, array in replace(upper, velocities=-upper.velocities).arrays.items():
        np.testing.assert_allclose(seen["arrays"][name], array, rtol=1e-5, atol=1e-6)


def test_a_ramp_survives_a_script_and_an_override(animator, take, tmp_path):
    seen = animator("save_ramps", take.root, tmp_path)
    assert seen["scripted"] == seen["overridden"] == [0, 1, 2, 3, 3, 4, 4]
    refusal, remapped, frames = seen["refused"]
    assert "cannot take keys" in refusal and not remapped and frames == seen["scripted"]


def test_volumes_can_be_added_to_an_override_and_a_duplicates_keys_are_its_own(animator, take, tmp_path):
    seen = animator("share_volumes", take.root, tmp_path / "library.blend")
    assert seen == {"original": [0, 0.5, 21], "twin": [0, 0.25, 11], "override": [0, 1, 41]}


def test_an_export_follows_keyed_visibility_and_takes_a_frozen_frame(animator, take, tmp_path):
    seen = animator("export_what_shows", take.root, tmp_path)
    counts = {file.stem: len(read_frame(file).means) for file in tmp_path.glob("*.ply")}
    assert counts == {"keyed_000001": 41, "keyed_000002": 41, "keyed_000003": 0, "frozen": 21}
    assert seen["hidden"] and "into instances" in seen["instances"]
    assert "Cast is a collection instance" in seen["collection"]
    assert seen["stepped"] == [1, 2, 3, 4, 6]
    assert "has a simulation" in seen["thinned"]
    for frame in 3, 4:
        heights = read_frame(tmp_path / "simulated" / f"{frame:06}.ply").means[:, 2]
        assert len(heights) == 82 and seen["fall"][frame - 1] < -0.02
        np.testing.assert_allclose([heights.min(), heights.max()], [seen["fall"][frame - 1], 1 + frame / 10], atol=1e-4)


def assert_laid_out(seen):
    assert seen["twins"] == [index % 6 for index in range(20)]
    assert (seen["ramp"], seen["speed"]) == ([0, 0, 1, 2, 4, 5], 1.5)
    assert seen["heights"] == [0, 0.5, 21]
    np.testing.assert_allclose(seen["follower"], [0.4, 0, 0.25], atol=1e-4)
    assert (seen["linked"], seen["overridden"]) == ([0, 0, 1, 1, 2, 2], [5, 5, 4, 4, 3, 3])


def test_a_layout_plays_without_the_addon_after_a_move_and_when_linked(animator, farm, project, tmp_path):
    animator("lay_out", project / "take", project / "shot.blend")
    seen = farm("reopen", project.rename(tmp_path / "moved") / "shot.blend", tmp_path)
    assert not seen["add-on"]
    assert_laid_out(seen)


def test_a_file_from_0_2_opens_whole(animator, project, tmp_path):
    assert_laid_out(animator("reopen", project / "0.2.0.blend", tmp_path))


def test_a_file_from_0_1_plays_as_it_did_and_can_be_upgraded(animator, project):
    """Its scene is 30 fps. The actor has keys on Frame Offset and on its location, and its twin starts later."""
    seen = animator("open_old", project / "0.1.0.blend")
    frames = [[0, 1, 2, 3, 2, 1, 0, 1], [0, 0, 0, 0, 1, 2, 3, 4]]
    assert seen["before"] == seen["after"] == {"frames": frames, "y": 2, "cameras": 8}
    assert "Speed" not in seen["panels"]
    assert seen["looped"] == [3, 4, 5, 0, 1, 2, 3, 4]
    assert seen["new_beside_it"] == [0, 1]


@pytest.mark.parametrize("storage", ["ply", "spz"])
def test_a_missing_or_broken_frame_is_reported_and_an_empty_one_is_not(animator, take, storage, tmp_path):
    frames = {frame: read_frame(take.frame_path(frame)) for frame in take.frames if frame != 1005}
    settings = msgspec.structs.replace(take.manifest.settings, storage=storage)
    take = Take.create(tmp_path / "stored", msgspec.structs.replace(take.manifest, settings=settings))
    for frame, gaussians in (frames | {1003: frames[1003].map(lambda array: array[:0])}).items():
        write_frame(take.frame_path(frame), gaussians)
    take.frame_path(1002).write_bytes(take.frame_path(1002).read_bytes()[:-100])
    seen = animator("lose_frames", take.root, tmp_path / "moved")
    assert seen["frames"] == [0, None, None, 3, None, 5]
    assert any(warning.startswith("Frame 1002 is missing or unreadable") for warning in seen["warnings 2"])
    assert seen["warnings 3"] == []
    missing = f"Frame 1005 is missing or unreadable: {take.frames_dir}/{take.frame_path(1005).name}"
    assert seen["heights"] == [0, 1, 41]
    assert missing in seen["warnings 5"] and missing in seen["panels"] and missing in seen["freeze"]
    assert "lacks frames: 1005." in seen["panels"]
    assert f"{take.root} lacks frames: 1001-1006." in seen["render"]
    assert "There is no take" in seen["wrong_folder"]
    assert seen["relinked"] == [[0, 5], [0, 5]]
    assert seen["reloaded"] == [5, 0]


def test_reload_runs_in_steps_outlives_undo_and_works_during_another_task(animator, take):
    seen = animator("reload_in_steps", take.root)
    assert seen == {"listing": 1006, "undone": 1007, "while busy": [1008, True], "deleted": ""}


def test_each_import_gets_its_own_tree_and_the_blank_one_is_not_saved(animator, take, tmp_path):
    seen = animator("import_twice", take.root, tmp_path / "twice.blend")
    assert seen == {"trees": ["take", "take.001"], "hidden": [], "third": [0, 1]}


@pytest.mark.long
def test_with_motion_blur_every_image_shows_its_own_frame(animator, farm, take, tmp_path):
    bare = Take.create(tmp_path / "bare", take.manifest)
    for frame in take.frames:
        write_frame(bare.frame_path(frame), replace(read_frame(take.frame_path(frame)), velocities=None))
    animator("set_stage", take.root, bare.root, tmp_path / "stage.blend")
    farm("render_animation", tmp_path / "stage.blend", tmp_path)
    xs = (np.arange(56) + 0.5) / 40 - 0.2
    for frame in 2, 3, 4:
        shown = [frame - 1, frame - 1, (frame - 1) // 2, 2, 6 - frame, frame // 2]
        for render in "CYCLES-CENTER", "CYCLES-START", "BLENDER_EEVEE-CENTER":
            rows = read(tmp_path / f"{render}-{frame}.png")[::-1, :, 3].reshape(6, 56, 56)
            assert not rows[:, 4:18].any()  # behind the mesh
            assert rows[:, 45:50].any(axis=(1, 2)).tolist() == [True] * 5 + [False]
            profiles = rows[:, 22:42].mean(axis=1)
            centres = profiles @ xs / profiles.sum(axis=1)
            np.testing.assert_allclose(centres, 0.2 * np.array(shown), atol=0.02, err_msg=render)
            variances = (profiles * (xs - centres[:, None]) ** 2).sum(axis=1) / profiles.sum(axis=1)
            smears = np.sqrt(12 * np.abs(variances - variances[3]))  # the held one is sharp
            if render.startswith("CYCLES"):
                np.testing.assert_allclose(smears, [0, 0.2, 0.1, 0, 0.2, 0.1], atol=0.035, err_msg=render)
            else:  # which has no use for velocities. Two frames in one image would give 0.35
                assert smears.max() < 0.07


def test_looks(animator, take, tmp_path):
    ones = np.ones((4, 1), np.float32)
    means = np.array([[x, -500, 0] for x in (-1500, -500, 500, 1500)], np.float32)
    chart = Gaussians(means, ones * [150, 150, 1], ones * [1, 0, 0, 0], ones[:, 0], (CHART[:, None] - 0.5) / SH_DC)
    write_frame(take.frame_path(1001), chart)
    animator("light", take.root, tmp_path)

    def colours(name):
        return read(tmp_path / f"{name}.png")[3:5, :, :3].reshape(2, 4, 8, 3)[:, :, 3:5].mean(axis=(0, 2))

    np.testing.assert_allclose(colours("standard"), CHART, atol=0.005)
    np.testing.assert_allclose(colours("agx"), CHART, atol=0.015)
    assert np.abs(colours("plain-agx") - CHART).max() > 0.1
    np.testing.assert_allclose(linear(colours("graded")), linear(CHART) * [0.5, 0.25, 0], atol=0.005)
    np.testing.assert_allclose(linear(colours("sun-90")), linear(CHART), atol=0.02)
    np.testing.assert_allclose(linear(colours("sun-30")), linear(CHART) / 2, atol=0.02)
    np.testing.assert_allclose(linear(colours("within-skin")), linear(CHART), atol=0.02)
    assert (linear(colours("beyond-skin")) < 0.5 * linear(CHART)).all()
    assert (linear(colours("shadow-True")) < 0.5 * linear(colours("shadow-False"))).all()
