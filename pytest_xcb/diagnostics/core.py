"""What a code, a diagnostic and an error are."""

import importlib
import pkgutil
from dataclasses import dataclass
from typing import Literal

import msgspec

Cause = Literal[
    "setup", "miss", "wrong_test", "reviewer", "format", "deadline", "host", "drift", "interrupted"
]
"""The coarse reason under which reports count a failure."""

_SUBJECTS_SHOWN = 8


class Diagnostic(msgspec.Struct, frozen=True):
    """One occurrence of a code. It is stored whole, so a later table never rewrites an old outcome."""

    code: str
    message: str
    next_action: str
    cause: Cause
    subjects: tuple[str, ...] = ()
    """The files (relative to the project), tests or faults concerned."""
    detail: str = ""
    """Our own words. Never a provider's text, code, a secret or an absolute path."""

    def __str__(self) -> str:
        lines = [f"{self.code}: {self.message}"]
        lines += [f"  {subject}" for subject in self.subjects[:_SUBJECTS_SHOWN]]
        if len(self.subjects) > _SUBJECTS_SHOWN:
            lines.append(f"  and {len(self.subjects) - _SUBJECTS_SHOWN} more")
        lines += [f"  {line}" for line in self.detail.split("\n") if line]
        lines.append(f"Next: {self.next_action}")
        return "\n".join(printable(line) for line in lines)


class XcbError(Exception):
    """A failure with a fixed code and a next action, shown without a traceback."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic
        self.shown = ""

    def showing(self, output: object) -> "XcbError":
        """With text to print above the diagnostic, such as a test's output. It is never stored."""
        self.shown = "\n".join(map(printable, str(output).splitlines()))
        return self

    def __str__(self) -> str:
        return f"{self.shown}\n\n{self.diagnostic}" if self.shown else str(self.diagnostic)


@dataclass(frozen=True)
class Code:
    """A row of the table."""

    name: str
    message: str
    next_action: str
    cause: Cause = "setup"

    def about(self, *subjects: str, detail: str = "") -> Diagnostic:
        return Diagnostic(self.name, self.message, self.next_action, self.cause, subjects, detail)

    def error(self, *subjects: str, detail: str = "") -> XcbError:
        return XcbError(self.about(*subjects, detail=detail))


def table() -> dict[str, list[Code]]:
    """Every code, by area. An area's title is the first line of its module's docstring."""
    package = importlib.import_module(__package__)
    areas = {}
    for found in pkgutil.iter_modules(package.__path__):
        module = importlib.import_module(f"{__package__}.{found.name}")
        if codes := [value for value in vars(module).values() if isinstance(value, Code)]:
            areas[(module.__doc__ or found.name).splitlines()[0].rstrip(".")] = codes
    return areas


def printable(text: str) -> str:
    """One line of a user's text with its control characters spelled out, safe for a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
