"""Random camera rigs around a subject, and novel views between their cameras."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pointsplat.capture.camera import Camera, look_at
from pointsplat.training.scenes.mesh import unit
from pointsplat.training.scenes.noise import log_uniform, pick
from pointsplat.training.scenes.poses import turn

PERSON = 1.75  # metres
CLEARANCE = 0.6  # metres between a camera and the subject, at least
ASPECTS = (1, 1, 4 / 3, 16 / 9, 3 / 4, 9 / 16)
TARGETS = 4


def camera_count(rng: Generator) -> int:
    low, high = ((4, 5), (6, 10), (11, 16), (17, 32))[rng.choice(4, p=[0.1, 0.65, 0.15, 0.1])]
    return 8 if low == 6 and rng.random() < 0.3 else int(rng.integers(low, high + 1))


def pixel_density(rng: Generator, count: int) -> float:
    """Pixels a metre, at the subject."""
    height = rng.uniform(330, 560) if rng.random() < 0.8 else rng.uniform(230, 650)
    return max(height * min(1, (10 / count) ** 0.45), 200) / PERSON


def random_rig(rng: Generator, points: NDArray, count: int, density: float, clean: bool) -> list[Camera]:
    """Cameras around the subject's points [N, 3]."""
    layouts = {"ring": 4, "gap": 2, "tiers": 2, "dome": 1.5 if count < 12 else 8}
    directions = _directions(rng, "ring" if clean else pick(rng, layouts), count)
    tight = not clean and rng.random() < (0.19 if count < 12 else 0.45)
    disorder = 0 if clean else rng.choice([0, 0.4, 1])
    centre = _centre(points) + rng.normal(0, [0.3, 0.3, 0.15] if tight else 0.06)
    radius, aspect, mixed = log_uniform(rng, 1.3, 3 if tight else 5), rng.choice(ASPECTS), rng.random() < 0.2
    cameras = []
    for number, direction in enumerate(directions):
        position = _stand_back(points, centre, direction, radius * np.exp(rng.normal(0, 0.12 * disorder)))
        # In a large rig, some cameras watch another part of the stage altogether.
        stray = 0.45 * radius if tight and count > 8 and rng.random() < 0.25 else 0.1 * disorder + 0.2 * tight
        pose = look_at(position, centre + rng.normal(0, stray, 3))
        pose[:3, :3] = pose[:3, :3] @ turn(z=rng.normal(0, 3 * disorder))
        focal = density * np.linalg.norm(position - centre) * np.exp(rng.normal(0, 0.08 * disorder))
        camera = Camera(f"{number:02}", 0, 0, focal, focal, 0, 0, pose)
        fill = rng.uniform(0.55, 1.05) if tight else rng.uniform(1.06, 1.25)
        cameras.append(_framed(rng, camera, points, rng.choice(ASPECTS) if mixed else aspect, fill, density))
    return cameras


def novel_cameras(rng: Generator, points: NDArray, rig: list[Camera], density: float) -> list[Camera]:
    """Cameras that see the whole subject: the last from well above or below, the others between the rig's."""
    centre, cameras = _centre(points), []
    offsets = np.array([camera.position for camera in rig]) - centre
    directions = unit(offsets)
    for number in range(TARGETS):
        first = rng.integers(len(rig))
        second = np.argsort(-directions @ directions[first])[min(int(rng.integers(1, 3)), len(rig) - 1)]
        direction = directions[first] + log_uniform(rng, 0.5, 2) * directions[second] + rng.normal(0, 0.2, 3)
        if number == TARGETS - 1:
            direction = _on_sphere(
                rng.uniform(0, 360), rng.uniform(40, 80) if rng.random() < 0.7 else -rng.uniform(25, 60)
            )
        position = _stand_back(points, centre, unit(direction), max(float(np.linalg.norm(offsets[first])), 2.0), 1.2)
        focal = density * float(np.linalg.norm(position - centre))
        camera = Camera(f"novel{number}", 0, 0, focal, focal, 0, 0, look_at(position, centre))
        pixels = camera.project(points)[:, :2]
        low, high = np.floor(pixels.min(0)).astype(int) - 24, np.ceil(pixels.max(0)).astype(int) + 24
        cameras.append(camera.cropped(*low.tolist(), *(high - low).tolist()))
    return cameras


def _centre(points: NDArray) -> NDArray:
    return (points.min(0) + points.max(0)) / 2


def _on_sphere(azimuth: NDArray | float, elevation: NDArray | float) -> NDArray:
    around, up = np.radians(azimuth), np.radians(elevation)
    return np.stack([np.cos(around) * np.cos(up), np.sin(around) * np.cos(up), np.sin(up)], axis=-1)


def _directions(rng: Generator, layout: str, count: int) -> NDArray:
    index, jitter = np.arange(count), rng.choice([0, 0.1, 0.25])
    step = 360 / count if layout != "gap" else min((360 - rng.uniform(70, 120)) / max(count - 1, 1), 360 / count)
    azimuths = (index + rng.normal(0, jitter, count)) * step
    elevations = rng.uniform(-4, 24) * rng.random() ** 0.5 + rng.normal(0, 25 * jitter, count)
    if layout == "tiers":
        elevations += np.where(index % 2, rng.uniform(12, 35), rng.uniform(-22, 0))
    if layout == "dome":
        azimuths = index * 137.5 + rng.normal(0, 40 * jitter, count)
        elevations = np.degrees(np.arcsin(np.linspace(rng.uniform(-0.3, 0.1), rng.uniform(0.55, 0.95), count)))
    return _on_sphere(azimuths + rng.uniform(0, 360), elevations)


def _stand_back(points: NDArray, centre: NDArray, direction: NDArray, radius: float, gap: float = CLEARANCE) -> NDArray:
    return centre + direction * max(radius, ((points - centre) @ direction).max() + gap)


def _framed(rng: Generator, camera: Camera, points: NDArray, aspect: float, fill: float, density: float) -> Camera:
    """Gives the camera a frame of `fill` times the size that just holds the subject."""
    reach = np.abs(camera.project(points)[:, :2]).max(0)
    height = 2 * max(reach[1], reach[0] / aspect) + 12
    if fill < 1.06:  # A frame that is too tight suits one person, however far the group spreads.
        height = min(height, 1.15 * PERSON * density / min(aspect, 1) ** 0.5)
    shrink = min(1, 1100 / (height * fill * max(aspect, 1)))
    size = np.maximum(np.rint(height * fill * shrink * np.array([aspect, 1])), 64)
    cx, cy = size * (0.5 + rng.uniform(-0.025, 0.025, 2))
    focal = float(camera.fx * shrink)
    return replace(camera, width=int(size[0]), height=int(size[1]), fx=focal, fy=focal, cx=float(cx), cy=float(cy))
