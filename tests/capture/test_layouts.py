import json
import os
import shutil
import time
from dataclasses import replace

import numpy as np
import pytest

from pointsplat.capture.capture import open_capture, open_footage
from pointsplat.errors import PointSplatError
from pointsplat.footage.decode import decode_picture

BLACK = np.zeros((48, 64), np.uint8)


def touch(root, files):
    for name in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


@pytest.mark.parametrize("frames", [range(1, 11), range(3), range(1001, 1003)], ids=str)
@pytest.mark.parametrize(
    ("name", "image", "mask"),
    [
        ("cam{c}", "cam{c}/{f}.png", "cam{c}/{f}_mask.png"),
        ("cam_{c:02}", "Tänzer 撮影/images/Cam{c}/IMG_{f:04}.JPG", "Tänzer 撮影/Masks/Cam{c}/IMG_{f:04}.JPG.png"),
        ("{c:02}", "images/{c:02}/{f:06}.jpg", "masks/{c:02}/{f:06}.png"),
        ("{c}", "take1/view{c}/{f}.tif", "take1/view{c}/matte/{f}.tif"),
        ("Cam{c:03}", "rgbs/Cam{c:03}/Cam{c:03}_rgb{f:06}.jpg", "masks/Cam{c:03}/Cam{c:03}_mask{f:06}.png"),
        ("00_{c:02}", "hdImgs/00_{c:02}/00_{c:02}_{f:08}.jpg", "seg/00_{c:02}/00_{c:02}_{f:08}.png"),
        ("cam{c}", "plates/cam{c}/sh010_v002.{f:04}.exr", "mattes/cam{c}/sh010_v001.{f:04}.exr"),
        ("cam{c}", "cam{c}/{f}_1080p.webp", "cam{c}/{f}_1080p_alpha.webp"),
        ("cam{c}", "frame{f:04}/images/cam{c}.png", "frame{f:04}/masks/cam{c}.png"),
        ("{c:02}", "{f:04}/{c:02}.png", "masks/{f:04}/{c:02}.png"),
        ("{c:02}", "{f:04}/{c:02}/image.png", "{f:04}/{c:02}/mask.png"),
        ("cam{c}", "cam{c}_{f}.png", "cam{c}_{f}_mask.png"),
        ("cam{c}", "{f}_cam{c}.png", "mask_{f}_cam{c}.png"),
        ("cam{c}", "frame_{f}/cam{c}_{f}.png", "frame_{f}/cam{c}_{f}_mask.png"),
        ("cam{c}", "sh010_{f:04}/cam{c}.png", "roto/cam{c}/{f}.png"),
        ("cam{c}", "cam{c}/{f}.png", "foregroundMasks/take1_frame{f}/cam{c}.png"),
        ("cam{c}", "cam{c}/walk_normal_{f}.png", "cam{c}/walk_normal_{f}_matte.png"),
        ("côté{c}", "co\u0302te\u0301{c}/{f}.png", "masks/co\u0302te\u0301{c}/{f}.png"),
        ("calib_cam{c}", "cam{c}/{f}.png", "masks/cam{c}/{f}.png"),
    ],
)
def test_finds_footage_by_the_names_of_its_cameras(tmp_path, cameras, name, image, mask, frames):
    files = [pattern.format(c=c, f=f) for pattern in (image, mask) for c in range(1, 11) for f in frames]
    first = tmp_path / files[0]
    litter = [first.with_name(n) for n in (".DS_Store", "Thumbs.db", f"._{first.name}")] + ["notes/sheet.png"]
    capture = open_footage(touch(tmp_path, files + litter), cameras(*(name.format(c=c) for c in range(1, 11))))
    assert (capture.frames, capture.notices) == (tuple(frames), ())
    for c in range(1, 11):
        for f in frames:
            assert capture.image_path(name.format(c=c), f) == tmp_path / image.format(c=c, f=f)
            assert capture.mask_path(name.format(c=c), f) == tmp_path / mask.format(c=c, f=f)


def test_the_same_file_name_in_every_folder_is_a_still(tmp_path, cameras):
    files = [f"{name}/{file}" for name in ("alpha", "beta") for file in ("photo.jpg", "mask.png", "depth.png")]
    capture = open_footage(touch(tmp_path, files), cameras("alpha", "beta"))
    assert capture.frames == (0,)
    assert (capture.image_path("alpha", 0), capture.mask_path("beta", 0)) == (tmp_path / files[0], tmp_path / files[4])


