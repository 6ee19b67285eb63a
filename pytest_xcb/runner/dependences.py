"""What a run depended on, joined from the kernel's account and the child's."""

import os
import posixpath
import re
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec

_BYTECODE = re.compile(r"__pycache__/([^/.]+)\.[^/]+\.pyc$")
_ENVIRONMENT_MARKS = ("/pyvenv.cfg", "/conda-meta/history")
"""pytest looks for these in every folder, `.git` too."""
_OPENED, _MOVED, _OVERFLOW, _IS_FOLDER = 0x20, 0x40, 0x4000, 0x40000000
_EVENT = struct.Struct("iIII")


class Dependences(msgspec.Struct, frozen=True, omit_defaults=True):
    """What some runs used. Paths are relative to the project, or absolute for what lies outside it."""

    files: frozenset[str] = frozenset()
    """Opened or measured, whether or not they were there."""
    sought: frozenset[str] = frozenset()
    """Only asked for, as by `os.path.exists`."""
    listed: frozenset[str] = frozenset()
    scanned: frozenset[str] = frozenset()
    """Folders listed by `os.scandir`, which gives sizes too."""
    variables: frozenset[str] = frozenset()
    all_names: bool = False
    """pytest searched the project for tests."""
    all_files: bool = False
    all_variables: bool = False
    programs: bool = False
    git: bool = False
    modules: frozenset[str] = frozenset()
    """Imported. Unless it is among `files` too, only its frame and the functions in `code_lines` count."""
    code_lines: frozenset[tuple[str, int]] = frozenset()
    """The path and the first line of each piece of those modules' code that was run or examined."""

    def by_file(self) -> "Dependences":
        """As if every function had been used."""
        nothing: frozenset[Any] = frozenset()
        return msgspec.structs.replace(
            self, files=self.files | self.modules, modules=nothing, code_lines=nothing
        )

    def __or__(self, other: "Dependences") -> "Dependences":
        pairs = zip(msgspec.structs.astuple(self), msgspec.structs.astuple(other), strict=True)
        return Dependences(*(ours | theirs for ours, theirs in pairs))


UNKNOWN = Dependences(all_files=True, all_variables=True, programs=True, git=True)


class Observed(msgspec.Struct, frozen=True):
    """The child's account, with absolute paths."""

    files: list[str]
    sought: list[str]
    listed: list[str]
    scanned: list[str]
    variables: list[str]
    all_variables: bool
    processes: bool
    read: list[str]
    """Those of `files` that something other than an import asked for."""
    modules: dict[str, list[int]]


def dependences_of(observed: Observed | None, opened: set[str] | None, top: str, root: str) -> Dependences:
    """`top` is that of the staged tree, and `root` the project's folder in it."""
    if observed is None:
        return UNKNOWN
    scratch = top.rsplit("/", 3)[0]  # The runner's folder: all else in it is made anew for each run.

    def named(paths: Iterable[str]) -> frozenset[str]:
        names = set()
        for path, name in (_located(path, top, root) for path in paths):
            if name is not None:
                names.add(name)
                continue
            # What `xcb_include` names is reached through a link in the run's home, or beside the staged tree.
            real = os.path.realpath(path) if path.startswith(scratch) else path
            if not (real.startswith(f"{scratch}/") or f"{scratch}/".startswith(f"{real}/")):
                names.add(real)
        return frozenset(names)

    opened = opened or None  # Every run opens a test, so with none this file system tells nothing.
    files = named([*observed.files, *(opened or ())])
    sought = named(observed.sought) - files
    listed, scanned = named(observed.listed), named(observed.scanned)
    asked = (path for path in files | sought | listed | scanned if not path.endswith(_ENVIRONMENT_MARKS))
    read = named([*observed.read, *map(os.path.realpath, observed.read)])
    lines = [
        (name, first) for path, first in observed.modules.items() for name in named([path]) & files - read
    ]
    modules = frozenset(name for name, _ in lines)
    return Dependences(
        *(files - modules, sought | modules, listed, scanned),
        frozenset(observed.variables),
        all_files=opened is None or observed.processes,
        all_variables=observed.all_variables or observed.processes,
        programs=observed.processes,
        git=opened is None or any(".git/" in path for path in asked),
        modules=modules,
        code_lines=frozenset((name, line) for name, first in lines for line in first),
    )


@lru_cache(maxsize=16_384)  # Most runs use the same paths.
def _located(path: str, top: str, root: str) -> tuple[str, str | None]:
    """The file that a path stands for, and if that is staged, its name in the project."""
    path = _BYTECODE.sub(r"\1.py", posixpath.normpath(path))
    return path, posixpath.relpath(path, root) if f"{path}/".startswith(f"{top}/") else None


class OpenedFiles:
    """Asks Linux which files below a folder are opened, by whatever process or library."""

    def __init__(self) -> None:
        self._descriptor: int | None = None
        self._folders: dict[int, str] = {}

    def begin(self, folders: Iterable[str]) -> None:
        self._folders = {}
        if sys.platform != "linux":
            return
        from pytest_xcb.sandbox.keeper.kernel import call

        with suppress(OSError):  # The user's watches are used up.
            if self._descriptor is None:
                self._descriptor = call("inotify_init1", os.O_NONBLOCK | os.O_CLOEXEC)
            self._folders = {
                call("inotify_add_watch", self._descriptor, os.fsencode(folder), _OPENED | _MOVED): folder
                for folder in folders
            }
        self._events()

    def end(self) -> set[str] | None:
        """Those since `begin`, or `None` if some may have been missed."""
        data, offset, paths = self._events(), 0, set()
        while offset < len(data):
            watch, mask, _, size = _EVENT.unpack_from(data, offset)
            offset += _EVENT.size + size
            if mask & _OVERFLOW or (mask & _MOVED and mask & _IS_FOLDER):
                return None
            if size and watch in self._folders and not mask & _IS_FOLDER:
                name = os.fsdecode(data[offset - size : offset].rstrip(b"\0"))
                paths.add(f"{self._folders[watch]}/{name}")
        return paths

    def _events(self) -> bytes:
        parts = []
        with suppress(BlockingIOError):
            while self._descriptor is not None:
                parts.append(os.read(self._descriptor, 65536))
        return b"".join(parts)

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor = None
