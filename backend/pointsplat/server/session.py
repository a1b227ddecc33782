"""What the backend holds for one client."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from threading import Semaphore

from pointsplat.footage.view import View
from pointsplat.link.messages import FRAMES_IN_FLIGHT
from pointsplat.quality import Quality


@dataclass(eq=False)
class Session:
    client: bytes
    views: list[Future[View]] = field(default_factory=list)  # of the frame that is being uploaded
    slots: Semaphore = field(default_factory=lambda: Semaphore(FRAMES_IN_FLIGHT))
    ended: bool = False  # cancelled, failed or gone: its tasks are dropped


@dataclass(frozen=True)
class Task:
    session: Session
    frame: int
    quality: Quality
    views: list[Future[View]]
