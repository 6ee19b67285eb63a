"""Gives Python a private `/tmp` where the jail has no file system of its own.

Python's functions that take a path get `XCB_TMP` in the place of `/tmp`. It is a convenience and no barrier:
the real `/tmp` stays refused, also to the C libraries and the programs that this cannot reach.
"""

import builtins
import io
import os
import posix

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FOLDER = os.environ.get("XCB_TMP", "")
_REAL = frozenset(os.environ.get("XCB_TMP_KEEPS", "").split("/")) - {""}
"""Entries of the real `/tmp` that lead to the jail's own files."""

_ONE_PATH = """access chdir chmod chown listdir listxattr lstat mkdir mkfifo open readlink remove rmdir
    scandir stat statvfs truncate unlink utime"""
_TWO_PATHS = "link rename replace symlink"


def moved(path: "Any") -> "Any":
    try:
        text = os.fsdecode(path)
    except TypeError:  # A descriptor.
        return path
    if not (text == "/tmp" or text.startswith("/tmp/")) or text[5:].partition("/")[0] in _REAL:
        return path
    private = _FOLDER + text[4:]
    return os.fsencode(private) if isinstance(path, bytes) else private


class _Redirected:
    """Stands for a built-in function. Like one, it does not become a method inside a class."""

    def __init__(self, function: "Any", paths: int) -> None:
        self.__wrapped__, self._paths = function, paths
        self.__name__ = self.__qualname__ = function.__name__
        self.__module__, self.__doc__ = function.__module__, function.__doc__

    def __call__(self, /, *arguments: "Any", **options: "Any") -> "Any":
        __tracebackhide__ = True
        given = arguments[: self._paths]
        paths = [moved(path) for path in given]
        try:
            return self.__wrapped__(*paths, *arguments[self._paths :], **options)
        except OSError as error:
            if given and paths[0] is not given[0] and error.filename:
                error.filename = os.fspath(given[0])
            raise

    def __reduce__(self) -> str:
        return str(self.__name__)


def redirect_files() -> None:
    counts = dict.fromkeys(_ONE_PATH.split(), 1) | dict.fromkeys(_TWO_PATHS.split(), 2)
    for name, paths in counts.items():
        original = getattr(os, name)
        redirected = _Redirected(original, paths)
        for module in (os, posix):
            setattr(module, name, redirected)
        for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if original in able:
                able.add(redirected)
    builtins.open = io.open = io._io.open = _Redirected(io.open, 1)  # type: ignore[attr-defined]
    io._io.open_code = _Redirected(io.open_code, 1)  # type: ignore[attr-defined]


def redirect_databases(module: "Any") -> None:
    module.connect = _Redirected(module.connect, 1)


def redirect_commands(module: "Any") -> None:
    """A command gets the private path for each argument that is a path in `/tmp`."""
    execute = module.Popen._execute_child

    def execute_moved(self: "Any", args: "Any", *rest: "Any") -> "Any":
        words = [moved(word) for word in args] if isinstance(args, list | tuple) else args
        executable, preexec, close_fds, pass_fds, cwd, *more = rest
        return execute(self, words, moved(executable), preexec, close_fds, pass_fds, moved(cwd), *more)

    module.Popen._execute_child = execute_moved