def test_passes_over_smaller_copies_calibration_shots_and_takes(tmp_path, cameras):
    folders = "images", "images_2", "no_bg", "calibration/intrinsics", "out/masks"
    touch(tmp_path, [f"{folder}/{c}/{f}.png" for folder in folders for c in "12" for f in (5, 6)] + ["out/take.json"])
    capture = open_footage(tmp_path, cameras("1", "2"))
    assert (capture.image_path("2", 5), capture.mask_path("2", 5)) == (tmp_path / "images/2/5.png", None)
    assert capture.read_shot(capture.cameras[0], 5).plate is None


@pytest.mark.parametrize(
    ("names", "folders", "message"),
    [
        ("12", ["take1/cam1", "take1/cam2", "take2/cam1", "take2/cam2"], "Both .*take1.* and .*take2.* camera 1"),
        ("12", ["take_0070/cam1", "take_0070/cam2", "take_0071/cam1", "take_0071/cam2"], "Both .*take_0070"),
        ("012", ["cam1", "cam2", "cam3"], "Camera 0 has no footage and .*cam3.* has no camera"),
        ("ab", ["left"], "Camera a has no images: no video, folder or image in .* has its name"),
        ("ab", ["alpha_take/a", "alpha_take/b"], "a word in its path marks .*alpha_take.* as a mask"),
    ],
)
def test_refuses_to_guess_which_footage_is_meant(tmp_path, cameras, names, folders, message):
    with pytest.raises(PointSplatError, match=message):
        open_footage(touch(tmp_path, [f"{folder}/{f}.png" for folder in folders for f in (70, 71)]), cameras(*names))


@pytest.mark.parametrize(
    ("names", "kept", "notice"),
    [
        (["1", "2", "9", "10"], 3, "no footage, so the camera is left out (camera 1)"),
        (["2", "9"], 2, "Footage with no camera is left out"),
        (["31007", "30442", "29518"], 3, "paired in order: 31007 is"),
    ],
)
def test_says_what_it_left_out_or_assumed(tmp_path, cameras, names, kept, notice):
    touch(tmp_path, [f"take1/cam{c}/{f}.png" for c in (2, 9, 10) for f in (70, 71)])
    capture = open_footage(tmp_path, cameras(*names))
    assert [capture.image_path(c.name, 70).parent.name for c in capture.cameras] == ["cam2", "cam9", "cam10"][:kept]
    assert [notice in sentence for sentence in capture.notices] == [True]


@pytest.mark.parametrize("plate", ["cam{}/background.png", "clean plates/cam{}.png", "bg/cam{}/0001.png"])
def test_finds_clean_plates(tmp_path, cameras, plate):
    touch(tmp_path, [name.format(c) for c in (1, 2) for name in ("cam{}/1.png", "cam{}/2.png", plate)])
    capture = open_footage(tmp_path, cameras("cam1", "cam2"))
    assert capture.read_shot(capture.cameras[1], 2).plate.name == str(tmp_path / plate.format(2))


@pytest.mark.parametrize(
    "name",
    [
        lambda c, f: f"cam{c}/IMG_{100 + c + f}.jpg",
        lambda c, f: f"cam{c}/{f + (c == 3)}.png",
        lambda c, f: f"cam{c}/{1700000000 + 33 * f}.png",
        lambda c, f: f"cam{c}/{f}_{1700000000 + 33 * f + c}.png",
        lambda c, f: f"cam{c}_2024-05-01_12-00-{10 + f // 4}.{f % 4 * 250:03}.png",
    ],
)
def test_counters_and_clocks_count_from_0(tmp_path, cameras, name):
    touch(tmp_path, [name(c, f) for c in (1, 2, 3) for f in range(12)])
    capture = open_footage(tmp_path, cameras("cam1", "cam2", "cam3"))
    assert [capture.image_path("cam3", f) for f in capture.frames] == [tmp_path / name(3, f) for f in range(12)]
    assert "counters or clocks" in capture.notices[0]


def test_a_late_timecode_keeps_its_gaps(tmp_path, cameras):
    frames = 0, 1, 2, 3, 6, 7, 8
    touch(tmp_path, [f"{kind}/{c}/{2073590 + f}.png" for kind in ("images", "masks") for c in "ab" for f in frames])
    capture = open_footage(tmp_path, cameras("a", "b"))
    assert capture.frames == frames
    assert capture.image_path("b", 6).stem == capture.mask_path("b", 6).stem == "2073596"


