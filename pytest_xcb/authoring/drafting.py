"""`xcb init`: a contract drafted from a project's own code and tests."""

import ast
import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import tomli_w

from pytest_xcb.authoring.support import shared_data, shared_modules
from pytest_xcb.authoring.writing import write_files
from pytest_xcb.contracts.load import definitions, interpret
from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.contracts.snapshot import reference_in, take_snapshot
from pytest_xcb.contracts.visibility import visibility_of
from pytest_xcb.diagnostics import contracts as codes
from pytest_xcb.project import catalog
from pytest_xcb.project.classify import folder_of_tests, helpers_of, is_named_as_test
from pytest_xcb.project.layout import import_roots, module_name
from pytest_xcb.project.repository import without_ignored
from pytest_xcb.project.secret_values import in_file
from pytest_xcb.project.walk import list_files
from pytest_xcb.roles.budget import suggested_timeout_ms
from pytest_xcb.source.text import decode_source, parse_source, read_file

_NAME = re.compile(r"[^\W_][\w.-]{0,99}")
_MIN_DETECTION = """\
# The share of the faults that a candidate must catch to qualify. Below 1, some misses are excused,
# and reports keep this contract apart from strict ones.
min_detection = 1.0
"""
_TIMEOUT = """
# The deadline of each of a model's roles. --xcb-timeout-ms and the setting xcb_timeout_ms override it.
timeout_ms = {}
"""
_IGNORE_RUNS = b"# Runs hold private receipts, faults and generated tests.\n/*/\n"


@dataclass(frozen=True)
class Draft:
    """A contract that `xcb init` has just written."""

    contract: LoadedContract
    files: list[str]
    """What was written."""
    hidden: Sequence[str] = ()
    """The definitions that are cut from the support."""
    ignored: Sequence[str] = ()
    """The files that it uses, and that a fresh clone would lack."""


def init(
    project: Path, name: str, sources: Sequence[Path], reference: Sequence[str], functions: Sequence[str]
) -> Draft:
    require_free(project, name)
    paths = _source_files(project, [_in_project(project, path) for path in sources])
    _refuse_secrets(project, paths)
    split = [entry.partition("::") for entry in reference]
    entries = [_in_project(project, Path(path)) + colons + test for path, colons, test in split]
    trees = {p: parse_source(decode_source(read_file(project / p, p), p), p) for p in paths}
    defined = [found for tree in trees.values() for found, _ in definitions(tree)]
    if unknown := [function for function in functions if function not in defined]:
        raise codes.CONTRACT_INVALID.error(*paths, detail=f"No source defines {', '.join(unknown)}.")
    tests = reference_in(project, [entry.partition("::")[0] for entry in entries], paths)[1]
    pythonpath = _pythonpath(
        project, paths, [*tests, *helpers_of(project, tests or ["tests/test_new.py"], paths)]
    )
    keys = {
        "sources": paths,
        "functions": functions,
        "pythonpath": pythonpath,
        "reference": entries,
    }
    folder = f"{catalog.CONTRACTS}/{name}"
    requirements = "\n".join(_requirements(trees, pythonpath, functions))

    def drafted() -> dict[str, bytes]:
        files = {
            f"{folder}/{catalog.SETTINGS}": _settings(keys),
            f"{folder}/{catalog.REQUIREMENTS}": requirements,
        }
        return {path: text.encode(errors="backslashreplace") for path, text in files.items()}

    support, hide = shared_modules(interpret(take_snapshot(project, name, drafted())))
    keys |= {"support": support, "hide": hide}
    first = interpret(take_snapshot(project, name, drafted()))
    keys["support"] = [*support, *shared_data(first)]
    drafts = drafted()
    timeout_ms = suggested_timeout_ms(first)
    drafts[f"{folder}/{catalog.SETTINGS}"] += _TIMEOUT.format(timeout_ms).encode()
    contract = interpret(take_snapshot(project, name, drafts))
    drafts |= ignore_runs(project)
    write_files(project, drafts)
    return Draft(contract, list(drafts), hide, visibility_of(first).ignored_but_used)


