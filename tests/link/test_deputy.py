"""Frames that are prepared ahead, in other processes."""

import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

from pointsplat.capture.capture import open_capture
from pointsplat.footage.decode import decode_frame
from pointsplat.footage.motion import Neighbour
from pointsplat.link.messages import Decode
from pointsplat.preparation import prepare
from pointsplat.quality import Quality
from pointsplat.recipes import RECIPES
from pointsplat.server.deputy import Deputy
from pointsplat.server.lookahead import Lookahead
from pointsplat.server.session import Session, Task


@pytest.mark.parametrize("deputies", [0, 1])
def test_a_frame_prepared_ahead_is_the_one_prepared_in_its_turn(sample, deputies):
    views, later = (decode_frame(open_capture(sample), frame) for frame in (0, 1))
    preparing = partial(prepare, views, [Neighbour(0.04, later)], RECIPES[Quality.STANDARD], {}, None)
    lookahead, task = Lookahead(deputies), Task(Session(b"", ""), Decode(0), {})
    lookahead.begin(task, lambda: preparing)
    in_turn, ahead = preparing(), lookahead.take(task)
    assert ahead.atlas.outline.equal(in_turn.atlas.outline) and ahead.atlas.rgba.equal(in_turn.atlas.rgba)
    assert ahead.flows.speeds.equal(in_turn.flows.speeds)
    assert ahead.targets[-1].purity.equal(in_turn.targets[-1].purity)


def test_a_deputy_outlasts_failed_and_noisy_work_and_its_death_is_no_error():
    deputy = Deputy("math")
    assert deputy.attempt(partial(int, "x")) is None
    deputy.attempt(partial(print, "noise", flush=True))
    assert deputy.attempt(partial(int, "7")) == 7
    deputy.process.kill()
    assert deputy.attempt(partial(int, "7")) is None


def test_a_deputy_ends_when_its_backend_is_killed():
    code = "from pointsplat.server.deputy import *; d = Deputy('math'); print(d.attempt(os.getpid)); input()"
    with subprocess.Popen([sys.executable, "-uc", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as backend:
        deputy = psutil.Process(int(backend.stdout.readline()))
        backend.kill()
    deadline = time.monotonic() + 20
    while any(p.info["status"] != psutil.STATUS_ZOMBIE for p in psutil.process_iter(["status"]) if p == deputy):
        assert time.monotonic() < deadline
        time.sleep(0.05)
