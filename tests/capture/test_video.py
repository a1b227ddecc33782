import json
import pickle
from dataclasses import replace
from fractions import Fraction
from itertools import islice

import av
import numpy as np
import pytest

from pointsplat.capture.capture import open_capture, open_footage
from pointsplat.errors import PointSplatError
from pointsplat.footage.decode import decode_picture
from pointsplat.footage.undistort import undistort
from pointsplat.link.messages import Upload, decode_request, encode

OPEN_GOP = {"x264-params": "keyint=12:min-keyint=12:scenecut=0:bframes=3:b-adapt=0:open-gop=1"}
HEVC = {"x265-params": "keyint=12:bframes=3:b-adapt=0:log-level=none:pools=none"}


@pytest.fixture
def opened(tmp_path, cameras):
    return lambda size=(64, 48): open_footage(tmp_path, cameras("a", size=size))


def picture(capture, frame):
    """As a remote backend gets it."""
    return decode_picture(decode_request(encode(Upload(capture.read_shot(capture.cameras[0], frame)))).shot)


def number(capture, frame):
    return int(np.packbits(picture(capture, frame).image[24, 4::8, 1] > 127)[0])


def assert_shows(capture, numbers):
    """Backwards, so that every frame takes a seek, and then forwards."""
    assert capture.frames == tuple(numbers)
    for frames in capture.frames[::-1], capture.frames:
        assert {frame: number(capture, frame) for frame in frames} == numbers


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("a.mp4", {"options": OPEN_GOP}),
        ("a.mkv", {"options": OPEN_GOP, "rate": Fraction(60000, 1001)}),
        ("a.mts", {"options": OPEN_GOP}),
        ("a.avi", {"options": OPEN_GOP}),
        ("a.avi", {"codec": "mpeg4", "max_b_frames": 2, "gop_size": 9}),
        ("a.avi", {"codec": "mjpeg", "pixels": "yuvj422p"}),
        ("a.avi", {"codec": "rawvideo", "pixels": "bgr24"}),
        ("a.mov", {"codec": "libx265", "pixels": "yuv420p10le", "options": HEVC}),
        ("a.mov", {"codec": "prores_ks", "pixels": "yuv422p10le"}),
        ("a.mxf", {"codec": "mpeg2video", "max_b_frames": 2, "gop_size": 9}),
        ("a.webm", {"codec": "libvpx-vp9", "gop_size": 9}),
    ],
)
def test_reads_exactly_the_frame_asked_for(write_video, opened, name, settings):
    write_video(name, 30, **settings)
    capture = opened()
    assert (capture.fps, capture.notices) == (pytest.approx(float(settings.get("rate", 25)), rel=1e-3), ())
    assert_shows(capture, {n: n for n in range(30)})


def test_an_edit_list_hides_the_frames_that_were_trimmed(write_video, opened):
    write_video("a.mp4", 30, times=range(-5, 25), options=OPEN_GOP)
    assert_shows(opened(), {n: n + 5 for n in range(25)})


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_dropped_frame_does_not_shift_those_after_it(write_video, opened, name):
    times = [time for time in range(31) if time != 14]
    write_video(name, 30, times=times, options=OPEN_GOP)
    assert_shows(opened(), {time: n for n, time in enumerate(times)})


def test_a_variable_rate_is_counted_and_told(write_video, opened):
    times = np.cumsum(np.random.default_rng(0).integers(20, 60, 30)).tolist()
    write_video("a.mp4", 30, times=times, tick=Fraction(1, 1000), options=OPEN_GOP)
    assert_shows(opened(), {n: n for n in range(30)})
    assert "frame rate varies" in opened().notices[0]


def test_reading_on_opens_the_file_once_and_leaves_the_capture_picklable(write_video, opened, monkeypatch):
    write_video("a.mp4", 30, options=OPEN_GOP)
    capture, opens, open_ = opened(), [], av.open
    monkeypatch.setattr(av, "open", lambda *args, **kwargs: opens.append(args) or open_(*args, **kwargs))
    assert [number(capture, frame) for frame in range(15, 30, 2)] == list(range(15, 30, 2))
    assert len(opens) == 1
    copy = pickle.loads(pickle.dumps(capture))
    assert number(copy, 3) == 3 and copy.fingerprint(3) == capture.fingerprint(3) != capture.fingerprint(4)


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv444p10le"])
@pytest.mark.parametrize(("matrix", "code"), [("ITU601", 6), ("ITU709", 1), ("BT2020", 9)])
@pytest.mark.parametrize("levels", [1, 2], ids=["limited", "full"])
def test_heeds_the_colour_matrix_and_range(write_video, opened, pixels, matrix, code, levels):
    frames, conversion = [np.full((48, 64, 3), (220, 60, 30), np.uint8)], {"dst_colorspace": matrix}
    conversion["dst_color_range"] = levels
    write_video("a.mp4", frames, pixels=pixels, conversion=conversion, colorspace=code, color_range=levels)
    np.testing.assert_allclose(picture(opened(), 0).image, frames[0], atol=3)


