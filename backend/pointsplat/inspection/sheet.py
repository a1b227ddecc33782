"""The contact sheet: each camera's picture, painted where its mask and the other cameras disagree."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from pointsplat.capture.report import CameraReport
from pointsplat.footage.view import View
from pointsplat.inspection.jury import TOLERANCE
from pointsplat.inspection.screening import Ruling

Rgb = NDArray[np.uint8]

TILE = 320  # pixels
LINE = 22
RED, BLUE, WHITE, AMBER, GREY = (255, 50, 40), (40, 150, 255), (235, 235, 235), (255, 190, 60), (24, 24, 24)
LEGEND = (
    ("Red: in this mask, but not in the others' hull", RED),
    ("Blue: in the others' hull, but not in this mask", BLUE),
)


def painted(view: View, ruling: Ruling | None) -> Rgb:
    """[TILE, TILE, 3]: the subject, over a dimmed background."""
    red, blue = (_excess(view, ruling), _lack(view, ruling)) if ruling else np.zeros((2, *view.mask.shape), bool)
    picture = view.image * (0.35 + 0.65 / 255 * view.mask[..., None])
    for where, colour in ((red, RED), (blue, BLUE)):
        picture[where] = 0.25 * picture[where] + 0.75 * np.array(colour)
    marked = View(view.camera, picture.astype(np.uint8), view.mask | blue)
    crop = marked.cropped(*marked.subject_box(12)) if view.shows_subject else marked
    scale = TILE / max(crop.mask.shape)
    height, width = (max(round(side * scale), 1) for side in crop.mask.shape)
    tile = np.full((TILE, TILE, 3), GREY, np.uint8)
    tile[(TILE - height) // 2 :, (TILE - width) // 2 :][:height, :width] = crop.resized(width, height).image
    return tile


def captioned(tile: Rgb, camera: CameraReport, frame: int) -> Rgb:
    colour = AMBER if camera.fault else WHITE
    lines = f"{camera.name}, frame {frame}", f"{camera.score}  {camera.verdict}"
    whole = np.vstack([tile, *(_line(text, colour, TILE) for text in lines)])
    border = AMBER if camera.fault else (0, 0, 0)
    return np.asarray(cv2.copyMakeBorder(whole, 3, 3, 3, 3, cv2.BORDER_CONSTANT, value=border), np.uint8)


def contact_sheet(tiles: Sequence[Rgb]) -> bytes:
    """A JPEG."""
    columns = math.ceil(len(tiles) / max(round(math.sqrt(len(tiles) / 2)), 1))
    padded = [*tiles, *[np.zeros_like(tiles[0])] * (-len(tiles) % columns)]
    rows = [np.hstack(padded[first : first + columns]) for first in range(0, len(padded), columns)]
    sheet = np.vstack([*rows, *(_line(text, colour, rows[0].shape[1]) for text, colour in LEGEND)])
    return cv2.imencode(".jpg", sheet[..., ::-1])[1].tobytes()


def _excess(view: View, ruling: Ruling) -> NDArray[np.bool_]:
    y, x = np.nonzero(view.mask > 127)
    pixels = np.column_stack([x + 0.5, y + 0.5]) * ruling.silhouette.camera.fx / view.camera.fx
    excess = np.zeros(view.mask.shape, bool)
    excess[y, x] = ruling.peers.misses(ruling.silhouette, pixels) > TOLERANCE / 2
    return excess


def _lack(view: View, ruling: Ruling) -> NDArray[np.bool_]:
    """Where the points land that the others' masks need, and that this mask alone cuts away."""
    jury, lack = ruling.peers.joined_by(ruling.silhouette), np.zeros(view.mask.shape, np.uint8)
    for index, peer in enumerate(ruling.peers.members):
        misses, _ = jury.cast(index, peer.samples)
        _, points = ruling.peers.cast(index, peer.samples[misses[:, index] - misses[:, -1] > TOLERANCE / 2])
        for x, y, _ in view.camera.project(points):
            cv2.circle(lack, (int(x), int(y)), 2, (1,), cv2.FILLED)
    return (lack > 0) & (view.mask <= 127)


def _line(text: str, colour: tuple[int, int, int], width: int) -> Rgb:
    line = np.full((LINE, width, 3), GREY, np.uint8)
    return np.asarray(cv2.putText(line, text, (6, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA), np.uint8)
