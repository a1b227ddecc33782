"""The pixels of an image file or a video frame, as stored."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from pointsplat.capture.header import EXR, TIFF, Header
from pointsplat.capture.limits import MAX_PIXELS
from pointsplat.capture.shot import Image, VideoFrame
from pointsplat.footage.colour import BT2020, GAMUTS, HDR_TRANSFERS, Primaries, hdr_to_linear, with_srgb_primaries

if TYPE_CHECKING:
    import OpenImageIO as oiio

_MATRICES = {1: "ITU709", 4: "FCC", 5: "ITU601", 6: "ITU601", 7: "SMPTE240M", 9: "BT2020", 10: "BT2020"}
_WIDE_PRIMARIES = 9
_STANDARD_DEFINITION = 576  # lines


@dataclass(frozen=True, eq=False)
class Layers:
    """Whole numbers are sRGB and floats are linear. Colours are not premultiplied."""

    colour: np.ndarray  # [H, W] grey or [H, W, 3] RGB
    alpha: np.ndarray | None = None  # [H, W]; None where it is opaque all over, which says nothing of the subject


def white(pixels: np.ndarray) -> int:
    return 1 if pixels.dtype.kind == "f" else int(np.iinfo(pixels.dtype).max)


def read_layers(image: Image, header: Header) -> Layers | None:
    """None if the image is damaged."""
    try:
        if isinstance(image, VideoFrame):
            return _read_video_frame(image)
        read = _read_with_openimageio if image.data.startswith((EXR, *TIFF)) else _read_with_opencv
        return read(image.data, header)
    except (cv2.error, ValueError):
        return None


def _read_with_opencv(data: bytes, header: Header) -> Layers | None:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None or pixels.shape[:2] != (header.height, header.width):
        return None
    if pixels.ndim == 2:
        return Layers(pixels)
    if pixels.shape[2] == 3:
        return Layers(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, pixels))
    return Layers(cv2.cvtColor(pixels, cv2.COLOR_BGRA2RGB), _unless_opaque(cv2.extractChannel(pixels, 3)))


def _unless_opaque(alpha: np.ndarray) -> np.ndarray | None:
    """Codecs and filters leave an opaque alpha a little short of white."""
    return np.ascontiguousarray(alpha) if alpha.min() < 0.9 * white(alpha) else None


def _read_video_frame(image: VideoFrame) -> Layers | None:
    import av
    from av.video.reformatter import Interpolation

    header, hdr = image.header, image.transfer in HDR_TRANSFERS
    # Players take a video that names no matrix to be of its size's era.
    usual = "ITU709" if min(header.width, header.height) > _STANDARD_DEFINITION else "ITU601"
    try:
        unpacker = av.CodecContext.create("rawvideo", "r")
        unpacker.width, unpacker.height, unpacker.pix_fmt = header.width, header.height, image.pixel_format
        (frame,) = unpacker.decode(av.Packet(image.data))
        has_alpha = any(component.is_alpha for component in frame.format.components)
        pixels = frame.to_ndarray(
            format=("rgba64le" if hdr else "rgba") if has_alpha else ("rgb48le" if hdr else "rgb24"),
            src_colorspace=_MATRICES.get(image.matrix, usual),
            src_color_range="JPEG" if image.full_range else "MPEG",
            dst_color_range="JPEG",
            interpolation=Interpolation.BILINEAR | Interpolation.FULL_CHR_H_INT | Interpolation.ACCURATE_RND,
            threads=1,
        )
    except av.FFmpegError:
        return None
    colour, alpha = np.ascontiguousarray(pixels[..., :3]), _unless_opaque(pixels[..., 3]) if has_alpha else None
    if hdr:
        linear = hdr_to_linear(np.asarray(colour, np.uint16), image.transfer)
        colour = with_srgb_primaries(linear, BT2020) if image.primaries == _WIDE_PRIMARIES else linear
    return Layers(colour, alpha)


def _read_with_openimageio(data: bytes, header: Header) -> Layers | None:
    import OpenImageIO as oiio

    with tempfile.TemporaryDirectory() as folder:  # its Python interface reads only files
        path = Path(folder, "image.exr" if data.startswith(EXR) else "image.tif")
        path.write_bytes(data)
        settings = oiio.ImageSpec()
        settings["oiio:UnassociatedAlpha"] = 1  # leave straight colours straight
        if not (file := oiio.ImageInput.open(str(path), settings)):
            oiio.geterror()
            return None
        try:
            spec = file.spec()
            channels = _channels(spec.channelnames)
            if not _is_bounded(spec, header) or max(channels) - min(channels) > 3:
                return None
            stored = str(spec.format)
            kind = "half" if stored in ("half", "float", "double") else "uint8" if stored == "uint8" else "uint16"
            pixels = file.read_image(0, 0, min(channels), max(channels) + 1, kind)
            corner = (spec.x - spec.full_x, spec.y - spec.full_y) if data.startswith(EXR) else (0, 0)
            straight, space = spec.getattribute("oiio:UnassociatedAlpha"), spec.get_string_attribute("colorInteropID")
            primaries = GAMUTS.get(space.rpartition("_")[0]) or spec.getattribute("chromaticities")
        finally:
            file.close()
            file.geterror()  # or it is printed
    if pixels is None:
        return None
    if channels != sorted(channels):
        pixels = pixels[..., [channel - min(channels) for channel in channels]]
    return _split(_framed(pixels, *corner, header), premultiplied=not straight, primaries=primaries)


def _is_bounded(spec: "oiio.ImageSpec", header: Header) -> bool:
    """Whether what is stored keeps near what the header promised, given some overscan and a render's many passes."""
    pixels = max(spec.image_pixels(), spec.tile_pixels())
    overscanned = max(4 * header.width * header.height, 2**20)
    return spec.depth == 1 and pixels <= min(overscanned, MAX_PIXELS) and pixels * spec.nchannels <= 16 * MAX_PIXELS


