from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from pointsplat.capture.camera import Camera


@pytest.fixture
def cameras():
    return lambda *names, size=(64, 48): [Camera(n, *size, 50, 50, size[0] / 2, size[1] / 2, np.eye(4)) for n in names]


@pytest.fixture
def write_image(tmp_path):
    def write(name, pixels):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(cv2.imencode(path.suffix.lower(), pixels)[1])
        return path

    return write


@pytest.fixture
def write_video(tmp_path):
    """`frames` is RGB pictures, or a count of pictures that show their own number in binary."""

    def write(name, frames=3, codec="libx264", pixels="yuv420p", times=None, rate=25, tick=None, turn=0, **settings):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(frames, int):
            bits = np.unpackbits(np.arange(frames, dtype=np.uint8)[:, None], axis=1)
            frames = [np.tile(np.repeat(row * 255, 8)[:, None], (48, 1, 3)) for row in bits]
        with av.open(str(path), "w") as container:
            stream = container.add_stream(codec, rate=rate, options=settings.pop("options", {}))
            context = stream.codec_context
            (context.height, context.width), context.pix_fmt = frames[0].shape[:2], pixels
            context.time_base = tick = tick or 1 / Fraction(rate)
            if timecode := settings.pop("timecode", None):
                container.metadata["timecode"] = timecode
            conversion = settings.pop("conversion", {})
            mirrored = settings.pop("mirrored", False)
            for key, value in settings.items():
                setattr(context, key, value)
            if turn or mirrored:
                stream.set_display_rotation(turn, hflip=mirrored)
            for time, picture in zip(times or range(len(frames)), frames, strict=True):
                frame = av.VideoFrame.from_ndarray(picture, "rgb24" if picture.shape[2] == 3 else "rgba")
                frame = frame.reformat(format=pixels, **conversion)
                frame.pts, frame.time_base = time, tick
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return path

    return write
