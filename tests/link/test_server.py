"""The protocol, spoken by hand to a real backend process."""

import subprocess
import sys
import time
from contextlib import ExitStack, closing

import msgspec
import pytest
import zmq

from pointsplat.capture.capture import open_capture
from pointsplat.errors import PointSplatError
from pointsplat.link.connection import Connection, ConnectionLost
from pointsplat.link.key import Key
from pointsplat.link.local import LocalBackend
from pointsplat.link.messages import (
    FRAMES_IN_FLIGHT,
    PROTOCOL,
    Cancel,
    Finished,
    Heartbeat,
    Hello,
    Progress,
    Reconstruct,
    Upload,
    Welcome,
    encode,
)
from pointsplat.quality import Quality


def wait_for(ask):
    while not (answer := ask()):
        time.sleep(0.005)
    return answer


def replies_until(connection, kind):
    replies = [wait_for(connection.receive)]
    while not isinstance(replies[-1], kind):
        replies.append(wait_for(connection.receive))
    return replies


def request_frame(connection, capture, frame, quality):
    for camera in capture.cameras:
        connection.send(Upload(capture.read_shot(camera, frame)))
    connection.send(Reconstruct(frame, quality))


@pytest.fixture
def key(backend):
    return wait_for(backend.key)


@pytest.fixture
def connect(key):
    def connect(key=key, protocol=PROTOCOL):
        connection = stack.enter_context(closing(Connection(key)))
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


def test_an_unreadable_request_does_not_stop_the_backend(connect):
    confused = connect()
    confused.send(Welcome("not", "a request"))
    with pytest.raises(PointSplatError, match="could not read a request"):
        replies_until(confused, Finished)
    assert replies_until(connect(), Welcome)[-1].device == "cpu"


def test_refuses_more_frames_than_fit_in_flight(connect, draw_capture):
    connection, capture = connect(), open_capture(draw_capture())
    for frame in range(FRAMES_IN_FLIGHT + 1):
        request_frame(connection, capture, frame, Quality.HIGH)
    with pytest.raises(PointSplatError, match="at most"):
        replies_until(connection, Finished)


def test_answers_while_it_computes_and_drops_a_cancelled_frame(connect, draw_capture):
    capture, slow = open_capture(draw_capture()), connect()
    request_frame(slow, capture, 0, Quality.HIGH)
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
