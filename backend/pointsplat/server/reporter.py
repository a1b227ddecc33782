"""A task's progress, told to its client."""

import time
from collections import defaultdict
from collections.abc import Callable

from pointsplat.link.messages import Notice, Progress, Reply
from pointsplat.server.session import Session

_PROGRESS_SECONDS = 0.1

Send = Callable[[bytes, Reply], object]


class Dropped(Exception):
    """Nobody wants this task any more."""


class Reporter:
    """Times the stages too, and is where a dropped task stops."""

    def __init__(self, session: Session, frame: int | None, send: Send = lambda client, reply: None) -> None:
        self._session, self._frame, self._send = session, frame, send
        self._seconds = defaultdict[str, float](float)
        self._stage, self._since, self._told_at = "", 0.0, 0.0

    def __call__(self, stage: str, fraction: float) -> None:
        if self._session.ended:
            raise Dropped
        self.seconds()
        if stage != self._stage or self._since > self._told_at + _PROGRESS_SECONDS:
            self._stage, self._told_at = stage, self._since
            self.tell(Progress(self._frame, stage, float(fraction)))

    def notify(self, sentence: str) -> None:
        self.tell(Notice(sentence))

    def tell(self, reply: Reply) -> None:
        self._send(self._session.client, reply)

    def seconds(self) -> dict[str, float]:
        """By stage, up to now."""
        now = time.perf_counter()
        if self._stage:
            self._seconds[self._stage] += now - self._since
        self._since = now
        return dict(self._seconds)
