"""Work in other processes."""

import operator
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psutil
import pytest

from pointsplat.capture.capture import open_capture
from pointsplat.errors import PointSplatError
from pointsplat.footage.decode import decode_frame
from pointsplat.footage.motion import Neighbour
from pointsplat.link.messages import Decode
from pointsplat.preparation import prepare
from pointsplat.quality import Quality
from pointsplat.recipes import RECIPES
from pointsplat.server.deputy import Deputy, DeputyLost
from pointsplat.server.lookahead import Lookahead
from pointsplat.server.session import Session, Task


@pytest.fixture(scope="module")
def deputy():
    deputy = Deputy("math")
    yield deputy
    deputy.process.kill()


@pytest.mark.parametrize("deputies", [0, 1])
def test_a_frame_prepared_ahead_is_the_one_prepared_in_its_turn(sample, deputies):
    views, later = (decode_frame(open_capture(sample), frame) for frame in (0, 1))
    preparing = partial(prepare, views, [Neighbour(0.04, later)], RECIPES[Quality.STANDARD], {}, None)
    lookahead, task = Lookahead(deputies), Task(Session(b"", ""), Decode(0), {})
    lookahead.begin(task, lambda: preparing)
    in_turn, ahead = preparing(), lookahead.take(task).prepared
    assert ahead.atlas.outline.equal(in_turn.atlas.outline) and ahead.atlas.rgba.equal(in_turn.atlas.rgba)
    assert ahead.flows.speeds.equal(in_turn.flows.speeds)
    assert ahead.targets[-1].purity.equal(in_turn.targets[-1].purity)


def test_a_deputy_outlasts_failed_and_noisy_work(deputy, tmp_path):
    with pytest.raises(RuntimeError, match="ValueError: invalid literal"):
        deputy.call(partial(int, "x"))
    with pytest.raises(PointSplatError, match="nowhere"):
        deputy.call(partial(open_capture, tmp_path / "nowhere"))
    deputy.call(partial(print, "noise", flush=True))
    assert deputy.call(partial(int, "7")) == 7


def test_threads_that_call_at_once_each_get_their_own_answer(deputy):
    def double(number):
        return deputy.call(partial(operator.mul, bytes([number]) * 300_000, 2))

    with ThreadPoolExecutor(8) as threads:
        assert all(found == bytes([n]) * 600_000 for n, found in enumerate(threads.map(double, range(40))))


def test_a_listener_that_raises_stops_endless_work(deputy):
    def listen(number):
        heard.append(number)
        if number == 3:
            raise KeyError

    heard, endless = [], "lambda tell: [(tell(n), __import__('time').sleep(0.01)) for n in range(10**9)]"
    with pytest.raises(KeyError):
        deputy.call(Evaluated(endless), listen)
    assert heard == [0, 1, 2, 3] and deputy.call(partial(int, "7")) == 7


class Evaluated(str):
    """Arrives as the value of its expression, since the deputy cannot import this file."""

    def __reduce__(self):
        return eval, (self[:], {})


def test_an_interrupted_send_leaves_no_call_waiting():
    class Interrupting:
        def __reduce__(self):
            raise KeyboardInterrupt

    deputy = Deputy("math")
    with pytest.raises(KeyboardInterrupt):
        deputy.call(partial(len, [bytes(10**6), Interrupting()]))
    with pytest.raises(DeputyLost):
        deputy.call(partial(int, "7"))


def test_a_deputys_death_ends_the_call_under_way_and_all_later_ones():
    deputy = Deputy("math")
    for work in Evaluated("lambda: __import__('os')._exit(1)"), partial(int, "7"):
        with pytest.raises(DeputyLost):
            deputy.call(work)


def test_a_busy_deputy_ends_when_its_backend_is_killed():
    code = "from pointsplat.server.deputy import *; import time; d = Deputy('math'); print(d.call(os.getpid))"
    code += "; d.call(partial(time.sleep, 99))"
    with subprocess.Popen([sys.executable, "-uc", code], stdout=subprocess.PIPE) as backend:
        deputy = psutil.Process(int(backend.stdout.readline()))
        time.sleep(0.1)
        backend.kill()
    deadline = time.monotonic() + 20
    while any(p.info["status"] != psutil.STATUS_ZOMBIE for p in psutil.process_iter(["status"]) if p == deputy):
        assert time.monotonic() < deadline
        time.sleep(0.05)
