"""What `xcb init` makes support: the conftests, and what their shared fixtures need."""

import ast
import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from pytest_xcb.authoring.answers import answers_in
from pytest_xcb.contracts.load import definitions
from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.contracts.visibility import visibility_of
from pytest_xcb.project.classify import defines_tests, folder_of_tests, helpers_of, is_named_as_test
from pytest_xcb.project.configuration import pytest_setting
from pytest_xcb.project.mentions import ImportGraph
from pytest_xcb.project.repository import without_ignored
from pytest_xcb.project.walk import is_within, list_files
from pytest_xcb.source.bindings import bound_by, without_bindings
from pytest_xcb.source.text import decode_source, parse_source, read_file


def shared_modules(
    project: Path, tests: Sequence[str], sources: Mapping[str, ast.Module]
) -> tuple[list[str], list[str]]:
    """The values of `support` and `hide`."""
    # With no reference, these are the conftests that would apply to tests once they are published.
    places = [posixpath.join(posixpath.dirname(test), "test_new.py") for test in tests or ["tests/"]]
    start = helpers_of(project, places, list(sources), texts=dict.fromkeys(places, b""))
    start += _django_modules(project, list(sources))
    texts = _read(project, [path for path in start if path not in tests])
    private = _read(project, [*tests, *helpers_of(project, tests, list(sources))])
    hide = answers_in(
        _parsed(texts),
        _parsed({path: data for path, data in private.items() if path not in texts}).values(),
        (name for tree in sources.values() for name, _ in definitions(tree) if "." not in name),
    )
    # An import goes with the name that it brings, and then nothing may need that module any more.
    cut = {
        path: without_bindings(data, path, [e.partition("::")[2] for e in hide if e.startswith(f"{path}::")])
        for path, data in texts.items()
    }
    needed = helpers_of(project, places, list(sources), texts=cut | dict.fromkeys(places, b""))
    needed += _django_modules(project, list(sources))
    modules = _parsed(cut)
    support = [
        path
        for path, data in texts.items()
        if path in needed
        and not (is_named_as_test(path) and defines_tests(data))
        and not (path.endswith("/__init__.py") and _only_the_reference_needs(path, modules))
    ]
    return support, [entry for entry in hide if entry.partition("::")[0] in support]


def shared_data(contract: LoadedContract) -> list[str]:
    """The files among the tests that the support names. A folder stands for them where it has no others."""
    files = visibility_of(contract).fixture_data()
    others = contract.tree.files.keys() - {*files}
    mixed = {
        posixpath.dirname(path)
        for path in files
        if any(is_within(o, posixpath.dirname(path)) for o in others)
    }
    return sorted({path if posixpath.dirname(path) in mixed else posixpath.dirname(path) for path in files})


def _only_the_reference_needs(package: str, modules: Mapping[str, ast.Module]) -> bool:
    """Whether the `__init__.py` of a test folder defines things, and no shared module imports from it."""
    own = {
        name
        for statement in modules[package].body
        if not _is_import(statement)
        for name in bound_by(statement)
    }
    others = (node for path, module in modules.items() if path != package for node in ast.walk(module))
    wanted = {alias.name for node in others if isinstance(node, ast.ImportFrom) for alias in node.names}
    return bool(own) and not wanted & {*own, "*"}


def _is_import(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Import | ast.ImportFrom)


def _django_modules(project: Path, sources: Sequence[str]) -> list[str]:
    """Settings that lie among the tests, with the URLs and applications that they name."""
    options = " ".join(pytest_setting(project, "addopts"))
    names = [*pytest_setting(project, "DJANGO_SETTINGS_MODULE"), *re.findall(r"--ds[= ]([\w.]+)", options)]
    if not names:
        return []
    among_tests = (path for path in list_files(project) if folder_of_tests(path, sources))
    files = _read(project, [path for path in among_tests if not is_named_as_test(path)])
    graph = ImportGraph(files, pytest_setting(project, "pythonpath"))
    found = graph.closure(graph.named(names))
    packages = {posixpath.dirname(path) for path in found if path.endswith("/__init__.py")}
    applications = [folder for folder in packages if folder != folder_of_tests(f"{folder}/_", sources)]
    inside = (path for path in files if any(is_within(path, folder) for folder in applications))
    return sorted(graph.closure([*found, *inside]))


def _read(project: Path, paths: Iterable[str]) -> dict[str, bytes]:
    modules = without_ignored(project, [path for path in dict.fromkeys(paths) if path.endswith(".py")])
    return {path: read_file(project / path, path) for path in modules}


def _parsed(files: Mapping[str, bytes]) -> dict[str, ast.Module]:
    return {path: parse_source(decode_source(data, path), path) for path, data in files.items()}
