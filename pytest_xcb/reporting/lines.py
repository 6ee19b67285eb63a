"""Lines for a terminal, each with its colour: `green`, `red`, `yellow`, `bold` or none."""

from collections.abc import Iterator

from pytest_xcb.diagnostics import Diagnostic, printable
from pytest_xcb.reporting.wording import clip

Line = tuple[str, str]

COLOURS = {"good": "green", "bad": "red", "warn": "yellow", "plain": ""}
BLANK = ("", "")


def diagnostic_lines(diagnostic: Diagnostic) -> Iterator[Line]:
    first, *rest = str(diagnostic).split("\n")
    yield inert(first), "red"
    yield from ((inert(clip(line)), "") for line in rest)


def inert(line: str) -> str:
    """No line may steer the terminal, or read as a command to GitHub Actions when it reaches a job's log."""
    line = printable(line).replace("##[", "##\\[")
    return line.replace("::", "\\::", 1) if line.lstrip().startswith("::") else line
