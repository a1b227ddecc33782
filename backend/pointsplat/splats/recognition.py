"""Whether a take was made from a capture, wherever that was stored then."""

from pointsplat.capture.capture import Capture
from pointsplat.splats.frame_files import EMPTY_BYTES
from pointsplat.splats.inputs import SavedMasks, combined, window
from pointsplat.splats.source import has_footage_of, has_rig_of
from pointsplat.splats.take import Take

_WITNESSES = 9


def is_take_of(take: Take, capture: Capture) -> bool:
    return shares_footage(take, capture) and has_rig_of(take.manifest.capture, capture)


def shares_footage(take: Take, capture: Capture) -> bool:
    return has_footage_of(take.manifest.capture, capture) or bool(witnesses(take, capture))


def witnesses(take: Take, capture: Capture) -> list[int]:
    """Frames that vouch for a capture whose frame in take.json was trimmed off or retouched, if most do."""
    shared, inputs = sorted(set(take.frames).intersection(capture.frames)), SavedMasks(take.root, capture).inputs
    records = {frame: take.record(frame) for frame in shared[:: 1 + len(shared) // _WITNESSES]}
    # Any two captures may show the same empty stage.
    made = {frame: (each.basis, each.inputs) for frame, each in records.items() if each.size > EMPTY_BYTES}
    basis = take.manifest.basis
    same = [frame for frame in made if made[frame] == (basis, combined(map(inputs, window(capture, frame))))]
    return same if 2 * len(same) > len(made) else []
