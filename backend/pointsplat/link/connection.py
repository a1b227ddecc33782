"""The client's end of the link."""

import time
from contextlib import suppress

import zmq

from pointsplat.errors import PointSplatError
from pointsplat.link.key import Key
from pointsplat.link.messages import Cancel, Failed, Reply, Request, decode_reply, encode

SILENCE_LIMIT = 60.0  # seconds; the backend sends a heartbeat every second


class ConnectionLost(Exception):
    """The backend is gone, has hung, or does not accept the key."""


class Connection:
    """Never blocks. Each job has its own, so it cannot receive another job's late replies."""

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

    def receive(self) -> Reply | None:
        """The next reply, if one has arrived. A Failed is raised."""
        if not self._socket.poll(0):
            self._check_alive()
            return None
        self._silence = 0.0
        reply: Reply = decode_reply(self._socket.recv(copy=False).buffer)
        if isinstance(reply, Failed):
            raise PointSplatError(reply.reason)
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
