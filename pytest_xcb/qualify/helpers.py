"""Modules beside a supplied candidate that its tests import, and that are no part of it.

Without them a test may fail, skip or use a namesake, and the verdict would not be of the tests on disk.
"""

import ast
import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.contracts.staging import candidate_files
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.source.text import parse_source

_IMPORTERS = ("importorskip", "import_module", "__import__")


class Import(NamedTuple):
    """An import in a candidate's test file, and the local file that it leads to."""

    test: str
    module: str
    level: int
    file: Path


def local_imports(folder: Path, files: Mapping[str, str]) -> list[Import]:
    """The imports of `files` that lead to some other file in `folder`."""
    own = {folder / name for name in files}
    found = []
    for name, text in files.items():
        for module, level in dict.fromkeys(_imports(text, name)):
            places = _places(module, level, (folder / name).parents)
            file = next(map(Path, filter(os.path.isfile, places)), None)
            is_helper = file and file not in own and (file.name != "__init__.py" or _lines(file))
            if file and is_helper and file.is_relative_to(folder):
                found.append(Import(name, module, level, file))
    return found


def strays(contract: LoadedContract, folder: Path, imports: Sequence[Import]) -> set[Path]:
    """The imported files that this contract gives neither as its `support` nor as the project's code."""
    tree = candidate_files(contract)
    is_code = any(_shares_a_package(contract.root / source, folder) for source in contract.sources)
    found = set()
    for test, module, level, file in imports:
        above = PurePosixPath(contract.tests_dir, test).parents
        places = _places(module, level, [*above, *map(PurePosixPath, contract.pythonpath)])
        staged = next(filter(tree.__contains__, places), None)
        if staged is None:
            found.add(file)
        elif staged in contract.support:
            if _lines(file) != _lines(contract.root / staged):
                found.add(file)
        elif contract.root / staged == file and not is_code:
            found.add(file)  # Staged with the project, but in no lock or receipt, and free to be a plugin.
    return found


def _places(module: str, level: int, folders: Sequence[PurePosixPath | Path]) -> Iterator[str]:
    """Where an import may lead, from a file below each of `folders`, the nearest first."""
    for folder in folders[level - 1 : level] if level else folders:
        stem = posixpath.normpath(folder / module.replace(".", "/"))
        yield from (f"{stem}/__init__.py", f"{stem}.py")


def _shares_a_package(source: Path, folder: Path) -> bool:
    packages = (above for above in source.parents if (above / "__init__.py").exists())
    return source.is_relative_to(folder) or any(map(folder.is_relative_to, packages))


def _imports(text: str, name: str) -> Iterator[tuple[str, int]]:
    """Each dotted name that may be imported, with the number of its leading dots."""
    try:
        tree = parse_source(text, name)
    except XcbError:
        return  # The attempt reports it.
    for node in ast.walk(tree):
        names, level = [], 0
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package, level = node.module or "", node.level
            names = [package, *(f"{package}.{alias.name}".lstrip(".") for alias in node.names)]
        elif isinstance(node, ast.Call) and _name_of(node.func) in _IMPORTERS and node.args:
            names = _strings(node.args[0])
        elif isinstance(node, ast.Assign) and _name_of(node.targets[0]) == "pytest_plugins":
            names = _strings(node.value)
        yield from ((module, level) for module in names if all(map(str.isidentifier, module.split("."))))


def _name_of(node: ast.expr) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def _strings(node: ast.expr) -> list[str]:
    return [n.value for n in ast.walk(node) if isinstance(n, ast.Constant) and isinstance(n.value, str)]


def _lines(file: Path) -> list[bytes]:
    try:
        return file.read_bytes().strip().splitlines()
    except OSError:
        return []
