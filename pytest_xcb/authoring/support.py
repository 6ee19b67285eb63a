"""What `xcb init` makes support: the conftests, and what their shared fixtures need."""

import ast
import os
import posixpath
import re
from collections.abc import Mapping, Sequence

from pytest_xcb.authoring.answers import answers_in
from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.contracts.visibility import visibility_of
from pytest_xcb.project.classify import defines_tests, folder_of_tests, helpers_of, is_named_as_test
from pytest_xcb.project.mentions import ImportGraph
from pytest_xcb.project.pytest_config import CONFIG_FILES
from pytest_xcb.project.walk import is_within
from pytest_xcb.source.bindings import bound_by, without_bindings
from pytest_xcb.source.text import decode_source, parse_source, read_file

_SETTINGS = "DJANGO_SETTINGS_MODULE"
_NAMES_SETTINGS = re.compile(rf"(?:{_SETTINGS}|--ds)\W+([\w.]+)")


def shared_modules(bare: LoadedContract) -> tuple[list[str], list[str]]:
    """The values of `support` and `hide` for a contract that has neither yet."""
    texts = _shared(bare, {})
    private = {
        path: data for path, data in bare.reference.items() if path.endswith(".py") and path not in texts
    }
    data_files = {posixpath.basename(path) for path in bare.tree.files if not path.endswith(".py")}
    hide = answers_in(_parsed(texts), _parsed(private).values(), bare.source_names, data_files)
    cut = {
        path: without_bindings(data, path, [e.partition("::")[2] for e in hide if e.startswith(f"{path}::")])
        for path, data in texts.items()
    }
    # An import goes with the name that it brings, and then nothing may need that module any more.
    needed = _shared(bare, cut)
    modules = _parsed(cut)
    support = [
        path
        for path, data in texts.items()
        if path in needed
        and not (is_named_as_test(path) and defines_tests(data))
        and not (path.endswith("/__init__.py") and _only_the_reference_needs(path, modules))
    ]
    return support, [entry for entry in hide if entry.partition("::")[0] in support]


def _shared(bare: LoadedContract, cut: Mapping[str, bytes]) -> dict[str, bytes]:
    """The modules that pytest loads for any test beside the reference, and the helpers that they import."""
    project, sources = bare.project, list(bare.sources)
    tests = [test.partition("::")[0] for test in bare.reference_tests]
    # With no reference, these are the conftests that would apply to tests once they are published.
    places = [posixpath.join(posixpath.dirname(test), "test_new.py") for test in tests or ["tests/"]]
    new = helpers_of(project, places, sources, texts={**cut, **dict.fromkeys(places, b"")})
    new += _django_modules(bare, new)
    found: dict[str, bytes] = {}
    while new := [
        path for path in new if path.endswith(".py") and path not in (*found, *tests, *bare.tree.ignored)
    ]:
        found |= {path: cut[path] if path in cut else read_file(project / path, path) for path in new}
        imported = visibility_of(bare).sides.helpers_imported_by(found)
        new = sorted(path for path in imported if not is_named_as_test(path))
    return found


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


def _django_modules(bare: LoadedContract, conftests: Sequence[str]) -> list[str]:
    """Settings that lie among the tests, with the URLs and applications that they name."""
    files, sources = bare.tree.files, list(bare.sources)
    setups = b"\n".join(files.get(path, b"") for path in (*CONFIG_FILES, *conftests))
    names = [*_NAMES_SETTINGS.findall(os.fsdecode(setups)), bare.tree.settings.shell.get(_SETTINGS, "")]
    among_tests = {p: d for p, d in files.items() if folder_of_tests(p, sources) and not is_named_as_test(p)}
    graph = ImportGraph(among_tests, bare.pythonpath)
    found = graph.closure(graph.named(names))
    # Django finds these by itself in each application.
    packages = [posixpath.dirname(path) for path in found if path.endswith("/__init__.py")]
    parts = [
        f"{package}/{part}" for package in packages for part in ("models", "apps", "admin", "migrations")
    ]
    inside = (
        path for path in graph.modules if any(is_within(path.removesuffix(".py"), part) for part in parts)
    )
    return sorted(graph.closure([*found, *inside]))


def _parsed(files: Mapping[str, bytes]) -> dict[str, ast.Module]:
    return {path: parse_source(decode_source(data, path), path) for path, data in files.items()}
