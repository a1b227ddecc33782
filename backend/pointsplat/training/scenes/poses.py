"""Random poses. Limbs are described for the left side and mirrored for the right."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from pointsplat.training.scenes.mesh import unit
from pointsplat.training.scenes.noise import pick
from pointsplat.training.scenes.skeleton import FINGERS, SIDES, Pose, frame

# Where the wrist goes from the shoulder in arm lengths, how far it strays, and where the elbow points.
GESTURES = {
    "hang": ((0.17, -0.1, -0.97), (0.05, 0.1, 0.015), (0.3, 1, 0)),
    "swing": ((0.22, -0.1, -0.9), (0.08, 0.35, 0.05), (0.3, 1, -0.2)),
    "talk": ((0.1, -0.55, -0.48), (0.2, 0.08, 0.15), (0.45, 0.5, -1)),
    "hip": ((0.13, -0.05, -0.7), (0.03, 0.05, 0.04), (1, 0.4, 0)),
    "cross": ((-0.4, -0.45, -0.42), (0.06, 0.04, 0.06), (1, -0.4, -0.8)),
    "clasp": ((-0.14, -0.38, -0.78), (0.05, 0.04, 0.07), (1, 0.3, 0)),
    "face": ((-0.12, -0.42, 0.08), (0.1, 0.05, 0.1), (0.4, -0.5, -1)),
    "behind": ((-0.08, 0.38, -0.8), (0.06, 0.03, 0.05), (1, 0.6, 0)),
    "wide": ((0.7, -0.15, -0.5), (0.2, 0.15, 0.3), (0, 1, -0.5)),
    "raise": ((0.35, -0.25, 0.7), (0.25, 0.2, 0.2), (1, -0.3, -0.3)),
    "reach": ((0.3, -0.7, 0), (0.35, 0.15, 0.4), (0.7, 0.3, -1)),
}
CALM = {"hang": 9, "swing": 2, "talk": 5, "hip": 1.2, "cross": 1.2, "clasp": 1.2, "face": 1, "behind": 0.6, "wide": 1}
LIVELY = {"swing": 2, "talk": 2, "hip": 0.7, "face": 1, "wide": 3, "raise": 2, "reach": 4}
STANCES = {"stand": 40, "walk": 13, "dance": 13, "lunge": 10, "crouch": 8, "sit": 9, "bend": 4, "floor": 3}


def turn(x: float = 0.0, y: float = 0.0, z: float = 0.0) -> NDArray:
    """The rotation [3, 3] by these degrees about X, then Y, then Z."""
    return Rotation.from_euler("xyz", [x, y, z], degrees=True).as_matrix()


def on_side(side: str, limb: Pose) -> Pose:
    mirror = np.diag([SIDES[side], 1, 1])
    return {side + bone: mirror @ rotation @ mirror for bone, rotation in limb.items()}


def arm(wrist: ArrayLike, elbow: ArrayLike, twist: float = 0.0, flex: float = 0.0) -> Pose:
    """Two equal bones that put the wrist at `wrist`, in arm lengths from the shoulder."""
    towards, bend = unit(wrist), np.arccos(np.clip(np.linalg.norm(np.asarray(wrist)), 0.3, 0.997))
    sideways = frame(towards, elbow)[:, 2]
    upper = towards * np.cos(bend) + sideways * np.sin(bend)
    shoulder = turn(y=-17 * upper[2] - 4, z=10 * upper[1])
    return {
        "Shoulder": shoulder,
        "Arm": shoulder.T @ frame(upper, np.cross(towards, sideways)),
        "ForeArm": turn(x=twist / 2, z=-2 * np.degrees(bend)),
        "Hand": turn(x=twist / 2, y=flex),
    }


def fingers(curls: ArrayLike, spread: float = 0.0) -> Pose:
    """`curls` [5] are degrees a joint, thumb first."""
    pose: Pose = {}
    for number, (finger, curl) in enumerate(zip(FINGERS, np.broadcast_to(curls, 5), strict=True)):
        bent = turn(y=curl) if number else turn(x=curl * 0.2, z=curl * 0.35)
        pose |= {f"Hand{finger}{joint}": bent for joint in (2, 3)}
        splay = turn(z=spread * (number - 2.3)) if number else turn(x=-15, z=14 - 2.5 * spread)
        pose[f"Hand{finger}1"] = splay @ bent
    return pose


def leg(lift: float, knee: float, out: float, toes_out: float = 0.0, tilt: float = 0.0, point: float = 0.0) -> Pose:
    """Angles in degrees from the vertical, whatever the hips' forward `tilt`; the foot is level unless pointed."""
    thigh = turn(x=-tilt) @ turn(-lift, -out, toes_out)
    ankle = np.clip(lift - knee + point, -40, 45)
    return {"UpLeg": thigh, "Leg": turn(x=knee), "Foot": turn(x=ankle, y=out * 0.7)}


