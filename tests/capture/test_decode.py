import struct
import zlib
from dataclasses import replace

import cv2
import numpy as np
import OpenImageIO as oiio
import pytest

from pointsplat.capture.camera import Camera
from pointsplat.capture.shot import ImageFile, Shot
from pointsplat.errors import PointSplatError
from pointsplat.footage.decode import decode_picture, decode_shot

CAMERA = Camera("left", 64, 48, 50, 50, 32, 24, np.eye(4))
BGR = np.full((48, 64, 3), (30, 120, 220), np.uint8)
MASK = np.pad(np.full((16, 32), 255, np.uint8), 16)
GRAIN = np.random.default_rng(0).integers(0, 7, MASK.shape, np.uint8)


def encoded(pixels, extension=".png"):
    return cv2.imencode(extension, pixels)[1].tobytes()


def decode(image, mask):
    return decode_shot(Shot(CAMERA, 7, ImageFile("photo", image), mask and ImageFile("matte", mask)))


def deep(pixels):
    return pixels.astype(np.uint16) * 257


@pytest.mark.parametrize(
    ("pixels", "extension", "rgb"),
    [
        (BGR, ".png", (220, 120, 30)),
        (BGR, ".jpg", (220, 120, 30)),
        (BGR, ".webp", (220, 120, 30)),
        (BGR, ".bmp", (220, 120, 30)),
        (BGR, ".tiff", (220, 120, 30)),
        (deep(BGR), ".png", (220, 120, 30)),
        (deep(BGR), ".tiff", (220, 120, 30)),
        (BGR[..., 1], ".tiff", (120, 120, 120)),
        (np.dstack([BGR, 255 - MASK]), ".png", (220, 120, 30)),  # the mask file outranks alpha
        (BGR[..., 1], ".png", (120, 120, 120)),
        (deep(BGR[..., 1]), ".png", (120, 120, 120)),
    ],
)
def test_images_become_rgb_bytes(pixels, extension, rgb):
    view = decode(encoded(pixels, extension), encoded(MASK))
    assert view.image.dtype == np.uint8
    np.testing.assert_allclose(view.image, np.broadcast_to(rgb, BGR.shape), atol=2)
    np.testing.assert_array_equal(view.mask, MASK)


