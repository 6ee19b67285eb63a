"""Describes a failure in a few fields."""

import linecache
import os
import re
import reprlib
import sys
from types import TracebackType
from typing import Any

import pytest

from pytest_xcb.masking import VariableNames
from pytest_xcb.runner.child.protocol import RunRequest
from pytest_xcb.runner.child.secret_filter import SecretFilter

_TEXT_LIMIT = 600
_ADDRESS = re.compile(r" at 0x[0-9a-f]{6,}")
_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = _SHORT.maxlong = 240
_SHORT.maxlist = _SHORT.maxtuple = _SHORT.maxdict = _SHORT.maxset = 24


class Describer:
    """Names tests and describes their failures, with no secret and no path of this machine in either."""

    def __init__(self, root: str, stage: str, request: RunRequest) -> None:
        self.root = root + os.sep
        self.rootdir = root
        """The folder to which pytest's own ids are relative."""
        self.test_files = [self.root + test for test in request["tests"]]
        self._id_prefix = request["id_prefix"]
        ignored = [os.path.normpath(self.root + path) for path in request["ignored_modules"]]
        self.secrets = SecretFilter(request["secrets"], ignored)
        self._compared: tuple[str, str] | None = None
        places = {
            self.root: "",
            root: ".",
            stage: "<run>",
            sys.prefix + os.sep: "<python>/",
            sys.base_prefix + os.sep: "<python>/",
        }
        self._places = [(place, name) for place, name in places.items() if len(place) > 5]
        values = {name: os.environ.get(name, "") for name in request["personal_variables"]}
        # A path into the copy or this Python is nobody's own.
        self._variables = VariableNames(
            {
                name: self._portable(value)
                for name, value in values.items()
                if value and (os.pathsep in value or not value.startswith((stage, sys.prefix)))
            }
        )

    def scrub(self, text: str) -> str:
        """Every text that a test had a hand in must pass through here before it is sent."""
        return self._portable(self.secrets.in_output(text))

    def _to_store(self, text: str) -> str:
        return self._variables.in_output(self.scrub(text))

    def _portable(self, text: str) -> str:
        """Without this machine's paths, which also differ from one worker to the next."""
        if os.sep in text:
            for place, name in self._places:
                text = text.replace(place, name)
        return text if text.isascii() else text.encode(errors="backslashreplace").decode()

    def relative(self, path: str) -> str:
        return path and self._portable(os.path.relpath(path, self.root)).removeprefix(self._id_prefix)

    def name_of(self, node: pytest.Item | pytest.Collector) -> str:
        """Its id, with the file relative to the project wherever pytest's root folder is."""
        file, separator, rest = node.nodeid.partition("::")
        function, bracket, case = rest.partition("[")
        rest = self._portable(self.secrets.in_code(function)) + bracket + self._to_store(case)
        if f"{self.rootdir}{os.sep}" == self.root and file and not file.startswith(".."):
            return self._portable(file).removeprefix(self._id_prefix) + separator + rest
        return self.relative(str(node.path)) + separator + rest

    def brief(self, text: str) -> str:
        text = _ADDRESS.sub("", self._to_store(_cut(text, 4 * _TEXT_LIMIT)))
        return _cut(text, _TEXT_LIMIT)

    def compared(self, left: object, right: object) -> None:
        self._compared = self.brief(_show(_SHORT.repr, left)), self.brief(_show(_SHORT.repr, right))

    def forget_comparison(self) -> None:
        self._compared = None

    def error(self, error: BaseException) -> str:
        text = _show(str, error)
        return self.brief(f"{type(error).__name__}: {text}" if text else type(error).__name__)

    def describe(self, node: pytest.Item, error: BaseException, when: str) -> dict[str, Any]:
        """The fields of a `Failure`."""
        fields: dict[str, Any] = {"kind": _kind(error, when), "message": self.error(error)}
        frames = _frames(error.__traceback__)
        own = [frame for frame in frames if frame[0] == str(node.path)]
        if staged := own or [frame for frame in frames if frame[0].startswith(self.root)][:1]:
            path, line = staged[-1]
            statement = self.brief(linecache.getline(path, line).strip())
            fields |= {"path": self.relative(path), "line": line, "statement": statement}
        if self._compared and isinstance(error, AssertionError):
            fields["actual"], fields["expected"] = self._compared
        return fields

    def raised_by_test(self, error: BaseException) -> bool:
        files = (path for path, _ in reversed(_frames(error.__traceback__)) if not path.startswith("<"))
        return next(files, "") in self.test_files


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length] + "..."


def _kind(error: BaseException, when: str) -> str:
    if isinstance(error, MemoryError):
        return "memory"
    if when != "call":
        return "fixture"
    return "assertion" if isinstance(error, AssertionError | pytest.fail.Exception) else "exception"


def _frames(traceback: TracebackType | None) -> list[tuple[str, int]]:
    frames = []
    while traceback is not None:
        frames.append((traceback.tb_frame.f_code.co_filename, traceback.tb_lineno or 0))
        traceback = traceback.tb_next
    return frames


def _show(render: Any, value: object) -> str:
    try:
        return str(render(value))
    except Exception:
        return f"<{type(value).__name__} that cannot be shown>"
