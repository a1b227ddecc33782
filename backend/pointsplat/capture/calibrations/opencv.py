"""A file per camera from OpenCV's FileStorage. It fixes no keys, so the usual ones are all known."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pointsplat.capture.calibrations.cameras import NO_SIZE, opencv_camera, opencv_lens, unsupported
from pointsplat.capture.calibrations.file_storage import read_storage
from pointsplat.capture.calibrations.format import Format, same_suffix
from pointsplat.capture.calibrations.parsing import numbers, reading
from pointsplat.capture.calibrations.stations import assemble, named_by_file
from pointsplat.capture.rig import Rig, Station

# Matched without case or underscores.
_MATRIX = "cameramatrix|intrinsics?(matrix)?|mtx|k"
_DISTORTION = "(camera|lens)?dist(ortion)?(coef[a-z]*|param[a-z]*|matrix|vector|s)?|d"
_ROTATION = "rotation(vector|matrix)?|rvecs?|rmat|r"
_TRANSLATION = "translation(vector|matrix)?|tvecs?|t"
_IS_FISHEYE = {"plumb_bob": False, "rational_polynomial": False, "equidistant": True, "fisheye": True}


def _recognises(_: Path, head: str) -> bool:
    text = head.lower().replace("_", "")
    return "opencv" in text and all(re.search(rf'\b({key})("?:|>| type)', text) for key in (_MATRIX, _TRANSLATION))


def _read(files: Sequence[Path], root: Path) -> Rig:
    return assemble(named_by_file([_station(path) for path in files], files), root, root)


def _station(path: Path) -> Station:
    fields = {key.lower().replace("_", ""): value for key, value in read_storage(path).items()}

    def field(pattern: str) -> Any:  # noqa: ANN401
        """A word wins over a letter, as R may also be a stereo pair's rectification."""
        keys = sorted((key for key in fields if re.fullmatch(pattern, key)), key=lambda key: len(key) == 1)
        return fields[keys[0]] if keys else None

    with reading(path):
        stray = next((key for key in fields if "dist" in key or key == "k1"), None)
        if stray and field(_DISTORTION) is None:
            raise ValueError(f"if {stray[:50]} is of the lens distortion, give that as distortion_coefficients")
        model = field("distortionmodel") or "plumb_bob"
        if not isinstance(model, str) or model.strip() not in _IS_FISHEYE:
            raise unsupported(model if isinstance(model, str) else "distortion_model")
        flag, kind = (str(field(key)).strip().lower() for key in ("(is)?fisheye(model)?", "(camera|lens)?model"))
        fisheye = _IS_FISHEYE[model.strip()] or flag in ("1", "true") or "fisheye" in kind
        sides = [field(f"(image)?{side}") for side in ("width", "height")]
        size = sides if any(sides) else field("imagesize") or list(NO_SIZE)
        lens, pose = opencv_lens(field(_DISTORTION), fisheye), (field(_ROTATION), field(_TRANSLATION))
        return Station(opencv_camera("", numbers(size, "the size", 2), field(_MATRIX), *pose, lens))


FORMAT = Format((".xml", ".yml", ".yaml", ".json"), _recognises, _read, same_suffix)
