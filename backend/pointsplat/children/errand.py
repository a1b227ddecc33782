"""The child's end of a `link.errand.Errand`. It runs in Blender's Python, so it imports only the light part."""

import inspect
import pickle
import shutil
from pathlib import Path
from typing import Any

from pointsplat.allocator import reuse_freed_memory
from pointsplat.children.parent import exit_with_parent
from pointsplat.errors import PointSplatError
from pointsplat.link.errand import CALL, KEY, LENGTH_BYTES, NEWS, Outcome, Update
from pointsplat.link.key import Key


class _ParentsBackend:
    def __init__(self, key_file: Path) -> None:
        self._key_file = key_file

    def key(self) -> Key | None:
        return pickle.loads(self._key_file.read_bytes()) if self._key_file.exists() else None


def run(folder: str) -> None:
    reuse_freed_memory()
    path = Path(folder)
    exit_with_parent(lambda: shutil.rmtree(path, ignore_errors=True))

    def tell(news: Update | Outcome) -> None:
        data = pickle.dumps(news)
        with (path / NEWS).open("ab") as stream:
            stream.write(len(data).to_bytes(LENGTH_BYTES) + data)

    def report(*fields: Any, **named: Any) -> None:  # noqa: ANN401
        tell(Update(*fields, **named))

    function, arguments, options, has_backend = pickle.loads((path / CALL).read_bytes())
    if has_backend:
        options["backend"] = _ParentsBackend(path / KEY)
    if "report" in inspect.signature(function).parameters:
        options["report"] = report
    try:
        tell(Outcome(function(*arguments, **options)))
    except PointSplatError as error:
        tell(Outcome(error=error))
