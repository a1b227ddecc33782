"""One camera's video, read frame by frame. PyAV loads with the first video."""

import hashlib
from collections.abc import Collection, Generator, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from pointsplat.capture.header import UPRIGHT, Header
from pointsplat.capture.limits import MAX_FRAMES
from pointsplat.capture.sampling import sample_digest
from pointsplat.capture.shot import VideoFrame
from pointsplat.capture.timeline import Timeline
from pointsplat.errors import PointSplatError

if TYPE_CHECKING:
    import av

_CONTAINERS = "mov,matroska,avi,mpegts,mxf"  # left to itself, FFmpeg also follows playlists to other files and hosts
# EXIF's orientations from 2 on, by the signs in a display matrix's upper left corner.
_MATRICES = (-1, 0, 0, 1), (-1, 0, 0, -1), (1, 0, 0, -1), (0, 1, 1, 0), (0, 1, -1, 0), (0, -1, -1, 0), (0, -1, 1, 0)
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own drop a WebM's alpha
_FULL_RANGE = 2
_NEAR = 64  # frames ahead; further on, seeking is quicker than decoding

type _Stamped = Generator[tuple[float, av.VideoFrame]]


class Video:
    """Frames count from 0, as a player shows them. It holds its place, so that the next frame costs one decode."""

    def __init__(self, file: Path) -> None:
        self.file = file
        with _opened(file) as (container, stream):
            if excess := Header(stream.codec_context.width, stream.codec_context.height).excess:
                raise PointSplatError(f"{file} {excess}.")
            start, first = next(_stamped(container, stream, step=1), (0, None))
            if first is None:
                raise _damaged(file)
            self.header = Header(first.width, first.height, _orientation(first))
            self.pixel_aspect = float(stream.sample_aspect_ratio or 1)
            self.timecode = stream.metadata.get("timecode") or container.metadata.get("timecode", "")
            self._packets = _fixed_packets(stream)
            self.timeline = _indexed_timeline(stream, int(start)) or _scanned_timeline(file, int(start))
            self.fps = _rate(stream, self.timeline)
        if len(self.frames) > MAX_FRAMES:
            raise PointSplatError(f"{file} is past the limit of {MAX_FRAMES:,} frames.")
        self._digest = sample_digest(file)
        self._decoding: _Stamped | None = None
        self._last: tuple[int, VideoFrame] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_decoding": None, "_last": None}

    @property
    def frames(self) -> Collection[int]:
        return self.timeline.stamps.keys()

    def path(self, frame: int) -> Path:
        return self.file

    def fingerprint(self, frame: int, whole: bool = False) -> bytes:
        own = str(frame).encode()
        if whole and (packet := self._packets.get(frame)):  # a retouch would leave the file's length as it is
            with self.file.open("rb") as stream:
                stream.seek(packet.start)
                own += hashlib.sha256(stream.read(len(packet))).digest()
        return self._digest + own

    def first_grey(self) -> np.ndarray:
        """[H, W], as stored."""
        with _opened(self.file) as (container, stream):
            return next(container.decode(stream)).to_ndarray(format="gray")

    def read(self, frame: int) -> VideoFrame:
        last, self._last = self._last, None  # after an error, the place is unknown
        if last and last[0] == frame:
            self._last = last
        else:
            near = last is not None and 0 < frame - last[0] <= _NEAR
            decoded = self._decode(self.timeline.stamps[frame], near)
            self._last = frame, _pack(decoded, self.file, self.header.orientation)
        return self._last[1]

    def _decode(self, stamp: int, near: bool) -> "av.VideoFrame":
        found = self._advance(stamp) if near else None
        # Containers seek by other times than frames are shown at, so a seek may land too late.
        start, lead = self.timeline.stamps[0], 0.0
        while found is None:
            since = round(stamp - lead)
            self._decoding = _play(self.file, since if since > start else None, stamp, self.timeline.step)
            found, lead = self._advance(stamp), 4 * (lead + self.timeline.step)
            if found is None and since <= start:
                raise _damaged(self.file)
        if found.is_corrupt:
            raise _damaged(self.file)
        return found

    def _advance(self, stamp: int) -> "av.VideoFrame | None":
        for time, frame in self._decoding or ():
            if time > stamp - self.timeline.tolerance:
                return frame if time < stamp + self.timeline.tolerance else None
        return None


def _play(file: Path, since: int | None, wanted: int, step: float) -> _Stamped:
    """The frames from a keyframe at about `since`, or from the start."""
    with _opened(file) as (container, stream):
        if since is not None:
            container.seek(since, stream=stream)
        whole = since is None  # frames that come before a keyframe lean on others that the seek skipped
        for time, frame in _stamped(container, stream, step):
            if whole := whole or frame.key_frame:
                yield time, frame
            elif time > wanted:
                return


