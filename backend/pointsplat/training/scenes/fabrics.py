"""Procedural textures that tile."""

import colorsys

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pointsplat.training.scenes.noise import clouds, log_uniform, pick

SIDE = 256
SHAPE = (SIDE, SIDE)
TILE = 0.6  # metres
HAIR_COLOURS = [
    (22, 19, 18),
    (38, 28, 24),
    (70, 48, 34),
    (115, 80, 50),
    (185, 150, 100),
    (130, 62, 35),
    (165, 162, 158),
]


def dye(rng: Generator) -> NDArray:
    """A colour [3] as clothes have them: often dark, neutral or blue."""
    hue, saturation, value = rng.random(3)
    match pick(rng, {"dark": 2.4, "neutral": 2, "blue": 1.3, "muted": 2.3, "bright": 2}):
        case "dark":
            saturation, value = saturation * 0.4, 0.04 + value * 0.16
        case "neutral":
            saturation, value = saturation * 0.1, min(0.3 + value * 0.8, 0.93)
        case "blue":
            hue, saturation, value = 0.57 + hue * 0.08, 0.25 + saturation * 0.4, 0.2 + value * 0.5
        case "muted":
            saturation, value = 0.15 + saturation * 0.4, 0.25 + value * 0.55
        case _:
            saturation, value = 0.5 + saturation * 0.45, 0.45 + value * 0.5
    return np.array(colorsys.hsv_to_rgb(hue, saturation, value), np.float32) * 255


def fabric(rng: Generator) -> NDArray:
    patterns = {"plain": _plain, "stripes": _stripes, "plaid": _plaid, "print": _print, "logo": _logo, "camo": _camo}
    colours = patterns[pick(rng, {"plain": 48, "stripes": 10, "plaid": 13, "print": 10, "logo": 13, "camo": 6})](rng)
    return _bytes(colours * _wear(rng)[..., None])


def strands(rng: Generator) -> NDArray:
    colour = np.array(HAIR_COLOURS[min(rng.integers(7), rng.integers(9))]) * rng.uniform(0.8, 1.2)
    shade = 0.16 * clouds(rng, SHAPE, (50, 2)) + 0.14 * clouds(rng, SHAPE, (70, 9)) + 0.1 * clouds(rng, SHAPE, 40)
    return _bytes(np.exp(shade * rng.uniform(0.5, 1.3))[..., None] * colour)


def recoloured(rng: Generator, texture: NDArray) -> NDArray:
    """An avatar's own texture, with everything that is not the colour of skin dyed and worn."""
    skin = cv2.inRange(cv2.cvtColor(texture, cv2.COLOR_RGB2HSV), (0, 35, 25), (19, 255, 255))
    mixing = np.eye(3)[rng.permutation(3)] * np.exp(rng.normal(0, 0.12, (3, 1)) + rng.normal(0, 0.25))
    dyed = cv2.transform(texture, np.column_stack([mixing, dye(rng) * rng.uniform(0, 0.35)]))
    wear = cv2.resize(cv2.merge([np.tile(_bytes(128 * _wear(rng)), (2, 2))] * 3), texture.shape[:2])
    return cv2.copyTo(texture, skin, cv2.multiply(dyed, wear, scale=1 / 128))


def _bytes(colours: NDArray) -> NDArray:
    return np.clip(colours + 0.5, 0, 255).astype(np.uint8)


def _wear(rng: Generator) -> NDArray:
    """Weave, fading, seams, and wrinkles too fine for the mesh, as a factor [S, S]."""
    strength, falloff = log_uniform(rng, 0.006, 0.07), rng.uniform(-0.4, 0.4)
    shade = sum(strength * (size / 5) ** falloff * clouds(rng, SHAPE, size) for size in (1.5, 4, 12, 40))
    ridges = np.abs(clouds(rng, SHAPE, rng.permutation([rng.uniform(8, 20), rng.uniform(30, 70)])))
    patches = np.clip(clouds(rng, SHAPE, 60) + 0.4, 0, 1.5)
    shade -= rng.uniform(0, 0.22) * patches * np.exp(-4 * ridges)
    for _ in range(rng.integers(3)):
        x, y, width, height = (int(value) for value in rng.integers([0, 0, 30, 30], [SIDE, SIDE, 200, 200]))
        shade += cv2.rectangle(np.zeros(SHAPE, np.float32), (x, y), (x + width, y + height), [1]) * rng.normal(
            -0.1, 0.15
        )
    return np.exp(shade)


def _plain(rng: Generator) -> NDArray:
    return np.tile(dye(rng), (SIDE, SIDE, 1))


def _bands(rng: Generator) -> NDArray:
    """A row [S, 3] of repeating coloured bands."""
    palette, count = np.array([dye(rng) for _ in range(rng.integers(2, 5))]), rng.choice([2, 2, 4, 6, 8])
    phase = np.linspace(0, round(log_uniform(rng, 3, 96 / count)), SIDE * 4, endpoint=False) % 1
    band = np.searchsorted(np.cumsum(rng.dirichlet(np.full(count, 2.0))), phase)
    return palette[band % len(palette)].reshape(SIDE, 4, 3).mean(1)


def _stripes(rng: Generator) -> NDArray:
    return np.broadcast_to(np.expand_dims(_bands(rng), int(rng.integers(2))), (SIDE, SIDE, 3))


def _plaid(rng: Generator) -> NDArray:
    row = _bands(rng)
    return (row[None] + row[:, None]) / 2 if rng.random() < 0.6 else np.sqrt(row[None] * row[:, None])


def _print(rng: Generator) -> NDArray:
    repeats = int(rng.choice([1, 2, 4, 8]))
    side, palette = SIDE // repeats, [dye(rng).tolist() for _ in range(rng.integers(1, 4))]
    cell, size = _bytes(_plain(rng)[:side, :side]), log_uniform(rng, 2, side / 5)
    for number in range(min(int(rng.uniform(0.03, 0.15) * (side / size) ** 2) + 1, 250)):
        oval = rng.uniform(0, side, 2).tolist(), (size * rng.uniform(0.6, 2.5, 2)).tolist(), rng.uniform(0, 180)
        cv2.ellipse(cell, oval, palette[number % len(palette)], int(rng.choice([-1, -1, 1])), cv2.LINE_AA)
    return np.tile(cell, (repeats, repeats, 1))


def _logo(rng: Generator) -> NDArray:
    cloth = _bytes(_plain(rng))
    for _ in range(rng.integers(1, 5)):
        corner, colour = rng.integers(20, SIDE - 60, 2).tolist(), dye(rng).tolist()
        if rng.random() < 0.3:
            cv2.fillPoly(cloth, [(corner + rng.integers(-20, 60, (5, 2))).astype(np.int32)], colour, cv2.LINE_AA)
        else:
            word = "".join(rng.choice(list("ABCDEGHKMNORSTUaeinos0123578"), rng.integers(2, 7)))
            cv2.putText(cloth, word, corner, int(rng.integers(5)), log_uniform(rng, 0.4, 2), colour, 2, cv2.LINE_AA)
    return np.rot90(cloth, int(rng.integers(4)))


def _camo(rng: Generator) -> NDArray:
    cloth, size, sharpness = _plain(rng), log_uniform(rng, 3, 35), log_uniform(rng, 0.7, 8)
    for _ in range(rng.integers(1, 4)):
        cloth += np.clip((clouds(rng, SHAPE, size) - 0.3) * sharpness, 0, 1)[..., None] * (dye(rng) - cloth)
    return cloth