def random_pose(rng: Generator, stance: str, stoutness: float = 0.0) -> Pose:
    """`stoutness` is the extra room, in arm lengths, that the arms must leave for the trunk."""
    calm = stance in ("stand", "walk", "sit")
    tilt = {"crouch": rng.uniform(15, 40), "bend": rng.uniform(25, 60), "lunge": rng.uniform(0, 25)}.get(stance, 0)
    sway = rng.normal(0, [2, 1.5, 3]) * (1 if calm else 3) + [tilt / 7, 0, 0]
    pose = {"Hips": turn(tilt, rng.normal(0, 2))} | {bone: turn(*sway) for bone in ("Spine", "Spine1", "Spine2")}
    pose |= dict.fromkeys(("Neck", "Head"), turn(*rng.normal([-tilt / 4, 0, 0], [6, 3.5, 11])))
    gestures = [pick(rng, CALM if calm else LIVELY) for _ in SIDES]
    if rng.random() < 0.5 or gestures[0] in ("cross", "clasp", "behind"):
        gestures[1] = gestures[0]
    for side, gesture, angles in zip(SIDES, gestures, rng.permutation(_legs(rng, stance)), strict=True):
        lift, knee, out, point = angles
        limbs = leg(lift, knee, out, rng.uniform(0, 18), tilt, point) | _random_arm(rng, gesture, stoutness)
        pose |= on_side(side, limbs | _random_fingers(rng))
    return pose


def _random_arm(rng: Generator, gesture: str, stoutness: float) -> Pose:
    place, stray, elbow = GESTURES[gesture]
    wrist = rng.normal(place, stray) + stoutness * unit([max(place[0], 0), place[1], 0])
    twist = rng.normal(0, 20) if gesture in ("hang", "swing") else rng.uniform(-70, 70)
    return arm(wrist, rng.normal(elbow, 0.15), twist, rng.normal(3, 14))


def _random_fingers(rng: Generator) -> Pose:
    curls = rng.choice([3, 12, 20, 30, 45, 75]) + rng.normal(0, 4, 5) + np.arange(5) * 2
    if rng.random() < 0.15:
        curls = rng.choice(np.array([0.0, 75.0]), 5)
    return fingers(curls, rng.uniform(-2, 7))


def _legs(rng: Generator, stance: str) -> NDArray:
    """Each leg's lift, knee bend, spread and foot point [2, 4]."""
    amount, apart = rng.random(), rng.uniform(-1, 1)
    step, squat = 8 + 18 * amount, 35 + 70 * amount
    legs = {
        "stand": [(0, 2, 1.5 + 3.5 * apart, 0), (10 * amount**2, 20 * amount**2, 2 + 3.5 * apart, 0)],
        "walk": [(step, 8, 0, -8), (-0.6 * step, 22 + 15 * apart, 0, step)],
        "dance": [(8, 15, 5, 0), (100 * amount - 20, rng.uniform(0, 110), 20 + 20 * apart, 30)],
        "lunge": [(2 * step, 2 * step, 10 + 8 * apart, 0), (-0.6 * step, 20, 10 + 8 * apart, 10)],
        "crouch": [(squat, 1.35 * squat, 12 + 8 * apart, 0)] * 2,
        "sit": [(80, 70 + 30 * amount, 6 + 8 * apart, 0)] * 2,
        "bend": [(15 * amount, 25 * amount, 5 + 4 * apart, 0)] * 2,
        "floor": [(88, 5, 10, 60), (125, 90, 15, 0)] if apart > 0 else [(85, 90, 5, 0), (0, 95, 4, 120)],
    }[stance]
    return np.array(legs) + np.abs(rng.normal(0, [2, 3, 0.7, 1], (2, 4)))
