"""The thread that talks to clients, so that they get answers while a frame computes."""

import time
from concurrent.futures import Executor
from queue import SimpleQueue
from threading import Event

import msgspec
import zmq

from pointsplat.footage.decode import decode_shot
from pointsplat.link.messages import (
    FRAMES_IN_FLIGHT,
    MAX_CAMERAS,
    PROTOCOL,
    Cancel,
    Failed,
    Heartbeat,
    Hello,
    Reconstruct,
    Request,
    Upload,
    Welcome,
    decode_request,
    encode,
)
from pointsplat.server.session import Session, Task

_HEARTBEAT_SECONDS = 1.0


class Dispatcher:
    """Turns requests into `tasks` for the worker, and passes the worker's `replies` on."""

    def __init__(self, clients: zmq.Socket, replies: zmq.Socket, decoder: Executor, welcome: Welcome) -> None:
        self.tasks: SimpleQueue[Task] = SimpleQueue()
        self._clients, self._replies, self._decoder, self._welcome = clients, replies, decoder, welcome
        self._sessions: dict[bytes, Session] = {}

    def run(self, stop: Event) -> None:
        next_beat = 0.0
        while not stop.is_set():
            readable, _, _ = zmq.select([self._clients, self._replies], [], [], _HEARTBEAT_SECONDS)
            if self._replies in readable:
                self._send(*self._replies.recv_multipart())
            if self._clients in readable:
                client, *parts = self._clients.recv_multipart()
                self._receive(client, b"".join(parts))
            if time.monotonic() >= next_beat:
                next_beat = time.monotonic() + _HEARTBEAT_SECONDS
                for client in list(self._sessions):
                    self._send(client, encode(Heartbeat()))

    def _receive(self, client: bytes, data: bytes) -> None:
        try:
            request = decode_request(data)
        except (msgspec.DecodeError, ValueError) as error:
            self._refuse(client, f"The backend could not read a request: {error}.")
            return
        if isinstance(request, Hello):
            self._greet(client, request.protocol)
        elif client in self._sessions:
            self._handle(self._sessions[client], request)

    def _greet(self, client: bytes, protocol: int) -> None:
        if protocol == PROTOCOL:
            self._sessions.setdefault(client, Session(client))
            self._send(client, encode(self._welcome))
        else:
            versions = f"The backend speaks protocol {PROTOCOL} and this client {protocol}"
            self._refuse(client, f"{versions}: install the same PointSplat on both.")

    def _handle(self, session: Session, request: Request) -> None:
        match request:
            case Upload(shot) if len(session.views) < MAX_CAMERAS:
                session.views.append(self._decoder.submit(decode_shot, shot))
            case Reconstruct(frame, quality) if session.slots.acquire(blocking=False):
                self.tasks.put(Task(session, frame, quality, session.views))
                session.views = []
            case Cancel():
                self._end(session.client)
            case _:
                limits = f"{MAX_CAMERAS} cameras and {FRAMES_IN_FLIGHT} frames"
                self._refuse(session.client, f"The backend takes at most {limits} at a time.")

    def _refuse(self, client: bytes, reason: str) -> None:
        self._end(client)
        self._send(client, encode(Failed(reason)))

    def _send(self, client: bytes, data: bytes) -> None:
        try:
            self._clients.send_multipart([client, data], zmq.NOBLOCK, copy=False)
        except zmq.ZMQError:  # the client has gone, or has stopped reading
            self._end(client)

    def _end(self, client: bytes) -> None:
        if session := self._sessions.pop(client, None):
            session.ended = True
