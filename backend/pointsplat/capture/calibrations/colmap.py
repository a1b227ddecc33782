"""COLMAP's sparse models, as text or binary."""

import io
import os
import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from pointsplat.capture.calibrations.cameras import inverse_pose, make_camera, unsupported
from pointsplat.capture.calibrations.format import Format, the_only
from pointsplat.capture.calibrations.parsing import MAX_BYTES, MEGABYTE, as_path, numbers, open_within, reading
from pointsplat.capture.calibrations.stations import MAX_ENTRIES, assemble, check_count, named_by_file, natural
from pointsplat.capture.camera import Camera
from pointsplat.capture.lens import Lens
from pointsplat.capture.rig import Rig, Station

_MAX_IMAGES_BYTES = 4096 * MEGABYTE  # nearly all of it is points, which are skipped
_CAMERA_SENSOR = 0

# In the order of their numbers in a binary file. Those without parameters are not supported.
_MODELS = {
    "SIMPLE_PINHOLE": "f cx cy",
    "PINHOLE": "f fy cx cy",
    "SIMPLE_RADIAL": "f cx cy k1",
    "RADIAL": "f cx cy k1 k2",
    "OPENCV": "f fy cx cy k1 k2 p1 p2",
    "OPENCV_FISHEYE": "f fy cx cy k1 k2 k3 k4",
    "FULL_OPENCV": "f fy cx cy k1 k2 p1 p2 k3 d1 d2 d3",
    "FOV": "",
    "SIMPLE_RADIAL_FISHEYE": "f cx cy k1",
    "RADIAL_FISHEYE": "f cx cy k1 k2",
    "THIN_PRISM_FISHEYE": "f fy cx cy k1 k2 p1 p2 k3 k4 s1 s3",
    "RAD_TAN_THIN_PRISM_FISHEYE": "",
    "SIMPLE_DIVISION": "",
    "DIVISION": "",
    "SIMPLE_FISHEYE": "f cx cy",
    "FISHEYE": "f fy cx cy",
    "EUCM": "",
    "EQUIRECTANGULAR": "",
}

type _Image = tuple[str, int, NDArray[np.float64]]  # its name, its camera's id, and camera to world


def _recognises(file: Path, _: str) -> bool:
    cameras, images, frames = (file.with_stem(stem).is_file() for stem in ("cameras", "images", "frames"))
    is_part = file.stem in ("cameras", "images", "points3D", "rigs", "frames")
    return is_part and cameras and (images or (frames and file.suffix == ".bin"))


def _read(files: Sequence[Path], root: Path) -> Rig:
    """Of the models that one run left side by side, takes the one with the most cameras."""
    # Like COLMAP, prefers binary to text.
    models = {file.parent: file.with_stem("cameras") for file in sorted(files, key=lambda f: f.suffix, reverse=True)}
    if len({folder.parent for folder in models}) > 1 or not all(folder.name.isdigit() for folder in models):
        the_only(list(models))
    images = {folder: _images(cameras) for folder, cameras in models.items()}
    most = max(map(len, images.values()))
    folder = the_only([folder for folder in models if len(images[folder]) == most])
    rig = _rig(models[folder], images[folder], root)
    if len(models) == 1:
        return rig
    others = ", ".join(f"{other.name} has {len(images[other])}" for other in models if other != folder)
    notice = f"Took the COLMAP model {folder.parent.name}/{folder.name}, which has {most} images, where {others}."
    return replace(rig, notices=(notice, *rig.notices))


def _rig(path: Path, images: list[_Image], root: Path) -> Rig:
    with reading(path):
        cameras = dict(_binary_cameras(path) if path.suffix == ".bin" else _text_cameras(path))
        images.sort(key=lambda image: natural(image[0]))
        if missing := {number for _, number, _ in images} - set(cameras):
            raise KeyError(f"camera {min(missing)}")
        entries = [Station(replace(cameras[number], to_world=to_world)) for _, number, to_world in images]
        files = [as_path(name) for name, _, _ in images]
    if not (path.with_stem("images").is_file() and files):
        rig = assemble(named_by_file(entries, files), path.parent, root)
        return replace(rig, notices=(f"{path.parent} has no images.bin: cameras are named by their image ids.",))
    # Gaussian-splatting projects keep the raw pictures in `input`, and undistorted ones in `images`.
    pictures = "input" if root.name == "distorted" else "images"
    places = [(root, root / pictures), (root, root), (root.parent, root.parent / pictures)]
    root, folder = next((place for place in places if (place[1] / files[0]).is_file()), places[0])
    entries = [replace(entry, image=folder / file) for entry, file in zip(entries, files, strict=True)]
    return assemble(named_by_file(entries, files), path.parent, root)


def _images(cameras: Path) -> list[_Image]:
    path = cameras.with_stem("images")
    if not path.is_file():
        return _images_from_frames(cameras.with_stem("frames"), cameras.with_stem("rigs"))
    with reading(path):
        return list(_binary_images(path) if path.suffix == ".bin" else _text_images(path))


def _parameters(model: str) -> list[str]:
    if not _MODELS.get(model):
        raise unsupported(model)
    return _MODELS[model].split()


