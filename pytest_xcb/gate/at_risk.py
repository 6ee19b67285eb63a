"""Tests that a change may have weakened indirectly: through an option, a hook, a helper or data."""

import ast
import json
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from pytest_xcb.gate.definitions import Definitions, is_fixture
from pytest_xcb.gate.edits import Edits, text_or_empty
from pytest_xcb.gate.packaging import is_change_of_packaging
from pytest_xcb.gate.statements import CodeChange, statements_of
from pytest_xcb.project.classify import folder_of_tests
from pytest_xcb.project.pytest_config import CONFIG_FILES, project_options
from pytest_xcb.scan.subject import Subject
from pytest_xcb.verdict.results import function_of

# These only report, distribute or choose tests. A test that is no longer chosen is seen to be gone.
_HARMLESS_SETTINGS = re.compile(
    r"markers|minversion|required_plugins|testpaths|norecursedirs|python_\w+|cache_dir|console_output_style"
    r"|(junit|log_cli|log_file|tmp_path|truncation|verbosity|xcb)_\w+|log_cli"
)
_HARMLESS_OPTIONS = re.compile(
    r"-[vqslxrnkm].*|--(cov|no-cov|color|tb|durations|junit|strict|verbose|quiet|dist|numprocesses|maxfail"
    r"|ignore|deselect|show|doctest-modules|doctest-glob|xcb).*"
)
_HOOK = re.compile(r"\bpytest_(?!report_header|terminal_summary|assertrepr_compare)")
_DECLARATIONS = ("Import", "ImportFrom", "If", "Try", "ExceptHandler", "Pass")
_GLOB = re.compile(rb"glob\b|fnmatch")
_GLOB_OF_A_VARIABLE = re.compile(rb"""(glob|fnmatch|fnmatch\.filter)\((?!\s*["'][^"']*["']\s*\))""")
_KEY = re.compile(rb"""(?m)^[ \t-]*["']?([A-Za-z_][\w.-]*)["']?\s*(?:=|:(?!\S))""")
_EXCUSES = re.compile(r"(?i)skip|xfail|known|ignor|exclu|allow|toleran")
_PLAIN_DECORATORS = ("dataclass", "contextmanager", "cache", "total_ordering")
_EVERY_TEST = ""


def indirectly_changed(edits: Edits, tests: Sequence[str]) -> set[str]:
    """Which of the base's tests. It errs towards too many, which costs only time."""
    files = {test.partition("::")[0] for test in tests}
    places = [*_by_options(edits), *_by_hooks(edits, files), *_by_data(edits, files)]
    places += _by_unlinked_helpers(edits, tests, files)
    return {test for test in tests if test.startswith(tuple(places))}


def _by_options(edits: Edits) -> Iterator[str]:
    names = {path.rpartition("/")[2] for path in edits.data_files}
    if names.intersection(CONFIG_FILES) or edits.now.invocation.config in edits.data_files:
        before, after = _options(edits.then), _options(edits.now)
        yield from [_EVERY_TEST] * (before != after)


def _options(subject: Subject) -> dict[str, object]:
    folder, _, name = (subject.invocation.config or "").rpartition("/")
    paths = {each: f"{folder}/{each}".lstrip("/") for each in CONFIG_FILES}
    if name and name not in CONFIG_FILES:  # Named with `-c`.
        paths = {
            "pyproject.toml" if name.endswith(".toml") else "pytest.ini": subject.invocation.config or ""
        }
    files = {each: subject.files[path] for each, path in paths.items() if path in subject.files}
    options = {key: _words(value) for key, value in project_options(files)[1].items()}
    kept, is_harmless = [], False
    for word in options.pop("addopts", []):
        # A word that is no option is the value of the one before it.
        is_harmless = bool(_HARMLESS_OPTIONS.fullmatch(word)) if word.startswith("-") else is_harmless
        kept += [word] * (not is_harmless)
    return {"addopts": kept} | {
        key: words for key, words in options.items() if not _HARMLESS_SETTINGS.fullmatch(key)
    }


def _words(value: object) -> list[str]:
    text = " ".join(map(str, value)) if isinstance(value, list) else str(value)
    try:
        return shlex.split(text.lower() if isinstance(value, bool) else text)
    except ValueError:
        return text.split()


def _by_hooks(edits: Edits, test_files: set[str]) -> Iterator[str]:
    """pytest's hooks, and statements that act when a test's file is imported."""
    for path in edits.revision.changed_files & (edits.now.test_side | edits.then.test_side):
        earlier = edits.revision.earlier_path(path)
        is_renamed = path not in edits.now.files and any(
            edits.revision.earlier_path(p) == path for p in edits.modules
        )
        if is_renamed or (earlier is None and not path.endswith("conftest.py")):
            continue  # A new module acts only through a file that was changed to load it.
        if _effects(edits.then, earlier) != _effects(edits.now, path):
            yield _scope_of(earlier or path, test_files)


def _effects(subject: Subject, path: str | None) -> list[str]:
    statements = statements_of(text_or_empty(subject, path))
    return [
        statement.code
        for statement in statements
        if _HOOK.search(statement.function)
        or (not statement.function and _acts(statement.text, statement.code))
    ]


