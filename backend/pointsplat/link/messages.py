"""Everything that client and backend say to each other, as MessagePack."""

import math
from typing import Annotated, Any

import msgspec
import numpy as np

from pointsplat.capture.report import Report
from pointsplat.capture.shot import Shot
from pointsplat.quality import Quality
from pointsplat.splats.constants import Constants
from pointsplat.splats.gaussians import Gaussians
from pointsplat.splats.manifest import MatrixRows

PROTOCOL = 2  # raise it with any change that the other end would misread; Hello and Failed must stay as they are
TASKS_IN_FLIGHT = 3  # one computing, one decoding, one travelling
MAX_HELD_FRAMES = 25  # as many as an inspection compares
MAX_MESSAGE_BYTES = 2**30

_Frames = Annotated[tuple[int, ...], msgspec.Meta(min_length=1, max_length=MAX_HELD_FRAMES)]
_Seconds = Annotated[float, msgspec.Meta(ge=-1e15, le=1e15)]
_SHAPES: dict[str, list[tuple[int, ...]]] = {
    "rotations": [(4,)],
    "opacities": [()],
    "sh": [(n**2, 3) for n in (1, 2, 3, 4)],
}


class Message(msgspec.Struct, tag=True, frozen=True):
    pass


class Hello(Message, frozen=True):
    protocol: int


class Wishes(Message, frozen=True):
    """Hold for all of this client's tasks."""

    urgent: bool = False  # someone is waiting at the screen
    download_models: bool = False
    thumbnails: bool = False  # only those are kept of its frames, so that many fit in memory


class Upload(Message, frozen=True):
    """One camera's share of a frame, which the backend holds until it is released."""

    shot: Shot

    def __post_init__(self) -> None:
        camera = self.shot.camera
        values = np.append(camera.to_world, (camera.fx, camera.fy, camera.cx, camera.cy))
        if camera.to_world.shape != (4, 4) or not (np.abs(values) < 1e15).all() or min(camera.fx, camera.fy) <= 0:
            raise ValueError("The camera is not valid")


class Release(Message, frozen=True):
    """No later task will name this frame."""

    frame: int


class Cancel(Message, frozen=True):
    """Drops all of this client's work."""


class Decide(Message, frozen=True):
    """Works out from this frame what a take's frames have in common."""

    frame: int
    stage: MatrixRows | None = None


class Reconstruct(Message, frozen=True):
    frame: int
    quality: Quality
    constants: Constants | None = None
    stage: MatrixRows | None = None
    neighbours: Annotated[dict[int, _Seconds], msgspec.Meta(max_length=2)] = {}  # how much later each frame is


class Decode(Message, frozen=True):
    """Is answered once the frame has been decoded and has its masks."""

    frame: int


class Inspect(Message, frozen=True):
    frames: _Frames


class Refit(Message, frozen=True):
    """Fits Gaussians to look the same in viewers that blend in the classic way."""

    gaussians: Gaussians[np.ndarray]
    pixel: Annotated[float, msgspec.Meta(gt=0, le=1e15)]

    def __post_init__(self) -> None:
        for name, array in self.gaussians.arrays.items():
            if array.shape not in [(self.gaussians.opacities.size, *shape) for shape in _SHAPES.get(name, [(3,)])]:
                raise ValueError(f"The Gaussians' {name} have the wrong shape")


class Welcome(Message, frozen=True):
    model: str
    device: str
    tasks: int = TASKS_IN_FLIGHT  # that a job may have in flight
    memory: float = math.inf  # bytes that the footage of all clients may take up


class Heartbeat(Message, frozen=True):
    """Tells the client that the backend lives, and the backend whether the client is still there."""


class Progress(Message, frozen=True):
    frame: int | None
    stage: str
    fraction: float


class Notice(Message, frozen=True):
    sentence: str


class Masks(Message, frozen=True):
    """The masks that the backend had to compute for a frame, as PNG files by camera."""

    frame: int
    files: dict[str, bytes]


class Decided(Message, frozen=True):
    constants: Constants
    subject: Gaussians[np.ndarray]  # a draft, to place the take by


class Finished(Message, frozen=True):
    frame: int
    gaussians: Gaussians[np.ndarray]
    seconds: dict[str, float]  # by stage


class Skipped(Message, frozen=True):
    """This frame cannot be made, though others may be."""

    frame: int
    reason: str


class Decoded(Message, frozen=True):
    frame: int


class Inspected(Message, frozen=True):
    report: Report


class Refitted(Message, frozen=True):
    gaussians: Gaussians[np.ndarray]


class Failed(Message, frozen=True):
    reason: str  # a sentence for the user


class ModelsNeeded(Message, frozen=True):
    """A failure that `Wishes.download_models` cures."""

    reason: str


Work = Decide | Reconstruct | Decode | Inspect | Refit
Request = Hello | Wishes | Upload | Release | Cancel | Work
# Each Work gets one, in order.
Answer = Decided | Finished | Skipped | Decoded | Inspected | Refitted | Failed | ModelsNeeded
Reply = Welcome | Heartbeat | Progress | Notice | Masks | Answer


def _pack_array(array: np.ndarray) -> tuple[str, tuple[int, ...], memoryview]:
    return array.dtype.name, array.shape, array.ravel().data


def _unpack_array(_: type, packed: Any) -> np.ndarray:  # noqa: ANN401
    dtype, shape, data = packed
    if dtype not in ("float32", "float64"):
        raise ValueError("Expected an array of floats")
    return np.frombuffer(data, dtype).reshape(shape)


def encode(message: Request | Reply) -> bytes:
    return msgspec.msgpack.encode(message, enc_hook=_pack_array)


decode_request = msgspec.msgpack.Decoder(Request, dec_hook=_unpack_array).decode
decode_reply = msgspec.msgpack.Decoder(Reply, dec_hook=_unpack_array).decode