@pytest.mark.parametrize(("transfer", "grey", "paper"), [(16, 0.38, 0.58), (18, 0.38, 0.75)], ids=["PQ", "HLG"])
def test_hdr_keeps_mid_grey_and_white(write_video, opened, transfer, grey, paper):
    signal = np.tile(np.repeat(np.rint([255 * grey, 255 * paper]), 32)[:, None], (48, 1, 3)).astype(np.uint8)
    write_video("a.mp4", [signal], pixels="yuv420p10le", color_trc=transfer, color_primaries=9)
    found = picture(opened(), 0).image[24, [8, 56]]
    np.testing.assert_allclose(found, [[{16: 100, 18: 118}[transfer]] * 3, [255] * 3], atol=4)


@pytest.mark.parametrize(("turn", "size", "quarters"), [(90, (48, 64), 1), (-90, (48, 64), 3), (180, (64, 48), 2)])
def test_a_rotation_is_heeded_unless_the_calibration_did_not(write_video, opened, turn, size, quarters):
    stored = np.zeros((48, 64, 3), np.uint8)
    stored[:16, :32] = 255
    write_video("a.mp4", [stored], turn=turn)
    np.testing.assert_array_equal(picture(opened(size), 0).image > 127, np.rot90(stored, quarters) > 127)
    if turn == 180:
        assert "as players show it" in opened().notices[0]
    else:
        np.testing.assert_array_equal(picture(opened(), 0).image > 127, stored > 127)


@pytest.mark.parametrize("quarters", range(4))
def test_a_mirrored_video_is_read_as_players_show_it(write_video, opened, quarters):
    stored = np.zeros((48, 64, 3), np.uint8)
    stored[:16, :32] = 255
    write_video("a.mp4", [stored] * 2, turn=90 * quarters, mirrored=True)
    shown = np.rot90(stored, quarters)[:, ::-1]
    np.testing.assert_array_equal(picture(opened(shown.shape[1::-1]), 1).image > 127, shown > 127)


@pytest.mark.parametrize("sized", [True, False])
def test_wide_pixels_suit_a_calibration_of_the_picture_as_shown(tmp_path, write_video, cameras, sized):
    write_video("a.mp4", 1, sample_aspect_ratio=Fraction(3, 2))
    (shown,) = cameras("a", size=(96, 48))
    capture = open_footage(tmp_path, [shown if sized else replace(shown, width=0, height=0)])
    found = picture(capture, 0).camera
    assert (found.width, found.fx, found.fy, found.cx) == pytest.approx((64, shown.fx / 1.5, shown.fy, shown.cx / 1.5))


def test_wide_pixels_suit_a_calibration_by_the_angle_of_view(tmp_path, write_video):
    write_video("a.mp4", 1, sample_aspect_ratio=Fraction(3, 2))
    entry = {"file_path": "a.mp4", "transform_matrix": np.eye(4).tolist()}
    (tmp_path / "transforms.json").write_text(json.dumps({"camera_angle_x": np.pi / 2, "frames": [entry]}))
    (camera,) = open_capture(tmp_path).cameras
    assert (camera.fx, camera.fy) == pytest.approx((32, 48))


@pytest.mark.parametrize("separate", [False, True])
def test_a_mask_may_be_alpha_or_a_video_of_its_own(write_video, opened, separate):
    mask = np.pad(np.full((16, 32), 255, np.uint8), 16)
    if separate:
        write_video("a.mp4", 1), write_video("a_matte.mp4", [np.dstack([mask] * 3)])
    else:
        write_video("a.mov", [np.dstack([mask] * 4)], codec="prores_ks", pixels="yuva444p10le")
    np.testing.assert_array_equal(picture(opened(), 0).mask > 127, mask > 127)


def test_a_colmap_calibration_of_stills_opens_the_videos(tmp_path, write_video, write_image):
    model = tmp_path / "sparse/0"
    model.mkdir(parents=True)
    (model / "cameras.txt").write_text("1 PINHOLE 64 48 50 50 32 24\n")
    (model / "images.txt").write_text("".join(f"{n} 1 0 0 0 {n} 0 0 1 cam0{n}.png\n\n" for n in (1, 2)))
    for n in 1, 2:
        write_image(f"images/cam0{n}.png", np.zeros((48, 64), np.uint8)), write_video(f"cam0{n}.mp4")
    capture = open_capture(tmp_path)
    assert (capture.frames, capture.image_path("cam02", 1).name) == ((0, 1, 2), "cam02.mp4")


def test_videos_end_when_too_few_cameras_are_left(tmp_path, cameras, write_video):
    for name, frames in zip("abcd", (2, 3, 4, 5), strict=True):
        write_video(f"{name}.mp4", frames)
    assert open_footage(tmp_path, cameras(*"abcd")).frames == (0, 1, 2)
    write_video("b.mp4", rate=50)
    with pytest.raises(PointSplatError, match="camera b runs at 50 frames a second and others at 25"):
        open_footage(tmp_path, cameras(*"abcd"))