def _channels(names: tuple[str, ...]) -> list[int]:
    """Red, green, blue and any alpha: the main layer's, or else a render's combined pass. Failing that, grey."""
    layers = sorted((name[:-1] for name in names if name.endswith("R")), key=lambda n: (n != "", "Combined" not in n))
    for layer in layers:
        if {layer + "G", layer + "B"} <= set(names):
            return [names.index(layer + letter) for letter in "RGBA" if layer + letter in names]
    return [0, 1] if names[1:2] == ("A",) else [0]


def _framed(pixels: np.ndarray, left: int, top: int, header: Header) -> np.ndarray:
    """An EXR may store less than its frame, or more."""
    height, width, channels = pixels.shape
    if (left, top, width, height) == (0, 0, header.width, header.height):
        return pixels
    frame = np.zeros((header.height, header.width, channels), pixels.dtype)
    window = frame[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
    window[:] = pixels[max(-top, 0) :, max(-left, 0) :][: window.shape[0], : window.shape[1]]
    return frame


def _split(pixels: np.ndarray, premultiplied: bool, primaries: Primaries | None) -> Layers:
    channels = pixels.shape[2]
    colour = np.ascontiguousarray(pixels[..., :3] if channels > 2 else pixels[..., 0])
    alpha = _unless_opaque(pixels[..., -1]) if channels in (2, 4) else None
    if alpha is not None and premultiplied:
        full = white(alpha)
        edge = np.nonzero((alpha > 0) & (alpha < full))
        straight = (colour[edge].T / alpha[edge].astype(np.float32)).T * full
        colour[edge] = straight.clip(0, full) if full == 1 else straight.round().clip(0, full)
    linear_rgb = channels > 2 and colour.dtype.kind == "f"
    return Layers(with_srgb_primaries(colour, primaries) if primaries and linear_rgb else colour, alpha)
