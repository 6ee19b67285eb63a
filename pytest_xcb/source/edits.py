"""An edit of a source file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Edit:
    """Replaces the characters `start:end` of one source file."""

    path: str
    start: int
    end: int
    replacement: str
