"""The protocol, spoken by hand to a real backend process."""

import random
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from dataclasses import replace

import cv2
import msgspec
import numpy as np
import psutil
import pytest
import zmq

from pointsplat.capture.capture import open_capture
from pointsplat.capture.shot import ImageFile, Shot
from pointsplat.errors import PointSplatError
from pointsplat.link.backend import RunningBackend
from pointsplat.link.connection import Connection, ConnectionLost
from pointsplat.link.job import Job
from pointsplat.link.key import Key
from pointsplat.link.local import LocalBackend
from pointsplat.link.messages import (
    MAX_HELD_FRAMES,
    PROTOCOL,
    TASKS_IN_FLIGHT,
    Answer,
    Cancel,
    Decide,
    Decode,
    Decoded,
    Finished,
    Heartbeat,
    Hello,
    Progress,
    Reconstruct,
    Refit,
    Release,
    Skipped,
    Upload,
    Welcome,
    Wishes,
    encode,
)
from pointsplat.quality import Quality
from pointsplat.server.schedule import Schedule
from pointsplat.server.session import Session, Task
from pointsplat.splats.constants import Constants
from pointsplat.splats.gaussians import Gaussians


def wait_for(ask):
    while not (answer := ask()):
        time.sleep(0.005)
    return answer


def replies_until(connection, kind):
    replies = [wait_for(connection.receive)]
    while not isinstance(replies[-1], kind):
        replies.append(wait_for(connection.receive))
    return replies


def upload(connection, capture, frame):
    for camera in capture.cameras:
        connection.send(Upload(capture.read_shot(camera, frame)))


def request_frame(connection, capture, frame, quality):
    upload(connection, capture, frame)
    connection.send(Reconstruct(frame, quality))


