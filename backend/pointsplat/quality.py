"""How much time a frame may take."""

from enum import StrEnum


class Quality(StrEnum):
    DRAFT = "draft"
    STANDARD = "standard"
    HIGH = "high"
