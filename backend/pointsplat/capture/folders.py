"""The images and videos in a capture's folders."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pointsplat.capture.limits import MAX_FILES
from pointsplat.errors import PointSplatError

IMAGES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".exr", ".bmp")
VIDEOS = (".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mts", ".m2ts", ".mxf")
_UNREAD = (".dpx", ".tga", ".heic", ".avif", ".jxl", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".braw", ".r3d")
_DEPTH = 5
_LITTER = (".", "@eaDir", "__MACOSX")


@dataclass(frozen=True)
class Listing:
    files: list[str] = field(default_factory=list)  # images and videos
    folders: list[str] = field(default_factory=list)
    is_take: bool = False


class Folders:
    """Lists each folder once."""

    def __init__(self) -> None:
        self._listings: dict[Path, Listing] = {}
        self._entries = 0
        self.unread: dict[Path, str] = {}  # by folder, a picture in a format that cannot be read

    def listing(self, folder: Path) -> Listing:
        if folder not in self._listings:
            self._listings[folder] = self._list(folder)
        return self._listings[folder]

    def walk(self, root: Path, parts: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], list[str]]]:
        """Each folder's path from the root, and its files. A take holds masks of its own, which are not footage."""
        listing = self.listing(root.joinpath(*parts))
        if parts and listing.is_take:
            return
        yield parts, listing.files
        for name in listing.folders if len(parts) < _DEPTH else ():
            yield from self.walk(root, (*parts, name))

    def _list(self, folder: Path) -> Listing:
        files, folders, is_take, media = [], [], False, IMAGES + VIDEOS
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    self._entries += 1
                    if self._entries > MAX_FILES:
                        raise PointSplatError(f"The search for footage met more than {MAX_FILES:,} files, at {folder}.")
                    if entry.name.startswith(_LITTER):
                        continue
                    if entry.is_dir():
                        folders.append(entry.name)
                    elif entry.name.lower().endswith(media):
                        files.append(entry.name)
                    elif entry.name.lower().endswith(_UNREAD):
                        self.unread.setdefault(folder, entry.path)
                    is_take |= entry.name == "take.json"
        except OSError:  # the cameras that it belongs to will be reported as having no footage
            return Listing()
        is_take |= not files and sorted(folders) == ["masks", "records"]  # its job failed before it wrote take.json
        return Listing(sorted(files), sorted(folders), is_take)


def is_video(name: str) -> bool:
    return name.lower().endswith(VIDEOS)