def serve(*arguments):
    return [sys.executable, "-m", "pointsplat", "serve", *map(str, arguments)]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A shared server with little memory, started as a studio would."""
    folder = tmp_path_factory.mktemp("server")
    options = "--keyring", folder / "ring", "--key-file", folder / "own.json", "--memory", 0.05, "--device", "cpu"
    with subprocess.Popen(serve("--listen", "127.0.0.1:0", *options), stdout=subprocess.PIPE) as process:
        try:
            assert b"Serving on cpu" in process.stdout.readline()
            process.folder = folder
            yield process
        finally:
            process.terminate()
    assert sys.platform == "win32" or (process.returncode == 0 and not (folder / "own.json").exists())


def invite(server, name):
    file, address = server.folder / f"{name}.json", Key.read(server.folder / "own.json").address
    options = "--address", address, "--keyring", server.folder / "ring", "--key-file", file
    subprocess.run(serve("--invite", name, *options), check=True, capture_output=True)
    assert sys.platform == "win32" or file.stat().st_mode & 0o777 == 0o600
    return Key.read(file)


@pytest.fixture(scope="module")
def key(server):
    return invite(server, "first")


@pytest.fixture
def capture(draw_capture):
    return open_capture(draw_capture())


@pytest.fixture
def connect(key):
    def connect(key=key, protocol=PROTOCOL):
        connection = Connection(key)
        stack.callback(lambda: connection._socket.closed or connection.close())
        connection.send(Hello(protocol))
        return connection

    with ExitStack() as stack:
        yield connect


def test_another_version_is_told_so(connect):
    with pytest.raises(PointSplatError, match=f"protocol {PROTOCOL} and this client 99"):
        replies_until(connect(protocol=99), Welcome)


def test_a_client_with_another_key_gets_nothing(connect, key):
    public, secret = (part.decode() for part in zmq.curve_keypair())
    with pytest.raises(ConnectionLost):
        wait_for(connect(msgspec.structs.replace(key, client_public=public, client_secret=secret)).receive)


def test_a_client_without_a_key_gets_nothing(key):
    with zmq.Context() as context, context.socket(zmq.DEALER) as plain:
        plain.linger = 0
        with plain.get_monitor_socket(zmq.EVENT_DISCONNECTED) as closed:
            plain.connect(key.address)
            plain.send(encode(Hello(PROTOCOL)))
            assert zmq.select([plain, closed], [], [], 60)[0] == [closed]


def test_a_revoked_key_stops_working_at_once(server, connect):
    key = invite(server, "leaver")
    replies_until(working := connect(key), Welcome)
    subprocess.run(serve("--revoke", "leaver", "--keyring", server.folder / "ring"), check=True, capture_output=True)
    with pytest.raises(PointSplatError, match="no longer accepts"):
        replies_until(working, Finished)
    with pytest.raises(ConnectionLost):
        wait_for(connect(key).receive)


def mutated(value, rng):
    """The same message with one part wrong."""
    if isinstance(value, dict | list) and value and rng.random() < 0.9:
        place = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value = value.copy()
        value[place] = mutated(value[place], rng)
        return value
    if isinstance(value, bytes) and rng.random() < 0.8:
        at = rng.randrange(min(len(value), 40) + 1)
        return value[:at] + rng.randbytes(4) + value[at + 4 :] * rng.randrange(2)
    return rng.choice([None, -1, 0, 2**63, 1e300, float("nan"), "", "\0", b"", [], {}, [[2**40] * 3], True])


def test_malformed_messages_leave_the_server_up_and_its_memory_bounded(server, connect, capture):
    nobody = Gaussians(*(np.zeros((0, *shape), np.float32) for shape in ((3,), (3,), (4,), (), (1, 3))))
    shot, constants = Upload(capture.read_shot(capture.cameras[0], 0)), Constants((0, 0, 0), 0.02, 1.0, 1000, {})
    frame = Reconstruct(0, Quality.DRAFT, constants, np.eye(4).tolist(), {1: 0.04})
    messages = [
        shot,
        shot,
        shot,
        frame,
        Decide(0),
        Decode(0),
        Release(0),
        Wishes(),
        Refit(nobody, 1.0),
        Hello(PROTOCOL),
    ]
    rng, before, endings = random.Random(0), psutil.Process(server.pid).memory_info().rss, set()
    for _ in range(200):
        with closing(connect()) as client:
            data = msgspec.msgpack.encode(mutated(msgspec.msgpack.decode(encode(rng.choice(messages))), rng))
            client._socket.send(rng.choice([data] * 8 + [data[: len(data) // 2], rng.randbytes(50), b"\x91" * 10**5]))
            client.send(Decode(0))
            try:
                endings.add(type(replies_until(client, Answer)[-1]))
            except PointSplatError as error:
                endings.add(type(error))
    assert {PointSplatError, Skipped, Decoded} <= endings
    assert replies_until(connect(), Welcome)[-1].device == "cpu"
    assert psutil.Process(server.pid).memory_info().rss < before + 100e6


def test_odd_constants_stages_and_cameras_get_an_answer(connect, capture):
    replies_until(connection := connect(), Welcome)
    for frame, change in enumerate([{}, {"fx": 1e-300}, {"to_world": np.zeros((4, 4))}]):
        for camera in capture.cameras:
            connection.send(Upload(capture.read_shot(replace(camera, **change), frame)))
    for frame, size in (0, 0), (0, 1e-15), (1, 1), (2, 1):
        constants = Constants((4, 4, 4), 1e-15, 1e15, 2**60, {})
        connection.send(Reconstruct(frame, Quality.DRAFT, constants, np.diag([size, size, size, 1.0]).tolist()))
        answer = replies_until(connection, Answer)[-1]
        assert isinstance(answer, Skipped) or not len(answer.gaussians.means)


def many_tasks(connection, capture):
    for frame in range(TASKS_IN_FLIGHT + 1):
        request_frame(connection, capture, frame, Quality.HIGH)


def many_frames(connection, capture):
    for frame in range(MAX_HELD_FRAMES + 1):
        connection.send(Upload(replace(capture.read_shot(capture.cameras[0], 0), frame=frame)))


def many_pixels(connection, capture):
    small_file = cv2.imencode(".png", np.zeros((4000, 4000), np.uint8))[1].tobytes()
    connection.send(Upload(Shot(capture.cameras[0], 0, ImageFile("large.png", small_file))))


@pytest.mark.parametrize(
    ("excess", "limit"), [(many_tasks, "3 tasks"), (many_frames, "25 frames"), (many_pixels, "0.05 GB")]
)
def test_refuses_what_is_past_a_limit(connect, capture, excess, limit):
    excess(connection := connect(), capture)
    with pytest.raises(PointSplatError, match=f"at most {limit}"):
        replies_until(connection, Finished)


def test_a_job_sends_no_further_ahead_than_the_server_can_hold(server, draw_capture, tmp_path):
    small = open_capture(draw_capture())
    for file in small.root.glob("*/*/*.png"):  # 12 MB a frame
        pixels = np.pad(cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR), ((0, 560), (0, 672), (0, 0)))
        file.write_bytes(cv2.imencode(".png", pixels)[1])
    capture = small.with_cameras(camera.cropped(0, 0, 768, 640) for camera in small.cameras)
    job = Job(capture, tmp_path / "take", [1, 2, 3], "draft", RunningBackend(server.folder / "own.json"))
    job.run()
    assert job.finished == [1, 2, 3]


def test_a_preview_goes_before_a_take_that_was_there_first(server, connect, capture):
    take, preview = connect(), connect(invite(server, "second"))
    for frame in range(TASKS_IN_FLIGHT):
        request_frame(take, capture, frame, Quality.DRAFT)
    replies_until(take, Progress)
    preview.send(Wishes(urgent=True))
    request_frame(preview, capture, 4, Quality.DRAFT)
    replies_until(preview, Finished)
    assert sum(isinstance(reply, Finished) for reply in iter(take.receive, None)) < TASKS_IN_FLIGHT


def turns(jobs, count):
    """Which job runs when, if each always has a task waiting. A job is an owner, its urgency and a task's seconds."""
    schedule, order = Schedule(), ""
    for name, (owner, urgent, _) in jobs.items():
        schedule.add(Task(Session(name, owner, Wishes(urgent)), Decode(0), {}))
    for _ in range(count):
        task = schedule.next(0)
        order += task.session.client
        schedule.finish(task, jobs[task.session.client][2])
        schedule.add(task)
    return order


