"""Notes what a run asks of its surroundings, beyond the opening of staged files that the kernel reports."""

import os
import resource
import sys
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import Any

from pytest_xcb.pytest_internals import CI_VARIABLE, MODULE_PREFIX, SEARCHING_MODULES
from pytest_xcb.runner.child.entering import CODE_EVENTS, UsedFunctions
from pytest_xcb.runner.child.forks import PROCESS_EVENTS

_LISTINGS = ("os.listdir", "os.scandir")
# A file can be read unseen through a new hard link, so that counts as much as a process.
_PROCESSES = (*PROCESS_EVENTS, "os.link")
_EVENTS = frozenset(("open", "import", "ctypes.dlopen", "sqlite3.connect", *_LISTINGS, *_PROCESSES))
_SEARCHERS = (
    "importlib._bootstrap_external",
    "_frozen_importlib_external",
    *SEARCHING_MODULES,
    "importlib.metadata",
)
"""Their listings only look for modules, packages and tests, which the cache accounts for by name."""
_CHECKPOINT = (f"{__package__}.checkpoint", f"{__package__}.forks")
_CI_VARIABLE = CI_VARIABLE.encode()
_PATH_MODULES = ("genericpath", "posixpath", "pathlib", "glob")
_QUESTIONS = frozenset(["exists", "lexists", "isfile", "isdir", "islink", "is_file", "is_dir", "is_symlink"])


class Observer:
    """An audit hook, a last import finder, and stand-ins for the calls that raise no audit event."""

    def __init__(self, stage: str) -> None:
        self._functions = UsedFunctions(stage)
        self._files: set[str] = set()
        self._sought: set[str] = set()
        self._folders: dict[str, set[str]] = {event: set() for event in _LISTINGS}
        self._unknown = self._processes = False
        # Bound now, because tests patch these names.
        self._cwd, self._readlink, self._usage = os.getcwd, os.readlink, resource.getrusage
        self._waitid, self._fspath = getattr(os, "waitid", None), os.fspath
        self._usage_before = self._usage(resource.RUSAGE_CHILDREN)
        self._variables = _Variables(vars(os.environ)["_data"])
        for environ in (os.environ, os.environb):
            vars(environ)["_data"] = self._variables
        for name in ("stat", "lstat", "access"):
            real = getattr(os, name)
            setattr(os, name, noting := _Noting(real, self._measured))
            for ability in ("fd", "dir_fd", "follow_symlinks", "effective_ids"):
                able = getattr(os, f"supports_{ability}")
                able.update([noting] if real in able else [])
        sys.meta_path.append(self)
        sys.addaudithook(self._audit)

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> None:
        """Reached only by an import that finds nothing."""
        for folder in sys.path if path is None else path:
            for suffix in ("", ".py"):
                self._note(self._sought, f"{folder or '.'}/{name.rpartition('.')[2]}{suffix}")

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in CODE_EVENTS:
            self._functions.on_event(event, arguments)
        if event not in _EVENTS:
            return
        caller = sys._getframe().f_back
        if caller and caller.f_globals.get("__name__") in _CHECKPOINT:
            return
        if event in _PROCESSES:
            self._processes = True
        elif event in _LISTINGS:
            while caller and _is_about_paths(caller):
                caller = caller.f_back
            if caller is None or caller.f_globals.get("__name__") not in _SEARCHERS:
                self._note(self._folders[event], "." if arguments[0] is None else arguments[0])
        elif not isinstance(path := arguments[1 if event == "import" else 0], int):
            self._note(self._files, path)

    def _measured(self, path: object, folder: int | None) -> None:
        if isinstance(path, int):
            return  # It has been opened.
        frame, only_sought = sys._getframe(1).f_back, False
        while frame and not only_sought and _is_about_paths(frame):
            only_sought, frame = frame.f_code.co_name in _QUESTIONS, frame.f_back
        self._note(self._sought if only_sought else self._files, path, folder)

    def _note(self, paths: set[str], path: Any, folder: int | None = None) -> None:
        try:
            folder, name = (path, ".") if isinstance(path, int) else (folder, self._fspath(path))
            name = name if isinstance(name, str) else name.decode(errors="surrogateescape")
            if not name.startswith("/"):
                name = f"{self._cwd() if folder is None else self._readlink(f'/dev/fd/{folder}')}/{name}"
            paths.add(name)
            if paths is self._files:
                self._functions.on_file(name)
        except TypeError:
            pass  # No path, as the real call is about to say.
        except Exception:
            self._unknown = True

    def account(self) -> dict[str, Any] | None:
        """The fields of `Observed`, or `None` if they would not be the whole truth."""
        names = {
            "files": list(self._files),
            "sought": list(self._sought),
            "listed": list(self._folders["os.listdir"]),
            "scanned": list(self._folders["os.scandir"]),
            "read": list(self._functions.read),
            "variables": list(map(os.fsdecode, self._variables.read)),
        }
        if self._unknown or not all(name.isprintable() for each in names.values() for name in each):
            return None
        return {
            **names,
            "modules": self._functions.first_lines(),
            "all_variables": self._variables.listed,
            "processes": self._processes or self._has_children(),
        }

    def _has_children(self) -> bool:
        """Those that a C library or `multiprocessing` starts raise no event."""
        try:
            if self._waitid:
                self._waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return self._usage(resource.RUSAGE_CHILDREN) != self._usage_before
        return True


def _is_about_paths(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).partition(".")[0] in _PATH_MODULES


def _is_asked_by_pytest(frame: FrameType | None) -> bool:
    """From the frame in which `os.environ` looks a name up."""
    while frame and frame.f_globals.get("__name__") in ("os", "collections.abc"):
        frame = frame.f_back
    return frame is not None and frame.f_globals.get("__name__") == f"{MODULE_PREFIX}compat"


class _Noting:
    """Stands in for a built-in function. Like that one, it does not become a method in a class."""

    def __init__(self, real: Callable[..., Any], note: Callable[[object, int | None], None]) -> None:
        self.__wrapped__, self._note = real, note
        self.__name__ = self.__qualname__ = real.__name__

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        self._note(arguments[0] if arguments else named.get("path"), named.get("dir_fd"))
        return self.__wrapped__(*arguments, **named)


class _Variables(dict[bytes, bytes]):
    """The table behind `os.environ`."""

    def __init__(self, values: dict[bytes, bytes]) -> None:
        super().__init__(values)
        self.read: set[bytes] = set()
        self.listed = False

    def __getitem__(self, name: bytes) -> bytes:
        if name != _CI_VARIABLE or not _is_asked_by_pytest(sys._getframe(1)):
            self.read.add(name)
        return super().__getitem__(name)

    def __iter__(self) -> Iterator[bytes]:
        self.listed = True
        return super().__iter__()
