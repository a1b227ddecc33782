"""Finding the frame offset at which a camera's masks fit the others'."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from statistics import mean

import numpy as np

from pointsplat.inspection.jury import TOLERANCE, Jury
from pointsplat.inspection.screening import Ruling, stands_out
from pointsplat.inspection.silhouette import Silhouette

Rulings = Mapping[int, Mapping[str, Ruling]]  # by frame and camera

LEAST_DISSENT = 0.001  # lower than a frame's screening can afford, as a false suspect finds no offset
RAYS = 3000
MENDED = 0.3  # of the misfit remains, at most, at the true offset


def find_offsets(rulings: Rulings) -> dict[str, int]:
    """For the cameras that are out of sync: their frame n + offset shows what the others' frame n shows."""
    restless = defaultdict(list)
    for ruling in (ruling for cameras in rulings.values() for ruling in cameras.values()):
        if stands_out(ruling.dissent, ruling.peers, LEAST_DISSENT):
            restless[ruling.name].append(ruling)
    offsets = {name: offset for name in restless if len(restless[name]) > 1 and (offset := _offset(name, rulings))}
    # A late camera makes the one that faces it look early. The true culprit is the one whose peers agree.
    noise = {name: mean(_noise(ruling.peers) for ruling in restless[name]) for name in offsets}
    echoes = {
        name
        for name in offsets
        for peer in (member.camera.name for ruling in restless[name] for member in ruling.peers.members)
        if offsets.get(peer, 0) * offsets[name] < 0 and noise[peer] < noise[name]
    }
    return {name: offset for name, offset in offsets.items() if name not in echoes}


def _offset(name: str, rulings: Rulings) -> int:
    """Tries each of the camera's masks in each frame. One that is late fits an earlier frame; a blob fits none."""
    own = {frame: cameras[name] for frame, cameras in rulings.items() if name in cameras}
    trials = defaultdict(list)  # by offset: a mask's misfit in its own frame, and in the other
    for shifted, ruling in own.items():
        # A frame that lacks a camera is easier to fit, above all if that camera is the one at fault.
        alike = (frame for frame in own if rulings[frame].keys() >= rulings[shifted].keys())
        misfits = {frame: _misfit(ruling.silhouette, own[frame].peers) for frame in alike}
        for frame, misfit in misfits.items():
            trials[shifted - frame].append((misfits[shifted], misfit))
    means = {offset: np.mean(pairs, axis=0) for offset, pairs in trials.items()}
    fits = [offset for offset, (before, after) in means.items() if before > after / MENDED]
    # The true offset's own frames may be calm ones, so any offset may show that something is wrong.
    notable = any(means[offset][0] > LEAST_DISSENT for offset in fits)
    return min(fits, key=lambda offset: (means[offset][1], abs(offset))) if notable else 0


def _misfit(silhouette: Silhouette, peers: Jury) -> float:
    pixels = silhouette.pixels[:: 1 + len(silhouette.pixels) // RAYS]
    return float((_strict(peers).misses(silhouette, pixels) / TOLERANCE).clip(0, 1).mean())


def _noise(jury: Jury) -> float:
    return mean(dissent.excess for dissent in _strict(jury).dissents())


def _strict(jury: Jury) -> Jury:
    """An actor may move less than a pixel a frame."""
    return replace(jury, slack=0.0)