def test_time_is_shared_between_artists_and_not_between_jobs_or_frames():
    order = turns({"a": ("one", False, 10), "b": ("one", False, 10), "c": ("two", False, 1)}, 44)
    assert [order.count(job) for job in "abc"] == [2, 2, 40]


def test_a_stream_of_previews_goes_first_but_starves_nobody():
    order = turns({"t": ("one", False, 10), "p": ("two", True, 10)}, 20)
    assert order.startswith("pppppp") and order.count("t") >= 6


def test_answers_while_it_computes_and_drops_a_cancelled_frame(connect, capture):
    request_frame(slow := connect(), capture, 0, Quality.HIGH)
    replies_until(slow, Progress)
    quick = connect()
    replies_until(quick, Welcome)
    slow.send(Cancel())
    request_frame(quick, capture, 1, Quality.DRAFT)
    assert replies_until(quick, Finished)[-1].frame == 1
    replies_until(quick, Heartbeat)
    assert not any(isinstance(reply, Finished) for reply in iter(slow.receive, None))


def test_names_a_missing_python(tmp_path):
    with pytest.raises(PointSplatError, match="Cannot start the backend with .*nowhere"):
        LocalBackend(python=tmp_path / "nowhere")


def test_the_backend_ends_when_its_parent_is_killed(connect):
    script = (
        "import time, msgspec; from pointsplat.link.local import LocalBackend; backend = LocalBackend(device='cpu')\n"
        "while not backend.key(): time.sleep(0.01)\n"
        "print(msgspec.json.encode(backend.key()).decode(), flush=True); time.sleep(600)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        try:
            connection = connect(msgspec.json.decode(parent.stdout.readline(), type=Key))
            replies_until(connection, Welcome)
        finally:
            parent.kill()
    with pytest.raises(ConnectionLost):
        for _ in range(30):
            replies_until(connection, Heartbeat)