def _camera(model: str, size: Sequence[float], values: Sequence[float | str]) -> Camera:
    names = _parameters(model)
    given = dict(zip(names, numbers(list(values), model, len(names)).tolist(), strict=True))

    def terms(keys: str) -> Any:  # noqa: ANN401
        return tuple(given.get(key, 0.0) for key in keys.split())

    lens = Lens("FISHEYE" in model, terms("k1 k2 k3 k4"), terms("d1 d2 d3"), terms("p1 p2"), terms("s1 s2 s3 s4"))
    return make_camera("", size, (given["f"], given.get("fy", given["f"]), *terms("cx cy")), np.eye(4), lens)


def _to_world(values: Sequence[float | str]) -> NDArray[np.float64]:
    pose = numbers(list(values), "the pose", 7)
    return inverse_pose(pose[:4], pose[4:])


def _lines(path: Path, limit: int) -> Iterator[tuple[int, str]]:
    """The numbered lines, less comments. A long one, which lists points, is cut short."""
    with io.TextIOWrapper(open_within(path, limit), "utf-8-sig") as file:
        for number, line in enumerate(iter(lambda: file.readline(4096), ""), 1):
            if number > 4 * MAX_ENTRIES:
                raise ValueError(f"it has more than the limit of {MAX_ENTRIES:,} entries")
            rest = line
            while rest and not rest.endswith("\n"):
                rest = file.readline(MEGABYTE)
            if not line.lstrip().startswith("#"):
                yield number, line.strip()


def _text_cameras(path: Path) -> Iterator[tuple[int, Camera]]:
    for number, line in _lines(path, MAX_BYTES):
        if line:
            with reading(path, f"line {number}"):
                identity, model, *values = line.split()
                camera = int(identity), _camera(model, numbers(values[:2], "the size", 2).tolist(), values[2:])
            yield camera


def _text_images(path: Path) -> Iterator[_Image]:
    """Each image's line is followed by one of points, which may be empty or left out."""
    after_image = False
    for number, line in _lines(path, _MAX_IMAGES_BYTES):
        fields = line.split(maxsplit=9)
        # Points come in threes: nine fields at most, or else a tenth that is several numbers and so no name.
        if after_image and (len(fields) < 10 or (" " in fields[9] and not fields[9].strip("0123456789.-+eE \t"))):
            after_image = False
        elif fields:
            with reading(path, f"line {number}"):
                if len(fields) < 10:
                    raise ValueError("an image needs an id, a pose, a camera and a name")
                image = fields[9], int(fields[8]), _to_world(fields[1:8])
            after_image = True
            yield image


def _unpack(file: BinaryIO, layout: str) -> tuple[Any, ...]:
    return struct.unpack(f"<{layout}", file.read(struct.calcsize(f"<{layout}")))


def _records(path: Path, limit: int = MAX_BYTES) -> Iterator[BinaryIO]:
    """The file, at the start of each of its records."""
    with open_within(path, limit) as file:
        (count,) = _unpack(file, "Q")
        check_count(count, path)
        for _ in range(count):
            yield file


def _binary_cameras(path: Path) -> Iterator[tuple[int, Camera]]:
    models = dict(enumerate(_MODELS))
    for file in _records(path):
        identity, number, *size = _unpack(file, "IiQQ")
        model = models.get(number, f"number {number}")
        yield identity, _camera(model, size, _unpack(file, f"{len(_parameters(model))}d"))


def _binary_images(path: Path) -> Iterator[_Image]:
    for file in _records(path, _MAX_IMAGES_BYTES):
        _, *pose, camera = _unpack(file, "I7dI")
        start, name = file.tell(), file.read(1024).partition(b"\0")[0]
        file.seek(start + len(name) + 1)
        (points,) = _unpack(file, "Q")
        if file.tell() + 24 * points > os.fstat(file.fileno()).st_size:
            raise ValueError("it is cut short")
        file.seek(24 * points, os.SEEK_CUR)
        yield name.decode(), camera, _to_world(pose)


def _images_from_frames(frames: Path, rigs: Path) -> list[_Image]:
    """images.bin has each camera's pose with its rig's applied. Without it, they are put together here."""
    mounts, images = {}, list[_Image]()
    with reading(rigs):
        for file in _records(rigs):
            rig, sensors = _unpack(file, "II")
            for index in range(sensors):
                sensor = (rig, *_unpack(file, "iI"))
                if index == 0 or _unpack(file, "B")[0]:
                    mounts[sensor] = _to_world(_unpack(file, "7d")) if index else np.eye(4)
                check_count(len(mounts), rigs)
    with reading(frames):
        for file in _records(frames):
            _, rig, *pose, count = _unpack(file, "II7dI")
            check_count(len(images) + count, frames)
            for kind, camera, image in [_unpack(file, "iIQ") for _ in range(count)]:
                if kind == _CAMERA_SENSOR:
                    images.append((str(image), camera, _to_world(pose) @ mounts[rig, kind, camera]))
    return images


FORMAT = Format((".bin", ".txt"), _recognises, _read)
