"""A software rasteriser with supersampled coverage and mip-mapped textures."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from pointsplat.capture.camera import Camera
from pointsplat.footage.view import View
from pointsplat.training.scenes.distance import Distance, signed_distance
from pointsplat.training.scenes.lighting import Lights, illumination
from pointsplat.training.scenes.mesh import Mesh, edges_of, metres_per_uv, neighbour_mean, unit, vertex_normals

SAMPLES = 3  # per pixel, each way
MIP_LEVELS = 5
NEAR = 0.05  # metres


@dataclass(frozen=True, eq=False)
class Stage:
    """Everything in a scene, merged and lit."""

    vertices: NDArray  # [V, 3]
    normals: NDArray  # [V, 3]
    light: NDArray  # [V, 3]
    faces: NDArray  # [F, 3]
    uv: NDArray  # [F, 3, 2]
    texel_sizes: NDArray  # [F], metres
    first_mips: NDArray  # [F], rows of `mips`
    mips: NDArray  # [M, 2], each level's start in `texels` and its side
    texels: NDArray  # [T, 3]
    lights: Lights
    distance: Distance


def build_stage(meshes: Sequence[Mesh], lights: Lights) -> Stage:
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
    vertices = np.concatenate([mesh.vertices for mesh in meshes])
    faces = np.concatenate([mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)]).astype(np.uint32)
    uv = np.concatenate([mesh.uv for mesh in meshes], dtype=np.float32)
    owners = np.repeat(np.arange(len(meshes)), [len(mesh.faces) for mesh in meshes])
    levels = [level for mesh in meshes for level in _mip_levels(mesh.texture)]
    sides = np.array([len(level) for level in levels])
    normals, distance = vertex_normals(vertices, faces), signed_distance(vertices, faces)
    light = illumination(vertices, normals, distance, lights)
    # Shadows are sampled at whole voxels, which would speckle the surface.
    light = neighbour_mean(edges_of(faces), len(vertices)) @ light * 0.5 + light * 0.5
    light *= np.concatenate([mesh.tint for mesh in meshes])
    texel_sizes = metres_per_uv(vertices, faces, uv) / sides[owners * MIP_LEVELS]
    mips = np.stack([np.cumsum(sides**2) - sides**2, sides], axis=1)
    texels = np.concatenate([level.reshape(-1, 3) for level in levels])
    return Stage(vertices, normals, light, faces, uv, texel_sizes, owners * MIP_LEVELS, mips, texels, lights, distance)


def _mip_levels(texture: NDArray) -> list[NDArray]:
    levels = [texture]
    while len(levels) < MIP_LEVELS:
        side = max(len(levels[-1]) // 2, 1)
        levels.append(cv2.resize(levels[-1], (side, side), interpolation=cv2.INTER_AREA))
    return levels


def render(stage: Stage, camera: Camera) -> View:
    """The subject's own colour, not multiplied by its coverage, and that coverage."""
    image = np.zeros((camera.height, camera.width, 3), np.uint8)
    mask = np.zeros(image.shape[:2], np.uint8)
    screen, (left, top, right, bottom) = _project(stage.vertices, camera, SAMPLES)
    if right > left and bottom > top:
        window = np.s_[top:bottom, left:right]
        seen, nearness = _rasterise(screen, stage.faces, (right - left) * SAMPLES, (bottom - top) * SAMPLES)
        shading = np.column_stack([stage.light, _sheen(stage, camera)])
        texturing = stage.uv, stage.texel_sizes * camera.fx, stage.first_mips, stage.mips, stage.texels
        image[window], mask[window] = _resolve(seen, nearness, screen, stage.faces, shading, texturing)
    return View(camera, image, mask)