def test_names_a_video_that_is_damaged_or_only_points_at_another(write_video, opened):
    video = write_video("a.mp4")
    write_video("other.mp4")
    for data in b"", video.read_bytes()[:200], b"ffconcat version 1.0\nfile other.mp4\n":
        video.write_bytes(data)
        with pytest.raises(PointSplatError, match=r"a\.mp4 is damaged"):
            opened()


def test_a_video_cut_short_fails_only_the_frames_that_it_lost(write_video, opened):
    video = write_video("a.avi", 30, codec="rawvideo", pixels="bgr24")
    capture = opened()
    video.write_bytes(video.read_bytes()[:150_000])
    with pytest.raises(PointSplatError, match=r"Camera a, frame 25: .*a\.avi is damaged"):
        number(capture, 25)
    assert number(capture, 3) == 3


@pytest.mark.parametrize(("size", "bars"), [((128, 64), (0, 8)), ((32, 48), (16, 0))])
def test_a_video_that_was_scaled_to_fit_loses_its_bars(write_video, opened, cameras, size, bars):
    x, y = bars
    filmed = np.full((48 - 2 * y, 64 - 2 * x, 3), 150, np.uint8)
    write_video("a.mp4", [np.pad(filmed, ((y, y), (x, x), (0, 0)))])
    view = undistort(replace(picture(opened(size), 0), mask=np.zeros((48, 64), np.uint8)))
    np.testing.assert_allclose(view.image, filmed, atol=4)
    point, (camera,) = np.array([[0.2, 0.1, 1]]), cameras("a", size=size)
    np.testing.assert_allclose(view.camera.project(point), camera.resized(*filmed.shape[1::-1]).project(point))
    for brightness in 0, 150:  # a dark stage is no proof of bars
        write_video("a.mp4", [np.full((48, 64, 3), brightness, np.uint8)])
        with pytest.raises(PointSplatError, match="another shape"):
            opened(size)


def test_opens_real_videos_with_clean_plates(shared):
    capture = open_capture(shared / "raw/seated_videos")
    assert (len(capture.cameras), capture.frames, capture.fps) == (4, tuple(range(426)), 50)
    assert picture(capture, 425).image.any()
    found = picture(capture, 200)
    assert found.mask is None and found.plate.shape == found.image.shape == (486, 644, 3)
    with av.open(str(capture.image_path("cam1", 200))) as container:
        expected = next(islice(container.decode(video=0), 200, None))
    assert capture.read_shot(capture.cameras[0], 200).image.data == expected.to_ndarray().tobytes()


def test_opens_real_videos_that_were_scaled_to_fit(shared):
    capture = open_capture(shared / "raw/gym_videos")
    assert (capture.frames, capture.fps) == (tuple(range(100)), 60)
    assert [capture.read_shot(camera, 0).bars for camera in capture.cameras] == [(0, 7), (0, 7), (0, 0), (0, 0)]


def test_a_long_dropout_keeps_its_length_where_times_are_whole_milliseconds(write_video, opened):
    times = [*range(20), *range(73, 93)]
    write_video("a.mkv", 40, times=times, rate=Fraction(60000, 1001))
    assert (opened().frames, opened().notices) == (tuple(times), ())


@pytest.mark.parametrize(("count", "shown"), [(15, 10), (12, 8)])
def test_masks_at_another_rate_pair_by_time_unless_they_are_as_many(write_video, opened, count, shown):
    write_video("a.mp4", 12, rate=24)
    write_video("masks/a.mp4", count, rate=30)
    assert opened().feeds["a"].mask(8)[1] == shown


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("a.webm", {"codec": "libvpx-vp9", "pixels": "yuva420p"}),
        ("a.mov", {"codec": "prores_ks", "pixels": "yuva444p10le", "color_trc": 18}),
    ],
)
def test_alpha_is_kept_in_webm_and_beside_hdr(write_video, opened, name, settings):
    alphas = [np.roll(np.pad(np.full((16, 32), 255, np.uint8), 16), 4 * step, 1) for step in range(3)]
    write_video(name, [np.dstack([alpha] * 4) for alpha in alphas], **settings)
    for frame in 2, 0, 1:
        np.testing.assert_array_equal(picture(opened(), frame).mask > 127, alphas[frame] > 0)


def test_a_retouched_mask_video_of_the_same_length_changes_its_frame(write_video, opened):
    write_video("a.mp4", 9)
    masks, prints = np.zeros((9, 48, 64, 3), np.uint8), []
    for masks[4, 20:] in 0, 255:
        write_video("masks/a.mov", list(masks), codec="rawvideo", pixels="rgb24")
        prints.append(opened().fingerprint(4))
    assert prints[0] != prints[1]


def test_timecodes_that_begin_apart_are_told_as_offsets(tmp_path, write_video, cameras):
    for name, timecode in ("a", "10:00:59;28"), ("b", "10:01:00;02"):
        write_video(f"{name}.mov", 5, rate=Fraction(30000, 1001), timecode=timecode)
    capture = open_footage(tmp_path, cameras("a", "b"))
    assert capture.notices[0].endswith("offsets a=2.") and not capture.with_offsets({"a": 2}).notices
