"""The key file: where a backend listens, and the secret that it accepts."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import msgspec

from pointsplat.errors import PointSplatError
from pointsplat.splats.atomic import write_atomically

HOST = "tcp://127.0.0.1"

_Z85 = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}$")]


class Key(msgspec.Struct, frozen=True):
    port: Annotated[int, msgspec.Meta(gt=0, lt=2**16)]
    server_public: _Z85
    client_public: _Z85
    client_secret: _Z85

    @classmethod
    def read(cls, path: Path) -> "Key":
        try:
            return msgspec.json.decode(path.read_bytes(), type=cls)
        except OSError as error:
            raise PointSplatError(f"Cannot read the key file {path} ({error.strerror}): is its backend up?") from error
        except msgspec.DecodeError as error:
            raise PointSplatError(f"{path} is not a key file of `pointsplat serve`.") from error

    @contextmanager
    def published(self, path: Path) -> Iterator[None]:
        """Keeps the key in a file that only this user can read."""
        if path.exists():
            Key.read(path)  # refuses to replace anything but an earlier key
        with write_atomically(path, permissions=0o600) as stream:
            stream.write(msgspec.json.encode(self))
        try:
            yield
        finally:
            with suppress(PointSplatError):
                if Key.read(path) == self:  # a later backend may have taken the file over
                    path.unlink()

    @property
    def address(self) -> str:
        return f"{HOST}:{self.port}"