def require_free(project: Path, name: str) -> None:
    if not _NAME.fullmatch(name):
        raise codes.CONTRACT_NAME_INVALID.error(name)
    folder = f"{catalog.CONTRACTS}/{name}"
    if os.path.lexists(project / folder):
        raise codes.CONTRACT_EXISTS.error(folder)


def ignore_runs(project: Path) -> dict[str, bytes]:
    """Nothing where `reports/` has the project's own folders. Each run also ignores itself."""
    file = f"{catalog.REPORTS}/.gitignore"
    reports = project / catalog.REPORTS
    if reports.is_symlink() or reports.is_file() or list_files(project, under=catalog.REPORTS):
        return {}
    return {file: _IGNORE_RUNS}


def _in_project(project: Path, path: Path) -> str:
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(project):
        detail = "It is outside the project. Run the command inside the project that holds it."
        raise codes.CONTRACT_PATH_OUTSIDE_ROOT.error(path.name, detail=detail)
    relative = real.relative_to(project).as_posix()
    if not os.path.exists(real):
        raise codes.CONTRACT_FILE_MISSING.error(relative)
    return relative


def _source_files(project: Path, entries: Sequence[str]) -> list[str]:
    """A folder stands for its modules, without its tests and what git ignores."""
    paths = []
    for entry in entries:
        found = [entry]
        if (project / entry).is_dir():
            modules = [path for path in list_files(project, under=entry) if path.endswith(".py")]
            found = [p for p in modules if not (is_named_as_test(p) or folder_of_tests(p, ()))]
            found = [path for path in found if posixpath.basename(path) not in ("conftest.py", "setup.py")]
            found = without_ignored(project, found) or found
        if not found or not found[0].endswith(".py"):
            raise codes.CONTRACT_INVALID.error(
                entry, detail="`--source` takes .py files or a folder of them."
            )
        paths += found
    return list(dict.fromkeys(paths))


def _refuse_secrets(project: Path, sources: Sequence[str]) -> None:
    for path in set(sources).difference(without_ignored(project, sources)):
        if any(secret.certain for secret in in_file(path, read_file(project / path, path))):
            detail = (
                "Git ignores it and it holds a credential, and a source is shown to models and in reports."
            )
            raise codes.CONTRACT_INVALID.error(path, detail=detail)


def _pythonpath(project: Path, sources: Sequence[str], test_side: Sequence[str]) -> list[str]:
    roots = list(import_roots(project, sources))
    # `from tests.helpers import ...` works under `python -m pytest`, which puts the project on the path.
    tops = "|".join({re.escape(path.partition("/")[0]) for path in test_side if "/" in path})
    imports = re.compile(rf"^\s*(?:from|import) (?:{tops})\b".encode(), re.MULTILINE)
    modules = (read_file(project / path, path) for path in test_side if path.endswith(".py"))
    if tops and "." not in roots and any(imports.search(data) for data in modules):
        roots.append(".")
    return roots


def _settings(keys: Mapping[str, Sequence[str]]) -> str:
    table = {"root": "../..", **{key: values for key, values in keys.items() if values}}
    note = "# Paths are relative to `root`, which is relative to this file."
    return "\n".join([note, tomli_w.dumps(table), _MIN_DETECTION])


def _requirements(
    trees: Mapping[str, ast.Module], pythonpath: Sequence[str], functions: Sequence[str]
) -> Iterator[str]:
    for path, tree in trees.items():
        yield f"# `{module_name(path, pythonpath)}`\n"
        if summary := ast.get_docstring(tree):
            yield f"{summary}\n"
        for name, node in definitions(tree):
            text = ast.get_docstring(node)
            if functions:
                wanted = name in functions or (bool(text) and name.rpartition(".")[0] in functions)
            else:
                wanted = not re.search(r"(?:^|\.)_(?!_)", name) and (bool(text) or not name.endswith("__"))
            if wanted and not any(ast.unparse(d).endswith("overload") for d in node.decorator_list):
                yield f"## `{_heading(name, node)}`\n"
                yield from [f"{text}\n"] if text else []


def _heading(name: str, node: ast.stmt) -> str:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
        return f"{name}({ast.unparse(node.args)}){returns}"
    return f"class {name}"
