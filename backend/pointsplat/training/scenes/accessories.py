"""Hair, hats, bags, and things to hold or sit on."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pointsplat.training.scenes.fabrics import fabric, strands
from pointsplat.training.scenes.figures import Figure
from pointsplat.training.scenes.mesh import Mesh, unit
from pointsplat.training.scenes.noise import pick
from pointsplat.training.scenes.poses import turn
from pointsplat.training.scenes.shapes import ball, block, lathe, lumpy, rod, tube
from pointsplat.training.scenes.skeleton import SIDES, share

UPRIGHT = np.eye(3)


def headwear(rng: Generator, figure: Figure) -> list[Mesh]:
    """Hair or a hat, built around the skull at rest."""
    odds = {"none": 5 if figure.avatar.dressed else 1, "short": 2, "bun": 0.8, "ponytail": 0.9, "long": 1.4}
    style = pick(rng, odds | {"cap": 0.6, "hat": 0.4, "hood": 0.3})
    if style == "none":
        return []
    head = figure.rest[: figure.mesh.faces[: figure.avatar.body_faces].max() + 1]
    crown = head[head[:, 2] > head[:, 2].max() - 0.085]
    low, high = crown.min(0), crown.max(0)
    centre, radii = np.array([0, (low[1] + high[1]) / 2, low[2]]), (high - low) * [0.5, 0.5, 1]
    parts = _hat(rng, style, radii) if style in ("cap", "hat", "hood") else _hair(rng, style, radii)
    return [figure.attach(part.moved(UPRIGHT, centre), "Head") for part in parts]


def _hair(rng: Generator, style: str, skull: NDArray) -> list[Mesh]:
    texture, volume = strands(rng), rng.uniform(0.004, 0.016) + 0.025 * (rng.random() < 0.1)
    cover = ball(skull * [1, 1.05, 0.9] + volume, texture, 2.2).moved(turn(x=-30), [0, 0.006 + volume / 2, 0.008])
    parts = [lumpy(rng, cover, rng.uniform(0.001, 0.004), rng.uniform(0.03, 0.08))]
    root = (skull + volume) * (turn(x=rng.uniform(-10, 55)) @ [0, 1, 0])
    if style == "bun":
        parts.append(lumpy(rng, ball(rng.uniform(0.03, 0.05, 3), texture).moved(UPRIGHT, root * 1.2), 0.003, 0.04))
    elif style == "ponytail":
        along, sway = np.linspace(0, 1, 20)[:, None], rng.normal([0, 0.02, 0], [0.05, 0.03, 0])
        path = root * 0.9 + [0, 0.06, 0] * np.sqrt(along) + (sway - [0, 0, rng.uniform(0.15, 0.4)]) * along**1.6
        parts.append(tube(path, 0.008 + rng.uniform(0.012, 0.03) * np.sin(np.pi * along**0.7), texture))
    elif style == "long":
        length, width = rng.uniform(1.3, 4), rng.uniform(0.9, 1.3)
        profile = [
            (0.1, -length),
            (0.7 * width, -length),
            (width, -0.7 * length),
            (1.05, -0.3),
            (0.95, 0.35),
            (0.5, 0.8),
        ]
        curtain = lathe(profile, skull * [1.05, 0.75, 1] + volume * np.array([1, 0.5, 0]), texture, 2.4)
        parts.append(lumpy(rng, curtain.moved(turn(x=10), [0, 0.028, 0]), 0.004, (0.04, 0.04, 0.3)))
    return parts


def _hat(rng: Generator, style: str, skull: NDArray) -> list[Mesh]:
    texture, size = fabric(rng), skull + rng.uniform(0.01, 0.02)
    if style == "hood":
        return [lumpy(rng, ball(size * [1.2, 1.05, 1.45], texture).moved(UPRIGHT, [0, 0.035, -0.025]), 0.004, 0.1)]
    height = rng.uniform(1, 1.35)
    dome = [(np.cos(angle) ** 0.7, 0.1 + (height - 0.1) * np.sin(angle)) for angle in np.linspace(0, 1.55, 9)]
    parts = [lathe([(0.5, 0.1), *dome], size, texture)]
    if style == "hat":
        parts.append(block([*size[:2] + rng.uniform(0.03, 0.1), 0.005], texture, 2).moved(UPRIGHT, [0, 0, 0.012]))
    elif rng.random() < 0.7:
        parts.append(block([size[0] * 0.9, 0.08, 0.005], texture, 2.6).moved(turn(x=10), [0, -size[1] + 0.01, 0.014]))
    return [part.moved(turn(x=-8)) for part in parts]


def belongings(rng: Generator, figure: Figure) -> list[Mesh]:
    things = []
    if rng.random() < 0.16:
        things += _on_back(rng, figure)
    for side in SIDES:
        if rng.random() < 0.13:
            things += _in_hand(rng, figure, side)
    return things


def _on_back(rng: Generator, figure: Figure) -> list[Mesh]:
    back, neck = figure.rest[share(figure.weights, "Spine") > 0.5, 1].max(), figure.joint("Neck")[2]
    if rng.random() < 0.4:  # A hood, worn down.
        size, height = rng.uniform([0.1, 0.04, 0.06], [0.14, 0.07, 0.11]), neck - 0.04
        back -= 0.05
    else:
        size, height = rng.uniform([0.1, 0.05, 0.12], [0.17, 0.11, 0.24]), neck - 0.26
    bag = lumpy(rng, ball(size, fabric(rng), rng.uniform(2.2, 4)), 0.005, 0.12)
    return [figure.attach(bag.moved(UPRIGHT, [0, back + size[1] * 0.6, height]), "Spine2")]


def _in_hand(rng: Generator, figure: Figure, side: str) -> list[Mesh]:
    texture, palm, hand = fabric(rng), figure.joint(f"{side}HandMiddle1") - [0, 0, 0.015], f"{side}Hand"
    match pick(rng, {"ball": 3, "stick": 2.5, "box": 2.5, "bag": 1.5}):
        case "ball":
            radius = rng.uniform(0.035, 0.14)
            thing = ball(radius, texture).moved(UPRIGHT, palm - [0, 0, radius])
        case "stick":
            along = unit(rng.normal([0, -1, 0], 0.25)) * rng.uniform(0.2, 0.8)
            thing = rod(palm - along * rng.uniform(0.1, 0.7), palm + along, rng.uniform(0.008, 0.028), texture)
        case "box":
            size = rng.uniform([0.035, 0.03, 0.006], [0.17, 0.17, 0.11])
            thing = block(size, texture, float(rng.choice([2, 200, 200]))).moved(UPRIGHT, palm - [0, 0, size[2]])
        case _:
            grip, size = figure.place(f"{hand}Middle1"), rng.uniform([0.03, 0.1, 0.1], [0.08, 0.2, 0.17])
            bag = lumpy(rng, ball(size, texture, 5), 0.004, 0.15).moved(UPRIGHT, grip - [0, 0, size[2] + 0.1])
            return [bag, *(rod(grip, grip + [0, y, -0.13], 0.007, texture) for y in (-0.07, 0.07))]
    return [figure.attach(thing, hand)]


def seat(rng: Generator, figure: Figure) -> list[Mesh]:
    """A box, a stool or a chair under the hips."""
    texture, half = fabric(rng), rng.uniform(0.15, 0.23)
    top = (figure.place("LeftUpLeg") + figure.place("RightUpLeg")) / 2 - [0, 0, 0.08]
    height, squareness = max(top[2], 0.1), float(rng.choice([2, 6, 200]))
    if rng.random() < 0.3:
        return [block([half, half, height / 2], texture, squareness).moved(UPRIGHT, top - [0, 0, height / 2])]
    parts, thickness = [block([half, half, 0.02], texture, squareness)], rng.uniform(0.01, 0.022)
    for x, y in 0.65 * half * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)]):
        parts.append(rod([x, y, 0], [x * 1.3, y * 1.3, -height], thickness, texture))
    if rng.random() < 0.5:
        parts.append(block([half, 0.015, rng.uniform(0.06, 0.15)], texture).moved(UPRIGHT, [0, 0.2, 0.33]))
        parts += [rod([x * half, half * 0.6, 0], [x * half, 0.2, 0.3], thickness, texture) for x in (-0.65, 0.65)]
    return [part.moved(UPRIGHT, top) for part in parts]