def _acts(text: str, code: str) -> bool:
    """A plain assignment does not: the tests that use its name count as edited."""
    binds = re.match(
        r"(?!pytest_plugins)[\w, ]+(:[^=]+)?\+?=|\w+\.(append|extend)\(|(unittest|pytest)\.main\(", text
    )
    return not binds and code.partition(" ")[0] not in _DECLARATIONS


def _by_unlinked_helpers(edits: Edits, tests: Sequence[str], test_files: set[str]) -> Iterator[str]:
    """An edited helper to which no test's names lead may be found otherwise, as a registered step is."""
    then = edits.then
    touched = {
        path: edits.modules.get(path, CodeChange(text_or_empty(then, path), "")).touched_definitions
        for path in edits.revision.changed_files & then.test_side
        if path in edits.now.files or path not in map(edits.revision.earlier_path, edits.modules)
    }
    for path, node in Definitions(then).unlinked(set(map(function_of, tests))) if touched else ():
        if node.name not in touched.get(path, ()):
            continue
        word = re.compile(rb"\b%s\b" % node.name.encode())
        # Its own module holds the name once, where it is defined.
        users = [user for user in then.test_side if len(word.findall(then.files[user])) > (user == path)]
        is_configured = word.search(then.files.get(then.invocation.config or "", b""))
        users += [path] * bool(is_configured or any(map(_may_register, node.decorator_list)))
        yield from (_scope_of(user, test_files) for user in users)


def _may_register(decorator: ast.expr) -> bool:
    name = ast.unparse(getattr(decorator, "func", decorator))
    return not (is_fixture(decorator) or name.endswith(_PLAIN_DECORATORS))


def _by_data(edits: Edits, test_files: set[str]) -> Iterator[str]:
    """The tests of each file that names the data file or its folder; failing those, the tests beside it."""
    for path in edits.data_files:
        if path not in edits.then.files or is_change_of_packaging(path, edits):
            continue
        if _only_grew(edits.then.files[path], edits.now.files.get(path, b"")) and not _EXCUSES.search(path):
            continue
        file, beside = PurePosixPath(path), folder_of_tests(path, ())
        readers = _naming(file, edits.then, is_beside_tests=bool(beside))
        # Plugins keep snapshots and recordings under the name of the test's file.
        readers += [
            module for module in test_files if PurePosixPath(module).stem in (file.stem, *file.parent.parts)
        ]
        yield from (_scope_of(module, test_files) for module in readers)
        if beside and not readers:
            yield f"{beside}/"


def _naming(file: PurePosixPath, subject: Subject, *, is_beside_tests: bool) -> list[str]:
    """The test-side modules that hold the name of a data file or of its folder, or a pattern for it."""
    # A package's name is in most tests, whatever they read.
    is_data_folder = file.parent.name and f"{file.parent}/__init__.py" not in subject.files
    names = [
        file.name,
        *([file.stem] if is_beside_tests else []),
        *([file.parent.name] if is_beside_tests or is_data_folder else []),
    ]
    named, pattern = (
        re.compile(text.encode(errors="replace"))
        for text in (
            rf"""["'/]({"|".join(map(re.escape, names))})["'/]""",
            rf"""\*{re.escape(file.suffix)}["']""",
        )
    )
    texts = {module: subject.files[module] for module in subject.test_side}
    # A pattern that no test lists files with is only an input, such as a rule of what to ignore.
    any_pattern_counts = is_beside_tests or any(map(_GLOB_OF_A_VARIABLE.search, texts.values()))
    return [
        module
        for module, text in texts.items()
        if named.search(text) or (pattern.search(text) and (any_pattern_counts or _GLOB.search(text)))
    ]


def _only_grew(before: bytes, after: bytes) -> bool:
    """Whether it has only gained cases. A new setting, such as a tolerance, can loosen those that it had."""
    with suppress(ValueError, RecursionError):
        return _holds(json.loads(after), json.loads(before))
    old, new = (Counter(line.strip(b" \t,") for line in data.splitlines()) for data in (before, after))
    has_new_key = not set(_KEY.findall(after)) <= set(_KEY.findall(before))
    is_excuse = _EXCUSES.search(b"\n".join(new - old).decode(errors="replace"))
    return old <= new and b"\0" not in before and not (has_new_key or is_excuse)


def _holds(new: object, old: object) -> bool:
    """Of JSON: only a list of rows may have gained anything. One of plain values may say what to skip."""
    if isinstance(old, list) and isinstance(new, list) and old != new:
        are_rows = bool(old) and all(isinstance(item, list | dict) for item in new)
        return are_rows and Counter(map(repr, old)) <= Counter(map(repr, new))
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(_holds(new[key], old[key]) for key in old)
    return old == new


def _scope_of(module: str, test_files: set[str]) -> str:
    """How the ids of the tests begin that a test file, a conftest or a helper can affect."""
    if module in test_files:
        return f"{module}::"
    is_conftest = module.endswith("conftest.py") and not module.startswith("../")
    return module.removesuffix("conftest.py") if is_conftest else _EVERY_TEST
