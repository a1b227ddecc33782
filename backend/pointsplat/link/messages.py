"""Everything that client and backend say to each other, as MessagePack."""

from typing import Any

import msgspec
import numpy as np

from pointsplat.capture.shot import Shot
from pointsplat.quality import Quality
from pointsplat.splats.gaussians import Gaussians

PROTOCOL = 1  # raise it with any change to these types; Hello and Failed must stay as they are
FRAMES_IN_FLIGHT = 3  # one computing, one decoding, one travelling
MAX_CAMERAS = 1000
MAX_MESSAGE_BYTES = 2**30


class Message(msgspec.Struct, tag=True, frozen=True):
    pass


class Hello(Message, frozen=True):
    protocol: int


class Upload(Message, frozen=True):
    """One camera's share of the next frame."""

    shot: Shot


class Reconstruct(Message, frozen=True):
    """Makes a frame of the shots uploaded since the last Reconstruct."""

    frame: int
    quality: Quality


class Cancel(Message, frozen=True):
    """Drops all of this client's work."""


class Welcome(Message, frozen=True):
    model: str
    device: str


class Heartbeat(Message, frozen=True):
    """Tells the client that the backend lives, and the backend whether the client is still there."""


class Progress(Message, frozen=True):
    frame: int
    stage: str
    fraction: float


class Finished(Message, frozen=True):
    frame: int
    gaussians: Gaussians[np.ndarray]


class Failed(Message, frozen=True):
    reason: str  # a sentence for the user


Request = Hello | Upload | Reconstruct | Cancel
Reply = Welcome | Heartbeat | Progress | Finished | Failed


def _pack_array(array: np.ndarray) -> tuple[str, tuple[int, ...], bytes]:
    return array.dtype.name, array.shape, array.tobytes()


def _unpack_array(_: type, packed: Any) -> np.ndarray:  # noqa: ANN401
    dtype, shape, data = packed
    if dtype not in ("float32", "float64"):
        raise ValueError("Expected an array of floats")
    return np.frombuffer(data, dtype).reshape(shape)


def encode(message: Request | Reply) -> bytes:
    return msgspec.msgpack.encode(message, enc_hook=_pack_array)


decode_request = msgspec.msgpack.Decoder(Request, dec_hook=_unpack_array).decode
decode_reply = msgspec.msgpack.Decoder(Reply, dec_hook=_unpack_array).decode