@contextmanager
def _opened(file: Path) -> Iterator[tuple["av.container.InputContainer", "av.VideoStream"]]:
    import av

    try:
        with av.open(str(file), "r", container_options={"format_whitelist": _CONTAINERS}) as container:
            if not container.streams.video or container.streams.video[0].codec_context is None:
                raise _damaged(file)
            yield container, container.streams.video[0]
    except OSError as error:
        raise PointSplatError(f"{file} cannot be read ({error.strerror}).") from error
    except av.FFmpegError as error:
        raise _damaged(file) from error


def _is_unstamped(container: "av.container.InputContainer") -> bool:
    """AVI stores no times to show frames at. Its frames leave the decoder in step with the packets that go in."""
    return container.format.name == "avi"


def _stamped(container: "av.container.InputContainer", stream: "av.VideoStream", step: float) -> _Stamped:
    unstamped, time = _is_unstamped(container), -step
    for frame in _decoded(container, stream):
        stamp = frame.dts if unstamped else frame.pts
        time = time + step if stamp is None else stamp
        yield time, frame


def _decoded(container: "av.container.InputContainer", stream: "av.VideoStream") -> Iterator["av.VideoFrame"]:
    import av

    tags = {name.lower(): value for name, value in stream.metadata.items()}
    if tags.get("alpha_mode") != "1" or stream.codec_context.name not in _ALPHA_DECODERS:
        return container.decode(stream)
    decoder = cast("av.VideoCodecContext", av.CodecContext.create(_ALPHA_DECODERS[stream.codec_context.name], "r"))
    return (frame for packet in container.demux(stream) for frame in decoder.decode(packet))


def _fixed_packets(stream: "av.VideoStream") -> dict[int, range]:
    """Where in the file each frame's bytes are, if all frames have as many, as in DNxHR."""
    entries = (entry for entry in islice(stream.index_entries, MAX_FRAMES) if not entry.is_discard)
    packets: dict[int, range] = {}
    for frame, entry in enumerate(entries):
        packets[frame] = range(entry.pos, entry.pos + entry.size)
        if not 0 < entry.size == len(packets[0]) or not entry.is_keyframe:
            return {}
    return packets if len(packets) == stream.frames > 1 else {}


def _indexed_timeline(stream: "av.VideoStream", start: int) -> Timeline | None:
    """A full index saves reading the file. Its times are those of decoding, which serve only if they are regular."""
    if not 0 < len(stream.index_entries) == stream.frames:
        return None
    entries = (entry for entry in islice(stream.index_entries, MAX_FRAMES + 1) if not entry.is_discard)
    timeline = _in_step([(entry.timestamp, entry.size) for entry in entries], start)
    return timeline if timeline.is_regular else None


def _scanned_timeline(file: Path, start: int) -> Timeline:
    with _opened(file) as (container, stream):
        unstamped = _is_unstamped(container)
        packets = (packet for packet in container.demux(stream) if packet.size and not packet.is_discard)
        sizes = {packet.dts if unstamped else packet.pts: packet.size for packet in islice(packets, MAX_FRAMES + 1)}
    times = sorted(stamp for stamp in sizes if stamp is not None)
    if unstamped and times:
        return _in_step([(time, sizes[time]) for time in times], start)
    # A video that was cut without encoding it again may begin with frames that cannot be decoded.
    return Timeline.of([start, *(time for time in times if time > start)])


def _in_step(packets: list[tuple[int, int]], start: int) -> Timeline:
    """From the packets' times and sizes. Xvid pads an AVI's start with packets of one byte, which give no picture."""
    padding = sum(size == 1 and time < start for time, size in packets)
    return Timeline.of([start + time - packets[0][0] for time, _ in packets[: len(packets) - padding]])


def _rate(stream: "av.VideoStream", timeline: Timeline) -> float:
    """The declared rate is exact where ticks are coarse, but files do not always keep to it."""
    declared, measured = float(stream.average_rate or 0), 1 / (timeline.step * float(stream.time_base or 1))
    return declared if len(timeline.stamps) < 2 or abs(declared / measured - 1) < 0.002 else measured


def _orientation(frame: "av.VideoFrame") -> int:
    if not (matrix := frame.side_data.get("DISPLAYMATRIX")):
        return UPRIGHT
    signs = tuple(np.sign(np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]]))
    return 2 + _MATRICES.index(signs) if signs in _MATRICES else UPRIGHT


def _pack(frame: "av.VideoFrame", file: Path, orientation: int) -> VideoFrame:
    import av

    header = Header(frame.width, frame.height, orientation)
    if frame.format.has_palette:
        frame = frame.reformat(format="rgba")
    packer = av.CodecContext.create("rawvideo", "w")
    packer.width, packer.height, packer.pix_fmt = frame.width, frame.height, frame.format.name
    packer.time_base, frame.pts = Fraction(1), None
    (packet,) = packer.encode(frame)
    colour = frame.color_range == _FULL_RANGE, frame.colorspace, frame.color_trc, frame.color_primaries
    return VideoFrame(str(file), bytes(packet), header, frame.format.name, *colour)


def _damaged(file: Path) -> PointSplatError:
    return PointSplatError(f"{file} is damaged, or is not a video that FFmpeg can decode.")
