"""The error that users see."""


class PointSplatError(Exception):
    """A problem the user can act on, told in one sentence that names the camera, frame or file."""
