"""An edit of a source file."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Edit:
    """Replaces the characters `start:end` of one source file."""

    path: str
    start: int
    end: int
    replacement: str


def apply_edits(sources: Mapping[str, str], edits: Iterable[Edit]) -> dict[str, str]:
    """All the sources, with these edits in them."""
    edited = dict(sources)
    for edit in sorted(edits, key=lambda edit: edit.start, reverse=True):
        text = edited[edit.path]
        edited[edit.path] = text[: edit.start] + edit.replacement + text[edit.end :]
    return edited