@pytest.mark.parametrize("step", [1, 40], ids=["timecode", "milliseconds"])
@pytest.mark.parametrize("lost", [0, 3, 5])
def test_late_numbers_give_the_same_frames_when_an_image_is_lost(tmp_path, cameras, step, lost):
    touch(tmp_path, [f"{c}/{2073590 + step * f}.png" for c in "abc" for f in range(6) if (c, f) != ("b", lost)])
    capture = open_footage(tmp_path, cameras(*"abc"))
    assert capture.frames == tuple(range(6))
    assert [camera.name for camera in capture.cameras_at(lost)] == ["a", "c"]
    assert capture.image_path("b", 4).stem == str(2073590 + step * 4)


@pytest.mark.parametrize("separator", ["", "_", "."])
@pytest.mark.parametrize("second", [59, 3599, 3600, 86399])
def test_a_timecode_plays_in_order_though_one_camera_starts_late(tmp_path, cameras, separator, second):
    def code(frame):
        clock = time.strftime("%H %M %S", time.gmtime(second + frame // 24))
        return f"{clock} {frame % 24:02}".replace(" ", separator)

    touch(tmp_path, [f"{c}/{code(f + 2 * (c == 'c'))}.png" for c in "abc" for f in range(50)])
    capture = open_footage(tmp_path, cameras(*"abc"))
    assert capture.frames == tuple(range(52))
    assert {capture.image_path(name, 30).stem for name in "abc"} == {code(30)}


def test_ranges_of_plain_frames_are_no_timecode(tmp_path, cameras):
    frames = tuple(start + f for start in (1001, 1101, 1201) for f in range(24))
    assert (
        open_footage(touch(tmp_path, [f"{c}/{f}.png" for c in "ab" for f in frames]), cameras(*"ab")).frames == frames
    )


def test_a_counter_starts_again_after_9999(tmp_path, cameras):
    starts = {"a": 9996, "b": 200}
    touch(tmp_path, [f"{c}/IMG_{(n + f - 1) % 9999 + 1:04}.png" for c, n in starts.items() for f in range(6)])
    capture = open_footage(tmp_path, cameras(*starts))
    assert [capture.image_path("a", f).stem[4:] for f in (0, 3, 4)] == ["9996", "9999", "0001"]


@pytest.mark.parametrize("first", [0, 1, None])
def test_counters_pair_with_masks_that_share_them_or_count_by_themselves(tmp_path, cameras, first):
    starts = {"a": 3, "b": 5, "c": 40}
    touch(tmp_path, [f"images/{c}/{n + f}.png" for c, n in starts.items() for f in range(12)])
    masks = {c: n if first is None else first for c, n in starts.items()}
    touch(tmp_path, [f"masks/{c}/{n + f}.png" for c, n in masks.items() for f in range(12)])
    capture = open_footage(tmp_path, cameras(*starts))
    assert {c: int(capture.mask_path(c, 11).stem) - 11 for c in starts} == masks


def test_counters_that_cannot_be_told_from_late_starts_get_a_notice(tmp_path, cameras):
    touch(tmp_path, [f"{c}/{100 + n + f}.png" for n, c in enumerate("abc") for f in range(12) if (c, f) != ("b", 5)])
    assert "a counter of its own" in open_footage(tmp_path, cameras(*"abc")).notices[0]


def test_a_timecode_lines_up_cameras_that_started_apart(tmp_path, cameras):
    touch(tmp_path, [f"{c}/{2073590 + f}.png" for late, c in enumerate("abc") for f in range(late, 6)])
    capture = open_footage(tmp_path, cameras(*"abc"))
    assert {capture.image_path(name, 3).stem for name in "abc"} == {"2073593"}


def test_seven_digit_counters_that_overlap_are_no_timecode(tmp_path, cameras):
    touch(tmp_path, [f"{c}/P{1010020 + ahead + f}.png" for ahead, c in enumerate("abc") for f in range(6)])
    capture = open_footage(tmp_path, cameras(*"abc"))
    assert [capture.image_path(name, 0).stem for name in "abc"] == ["P1010020", "P1010021", "P1010022"]


def test_a_full_set_of_masks_may_count_from_1_where_the_images_count_from_0(tmp_path, cameras):
    touch(tmp_path, [name for f in range(3) for name in (f"a/{f}.png", f"masks/a/{f + 1}.png")])
    capture = open_footage(tmp_path, cameras("a"))
    assert [capture.mask_path("a", frame).name for frame in capture.frames] == ["1.png", "2.png", "3.png"]
    assert "differ from the images' by +1" in capture.notices[0]


@pytest.mark.parametrize("lost", [1, 2, 5])
def test_a_camera_that_lacks_a_mask_counts_as_the_others_do(tmp_path, cameras, lost):
    files = [name for c in "abc" for f in range(5) for name in (f"{c}/{f}.png", f"masks/{c}/{f + 1}.png")]
    capture = open_footage(touch(tmp_path, [f for f in files if f != f"masks/a/{lost}.png"]), cameras(*"abc"))
    found = [path and path.stem for path in (capture.mask_path("a", frame) for frame in range(5))]
    assert found == [None if number == lost else str(number) for number in range(1, 6)]


def test_one_video_among_named_sequences_and_masks_that_are_not_named(draw_capture, write_video):
    root = draw_capture(frames=range(3))
    shutil.rmtree(root / "images/cam3")
    write_video(f"{root.name}/images/cam3.mp4", [np.zeros((80, 96, 3), np.uint8)] * 3)
    calibration = json.loads((root / "transforms.json").read_bytes())
    calibration["frames"][3]["file_path"] = "images/cam3.mp4"
    del calibration["frames"][3]["mask_path"]
    (root / "transforms.json").write_text(json.dumps(calibration))
    capture = open_capture(root)
    assert capture.frames == (0, 1, 2)
    assert capture.mask_path(capture.cameras[3].name, 2) == root / "masks/cam3/0002.png"


def test_a_video_that_dropped_a_frame_takes_a_mask_for_each_that_it_has(tmp_path, cameras, write_video):
    write_video("a.mp4", 30, times=[time for time in range(31) if time != 14])
    capture = open_footage(touch(tmp_path, [f"masks/a/{f}.png" for f in range(1, 31)]), cameras("a"))
    assert [capture.mask_path("a", frame).stem for frame in (0, 13, 15, 30)] == ["1", "14", "15", "30"]


@pytest.mark.parametrize(("other", "kind"), [("masks/cam{c}/{f}.png", "masks"), ("backgrounds/{c}.png", "clean plate")])
def test_refuses_masks_and_plates_whose_cameras_count_from_elsewhere(tmp_path, cameras, other, kind):
    touch(
        tmp_path, [name for c in range(3) for f in (7, 8) for name in (f"cam{c + 1}/{f}.png", other.format(c=c, f=f))]
    )
    with pytest.raises(PointSplatError, match=f"Camera cam3 has no {kind} and .*0.* has no camera"):
        open_footage(tmp_path, cameras("cam1", "cam2", "cam3"))


def test_says_how_images_line_up_with_other_cameras_videos(tmp_path, cameras, write_video):
    write_video("a.mp4")
    capture = open_footage(touch(tmp_path, ["b/1.png", "b/2.png"]), cameras("a", "b"))
    assert "1.png is taken to show the videos' frame 1" in capture.notices[0]


def test_names_a_format_that_it_cannot_read(tmp_path, cameras):
    with pytest.raises(PointSplatError, match=r"1\.DPX is in a format that cannot be read"):
        open_footage(touch(tmp_path, ["a/1.DPX"]), cameras("a"))


@pytest.mark.parametrize("suffix", ["bmp", "tif", "exr"])
def test_a_small_retouch_of_an_uncompressed_image_changes_its_fingerprint(tmp_path, cameras, suffix):
    import OpenImageIO as oiio

    pixels, prints = np.zeros((480, 640, 3), np.uint8), set()
    for pixels[80, 300] in 0, 200:
        image = oiio.ImageBuf(pixels)
        image.specmod()["compression"] = "none"
        assert image.write(str(tmp_path / f"a.{suffix}"))
        prints.add(open_footage(tmp_path, cameras("a")).fingerprint(0))
    assert len(prints) == 2


def test_a_video_takes_its_plate_but_not_a_lone_mask(tmp_path, cameras, write_video, write_image):
    write_video("cam1/GX010023.MP4"), write_video("cam1/background.avi", codec="mpeg4")
    write_image("cam1/mask.png", BLACK), write_image("cam1/screenshot.png", BLACK)
    capture = open_footage(tmp_path, cameras("cam1"))
    picture = decode_picture(capture.read_shot(capture.cameras[0], 0))
    assert capture.frames == (0, 1, 2) and picture.mask is None and picture.plate is not None
    assert capture.notices == ("mask.png is one mask for many frames, so it is not used (camera cam1).",)


def test_a_video_takes_masks_that_count_from_1(tmp_path, cameras, write_video):
    write_video("videos/take3-camA.mov")
    capture = open_footage(touch(tmp_path, [f"masks/A/{f}.png" for f in (1, 2, 3)]), cameras("A"))
    assert [capture.mask_path("A", frame).name for frame in capture.frames] == ["1.png", "2.png", "3.png"]


def test_cameras_take_the_size_of_their_own_footage(tmp_path, cameras, write_image):
    write_image("wide/0.png", BLACK[::2, ::2]), write_image("tall/0.png", BLACK.T), write_image("bare/0.png", BLACK)
    unsized = replace(*cameras("bare"), width=0, height=0)
    capture = open_footage(tmp_path, [*cameras("wide"), *cameras("tall", size=(48, 64)), unsized])
    assert [(c.width, c.height, c.fx) for c in capture.cameras] == [(32, 24, 25), (48, 64, 50), (64, 48, 50)]
    with pytest.raises(PointSplatError, match=r"Camera tall: .*0\.png is 48x64, but the calibration says 64x48"):
        open_footage(tmp_path, cameras("wide", "tall"))


def test_lists_each_folder_once(draw_capture, monkeypatch):
    root, listed, scandir = draw_capture(frames=[0]), [], os.scandir
    cameras = open_capture(root).cameras
    monkeypatch.setattr(os, "scandir", lambda folder: listed.append(folder) or scandir(folder))
    open_footage(root, cameras)
    assert len(listed) == len(set(listed)) == 15


def test_a_painted_mask_may_have_been_erased_to_transparency(tmp_path, cameras, write_image):
    painting = np.full((48, 64, 4), (0, 0, 0, 255), np.uint8)
    painting[10:40, 20:40] = 255
    painting[10:20, 20:40, 3] = 0
    write_image("a.png", BLACK), write_image("a_mask.png", painting)
    capture = open_footage(tmp_path, cameras("a"))
    mask = decode_picture(capture.read_shot(capture.cameras[0], 0)).mask
    assert mask[20:40, 20:40].all() and np.count_nonzero(mask) == 400


def test_an_alpha_that_is_all_but_opaque_is_no_mask(tmp_path, cameras, write_image):
    write_image("a.png", np.random.default_rng(0).integers(250, 256, (48, 64, 4), np.uint8))
    capture = open_footage(tmp_path, cameras("a"))
    assert decode_picture(capture.read_shot(capture.cameras[0], 0)).mask is None


def test_two_files_of_one_number_are_refused(tmp_path, cameras):
    with pytest.raises(PointSplatError, match="numbered as one frame"):
        open_footage(touch(tmp_path, ["a/0001.png", "a/0002.png", "a/2.png"]), cameras("a"))


def test_of_two_files_of_one_number_the_calibration_names_the_padding(tmp_path):
    frames = [{"file_path": f"{name}/0000.png", "transform_matrix": np.eye(4).tolist()} for name in "ab"]
    (tmp_path / "transforms.json").write_text(json.dumps({"w": 64, "h": 48, "fl_x": 50, "frames": frames}))
    touch(tmp_path, [f"{name}/{number}.png" for name in "ab" for number in ("0000", "0001", "0", "1", "01")])
    capture = open_capture(tmp_path)
    assert [capture.image_path(capture.cameras[0].name, frame).stem for frame in capture.frames] == ["0000", "0001"]


@pytest.mark.parametrize(
    ("others", "told"),
    [
        (["masks/a/0.png", "masks/a/1.png", "masks/a/2.png"], "masks begin at 0 and the images at 1"),
        (["masks/a/1.tga", "masks/a/2.tga"], ".tga is in a format that cannot be read"),
    ],
)
def test_masks_that_may_be_misread_are_told(tmp_path, cameras, others, told):
    (notice,) = open_footage(touch(tmp_path, ["a/1.png", "a/2.png", *others]), cameras("a")).notices
    assert told in notice


@pytest.mark.parametrize(("scale", "told"), [(2, True), (0.5, False)])
def test_larger_footage_that_is_passed_over_is_told(tmp_path, cameras, write_image, scale, told):
    for frame in range(2):
        write_image(f"a/{frame}.png", BLACK)
        write_image(f"other/a/{frame}.png", np.zeros((int(48 * scale), int(64 * scale)), np.uint8))
    assert any("passed over" in notice for notice in open_footage(tmp_path, cameras("a")).notices) == told
