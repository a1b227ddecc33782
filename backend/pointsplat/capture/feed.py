"""A camera with its footage."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from pointsplat.capture.camera import Camera
from pointsplat.capture.fitting import fit, is_trimmed, misfit, orientations
from pointsplat.capture.header import UPRIGHT
from pointsplat.capture.letterbox import boxed
from pointsplat.capture.reels import Footage, Reel
from pointsplat.capture.rig import Station
from pointsplat.capture.video import Video
from pointsplat.errors import PointSplatError

_OFF_CENTRE = 0.2  # of a picture's side; a principal point further out than this is likelier to be of another size


@dataclass(frozen=True, eq=False)
class Feed:
    camera: Camera
    images: Footage
    masks: Footage | None = None
    plate: Footage | None = None
    bars: tuple[int, int] = (0, 0)
    mask_numbers: Mapping[int, int] | None = None  # by the images' numbers, where they are not the same
    offset: int = 0  # from the capture's frame to the image's number

    def has(self, frame: int) -> bool:
        return frame + self.offset in self.images.frames

    def image(self, frame: int) -> tuple[Footage, int]:
        return self.images, frame + self.offset

    def mask(self, frame: int) -> tuple[Footage, int] | None:
        own = frame + self.offset
        number = self.mask_numbers.get(own, -1) if self.mask_numbers else own
        return (self.masks, number) if self.masks and number in self.masks.frames else None

    def clean_plate(self, frame: int) -> tuple[Footage, int] | None:
        """Only for a frame with no mask. It is the plate's middle frame, as exposure takes a moment to settle."""
        if self.plate is None or self.mask(frame):
            return None
        return self.plate, sorted(self.plate.frames)[len(self.plate.frames) // 2]


def open_feed(
    station: Station, images: Reel, masks: Reel | None, plate: Reel | None, notices: dict[str, list[str]]
) -> Feed:
    """Adds the camera's name to each of the `notices` that applies to it."""
    footage = images.open()
    camera, bars, remarks = _fitted(station, footage)
    feed = Feed(camera, footage, plate=plate.open() if plate else None, bars=bars)
    if isinstance(footage, Video) and not footage.timeline.steady:
        remarks.append("The video's frame rate varies, so its frames may drift out of step")
    if masks and not masks.numbered and not masks.moves and len(footage.frames) > 1:
        remarks.append(f"{masks.first.name} is one mask for many frames, so it is not used")
    elif masks:
        feed = replace(feed, masks=masks.open())
    for remark in remarks:
        notices.setdefault(remark, []).append(camera.name)
    return feed


def _fitted(station: Station, footage: Footage) -> tuple[Camera, tuple[int, int], list[str]]:
    """The camera at its footage's size, any black bars, and what had to be assumed."""
    camera, header, video = station.camera, footage.header, isinstance(footage, Video)
    where, remarks = f"Camera {camera.name}: {footage.path(min(footage.frames))}", []
    if header is None and camera.width:
        return camera, (0, 0), []
    if header is None or header.excess:
        raise PointSplatError(f"{where} {header.excess if header else 'is damaged, or is not an image'}.")
    shown = replace(header, width=round(header.width * footage.pixel_aspect)) if isinstance(footage, Video) else header
    if not camera.width:
        sized = [station.sized(*each.size(way)) for each in (shown, header) for way in orientations(header, video)]
        camera = min(sized, key=lambda camera: round(_off_centre(camera), 6))
        if _off_centre(camera) > _OFF_CENTRE:
            remarks.append("The calibration gives no image size, and its centre suggests another than the footage's")
    if header.orientation != UPRIGHT and header.size(header.orientation) == header.size(UPRIGHT):
        way = "as players show it" if video else "as stored"
        remarks.append(f"The calibration may or may not heed the footage's rotation tag, so the footage is read {way}")
    if not fit(camera, header, video) and (stretched := fit(camera, shown, video)):  # its pixels are not square
        camera = stretched[0].resized(*header.size(stretched[1]))
    fitting = fit(camera, header, video)
    if fitting and not is_trimmed(camera, *header.size(fitting[1])):
        return fitting[0], (0, 0), remarks
    sizes = f"The footage is {header.width}x{header.height} and the calibration {camera.width}x{camera.height}"
    if isinstance(footage, Video):
        grey = footage.first_grey()
        if found := boxed(camera, grey.T if header.orientation > 4 else grey):  # the bars lie evenly, so flips are moot
            return *found, [*remarks, f"{sizes}, and its black bars show that it was scaled to fit"]
    if not fitting:
        raise PointSplatError(f"{where} {misfit(camera, header)}.")
    return fitting[0], (0, 0), [*remarks, f"{sizes}, so they are taken to differ at the right or bottom edge"]


def _off_centre(camera: Camera) -> float:
    return max(abs(camera.cx / camera.width - 0.5), abs(camera.cy / camera.height - 0.5))
