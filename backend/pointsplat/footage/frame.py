"""One frame's views, made ready for the pipeline."""

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from scipy.spatial.transform import Rotation

from pointsplat.footage.motion import Flow, Neighbour, flow, steadied
from pointsplat.footage.view import View
from pointsplat.splats.constants import Correction


@dataclass(frozen=True, eq=False)
class Frame:
    views: Sequence[View]
    flows: Mapping[str, Flow]  # by camera, for those that a neighbouring frame has

    @staticmethod
    def of(
        views: Sequence[View], neighbours: Sequence[Neighbour], corrections: Mapping[str, Correction], pixels: float
    ) -> "Frame":
        """Corrected, steadied, and scaled down until the subject covers at most `pixels` in each view."""
        by_time = {n.seconds: {view.camera.name: view for view in n.views} for n in neighbours}

        def prepare(view: View) -> tuple[View, Flow | None]:
            name = view.camera.name
            others = {seconds: named[name] for seconds, named in by_time.items() if name in named}
            return _prepared(view, others, corrections.get(name, Correction()), view.eighths_for(pixels))

        with ThreadPoolExecutor() as threads:
            prepared = list(threads.map(prepare, [view for view in views if view.shows_subject]))
        return Frame([view for view, _ in prepared], {found.camera.name: found for _, found in prepared if found})


def _prepared(view: View, others: dict[float, View], correction: Correction, eighths: int) -> tuple[View, Flow | None]:
    """`others` are the same camera's views, by how many seconds later they are."""
    others = {s: o.reduced(eighths) for s, o in others.items() if o.shows_subject and _size(o) == _size(view)}
    view = turned(view.reduced(eighths), correction.turn)
    if not others or not view.shows_subject:
        return view, None
    earliest, latest = min(others), max(others)
    nearest = min(latest, earliest, key=abs)  # the take may have a gap on one side
    found = flow(view, others[nearest], nearest)
    return steadied(others[earliest], view, others[latest]) if math.isclose(earliest, -latest) else view, found


def _size(view: View) -> tuple[int, int]:
    return view.camera.width, view.camera.height


def turned(view: View, turn: Sequence[float]) -> View:
    """With its camera turned by a rotation vector in its own axes."""
    return replace(view, camera=view.camera.turned(Rotation.from_rotvec(turn).as_matrix()))
