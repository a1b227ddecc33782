import cv2
import numpy as np
import pytest

from pointsplat.capture.camera import Camera
from pointsplat.capture.shot import ImageFile, Shot
from pointsplat.errors import PointSplatError
from pointsplat.footage.decode import decode_shot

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
        (deep(BGR), ".png", (220, 120, 30)),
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


@pytest.mark.parametrize("extension", [".png", ".jpg", ".webp"])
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
        (encoded(BGR.astype(np.float32), ".tiff"), encoded(MASK), "photo is not an 8-bit or 16-bit"),
    ],
    ids=["image size", "mask size", "no mask", "opaque alpha", "float"],
)
def test_refuses_what_does_not_fit(image, mask, message):
    with pytest.raises(PointSplatError, match=message):
        decode(image, mask)
