"""Describes a failure in a few fields. pytest's own tracebacks cost more than most tests."""

import linecache
import os
import re
import reprlib
import sys
from types import TracebackType
from typing import Any

import pytest

_TEXT_LIMIT = 600
_ADDRESS = re.compile(r" at 0x[0-9a-f]{6,}")
_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = _SHORT.maxlong = 240
_SHORT.maxlist = _SHORT.maxtuple = _SHORT.maxdict = _SHORT.maxset = 24


class Described(str):
    """Stands as a report's `longrepr`, and carries the fields of a `Failure`."""

    fields: dict[str, Any]
    exits: bool


class Describer:
    def __init__(self, id_prefix: str, tests: list[str]) -> None:
        self._root = os.getcwd() + os.sep
        self._tests = [self._root + test for test in tests]
        self._id_prefix = id_prefix
        self._compared: tuple[str, str] | None = None
        places = {
            self._root: "",
            os.getcwd(): ".",
            os.path.dirname(os.getcwd()): "<run>",
            sys.prefix + os.sep: "<python>/",
            sys.base_prefix + os.sep: "<python>/",
        }
        self._places = [(place, name) for place, name in places.items() if len(place) > 5]

    def scrub(self, text: str) -> str:
        """Without this machine's paths, which also differ from one worker to the next."""
        if os.sep in text:
            for place, name in self._places:
                text = text.replace(place, name)
        return text if text.isascii() else text.encode(errors="backslashreplace").decode()

    def name(self, node_id: str) -> str:
        return self.scrub(node_id).removeprefix(self._id_prefix)

    def brief(self, text: str) -> str:
        text = _ADDRESS.sub("", self.scrub(text[: 4 * _TEXT_LIMIT]))
        return text if len(text) <= _TEXT_LIMIT else text[:_TEXT_LIMIT] + "..."

    def compared(self, left: object, right: object) -> None:
        self._compared = self.brief(_show(_SHORT.repr, left)), self.brief(_show(_SHORT.repr, right))

    def forget_comparison(self) -> None:
        self._compared = None

    def error(self, error: BaseException) -> str:
        text = _show(str, error)
        return self.brief(f"{type(error).__name__}: {text}" if text else type(error).__name__)

    def describe(self, node: pytest.Item, error: BaseException) -> Described:
        fields: dict[str, Any] = {"kind": _kind(error), "message": self.error(error)}
        frames = _frames(error.__traceback__)
        own = [frame for frame in frames if frame[0] == str(node.path)]
        if staged := own or [frame for frame in frames if frame[0].startswith(self._root)][:1]:
            path, line = staged[-1]
            statement = self.brief(linecache.getline(path, line).strip())
            fields |= {"path": self.name(path), "line": line, "statement": statement}
        if self._compared and isinstance(error, AssertionError):
            fields["actual"], fields["expected"] = self._compared
        described = Described(fields["message"])
        described.fields = fields
        described.exits = isinstance(error, SystemExit) and _raised_by_test(frames, self._tests)
        return described


def _kind(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "memory"
    return "assertion" if isinstance(error, AssertionError | pytest.fail.Exception) else "exception"


def _frames(traceback: TracebackType | None) -> list[tuple[str, int]]:
    frames = []
    while traceback is not None:
        frames.append((traceback.tb_frame.f_code.co_filename, traceback.tb_lineno or 0))
        traceback = traceback.tb_next
    return frames


def _raised_by_test(frames: list[tuple[str, int]], test_files: list[str]) -> bool:
    """An exit from the code under test is its behaviour; one from the test itself is not."""
    return next((path for path, _ in reversed(frames) if not path.startswith("<")), "") in test_files


def _show(render: Any, value: object) -> str:
    try:
        return str(render(value))
    except Exception:
        return f"<{type(value).__name__} that cannot be shown>"