@pytest.mark.parametrize(
    "mask",
    [
        MASK // 255,
        MASK // 255 * np.repeat(np.uint8([1, 5]), 32),  # a label per person
        np.maximum(MASK, 3),  # black that is not quite black
        deep(MASK),
        MASK.astype(np.uint16),
        np.dstack([MASK] * 3),
        np.dstack([0 * MASK, 0 * MASK, MASK // 2]),
        np.dstack([0 * BGR, MASK]),
        np.dstack([MASK] * 3 + [MASK | 255]),
        255 - MASK,
        1 - MASK // 255,
        MASK.repeat(2, 0).repeat(2, 1),
    ],
)
def test_masks_become_0_to_255(mask):
    np.testing.assert_array_equal(decode(encoded(BGR), encoded(mask)).mask, MASK)


@pytest.mark.parametrize(
    "mask",
    [
        encoded(GRAIN, ".jpg"),
        encoded(GRAIN),
        encoded(GRAIN // 5),
        encoded(np.dstack([BGR, GRAIN])),
        encoded(MASK // 255, ".jpg"),
        encoded(np.full_like(MASK, 16)),
        encoded(np.tile(np.arange(64, dtype=np.uint8) // 12, (48, 1))),
    ],
    ids=["JPEG grain", "grain", "specks", "alpha grain", "JPEG blocks", "video black", "haze"],
)
def test_noise_in_an_empty_mask_is_no_subject(mask):
    assert not decode(encoded(BGR), mask).shows_subject


@pytest.mark.parametrize("depth", [np.asarray, deep])
def test_alpha_is_the_mask_and_stays_soft(depth):
    soft = cv2.blur(MASK, (5, 5))
    np.testing.assert_array_equal(decode(encoded(depth(np.dstack([BGR, soft]))), None).mask, soft)


@pytest.mark.parametrize("extension", [".png", ".jpg", ".webp", ".tiff"])
@pytest.mark.parametrize("kept", [0, 0.02, 0.5, 0.97])
def test_refuses_truncated_files(extension, kept):
    data = encoded(np.random.default_rng(0).integers(0, 256, BGR.shape, np.uint8), extension)
    with pytest.raises(PointSplatError, match="Camera left, frame 7: photo is damaged"):
        decode(data[: int(len(data) * kept)], encoded(MASK))


@pytest.mark.parametrize(
    ("image", "mask", "message"),
    [
        (encoded(BGR[:24]), encoded(MASK), "photo is 64x24, but the calibration says 64x48"),
        (encoded(BGR), encoded(MASK.T), "matte is 48x64"),
        (encoded(BGR), None, "photo has no transparency"),
        (encoded(np.dstack([BGR, MASK | 255])), None, "photo has no transparency"),
    ],
    ids=["image size", "mask size", "no mask", "opaque alpha"],
)
def test_refuses_what_does_not_fit(image, mask, message):
    with pytest.raises(PointSplatError, match=message):
        decode(image, mask)


@pytest.mark.parametrize("mask", [encoded(MASK, ".jpg"), encoded(255 - MASK, ".jpg"), encoded(MASK[::2, ::2])])
def test_rough_masks_keep_their_outline(mask):
    np.testing.assert_array_equal(decode(encoded(BGR), mask).mask > 127, MASK > 127)


@pytest.mark.parametrize("inverted", [False, True])
@pytest.mark.parametrize("subject", [np.s_[8:, 12:52], np.s_[:, 14:50], np.s_[20:, :10], np.s_[:0]])
def test_a_subject_that_leaves_the_frame_is_still_the_subject(subject, inverted):
    mask = np.zeros_like(MASK)
    mask[subject] = 255
    np.testing.assert_array_equal(decode(encoded(BGR), encoded(255 - mask if inverted else mask)).mask, mask)


def test_a_close_up_is_not_taken_for_an_inverted_mask():
    mask = np.full_like(MASK, 255)
    mask[:12, :10] = mask[:12, -10:] = 0
    np.testing.assert_array_equal(decode(encoded(BGR), encoded(mask)).mask, mask)


def saved(path, pixels, kind, channels=None, window=None, **attributes):
    spec = oiio.ImageSpec(pixels.shape[1], pixels.shape[0], pixels.shape[2], kind)
    spec.channelnames = channels or spec.channelnames
    spec.x, spec.y = window or (0, 0)
    spec.full_width, spec.full_height = 64, 48
    for name, value in attributes.items():
        spec.attribute(name, *value)
    file = oiio.ImageOutput.create(str(path))
    assert file.open(str(path), spec) and file.write_image(np.ascontiguousarray(pixels, np.float32)) and file.close()
    return path.read_bytes()


SRGB = BGR[..., ::-1] / 255
LINEAR = ((SRGB + 0.055) / 1.055) ** 2.4
SOFT = cv2.blur(MASK, (5, 5))
COVER = SOFT[..., None] / 255
PASSES = [f"ViewLayer.{name}" for name in ("AO.R", "AO.G", "AO.B", *(f"Combined.{c}" for c in "RGBA"), "Depth.Z")]
TO_ACESCG = np.array([[0.6131, 0.3395, 0.0474], [0.0702, 0.9164, 0.0135], [0.0206, 0.1096, 0.8698]])
ACESCG = (0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.32168, 0.33767)


@pytest.mark.parametrize(
    ("name", "layers", "kind", "settings"),
    [
        ("half.exr", [LINEAR * COVER, COVER], "half", {}),
        ("float.exr", [LINEAR * COVER, COVER], "float", {}),
        ("float.tif", [LINEAR * COVER, COVER], "float", {}),
        ("premultiplied.tif", [SRGB * COVER, COVER], "uint16", {}),
        ("straight.tif", [SRGB, COVER], "uint8", {"oiio:UnassociatedAlpha": ("int", 1)}),
        ("big.tif", [SRGB * COVER, COVER], "uint16", {"tiff:bigtiff": ("int", 1)}),
        ("passes.exr", [0 * LINEAR, LINEAR * COVER, COVER, COVER + 5], "half", {"channels": PASSES}),
        ("cropped.exr", [(LINEAR * COVER)[10:, 5:], COVER[10:, 5:]], "half", {"window": (5, 10)}),
        ("aces.exr", [LINEAR @ TO_ACESCG.T * COVER, COVER], "half", {"chromaticities": ("float[8]", ACESCG)}),
        ("blender.exr", [LINEAR @ TO_ACESCG.T * COVER, COVER], "half", {"colorInteropID": ("string", "lin_ap1_scene")}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_renders_keep_their_colour_out_to_the_edge(tmp_path, name, layers, kind, settings):
    view = decode(saved(tmp_path / name, np.dstack(layers), kind, **settings), None)
    np.testing.assert_array_equal(view.mask, SOFT)
    np.testing.assert_allclose(view.image[SOFT > 0], BGR[SOFT > 0][:, ::-1], atol=1)


def test_a_float_mask_is_coverage_and_wild_floats_clip(tmp_path):
    image = saved(tmp_path / "image.exr", np.broadcast_to([np.inf, -1, np.nan], BGR.shape), "half")
    view = decode(image, saved(tmp_path / "mask.exr", COVER, "half", channels=["A"]))
    np.testing.assert_array_equal(view.mask, SOFT)
    assert (view.image == (255, 0, 0)).all()
    with pytest.raises(PointSplatError, match="photo is damaged"):
        decode(image[:-20], encoded(MASK))


def tagged(pixels, orientation):
    exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIH2xI", 8, 1, 274, 3, 1, orientation, 0)
    return b"\xff\xd8\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + encoded(pixels, ".jpg")[2:]


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("calibrated_as_shown", [False, True])
@pytest.mark.parametrize("masked_as_shown", [False, True])
def test_an_exif_rotation_is_heeded_where_the_calibration_heeded_it(orientation, calibrated_as_shown, masked_as_shown):
    stored = np.zeros_like(MASK)
    stored[8:24, 8:32] = 255
    photo = tagged(stored, orientation)
    shown = cv2.imdecode(np.frombuffer(photo, np.uint8), cv2.IMREAD_GRAYSCALE)
    expected = shown if calibrated_as_shown else stored
    mask = ImageFile("matte", encoded(shown if masked_as_shown else stored))
    picture = decode_picture(Shot(CAMERA.resized(*expected.shape[::-1]), 0, ImageFile("photo", photo), mask))
    for pixels in picture.image[..., 1], picture.mask:
        np.testing.assert_array_equal(pixels > 127, expected > 127)


def test_a_smaller_image_scales_its_camera():
    picture = decode_picture(Shot(CAMERA, 0, ImageFile("photo", encoded(BGR[::2, ::2])), ImageFile("", encoded(MASK))))
    point = np.array([[0.3, -0.2, 1]])
    np.testing.assert_allclose(picture.camera.project(point), CAMERA.project(point) / (2, 2, 1))
    np.testing.assert_array_equal(picture.mask, MASK[::2, ::2])


def test_an_image_trimmed_to_1080_keeps_its_camera():
    camera = replace(CAMERA, width=1088, height=1920)
    found = decode_picture(Shot(camera, 0, ImageFile("photo", encoded(np.zeros((1920, 1080), np.uint8))))).camera
    assert (found.width, found.fx, found.cx) == (1080, camera.fx, camera.cx)


def test_a_plate_takes_the_size_of_the_image_and_gives_way_to_alpha():
    plate = ImageFile("plate", encoded(BGR.repeat(2, 0).repeat(2, 1)))
    picture = decode_picture(Shot(CAMERA, 0, ImageFile("photo", encoded(0 * BGR)), plate=plate))
    assert picture.mask is None and (picture.plate == BGR[..., ::-1]).all()
    assert decode_picture(Shot(CAMERA, 0, ImageFile("", encoded(np.dstack([BGR, MASK]))), plate=plate)).plate is None


@pytest.mark.parametrize("size", [(15_000, 15_000), (2**31 - 1, 1)])
def test_refuses_too_many_pixels_from_the_header(size):
    chunk = b"IHDR" + struct.pack(">II", *size) + encoded(MASK)[24:29]
    huge = encoded(MASK)[:12] + chunk + struct.pack(">I", zlib.crc32(chunk))
    for image, mask in (huge, encoded(MASK)), (encoded(BGR), huge):
        with pytest.raises(PointSplatError, match=f"is {size[0]}x{size[1]}, past the limit"):
            decode(image, mask)


@pytest.mark.parametrize(("pixels", "quality"), [(BGR, 80), (BGR, 101), (np.dstack([BGR, SOFT]), 80)])
def test_reads_the_size_of_each_kind_of_webp(pixels, quality):
    data = cv2.imencode(".webp", pixels, [cv2.IMWRITE_WEBP_QUALITY, quality])[1].tobytes()
    assert Shot(CAMERA, 0, ImageFile("photo", data)).pixels == 64 * 48


def test_a_corrupted_file_decodes_or_is_refused(tmp_path):
    random = np.random.default_rng(0)
    files = [encoded(BGR, kind) for kind in (".png", ".webp", ".tiff", ".bmp")]
    for data in *files, tagged(BGR, 3), saved(tmp_path / "image.exr", LINEAR, "half"):
        for _ in range(30):
            broken = np.frombuffer(data, np.uint8).copy()
            broken[random.integers(-100, 100, 3) % len(data)] = random.integers(0, 256, 3)
            try:
                view = decode(broken.tobytes(), encoded(MASK))
            except PointSplatError as error:
                assert "photo" in str(error) or "matte" in str(error)
            else:
                assert view.image.shape == (view.camera.height, view.camera.width, 3)
