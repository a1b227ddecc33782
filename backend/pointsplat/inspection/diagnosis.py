"""From a few frames' rulings to the cause of each camera's trouble, and what to do about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pointsplat.capture.camera import Camera
from pointsplat.capture.notices import counted
from pointsplat.capture.report import Fault
from pointsplat.footage.view import View
from pointsplat.inspection.realign import realignments
from pointsplat.inspection.screening import Ruling, rule

MENDED = 0.3  # of a camera's dissent remains, at most, once the true cause is undone
ROUNDS = 24  # of realigning
NOTABLE = {Fault.BLOB: 0.08, Fault.HOLE: 0.03}  # dissent; below it lie the shadows and nicks of any real mask


@dataclass(frozen=True, eq=False)
class Evidence:
    """One frame, by camera."""

    views: Mapping[str, View]
    rulings: Mapping[str, Ruling]

    @staticmethod
    def of(views: Sequence[View]) -> "Evidence":
        return Evidence({view.camera.name: view for view in views}, {ruling.name: ruling for ruling in rule(views)})


@dataclass(frozen=True)
class Diagnosis:
    fault: Fault
    frame: int  # where it shows best
    sentence: str
    offset: int = 0


def diagnose(name: str, frames: Mapping[int, Evidence], offset: int) -> Diagnosis | None:
    """`offset` is the camera's from `find_offsets`, or 0."""
    rulings = {frame: evidence.rulings[name] for frame, evidence in frames.items() if name in evidence.rulings}
    worst_first = sorted(rulings, key=lambda frame: -rulings[frame].dissent.total)
    if offset:
        return _lag(name, worst_first[0], offset, exact=len(frames) > max(frames) - min(frames))
    if misfits := [frame for frame in worst_first if rulings[frame].fault is Fault.MISFIT]:
        frame = misfits[len(misfits) // 2]
        if 2 * len(misfits) <= len(rulings):
            sentence = f"Camera {name} fits the others in some frames, but not at {frame}: it moved, or is out of sync."
            return Diagnosis(Fault.MISFIT, frame, sentence)
        return _swap(name, frame, frames[frame]) or _miscalibration(frame, rulings[frame])
    for frame in worst_first:
        if (fault := rulings[frame].fault) and rulings[frame].dissent.total > NOTABLE.get(fault, 0):
            return _bad_mask(name, frame, fault)
    lost = (frame for frame, evidence in frames.items() if _misses_subject(name, evidence))
    return next((_bad_mask(name, frame, Fault.EMPTY) for frame in lost), None)


def _lag(name: str, frame: int, offset: int, exact: bool) -> Diagnosis:
    """With frames skipped, a pause in the action can leave a range of offsets that all fit."""
    lag = f"{counted(abs(offset), 'frame')} {'late' if offset > 0 else 'early'}"
    advice = f"{'about ' * (not exact)}{lag}, so add {offset:+} to its frame offset and check again"
    return Diagnosis(Fault.OUT_OF_SYNC, frame, f"Camera {name} is out of sync: it runs {advice}.", offset)


def _bad_mask(name: str, frame: int, fault: Fault) -> Diagnosis:
    return Diagnosis(fault, frame, f"Camera {name} is badly masked: at frame {frame}, {fault.symptom}.")


def _swap(name: str, frame: int, evidence: Evidence) -> Diagnosis | None:
    ruling = evidence.rulings[name]
    own = ruling.silhouette.camera
    for other in evidence.rulings.values():
        if other.fault is Fault.MISFIT and other is not ruling:
            moved = replace(ruling.silhouette, camera=other.silhouette.camera.resized(own.width, own.height))
            if ruling.peers.weigh(moved).total < MENDED * ruling.dissent.total:
                sentence = f"Camera {name} has the footage of camera {other.name}: match the names to the calibration."
                return Diagnosis(Fault.SWAPPED, frame, sentence)
    return None


def _miscalibration(frame: int, ruling: Ruling) -> Diagnosis:
    name, tried = ruling.name, list(realignments(ruling.silhouette, ruling.dissent, ruling.peers, ROUNDS))
    if not tried or tried[-1].dissent.total > MENDED * ruling.dissent.total + ruling.dissent.noise:
        sentence = (
            f"Camera {name} does not fit the others at frame {frame}, and no small turn or frame offset mends it: "
            "check its calibration, and that its footage is of this take."
        )
        return Diagnosis(Fault.MISFIT, frame, sentence)
    errors = [f"its aim is off by about {tried[-1].degrees:.1f} degrees"] * (tried[-1].degrees > 0.1)
    errors += [f"its focal length is off by about {1 / tried[-1].zoom - 1:+.0%}"] * (abs(tried[-1].zoom - 1) > 0.02)
    sentence = f"Camera {name} is miscalibrated: {' and '.join(errors) or Fault.MISFIT.symptom}"
    if rival := _rival(ruling):
        sentence += f", or else camera {rival} is, as the masks fit about as well without either"
    return Diagnosis(Fault.MISCALIBRATED, frame, sentence + ".")


def _rival(ruling: Ruling) -> str | None:
    """Cameras that face each other see the same outline, so a small error in either looks alike."""
    *dissents, own = ruling.peers.joined_by(ruling.silhouette).dissents()
    noise, name = min(
        (dissent.noise, peer.camera.name) for dissent, peer in zip(dissents, ruling.peers.members, strict=True)
    )
    return name if noise < 1.5 * own.noise + 0.001 else None


def _misses_subject(name: str, evidence: Evidence) -> bool:
    """Whether a mask is empty though much of what the other cameras see lies in its frame."""
    if name not in evidence.views or name in evidence.rulings or not evidence.rulings:
        return False
    jury = next(iter(evidence.rulings.values())).peers
    points = np.vstack([jury.cast(index, member.samples)[1] for index, member in enumerate(jury.members)])
    return _share_in_frame(evidence.views[name].camera, points) > 0.3


def _share_in_frame(camera: Camera, points: np.ndarray) -> float:
    projected = camera.project(points)
    return float(((projected > 0) & (projected < [camera.width, camera.height, np.inf])).all(1).mean())
