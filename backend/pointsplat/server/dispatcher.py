"""The thread that talks to clients, so that they get answers while a frame computes."""

import time
from collections.abc import Iterable
from concurrent.futures import Executor
from threading import Event

import zmq

from pointsplat.capture.limits import MAX_CAMERAS
from pointsplat.capture.shot import Shot
from pointsplat.errors import PointSplatError
from pointsplat.link.messages import (
    MAX_HELD_FRAMES,
    PROTOCOL,
    Cancel,
    Failed,
    Heartbeat,
    Hello,
    Refit,
    Release,
    Request,
    Upload,
    Welcome,
    Wishes,
    Work,
    decode_request,
    encode,
)
from pointsplat.server.held_frame import HeldFrame, decoded_bytes
from pointsplat.server.listener import Listener
from pointsplat.server.schedule import Schedule
from pointsplat.server.session import Session, Task

MAX_SESSIONS = 256
_HEARTBEAT_SECONDS = 1.0
_REVOKED = "The server no longer accepts this key."


class Dispatcher:
    """Turns requests into tasks on the schedule, and passes the worker's replies on."""

    def __init__(self, listener: Listener, schedule: Schedule, decoder: Executor, welcome: Welcome) -> None:
        self._listener, self._clients = listener, listener.socket
        self._schedule, self._decoder, self._welcome = schedule, decoder, welcome
        self._sessions: dict[bytes, Session] = {}

    def run(self, replies: zmq.Socket, stop: Event) -> None:
        next_beat = 0.0
        while not stop.is_set():
            readable, _, _ = zmq.select([self._clients, replies], [], [], _HEARTBEAT_SECONDS)
            if replies in readable:
                client, reply = replies.recv_multipart(copy=False)
                self._send(client.bytes, reply)
            if self._clients in readable:
                self._receive(*self._clients.recv_multipart(copy=False)[:2])
            if time.monotonic() >= next_beat:
                next_beat = time.monotonic() + _HEARTBEAT_SECONDS
                self._beat()

    def _beat(self) -> None:
        allowed = self._listener.allowed() if self._sessions else ()
        for session in list(self._sessions.values()):
            if session.owner in allowed:
                self._send(session.client, encode(Heartbeat()))
            else:
                self._refuse(session.client, _REVOKED)

    def _receive(self, sender: zmq.Frame, message: zmq.Frame) -> None:
        client = sender.bytes
        try:
            request = decode_request(message.buffer)
            if isinstance(request, Hello):
                self._greet(client, str(message.get("User-Id")), request.protocol)
            elif client in self._sessions:
                self._handle(self._sessions[client], request, len(message))
        except PointSplatError as refusal:
            self._refuse(client, str(refusal))
        except Exception as error:  # whatever one client sends, the others are still served
            self._refuse(client, f"The backend could not read a request: {str(error)[:200]}.")

    def _greet(self, client: bytes, owner: str, protocol: int) -> None:
        if protocol != PROTOCOL:
            versions = f"The backend speaks protocol {PROTOCOL} and this client {protocol}"
            raise PointSplatError(f"{versions}: install the same PointSplat on both.")
        if owner not in self._listener.allowed():
            raise PointSplatError(_REVOKED)
        _limit(len(self._sessions), MAX_SESSIONS, "jobs")
        self._sessions.setdefault(client, Session(client, owner))
        self._send(client, encode(self._welcome))

    def _handle(self, session: Session, request: Request, size: int) -> None:
        match request:
            case Wishes():
                session.wishes = request
            case Upload(shot):
                self._hold(session, shot, size + decoded_bytes(shot))
            case Release(frame):
                self._abandon([session.frames.pop(frame)] if frame in session.frames else [])
            case Cancel():
                self._end(session.client)
            case _ if isinstance(request, Work):
                in_flight = sum(task.session is session for task in self._schedule.tasks())
                _limit(in_flight, self._welcome.tasks, "tasks a job")
                self._reserve(size)
                self._schedule.add(Task(session, request, dict(session.frames)))

    def _hold(self, session: Session, shot: Shot, size: int) -> None:
        if shot.frame not in session.frames:
            _limit(len(session.frames), MAX_HELD_FRAMES, "frames a job")
        frame = session.frames.setdefault(shot.frame, HeldFrame(session.wishes.thumbnails))
        _limit(len(frame.sizes), MAX_CAMERAS, "cameras a frame")
        self._reserve(size)
        frame.add(shot, size, self._decoder)

    def _reserve(self, size: int) -> None:
        tasks = self._schedule.tasks()
        frames = _frames_of(*self._sessions.values(), *tasks)
        arrays = (a for task in tasks if isinstance(task.work, Refit) for a in task.work.gaussians.arrays.values())
        held = sum(sum(frame.sizes) for frame in frames) + sum(array.nbytes for array in arrays)
        if size + held > self._welcome.memory:
            raise PointSplatError(
                f"The backend holds at most {self._welcome.memory / 1e9:.3g} GB of decoded footage at a time:"
                " try again when it is less busy, raise its --memory, or use fewer cameras or smaller images."
            )

    def _abandon(self, frames: Iterable[HeldFrame]) -> None:
        """Stops decoding those that no task needs."""
        for frame in set(frames) - _frames_of(*self._schedule.tasks()):
            frame.abandon()

    def _refuse(self, client: bytes, reason: str) -> None:
        self._end(client)
        self._send(client, encode(Failed(reason)))

    def _send(self, client: bytes, data: bytes | zmq.Frame) -> None:
        try:
            self._clients.send_multipart([client, data], zmq.NOBLOCK, copy=False)
        except zmq.ZMQError:  # the client has gone, or has stopped reading
            self._end(client)

    def _end(self, client: bytes) -> None:
        if session := self._sessions.pop(client, None):
            session.ended = True
            self._abandon(_frames_of(session, *self._schedule.drop(session)))


def _frames_of(*holders: Session | Task) -> set[HeldFrame]:
    return {frame for holder in holders for frame in holder.frames.values()}


def _limit(count: int, most: int, what: str) -> None:
    if count >= most:
        raise PointSplatError(f"The backend takes at most {most} {what} at a time.")
