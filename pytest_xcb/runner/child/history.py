"""What a run has done so far that a fork of it could not repeat, or that depends on the sources' text."""

import os
import posix
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from importlib.machinery import SourceFileLoader
from importlib.util import source_from_cache
from types import CodeType, FrameType
from typing import Any

from pytest_xcb.pytest_internals import MODULE_PREFIX
from pytest_xcb.runner.child.entering import reads_a_signature
from pytest_xcb.runner.child.forks import PROCESS_EVENTS

_THREADS = ("_thread.start_new_thread", "_thread.start_joinable_thread")
_EVENTS = frozenset(
    ("open", "exec", "import", "object.__getattr__", "sys.setprofile", *PROCESS_EVENTS, *_THREADS)
)
_UNREPEATABLE_CALLS = frozenset(
    ("now", "utcnow", "today", "times", "getpid", "getppid", "register_at_fork", "alarm", "setitimer")
)
"""With those of `time`, the built-in functions whose answer or effect does not hold in a later fork."""
_HOLD_NO_TIME = sys.stdlib_module_names | {"coverage", "hypothesis"}
"""Their compiled modules give the project no time, or only through the functions above."""
_IMPORT_STACK = ("get_data", "get_code", "exec_module")
"""The loader's methods that are running when an import opens a file, innermost first."""


class History:
    """An audit hook and a profile function, from the start of a run to its checkpoint."""

    def __init__(self, sources: Iterable[str], stage: str, before_reading: Callable[[], None]) -> None:
        self.is_repeatable = True
        """It has started nothing and learned nothing that a new run would find different."""
        self.saw_every_call = True
        """The project has started no process and set no profile function, so `entered` is complete."""
        self.may_hold_a_time = False
        """It has loaded compiled code, such as pandas, which reads the clock unseen."""
        self.read: set[str] = set()
        """The sources that anything but a plain import has opened."""
        self.imported: dict[str, str] = {}
        """Each source that was imported, by the path that the import system used."""
        self.modules: dict[str, list[CodeType]] = defaultdict(list)
        """The code that was executed under each such path."""
        self.entered: set[CodeType] = set()
        """The imported sources' code that has begun to run."""
        self.inspected: set[CodeType] = set()
        """The code that was taken from a function's `__code__`, for more than its signature."""
        self._stage, self._before_reading = stage, before_reading
        # Bound now, because tests patch these names. An observer would take `os.stat` for a use of the file.
        self._stat, self._frame = posix.stat, sys._getframe
        self._sources = {self._identity(path): path for path in sources}
        self._active = self._is_profiling = False

    def start(self) -> None:
        sys.addaudithook(self._audit)
        threading.setprofile(self._profile)
        self._active = True

    def _start_profiling(self) -> None:
        """Only once the project's code is about to run, since it would double the time of pytest's start."""
        if not self._is_profiling and threading.current_thread() is not threading.main_thread():
            self.is_repeatable = self.saw_every_call = False
        elif not self._is_profiling and sys.getprofile() is None:
            self._active = False  # Or this very call would be audited.
            sys.setprofile(self._profile)
            self._active = True
        self._is_profiling = True

    def stop(self) -> None:
        self._active = False
        if sys.getprofile() == self._profile:
            sys.setprofile(None)
        elif self._is_profiling:
            self.is_repeatable = self.saw_every_call = False
        if threading.getprofile() == self._profile:
            threading.setprofile(None)

    def _identity(self, path: str) -> tuple[int, int]:
        found = self._stat(path)
        return found.st_dev, found.st_ino

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._active or event not in _EVENTS:
            return
        if event == "object.__getattr__":
            if arguments[1] == "__code__":
                self._inspecting(arguments[0], self._frame().f_back)
        elif event == "open":
            self._opening(arguments[0], self._frame().f_back)
        elif event == "import":
            name, compiled_file = arguments[:2]
            if compiled_file and name.partition(".")[0] not in _HOLD_NO_TIME:
                self.may_hold_a_time = True
        elif event == "exec":
            if isinstance(code := arguments[0], CodeType):
                self._executing(code)
        else:
            self.is_repeatable = False
            if event not in _THREADS and self._is_for_the_project(self._frame().f_back):
                self.saw_every_call = False

    def _executing(self, code: CodeType) -> None:
        if code.co_filename.startswith(self._stage):
            self._start_profiling()
        if code.co_filename in self.imported:
            self.modules[code.co_filename].append(code)

    def _inspecting(self, function: Any, caller: FrameType | None) -> None:
        if not reads_a_signature(caller):
            self._active = False  # Or this very line would be audited.
            self.inspected.add(function.__code__)
            self._active = True

    def _opening(self, opened: Any, caller: FrameType | None) -> None:
        try:
            path = os.fsdecode(opened)
            path = source_from_cache(path) if path.endswith(".pyc") else path
            source = self._sources[self._identity(path)]
        except (OSError, TypeError, ValueError, KeyError):
            return  # A descriptor, or some other file.
        self._start_profiling()
        if _is_plain_import(caller):
            self.imported[path] = source
        else:
            self.read.add(source)
        self._before_reading()

    def _profile(self, frame: FrameType, event: str, called: Any) -> None:
        if event == "call":
            if frame.f_globals.get("__file__") in self.imported:  # Each use of `f_code` is audited, and slow.
                self.entered.add(frame.f_code)
        elif event == "c_call" and self.is_repeatable:
            is_suspect = called.__name__ in _UNREPEATABLE_CALLS or getattr(called, "__module__", "") == "time"
            if is_suspect and self._is_for_the_project(frame):
                self.is_repeatable = False

    def _is_for_the_project(self, frame: FrameType | None) -> bool:
        """Whether the project's code made this call, or a library that it called rather than imported."""
        while frame and not str(frame.f_globals.get("__name__")).startswith(
            (MODULE_PREFIX, "importlib._boot")
        ):
            if frame.f_code.co_filename.startswith(self._stage):
                return True
            frame = frame.f_back
        return False


def _is_plain_import(frame: FrameType | None) -> bool:
    for name in _IMPORT_STACK:
        if (
            not frame
            or frame.f_code.co_name != name
            or type(frame.f_locals.get("self")) is not SourceFileLoader
        ):
            return False
        frame = frame.f_back
    return True
