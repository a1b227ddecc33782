"""A calibrated rig and its footage."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from pointsplat.capture.calibrations.find import read_calibration
from pointsplat.capture.camera import Camera
from pointsplat.capture.feed import Feed, open_feed
from pointsplat.capture.frames import describe_span
from pointsplat.capture.limits import MAX_CAMERAS, MAX_FILE_BYTES, MIN_CAMERAS
from pointsplat.capture.mask_numbers import pair_masks
from pointsplat.capture.notices import listed, sentences
from pointsplat.capture.rig import Rig, Station
from pointsplat.capture.search import find_footage
from pointsplat.capture.shot import Shot
from pointsplat.capture.timecode import timecode_advice
from pointsplat.capture.video import Video
from pointsplat.errors import PointSplatError

DEFAULT_FPS = 30.0


@dataclass(frozen=True, eq=False)
class Capture:
    root: Path
    feeds: Mapping[str, Feed]  # by camera
    fps: float
    metres_per_unit: float | None = None  # where the calibration's format defines it
    up: tuple[float, float, float] | None = None  # likewise
    remarks: tuple[str, ...] = ()  # the notices that date from opening it
    origin: "Capture | None" = None  # the capture as it was opened, if this one is derived from it

    @cached_property
    def cameras(self) -> tuple[Camera, ...]:
        return tuple(feed.camera for feed in self.feeds.values())

    @cached_property
    def frames(self) -> tuple[int, ...]:
        """Sorted: every frame that any camera has, less the loose ends that videos and offsets leave."""
        feeds = self.feeds.values()
        counts = Counter(number - feed.offset for feed in feeds for number in feed.images.frames)
        ragged = any(feed.offset or isinstance(feed.images, Video) for feed in feeds)
        least = min(MIN_CAMERAS, len(feeds)) if ragged else 1
        return tuple(sorted(frame for frame, count in counts.items() if count >= least and frame >= 0))

    @property
    def offsets(self) -> dict[str, int]:
        return {name: feed.offset for name, feed in self.feeds.items() if feed.offset}

    @cached_property
    def notices(self) -> tuple[str, ...]:
        """Sentences for the user, on what was assumed or left out."""
        gaps = defaultdict[str, list[str]](list)
        for name, feed in self.feeds.items():
            if dropped := [frame for frame in self.frames if not feed.has(frame)]:
                gaps[f"There is no image of {describe_span(dropped)}, so only other cameras count"].append(name)
            if feed.masks and (bare := [frame for frame in self.frames if feed.has(frame) and not feed.mask(frame)]):
                gaps[f"There is no mask file for {describe_span(bare)}"].append(name)
        videos = {name: feed.images for name, feed in self.feeds.items() if isinstance(feed.images, Video)}
        return self.remarks + (() if self.offsets else timecode_advice(videos)) + sentences(gaps)

    def cameras_at(self, frame: int) -> tuple[Camera, ...]:
        """Those that have the frame. One that lacks a mask which most have sits it out too, unless it has a plate."""
        feeds = [feed for feed in self.feeds.values() if feed.has(frame)]
        masked = sum(feed.mask(frame) is not None for feed in feeds)
        if masked >= MIN_CAMERAS and 2 * masked > len(feeds):
            feeds = [feed for feed in feeds if feed.mask(frame) or feed.plate or not feed.masks]
        return tuple(feed.camera for feed in feeds)

    def is_video(self, camera_name: str) -> bool:
        return isinstance(self.feeds[camera_name].images, Video)

    def own_frame(self, camera_name: str, frame: int) -> int:
        """The frame's number in the camera's own footage."""
        return frame + self.feeds[camera_name].offset

    def image_path(self, camera_name: str, frame: int) -> Path:
        return self.feeds[camera_name].images.path(self.own_frame(camera_name, frame))

    def mask_path(self, camera_name: str, frame: int) -> Path | None:
        mask = self.feeds[camera_name].mask(frame)
        return mask[0].path(mask[1]) if mask else None

    def read_shot(self, camera: Camera, frame: int) -> Shot:
        feed = self.feeds[camera.name]
        with _naming(camera, frame):
            if not feed.has(frame):
                raise PointSplatError(f"the footage of {self.image_path(camera.name, frame)} has no such frame.")
            footage, number = feed.image(frame)
            mask, plate = (
                part[0].read(part[1]) if part else None for part in (feed.mask(frame), feed.clean_plate(frame))
            )
            shot = Shot(camera, frame, footage.read(number), mask, plate, feed.bars)
            if sum(len(part.data) for part in shot.parts) > MAX_FILE_BYTES:
                raise PointSplatError(f"{shot.image.name} and its mask are past the limit of {MAX_FILE_BYTES:,} bytes.")
        return shot

    def fingerprint(self, frame: int) -> str:
        """Changes with whatever the frame is made from, but not when the capture is copied. It decodes nothing."""
        cameras = self.cameras_at(frame)
        digest = hashlib.sha256(_describe(cameras))
        for feed in (self.feeds[camera.name] for camera in cameras):
            # Masks are small and get painted over by hand, so every byte of them counts.
            for part, whole in (feed.image(frame), False), (feed.mask(frame), True), (feed.clean_plate(frame), False):
                digest.update(b"|")
                with suppress(OSError):  # reading the shot will say so
                    digest.update(part[0].fingerprint(part[1], whole) if part else b"")
        return digest.hexdigest()[:16]

    def digest(self, frame: int) -> str:
        """Tells captures apart wherever they are stored. It covers an image, since one rig shoots many captures."""
        if self.origin:
            return self.origin.digest(frame if frame in self.origin.frames else self.origin.frames[0])
        feed = next((feed for feed in self.feeds.values() if feed.has(frame)), self.feeds[self.cameras[0].name])
        with _naming(feed.camera, frame):
            images = feed.images
            image = images.fingerprint(frame) if isinstance(images, Video) else images.read(frame).data
        return hashlib.sha256(_describe(self.cameras) + image).hexdigest()[:16]

    def with_offsets(self, offsets: Mapping[str, int]) -> "Capture":
        """A camera's own frame n + offset becomes the capture's frame n. The cameras not named have none."""
        self._check_names(offsets)
        return self._derived(replace(feed, offset=int(offsets.get(name, 0))) for name, feed in self.feeds.items())

    def without(self, camera_names: Iterable[str]) -> "Capture":
        left_out = self._check_names(camera_names)
        return self._derived(feed for name, feed in self.feeds.items() if name not in left_out)

    def with_cameras(self, cameras: Iterable[Camera]) -> "Capture":
        """Replaces the cameras of the same names."""
        edited = {camera.name: camera for camera in cameras}
        self._check_names(edited)
        return self._derived(replace(feed, camera=edited.get(name, feed.camera)) for name, feed in self.feeds.items())

    def _check_names(self, camera_names: Iterable[str]) -> set[str]:
        names = set(camera_names)
        if unknown := names.difference((self.origin or self).feeds):
            raise PointSplatError(f"{self.root} has no camera {min(unknown)}: it has {listed(list(self.feeds))}.")
        return names

    def _derived(self, feeds: Iterable[Feed]) -> "Capture":
        return _checked(replace(self, feeds={feed.camera.name: feed for feed in feeds}, origin=self.origin or self))


def open_capture(path: Path | str, calibration: Path | str | None = None) -> Capture:
    """Opens a capture folder or its calibration file, or a folder of footage whose `calibration` is elsewhere."""
    path = Path(os.path.normpath(Path(path).absolute()))
    rig = read_calibration(Path(calibration or path))
    if not rig.simultaneous:
        raise PointSplatError(f"{path} was filmed by one moving camera: a capture needs several that film together.")
    if calibration:  # any files that it names are those that it was made from
        rig = replace(rig, root=path, stations=tuple(replace(s, image=None, mask=None) for s in rig.stations))
    return _open(rig, path)


def open_footage(folder: Path | str, cameras: Sequence[Camera | Station], fps: float | None = None) -> Capture:
    """Opens footage that has no calibration file. It is found by the cameras' names."""
    stations = tuple(each if isinstance(each, Station) else Station(each) for each in cameras)
    if not 0 < len(stations) == len({station.camera.name for station in stations}) <= MAX_CAMERAS:
        raise PointSplatError(f"The footage in {folder} needs 1 to {MAX_CAMERAS:,} cameras, each with its own name.")
    rig = Rig(stations, Path(folder).absolute(), fps)
    return _open(rig, rig.root)


