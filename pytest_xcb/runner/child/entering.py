"""Notes which functions of the project's modules a run uses, at no cost for each call."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from types import CodeType, FrameType
from typing import Any

from pytest_xcb.pytest_internals import COLLECTING_MODULES

CODE_EVENTS = ("exec", "object.__getattr__")
_CODE_ATTRIBUTES = ("__code__", "gi_code", "cr_code", "ag_code")
_SIGNATURE_READERS = ("_signature_from_function", "_signature_is_functionlike", "_has_code_flag", "getfile")
"""These functions of `inspect` look at nothing of a function's body."""
_IMPORTERS = ("importlib._bootstrap_external", "_frozen_importlib_external")
_COLLECTORS = re.compile(COLLECTING_MODULES)
_OBSERVERS = (__name__, f"{__package__}.observing")
_TOOL = 4
"""An id of `sys.monitoring` that is set aside for no kind of tool."""
_WARMUP_OFFSET = 52
"""Of `co_warmup` in a code object of 64-bit CPython 3.11."""


class UsedFunctions:
    """A function is used once it is entered, or its code is examined, as by a compiler."""

    def __init__(self, stage: str) -> None:
        self.read: set[str] = set()
        """The staged files that anything but an import has opened or measured."""
        self._stage, self._frame = stage, sys._getframe
        self._codes: dict[str, list[CodeType]] = defaultdict(list)
        self._examined: list[CodeType] = []
        self._entries = _Monitor() if hasattr(sys, "monitoring") else _WarmUps()

    def on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Call it from the audit hook itself."""
        if event == "exec":
            if isinstance(code := arguments[0], CodeType) and code.co_filename.startswith(self._stage):
                self._codes[code.co_filename] += map(self._entries.watch, with_nested(code))
        elif arguments[1] in _CODE_ATTRIBUTES:
            caller = self._frame(1).f_back
            if not (reads_a_signature(caller) or self._is_for_pytest(caller)):
                self._examined.append(getattr(arguments[0], arguments[1]))

    def on_file(self, path: str) -> None:
        """Call it from the observer, for a file that is being opened or measured."""
        if path.startswith(self._stage) and path not in self.read:
            caller: FrameType | None = self._frame()
            while caller and _module(caller) in _OBSERVERS:
                caller = caller.f_back
            if not (_is_importing(caller) or self._is_for_pytest(caller)):
                self.read.add(path)

    def first_lines(self) -> dict[str, list[int]]:
        """For each module that was imported: where each function that was used begins."""
        if not self._entries.works():
            return {}
        lines = {
            path: {
                c.co_firstlineno for c in codes if c.co_name != "<module>" and self._entries.has_entered(c)
            }
            for path, codes in self._codes.items()
        }
        for code in filter(None, self._examined):
            lines.get(code.co_filename, set()).add(code.co_firstlineno)
        return {path: sorted(used) for path, used in lines.items()}

    def _is_for_pytest(self, frame: FrameType | None) -> bool:
        """Whether pytest, or we, asked for this: directly, or through the standard library."""
        while frame and not str(frame.f_globals.get("__file__")).startswith(self._stage):
            if (name := _module(frame)).partition(".")[0] not in sys.stdlib_module_names:
                return name.startswith(__package__) or bool(_COLLECTORS.match(name))
            frame = frame.f_back
        return False


class _Monitor:
    """From Python 3.12, which tells of each function's first call."""

    def __init__(self) -> None:
        self._api: Any = getattr(sys, "monitoring")  # noqa: B009 - for type checkers of 3.11
        self._entered: set[int] = set()
        self._is_ours = self._api.get_tool(_TOOL) is None
        if self._is_ours:
            self._api.use_tool_id(_TOOL, __name__)
            self._api.register_callback(_TOOL, self._api.events.PY_START, self._on_entry)

    def _on_entry(self, code: CodeType, offset: int) -> object:
        self._entered.add(id(code))
        return self._api.DISABLE

    def watch(self, code: CodeType) -> CodeType:
        if self.works():
            self._api.set_local_events(_TOOL, code, self._api.events.PY_START)
        return code

    def has_entered(self, code: CodeType) -> bool:
        return id(code) in self._entered

    def works(self) -> bool:
        return self._is_ours and self._api.get_tool(_TOOL) == __name__


class _WarmUps:
    """Python 3.11 has only profile functions, which slow every call. But it counts a code's first calls."""

    def __init__(self) -> None:
        from ctypes import c_short

        self._at = c_short.from_address
        probe = compile("", "", "exec")
        self._unused = self._count(probe)
        exec(probe)
        self._works = sys.implementation.name == "cpython" and self._count(probe) == self._unused + 1

    def _count(self, code: CodeType) -> int:
        return self._at(id(code) + _WARMUP_OFFSET).value

    def watch(self, code: CodeType) -> CodeType:
        return code

    def has_entered(self, code: CodeType) -> bool:
        return self._count(code) != self._unused

    def works(self) -> bool:
        return self._works


def with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from with_nested(constant)


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def reads_a_signature(frame: FrameType | None) -> bool:
    return frame is not None and _module(frame) == "inspect" and frame.f_code.co_name in _SIGNATURE_READERS


def _is_importing(frame: FrameType | None) -> bool:
    """Another loader may move code from one function to another."""
    while frame and _module(frame) in _IMPORTERS:
        if frame.f_code.co_name == "get_code":
            return type(frame.f_locals.get("self")) is SourceFileLoader
        if frame.f_code.co_name == "find_spec":
            return True
        frame = frame.f_back
    return False
