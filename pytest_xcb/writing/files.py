"""Fits an author's new files beside the project's tests and its own earlier ones."""

import ast
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import count

from pytest_xcb.project.classify import is_named_as_test, module_patterns
from pytest_xcb.scan.subject import Subject
from pytest_xcb.source.text import parse_source


def with_free_names(subject: Subject, files: Mapping[str, str], earlier: Collection[str]) -> dict[str, str]:
    """Under names that the project collects and does not have: pytest cannot import two modules of one."""
    patterns = module_patterns(subject.root)
    taken = {posixpath.basename(path).casefold() for path in (*subject.files, *earlier)}
    named = {}
    for name, text in files.items():
        free = next(name for name in _names(name, patterns) if name.casefold() not in taken)
        taken.add(free.casefold())
        named[free] = text
    return named


def _names(name: str, patterns: Sequence[str]) -> Iterator[str]:
    forms = [form for form in map(posixpath.basename, patterns) if re.fullmatch(r"\w*\*\w*\.py", form)]
    form = "test_*.py" if is_named_as_test(name, patterns) or not forms else forms[0]
    stem = name.removeprefix("test_").removesuffix(".py")
    yield form.replace("*", stem)
    yield from (form.replace("*", f"{stem}_{number}") for number in count(2))


def repeats(new: Mapping[str, str], kept: Mapping[str, str]) -> set[str]:
    """The test functions and classes that a kept file has already, as `FILE::NAME`."""
    earlier = [_parts(text, name) for name, text in kept.items()]
    found = set()
    for name, text in new.items():
        tests, helpers = _parts(text, name)
        for old_tests, old_helpers in earlier:
            if old_helpers <= helpers:
                found |= {f"{name}::{test}" for test, _ in tests & old_tests}
    return found


def _parts(text: str, name: str) -> tuple[set[tuple[str, str]], set[str]]:
    """The name and code of each test, and the code that tests may use."""
    tests, helpers = set(), set()
    for node in parse_source(text, name).body:
        if (defined := getattr(node, "name", "")).lower().startswith("test"):
            tests.add((defined, ast.dump(node)))
        elif isinstance(node, ast.Import | ast.ImportFrom):
            helpers |= {f"{getattr(node, 'module', '')} {ast.dump(alias)}" for alias in node.names}
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            helpers.add(ast.dump(node))
    return tests, helpers


def without_purpose(files: Mapping[str, str], tests: Collection[str]) -> list[str]:
    """The files that hold none of `tests`, and that no other file imports."""
    with_tests = {test.partition("::")[0] for test in tests}
    return [
        name
        for name in files
        if name not in with_tests
        and not any(
            re.search(rf"\b{re.escape(name[:-3])}\b", files[other]) for other in files if other != name
        )
    ]