def covered_pixels(stage: Stage, camera: Camera) -> float:
    """A quick estimate of how many pixels the subject covers."""
    small = camera.resized(camera.width // 8, camera.height // 8)
    return len(faces_seen(stage.vertices, stage.faces, small)) * (camera.fx / small.fx) * (camera.fy / small.fy)


def faces_seen(vertices: NDArray, faces: NDArray, camera: Camera) -> NDArray:
    """The face [N] at the centre of each pixel that has one."""
    screen, (left, top, right, bottom) = _project(vertices, camera, 1)
    seen, _ = _rasterise(screen, faces, max(right - left, 0), max(bottom - top, 0))
    return seen[seen > 0] - 1


def _sheen(stage: Stage, camera: Camera) -> NDArray:
    lights = stage.lights
    if not lights.sheen:
        return np.zeros(len(stage.vertices))
    halfway = unit(unit(camera.position - stage.vertices[::50].mean(0)) + lights.directions)
    alignment = (halfway @ stage.normals.T).max(0).astype(np.float32)
    return 255 * lights.sheen * np.exp(np.float32(lights.gloss) * (alignment - 1))


def _project(vertices: NDArray, camera: Camera, samples: int) -> tuple[NDArray, tuple[int, int, int, int]]:
    """Vertices as x, y and 1 / depth [V, 3] on the sample grid of the window that they cover, and that window."""
    lens = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    return _to_window(vertices, lens @ camera.from_world[:3], camera.width, camera.height, samples)


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _to_window(
    vertices: NDArray, matrix: NDArray, width: int, height: int, samples: int
) -> tuple[NDArray, tuple[int, int, int, int]]:
    screen = np.empty((len(vertices), 3))
    left, top, right, bottom = width, height, 0, 0
    for i in range(len(vertices)):
        for row in range(3):
            screen[i, row] = matrix[row, 3]
            for axis in range(3):
                screen[i, row] += matrix[row, axis] * vertices[i, axis]
        nearness = 1 / screen[i, 2] if screen[i, 2] > NEAR else 0.0
        x, y = screen[i, 0] * nearness, screen[i, 1] * nearness
        screen[i, 0], screen[i, 1], screen[i, 2] = x, y, nearness
        if nearness > 0:
            left, top, right, bottom = (
                min(left, int(x)),
                min(top, int(y)),
                max(right, int(x) + 1),
                max(bottom, int(y) + 1),
            )
    left, top = max(left, 0), max(top, 0)
    for i in range(len(vertices)):
        screen[i, 0], screen[i, 1] = (screen[i, 0] - left) * samples - 0.5, (screen[i, 1] - top) * samples - 0.5
    return screen, (left, top, min(right, width), min(bottom, height))


@numba.njit(cache=True, error_model="numpy", inline="always")
def _corner_weights(screen: NDArray, a: int, b: int, c: int, x: float, y: float) -> tuple[float, float, float]:
    """Twice the areas opposite each corner: all positive where the point is on a face that looks at the camera."""
    ax, ay, bx, by = screen[a, 0] - x, screen[a, 1] - y, screen[b, 0] - x, screen[b, 1] - y
    cx, cy = screen[c, 0] - x, screen[c, 1] - y
    return cx * by - cy * bx, ax * cy - ay * cx, bx * ay - by * ax


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _rasterise(screen: NDArray, faces: NDArray, width: int, height: int) -> tuple[NDArray, NDArray]:
    """The number, from 1, of the face that each sample sees, and its 1 / depth."""
    seen, nearness = np.zeros((height, width), np.uint32), np.zeros((height, width), np.float32)
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, ay, az, bx, by, bz = screen[a, 0], screen[a, 1], screen[a, 2], screen[b, 0], screen[b, 1], screen[b, 2]
        cx, cy, cz = screen[c, 0], screen[c, 1], screen[c, 2]
        area = (cx - ax) * (by - ay) - (cy - ay) * (bx - ax)
        if area <= 1e-9 or min(az, bz, cz) == 0:
            continue
        left, right = max(int(np.ceil(min(ax, bx, cx))), 0), min(int(np.floor(max(ax, bx, cx))) + 1, width)
        slope = ((cy - by) * az + (ay - cy) * bz + (by - ay) * cz) / area
        for y in range(max(int(np.ceil(min(ay, by, cy))), 0), min(int(np.floor(max(ay, by, cy))) + 1, height)):
            u, v, w = _corner_weights(screen, a, b, c, left, y)
            z = (u * az + v * bz + w * cz) / area
            for x in range(left, right):
                at = np.uint32(y), np.uint32(x)
                wins = (min(u, v, w) >= 0) & (z > nearness[at])
                seen[at], nearness[at] = (face + 1 if wins else seen[at]), (z if wins else nearness[at])
                u, v, w, z = u + cy - by, v + ay - cy, w + by - ay, z + slope
    return seen, nearness


@numba.njit(cache=True, fastmath=True, inline="always")
def _texel(texels: NDArray, start: int, side: int, u: float, v: float) -> tuple[float, float, float]:
    """A bilinear, wrapping look-up in one mip level."""
    x, y = (u + 64) * side - 0.5, (v + 64) * side - 0.5  # Whole repeats keep these positive.
    red = green = blue = 0.0
    for row in (int(y), int(y) + 1):
        for column in (int(x), int(x) + 1):
            at = np.uint64(start + (row & (side - 1)) * side + (column & (side - 1)))
            share = (1 - abs(x - column)) * (1 - abs(y - row))
            red, green, blue = red + share * texels[at, 0], green + share * texels[at, 1], blue + share * texels[at, 2]
    return red, green, blue


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _resolve(
    seen: NDArray, nearness: NDArray, screen: NDArray, faces: NDArray, shading: NDArray, texturing: tuple
) -> tuple[NDArray, NDArray]:
    """Shades every covered sample of a pixel on an outline, and only a diamond of four elsewhere."""
    height, width = seen.shape[0] // SAMPLES, seen.shape[1] // SAMPLES
    image, mask = np.zeros((height, width, 3), np.uint8), np.zeros((height, width), np.uint8)
    (uv, texel_sizes, first_mips, mips, texels), colour = texturing, np.zeros(3)
    for row, column in np.ndindex(height, width):
        covered, shaded = 0, 0
        for sample in range(SAMPLES**2):
            covered += seen[row * SAMPLES + sample // SAMPLES, column * SAMPLES + sample % SAMPLES] != 0
        if covered == 0:
            continue
        colour[0] = colour[1] = colour[2] = 0.0
        for sample in range(SAMPLES**2):
            y, x = row * SAMPLES + sample // SAMPLES, column * SAMPLES + sample % SAMPLES
            if seen[y, x] == 0 or (covered == SAMPLES**2 and sample % 2 == 0):
                continue
            face = np.uint32(seen[y, x] - 1)
            a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
            p, q, r = _corner_weights(screen, a, b, c, x, y)
            p, q, r = p * screen[a, 2], q * screen[b, 2], r * screen[c, 2]
            p, q, r = p / (p + q + r), q / (p + q + r), r / (p + q + r)
            pixels = texel_sizes[face] * nearness[y, x]  # covered by one texel
            mip = first_mips[face] + (pixels < 0.3) + (pixels < 0.15) + (pixels < 0.075) + (pixels < 0.0375)
            u = p * uv[face, 0, 0] + q * uv[face, 1, 0] + r * uv[face, 2, 0]
            v = p * uv[face, 0, 1] + q * uv[face, 1, 1] + r * uv[face, 2, 1]
            albedo = _texel(texels, mips[mip, 0], mips[mip, 1], u, v)
            sheen = p * shading[a, 3] + q * shading[b, 3] + r * shading[c, 3]
            for k in range(3):
                colour[k] += albedo[k] * (p * shading[a, k] + q * shading[b, k] + r * shading[c, k]) + sheen
            shaded += 1
        for k in range(3):
            image[row, column, k] = min(max(colour[k] / shaded + 0.5, 0.0), 255.0)
        mask[row, column] = 255 * covered / SAMPLES**2 + 0.5
    return image, mask
