"""One training scene from one seed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from pointsplat.capture.camera import Camera
from pointsplat.footage.view import View
from pointsplat.training.scenes.avatars import Avatar
from pointsplat.training.scenes.distance import Distance
from pointsplat.training.scenes.flaws import Flaws, miscalibrated, photographed, random_flaws
from pointsplat.training.scenes.lighting import random_lights
from pointsplat.training.scenes.noise import waves
from pointsplat.training.scenes.raster import Stage, build_stage, covered_pixels, render
from pointsplat.training.scenes.rigs import camera_count, novel_cameras, pixel_density, random_rig
from pointsplat.training.scenes.subjects import random_subject

MOST_PIXELS = 80_000  # of the subject, in one view
FLAWLESS = 0.3  # of scenes
MAIMED = 0.12  # of scenes: one mask lacks a large part


@dataclass(frozen=True, eq=False)
class Scene:
    """In metres, +Z up."""

    inputs: list[View]  # whole frames with their flaws; the subject may be out of some
    targets: list[View]  # flawless novel views, cropped; colour is not multiplied by the mask
    distance: Distance


def generate_scene(avatars: Sequence[Avatar], seed: int, *, cameras: int | None = None, clean: bool = False) -> Scene:
    """`clean` gives one person, a ring and no flaws. A seed's subject and lights do not depend on `cameras`."""
    look, rng, luck = np.random.default_rng(seed).spawn(3)
    stage = build_stage(random_subject(look, avatars, alone=clean), random_lights(look))
    points = stage.vertices[:: 1 + len(stage.vertices) // 8000]
    count = cameras or camera_count(rng)
    density = pixel_density(rng, count)
    rig = [_affordable(stage, camera) for camera in random_rig(rng, points, count, density, clean)]
    density = float(np.median([camera.fx / np.linalg.norm(camera.position - points.mean(0)) for camera in rig]))
    targets = [render(stage, _affordable(stage, camera)) for camera in novel_cameras(rng, points, rig, density)]
    inputs = _inputs(luck, stage, rig, flawless=clean or luck.random() < FLAWLESS)
    return Scene(inputs, [view.cropped(*view.subject_box(2)) for view in targets], stage.distance)


def _affordable(stage: Stage, camera: Camera) -> Camera:
    scale = (MOST_PIXELS / max(covered_pixels(stage, camera), 1)) ** 0.5
    return camera if scale >= 1 else camera.resized(int(camera.width * scale), int(camera.height * scale))


def _inputs(rng: Generator, stage: Stage, rig: list[Camera], flawless: bool) -> list[View]:
    flaws = Flaws() if flawless else random_flaws(rng)
    maimed = rng.integers(len(rig)) if not flawless and rng.random() < MAIMED / (1 - FLAWLESS) else None
    motion = np.stack([waves(rng, stage.vertices, 1.5, 3) for _ in range(3)], axis=1) ** 3 / 8 if flaws.sync else 0
    views = []
    for number, camera in enumerate(rig):
        moment = replace(stage, vertices=stage.vertices + motion * rng.normal(0, flaws.sync)) if flaws.sync else stage
        view = replace(render(moment, miscalibrated(rng, camera, flaws.calibration)), camera=camera)
        views.append(photographed(rng, view, flaws, number == maimed))
    return views
