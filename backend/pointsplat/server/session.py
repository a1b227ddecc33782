"""What the backend holds for one client."""

from dataclasses import dataclass, field

from pointsplat.errors import PointSplatError
from pointsplat.link.messages import Wishes, Work
from pointsplat.server.held_frame import HeldFrame


@dataclass(eq=False)
class Session:
    client: bytes
    owner: str  # the public key that it connected with
    wishes: Wishes = Wishes()
    frames: dict[int, HeldFrame] = field(default_factory=dict)
    ended: bool = False  # cancelled, failed or gone: its tasks are dropped


@dataclass(frozen=True, eq=False)
class Task:
    session: Session
    work: Work
    frames: dict[int, HeldFrame]  # those that were held when it was asked for

    def frame(self, number: int) -> HeldFrame:
        if number not in self.frames:
            raise PointSplatError(f"No camera has frame {number}.")
        return self.frames[number]
