"""Telling a project's tests from its code, and their helpers from the tests themselves."""

import ast
import fnmatch
import glob
import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.project.configuration import pytest_setting
from pytest_xcb.project.walk import is_within
from pytest_xcb.source.text import decode_source, encode_source, parse_source, read_file, split_lines

_DEFAULT_PATTERNS = ("test_*.py", "*_test.py")
_TEST_FOLDERS = ("tests", "test", "unit_tests", "unittests")
_DEFINES_TEST = re.compile(rb"(?:^|\r)[ \t]*(?:async +)?def +test", re.MULTILINE)
_TELLING_LENGTH = 12


def module_patterns(root: Path) -> tuple[str, ...]:
    """The names of the files in which the project's pytest looks for tests."""
    return tuple(pytest_setting(root, "python_files")) or _DEFAULT_PATTERNS


def is_named_as_test(path: str, patterns: Sequence[str] = _DEFAULT_PATTERNS) -> bool:
    name = posixpath.basename(path)
    if name in ("conftest.py", "__init__.py"):
        return False
    return any(fnmatch.fnmatch(name, posixpath.basename(pattern)) for pattern in patterns)


def is_collected(root: Path, path: str) -> bool:
    """Whether plain `pytest` finds this file, going by `testpaths` and `python_files`."""
    searched = [
        os.path.normpath(place)
        for pattern in pytest_setting(root, "testpaths")
        for place in glob.glob(pattern, root_dir=root, recursive=True)
    ]
    in_reach = not searched or any(place == "." or is_within(path, place) for place in searched)
    return path in searched or (in_reach and is_named_as_test(path, module_patterns(root)))


def defines_tests(data: bytes) -> bool:
    return bool(_DEFINES_TEST.search(data))


def folder_of_tests(path: str, sources: Iterable[str]) -> str | None:
    """The outermost folder above `path` that is named for tests and holds no source."""
    for folder in reversed(PurePosixPath(path).parents[:-1]):
        if folder.name in _TEST_FOLDERS and not any(is_within(source, str(folder)) for source in sources):
            return str(folder)
    return None


def helpers_of(
    root: Path,
    tests: Sequence[str],
    sources: Sequence[str],
    *,
    imports_only: bool = False,
    texts: Mapping[str, bytes] | None = None,
) -> list[str]:
    """The conftests and test-side modules that `tests` need, directly or through each other.

    `texts` are read in place of the files of those names.
    """
    found: dict[str, None] = {}
    waiting = list(tests)
    implied = () if imports_only else ("conftest.py", "__init__.py")
    plugins = re.findall(r"(?:^| )-p ?([\w.]+)", " ".join(pytest_setting(root, "addopts")))
    while waiting:
        path = waiting.pop()
        folders = [str(folder) for folder in PurePosixPath(path).parents]
        near = [f"{folder}/{name}" for folder in folders for name in implied]
        for module in (*_imported_modules(root, path, texts or {}), *plugins):
            stem = module.replace(".", "/")
            near += [f"{folder}/{stem}{end}" for folder in folders for end in (".py", "/__init__.py")]
        for helper in map(posixpath.normpath, near):
            is_new = helper not in found and helper not in tests and helper not in sources
            if is_new and _is_test_side(helper, tests, sources) and _is_inside(root, helper):
                found[helper] = None
                waiting.append(helper)
    return sorted(found)


def without_tests(data: bytes, name: str) -> bytes:
    """A helper module with its test functions cut out, such as those of a mixin."""
    if not name.endswith(".py") or not defines_tests(data):
        return data
    text = decode_source(data, name)
    lines = split_lines(text)
    cut = False
    for body, test in _tests_in(parse_source(text, name)):
        first = min(node.lineno for node in (test, *test.decorator_list)) - 1
        span = range(first, test.end_lineno or test.lineno)
        indent = lines[first][: len(lines[first]) - len(lines[first].lstrip())]
        for number in span:
            lines[number] = ""
        if test is body[0]:
            lines[first] = f"{indent}pass\n"
        while span.stop < len(lines) and not lines[span.stop].strip() and test is not body[-1]:
            lines[span.stop] = ""  # or the gaps would tell how many tests there were
            span = range(first, span.stop + 1)
        cut = True
    return encode_source("".join(lines)) if cut else data


class CopyDetector:
    """Recognises a copy of a reference test under any name, even an older or a quoted one."""

    def __init__(self, tests: Mapping[str, bytes], public: Iterable[bytes]) -> None:
        known = {line for data in public for line in _telling_lines(data)}
        self._tests = [lines for data in tests.values() if (lines := _telling_lines(data) - known)]
        self._names = [posixpath.basename(path) for path in tests if is_named_as_test(path)]

    def is_copy(self, path: str, data: bytes) -> bool:
        if any(posixpath.basename(path).startswith(f"{name}.") for name in self._names):
            return True
        if not self._tests or b"test" not in data or b"\0" in data[:1024]:
            return False
        lines = _telling_lines(data)
        return any(len(shared := lines & test) * 2 > len(test) or _many_tests(shared) for test in self._tests)


def _many_tests(lines: set[bytes]) -> bool:
    return sum(map(defines_tests, lines)) >= 3 and sum(b"assert" in line for line in lines) >= 3


def _telling_lines(data: bytes) -> set[bytes]:
    lines = (line.strip(b" \t+-#>") for line in data.splitlines())
    return {
        line for line in lines if len(line) >= _TELLING_LENGTH and not line.startswith((b"import ", b"from "))
    }


def _tests_in(node: ast.AST) -> Iterator[tuple[list[ast.stmt], ast.FunctionDef | ast.AsyncFunctionDef]]:
    """Each test function below `node`, with the block in which it stands."""
    for _, block in ast.iter_fields(node):
        for child in block if isinstance(block, list) else ():
            if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef) and _is_test(child):
                yield block, child
            elif isinstance(child, ast.stmt | ast.ExceptHandler):
                yield from _tests_in(child)


def _is_test(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    name = function.name
    if not name.lstrip("_").startswith("test") or any(
        "fixture" in ast.unparse(d) for d in function.decorator_list
    ):
        return False
    # `_test_sizes(self, cache)` that asserts is a test's body. `test_data()` that only returns is a helper.
    last = function.body[-1]
    may_be_helper = name.startswith("_") or (isinstance(last, ast.Return) and last.value is not None)
    return not may_be_helper or "assert" in ast.unparse(function)


def _is_test_side(path: str, tests: Sequence[str], sources: Sequence[str]) -> bool:
    if posixpath.basename(path) == "conftest.py" or folder_of_tests(path, sources) or is_named_as_test(path):
        return True
    folders = {posixpath.dirname(test) for test in tests}
    tops = {source.partition("/")[0] for source in sources}
    return any(is_within(path, folder) and folder.partition("/")[0] not in tops for folder in folders)


def _is_inside(root: Path, path: str) -> bool:
    return os.path.isfile(root / path) and (root / path).resolve().is_relative_to(root)


def _imported_modules(root: Path, path: str, texts: Mapping[str, bytes]) -> Iterator[str]:
    """Without their leading dots: the caller looks for each in every folder above the file."""
    if not path.endswith(".py"):
        return
    try:
        data = texts[path] if path in texts else read_file(root / path, path)
        tree = parse_source(decode_source(data, path), path)
    except XcbError:
        return  # Loading the contract reports it, after the lock has had its say.
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from filter(None, [node.module])
            yield from (f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names)
        elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "pytest_plugins":
            yield from re.findall(r"\w[\w.]*", ast.unparse(node.value))
