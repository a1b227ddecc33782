"""The client's end of the link."""

import time
from collections.abc import Generator
from contextlib import suppress

import zmq

from pointsplat.errors import PointSplatError
from pointsplat.link.backend import Backend
from pointsplat.link.key import Key
from pointsplat.link.messages import (
    PROTOCOL,
    Cancel,
    Failed,
    Hello,
    ModelsNeeded,
    Reply,
    Request,
    Welcome,
    Wishes,
    decode_reply,
    encode,
)
from pointsplat.matting.download import ModelsMissing

SILENCE_LIMIT = 60.0  # seconds; the backend sends a heartbeat every second


class ConnectionLost(Exception):
    """The backend is gone, has hung, or does not accept the key."""


class Connection:
    """Only `wait` blocks. Each job has its own, so it cannot receive another job's late replies."""

    welcome: Welcome  # set by `connect`

    def __init__(self, key: Key) -> None:
        context: zmq.SyncContext = zmq.Context.instance()
        self._socket = context.socket(zmq.DEALER)
        self._socket.curve_serverkey = key.server_public.encode()
        self._socket.curve_publickey = key.client_public.encode()
        self._socket.curve_secretkey = key.client_secret.encode()
        self._socket.hwm = 0  # the job bounds what is in flight
        self._socket.linger = 1000  # ms for the last Cancel to leave, in the background
        self._losses = self._socket.get_monitor_socket(zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED)
        self._socket.connect(key.address)
        self._silence, self._checked = 0.0, time.monotonic()

    def send(self, request: Request) -> None:
        with suppress(zmq.Again):  # the link is down, which `receive` reports
            self._socket.send(encode(request), zmq.NOBLOCK, copy=False)

    def wait(self) -> None:
        """Returns as soon as a reply arrives, or after a moment."""
        self._socket.poll(100)

    def receive(self) -> Reply | None:
        """The next reply, if one has arrived. A failure is raised."""
        if not self._socket.poll(0):
            self._check_alive()
            return None
        self._silence = 0.0
        reply: Reply = decode_reply(self._socket.recv(copy=False).buffer)
        if isinstance(reply, Failed | ModelsNeeded):
            raise (PointSplatError if isinstance(reply, Failed) else ModelsMissing)(reply.reason)
        return reply

    def close(self) -> None:
        self.send(Cancel())
        self._socket.disable_monitor()
        self._losses.close()
        self._socket.close()

    def _check_alive(self) -> None:
        now = time.monotonic()
        self._silence += min(now - self._checked, 1.0)  # time that the computer spent asleep does not count
        self._checked = now
        if self._silence > SILENCE_LIMIT or self._losses.poll(0):
            raise ConnectionLost


def connect(backend: Backend, wishes: Wishes) -> Generator[bool, None, Connection]:
    """Yields False while it waits for the backend to start and to answer."""
    while (key := backend.key()) is None:
        yield False
    connection = Connection(key)
    try:
        connection.send(Hello(PROTOCOL))
        while not isinstance(reply := connection.receive(), Welcome):
            yield False
    except BaseException as error:
        connection.close()
        if isinstance(error, ConnectionLost):
            causes = "it is down, or the key was revoked"
            raise PointSplatError(f"No backend at {key.address} answers to this key: {causes}.") from None
        raise
    connection.welcome = reply
    connection.send(wishes)
    return connection
