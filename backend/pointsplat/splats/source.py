"""Recognising the capture that a take was made from, after it has been moved, retouched or recalibrated."""

from contextlib import suppress

from pointsplat.capture.capture import Capture
from pointsplat.errors import PointSplatError
from pointsplat.splats.digest import digest
from pointsplat.splats.manifest import Source


def source_of(capture: Capture, frame: int) -> Source:
    cameras = _poses(capture), _calibrations(capture), capture.offsets
    return Source(str(capture.root.resolve()), frame, capture.digest(frame), _images(capture, frame), *cameras)


def has_footage_of(source: Source, capture: Capture) -> bool:
    """One rig shoots many captures, so the images decide."""
    images = _images(capture, source.frame)
    if images.keys() & source.images.keys():
        return _mostly_equal(source.images, images)
    with suppress(PointSplatError):  # format 1 knows only the first camera's, and cameras may have been renamed
        return source.frame in capture.frames and source.digest == capture.digest(source.frame)
    return False


def has_rig_of(source: Source, capture: Capture) -> bool:
    """Correcting a few cameras leaves the coordinates as they were, but a new calibration may not."""
    return not source.poses or _mostly_equal(source.poses, _poses(capture))


def is_adjusted(source: Source, capture: Capture) -> bool:
    """Whether any camera has since been corrected, offset, left out or added."""
    now = _calibrations(capture), capture.offsets
    return bool(source.calibrations) and (source.calibrations, source.offsets) != now


def adjustment(source: Source, capture: Capture) -> str:
    """A digest of the cameras, if they are adjusted."""
    if not is_adjusted(source, capture):
        return ""
    return digest(sorted(_calibrations(capture).items()), sorted(capture.offsets.items()))


def corrected_cameras(source: Source, capture: Capture) -> set[str]:
    return {name for name, now in _calibrations(capture).items() if source.calibrations.get(name, now) != now}


def _images(capture: Capture, frame: int) -> dict[str, str]:
    images = {}
    for name, feed in (capture.origin or capture).feeds.items():
        with suppress(OSError):
            if feed.has(frame):
                images[name] = digest(feed.images.fingerprint(frame))
    return images


def _poses(capture: Capture) -> dict[str, str]:
    return {camera.name: digest((camera.to_world.round(4) + 0.0).tolist()) for camera in capture.cameras}


def _calibrations(capture: Capture) -> dict[str, str]:
    poses = _poses(capture)
    return {
        c.name: digest(poses[c.name], [f"{v:.2f}" for v in (c.fx, c.fy, c.cx, c.cy)], repr(c.lens))
        for c in capture.cameras
    }


def _mostly_equal(ours: dict[str, str], theirs: dict[str, str]) -> bool:
    shared = ours.keys() & theirs.keys()
    return 2 * sum(ours[name] == theirs[name] for name in shared) > len(shared)
