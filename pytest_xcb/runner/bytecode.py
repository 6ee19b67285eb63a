"""Compiles a suite's files once, instead of in every run. Nothing is executed here.

Caches come only from the controller: one that a child wrote would carry state between runs.
"""

import ast
import importlib.util
import marshal
import math
import os
import posixpath
import struct
import sys
import time
import warnings
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path, PurePosixPath
from types import CodeType

from pytest_xcb.atomic import write_atomically
from pytest_xcb.project.classify import folder_of_tests
from pytest_xcb.pytest_internals import rewrite_assertions
from pytest_xcb.runner.child.libraries import code_name
from pytest_xcb.runner.stage import EPOCH
from pytest_xcb.runner.suite import Suite
from pytest_xcb.sandbox.installation import site_folders

_BUDGET_BYTES = 4 * 1024 * 1024
_PLAIN_TAIL = f".{sys.implementation.cache_tag}.pyc"
_UNCOMPILED = (SyntaxError, ValueError, RecursionError, MemoryError, Warning)
_CHECKED_HASH = b"\x03\x00\x00\x00"

LibraryCode = tuple[str, str, bytes]
"""A module's path, the name that its source has by `code_name`, and its marshalled code."""


class Bytecode:
    """The cache files that Python and pytest would write for a suite's own modules."""

    def __init__(self, suite: Suite) -> None:
        self._entries: dict[str, tuple[str, bytes, CodeType]] = {}
        budget = _BUDGET_BYTES
        # A file that warns is left to the child, where the project's filters decide what that means.
        with warnings.catch_warnings(action="error"):
            for path in _likely_imports(suite):
                budget -= len(suite.files[path])
                if budget < 0:
                    break
                try:
                    self._add(path, suite.files[path], rewrite=_is_test_file(path, suite))
                except _UNCOMPILED:
                    continue

    def _add(self, path: str, source: bytes, *, rewrite: bool) -> None:
        import pytest

        tree = ast.parse(source, path)
        tail = rewrite_assertions(tree, source, path) if rewrite else _PLAIN_TAIL
        validation = _CHECKED_HASH + importlib.util.source_hash(source)
        if rewrite and pytest.version_tuple < (9, 2):
            validation = struct.pack("<LLL", 0, EPOCH, len(source))
        if tail:
            code = compile(tree, path, "exec", dont_inherit=True, optimize=0)
            self._entries[_cache_path(path, tail)] = path, importlib.util.MAGIC_NUMBER + validation, code

    def files(self, project: Path) -> dict[str, bytes]:
        """The cache files for a copy staged at `project`."""
        return {
            cache: header + marshal.dumps(_moved(code, os.path.normpath(project / path)))
            for cache, (path, header, code) in self._entries.items()
        }


class Libraries:
    """The code of installed modules that runs found without bytecode.

    Only the user's own tests can read it, since what it holds tells of earlier runs. None can write to it.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.wanted: deque[str] = deque()
        self.has_grown = False
        self._names: dict[str, str] = {}
        self._seen: set[str] = set()
        self._installed = tuple(f"{place}/" for place in (*site_folders(), os.path.dirname(os.__file__)))
        folder.mkdir()

    def compile_wanted(self, deadline: float = math.inf) -> None:
        while self.wanted and time.monotonic() < deadline:
            path = os.path.normpath(self.wanted.popleft())
            if path not in self._seen and self._is_installed(path):
                self._seen.add(path)
                with suppress(OSError, *_UNCOMPILED), warnings.catch_warnings(action="error"):
                    source = Path(path).read_bytes()
                    code = compile(source, path, "exec", dont_inherit=True, optimize=0)
                    self._add(path, code_name(path, source), marshal.dumps(code))
                    self.has_grown = True

    def export(self) -> Iterator[LibraryCode]:
        for path, name in self._names.items():
            with suppress(OSError):
                yield path, name, (self.folder / name).read_bytes()

    def restore(self, exported: Iterable[LibraryCode]) -> None:
        """Takes the code of the modules that are installed as they were."""
        for path, name, code in exported:
            with suppress(OSError):
                if self._is_installed(path) and name == code_name(path, Path(path).read_bytes()):
                    self._seen.add(path)
                    self._add(path, name, code)

    def _is_installed(self, path: str) -> bool:
        return path.startswith(self._installed) and path.endswith(".py")

    def _add(self, path: str, name: str, code: bytes) -> None:
        write_atomically(self.folder / name, code)
        self._names[path] = name


def cached(path: str, source: bytes, code: CodeType) -> dict[str, bytes]:
    """The cache file of one changed source, to lay over the suite's own."""
    header = importlib.util.MAGIC_NUMBER + _CHECKED_HASH + importlib.util.source_hash(source)
    return {_cache_path(path, _PLAIN_TAIL): header + marshal.dumps(code)}


def precompiled(sources: Mapping[str, bytes]) -> dict[str, bytes]:
    """Changed sources with their cache files, for texts that several runs will import."""
    files = dict(sources)
    for path, source in sources.items():
        files |= _cached_once(path, source)
    return files


@lru_cache(maxsize=64)
def _cached_once(path: str, source: bytes) -> dict[str, bytes]:
    try:
        with warnings.catch_warnings(action="error"):
            return cached(path, source, compile(source, path, "exec", dont_inherit=True, optimize=0))
    except _UNCOMPILED:
        return {}  # The project's own filters must decide whether it imports.


def _cache_path(path: str, tail: str) -> str:
    file = PurePosixPath(path)
    return str(file.parent / "__pycache__" / f"{file.stem}{tail}")


def _moved(code: CodeType, filename: str) -> CodeType:
    constants = tuple(_moved(c, filename) if isinstance(c, CodeType) else c for c in code.co_consts)
    return code.replace(co_filename=filename, co_consts=constants)


def _is_test_file(path: str, suite: Suite) -> bool:
    name = PurePosixPath(path).name
    named = any(fnmatchcase(name, pattern) for pattern in ("test_*.py", "*_test.py", "conftest.py"))
    # Before 9.2, pytest trusts a cache by time and size, which a changed source may keep.
    return path not in suite.sources and (named or path in suite.tests)


def _likely_imports(suite: Suite) -> list[str]:
    """The tests, and what shares a top folder with them or with a source."""
    modules = [path for path in suite.files if path.endswith(".py")]
    chosen = tuple(test.partition("::")[0] for test in suite.tests) or ("",)
    tests = [path for path in modules if _is_test_file(path, suite)]
    wanted = [path for path in tests if path.startswith(chosen) or path.endswith("conftest.py")]
    tops = {path.partition("/")[0] for path in (*wanted, *suite.sources)}
    # Another folder's modules may be samples, and a test that lists it must find no `__pycache__` there.
    marks = (*wanted, *suite.sources, *(path for path in modules if path.endswith("__init__.py")))
    folders = {posixpath.dirname(path) for path in marks if path.partition("/")[0] in tops}
    others = (path for path in modules if path.partition("/")[0] in tops and not _is_test_file(path, suite))
    return wanted + [
        path for path in others if posixpath.dirname(path) in folders or not folder_of_tests(path, ())
    ]