def _open(rig: Rig, opened: Path) -> Capture:
    if (legible := str(opened).encode(errors="replace").decode()) != str(opened):
        raise PointSplatError(f"The path {legible} is not UTF-8: rename it.")
    finds, remarks, feeds = find_footage(rig, opened), dict[str, list[str]](), {}
    for station in rig.stations:
        name = station.camera.name
        if images := finds.images.get(name):
            feeds[name] = open_feed(station, images, finds.masks.get(name), finds.plates.get(name), remarks)
        else:
            remarks.setdefault("There is no footage, so the camera is left out", []).append(name)
    feeds, rate = pair_masks(feeds, remarks), _video_rate(feeds.values(), remarks)
    notices = (*rig.notices, *finds.notices, *sentences(remarks))
    return _checked(Capture(finds.root, feeds, rig.fps or rate or DEFAULT_FPS, rig.metres_per_unit, rig.up, notices))


def _video_rate(feeds: Iterable[Feed], remarks: dict[str, list[str]]) -> float | None:
    rates = {feed.camera.name: feed.images.fps for feed in feeds if isinstance(feed.images, Video)}
    if not rates:
        return None
    usual = sorted(rates.values())[len(rates) // 2]
    for name, rate in rates.items():
        rivalry = f"runs at {rate:.5g} frames a second and others at {usual:.5g}"
        if abs(rate - usual) > 0.1 * usual:
            raise PointSplatError(f"The video of camera {name} {rivalry}: convert them to one rate.")
        if abs(rate - usual) > 0.0005 * usual:
            remarks.setdefault(f"The video {rivalry}, so it will drift out of step", []).append(name)
    return usual


def _checked(capture: Capture) -> Capture:
    if not capture.frames:
        raise PointSplatError(f"The cameras of {capture.root} have no frame in common: check their frame offsets.")
    return capture


def _describe(cameras: Iterable[Camera]) -> bytes:
    rig = [
        [round(float(v), 4) + 0.0 for v in (c.fx, c.fy, c.cx, c.cy, *c.to_world.flat)] + [c.lens] * bool(c.lens)
        for c in cameras
    ]
    return repr(rig).encode()


@contextmanager
def _naming(camera: Camera, frame: int) -> Iterator[None]:
    where = f"Camera {camera.name}, frame {frame}"
    try:
        yield
    except OSError as error:
        raise PointSplatError(f"{where}: cannot read {error.filename} ({error.strerror}).") from error
    except PointSplatError as error:
        raise PointSplatError(f"{where}: {error}") from error
