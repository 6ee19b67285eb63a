"""The monorepo around a project: where it ends, and which of its other packages the project imports."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path, PurePosixPath

from pytest_xcb import limits
from pytest_xcb.project.catalog import PROJECT_MARKERS
from pytest_xcb.project.configuration import is_uv_workspace, pytest_setting
from pytest_xcb.project.walk import is_within, list_files
from pytest_xcb.sandbox import installation
from pytest_xcb.source.text import read_file

_BUILT = re.compile(r"\.(?:so|dylib)$|/_*version_*\.py$")


def top_of(root: Path, repository_top: Path | None) -> Path:
    """The repository's work tree, else a uv workspace, else `root`. Never the home folder."""
    top = repository_top or next(filter(is_uv_workspace, root.parents), root)
    return root if Path(os.path.expanduser("~")).resolve().is_relative_to(top) else top


def import_places(root: Path, top: Path, shell: Mapping[str, str]) -> tuple[list[Path], list[Path]]:
    """The folders below `top` that plain pytest would have on `sys.path`, and what it could import so."""
    editable_roots, editable = installation.editable_installs()
    supplied = [os.path.abspath(entry) for entry in shell.get("PYTHONPATH", "").split(os.pathsep) if entry]
    configured = [str(root / entry) for entry in pytest_setting(root, "pythonpath")]
    importable = [
        *editable,
        *(p for entry in (*supplied, *configured) for p in installation.importable(entry)),
    ]
    # An import hook maps names to places, and puts no folder on the path.
    hooked = [os.path.dirname(path) for path in editable if os.path.dirname(path) not in editable_roots]
    return _below(top, [*supplied, *editable_roots, *hooked]), _below(top, importable)


def siblings_of(root: Path, imported: Iterable[Path]) -> list[Path]:
    """The outermost packages beside `root` that hold these paths."""
    found = set()
    for path in imported:
        beside = [p for p in (path, *path.parents) if p.is_dir() and not root.is_relative_to(p)]
        if beside and not path.is_relative_to(root):
            marked = (p for p in beside if any((p / name).exists() for name in PROJECT_MARKERS))
            found.add(next(marked, beside[min(1, len(beside) - 1)]))
    return sorted(path for path in found if found.isdisjoint(path.parents))


def built_by_install(
    root: Path, files: Mapping[str, bytes], sources: Sequence[str], pythonpath: Sequence[str]
) -> dict[str, bytes]:
    """An ordinary install leaves extension modules and version files only in the installed package."""
    built = {}
    for (entry, top), folder in product(
        set(_packages(root, sources, pythonpath)), installation.site_folders()
    ):
        for name in list_files(Path(folder), under=top):
            path = posixpath.normpath(f"{entry}/{name}")
            has_source = f"{posixpath.dirname(path)}/{posixpath.basename(path).partition('.')[0]}.py" in files
            if _BUILT.search(name) and path not in files and not has_source:
                built[path] = read_file(Path(folder, name), name, limits.STAGED_BYTES)
    return built


def _packages(root: Path, sources: Sequence[str], pythonpath: Sequence[str]) -> Iterator[tuple[str, str]]:
    for folder, entry in product(set(map(posixpath.dirname, sources)), pythonpath):
        if folder and folder != entry and (is_within(folder, entry) or (entry == "." and folder[:2] != "..")):
            package = posixpath.relpath(folder, entry)
            # In a namespace, the folders above the outermost `__init__.py` belong to other projects too.
            above = reversed(PurePosixPath(package, "_").parents[:-1])
            yield entry, next((str(p) for p in above if (root / entry / p / "__init__.py").exists()), package)


def _below(top: Path, paths: Iterable[str]) -> list[Path]:
    real = (Path(os.path.realpath(path)) for path in paths if os.path.exists(path))
    return list(dict.fromkeys(p for p in real if p.is_relative_to(top) and "site-packages" not in p.parts))
