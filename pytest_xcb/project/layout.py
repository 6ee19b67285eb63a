"""How a project's sources are imported."""

import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path, PurePosixPath

from pytest_xcb.project.catalog import PROJECT_MARKERS
from pytest_xcb.project.configuration import declared_import_roots

_CONVENTIONAL_ROOTS = ("src", "lib", "python", "source")
_DECLARED_NAME = re.compile(r"""(?m)(?:\bname\s*=\s*['"]|^name\s*=\s*)([\w.-]+)""")
_NAMING_FILES = ("pyproject.toml", "setup.cfg", "setup.py")


def import_roots(root: Path, sources: Sequence[str]) -> tuple[str, ...]:
    """The folders to put on `sys.path`, relative to `root`, for flat, `src` and namespace layouts."""
    declared = declared_import_roots(root)
    return tuple(dict.fromkeys(_import_root(root, PurePosixPath(source), declared) for source in sources))


def installed_roots(root: Path, sources: Sequence[str], roots: Sequence[str]) -> tuple[str, ...]:
    """Those with a package that this Python imports from an install, for which the copy must stand in.

    Plain pytest finds the others by the working folder, its settings or a conftest, or not at all.
    """
    from importlib import metadata  # It takes long to import.

    on_path = set(map(os.path.realpath, sys.path))
    distributions = cache(metadata.packages_distributions)

    def is_installed(name: str, folder: str) -> bool:
        with suppress(ImportError, ValueError):
            if name.isidentifier() and name not in sys.stdlib_module_names and (spec := find_spec(name)):
                places = spec.submodule_search_locations or [spec.origin or ""]
                homes = {os.path.realpath(os.path.dirname(place)) for place in places}
                if homes == {folder}:
                    return folder not in on_path  # An editable install's finder leads there.
                return not _is_a_library(root, distributions().get(name, []))
        return False

    def top_names(entry: str) -> set[str]:
        held = (source for source in sources if PurePosixPath(entry) in PurePosixPath(source).parents)
        return {module_name(source, [entry]).partition(".")[0] for source in held}

    folders = {entry: os.path.realpath(root / entry) for entry in roots}
    return tuple(entry for entry in roots if any(is_installed(n, folders[entry]) for n in top_names(entry)))


def _is_a_library(root: Path, owners: Sequence[str]) -> bool:
    """Whether these distributions hold only a namesake: they came from an index, and are not this project."""
    from importlib import metadata

    from packaging.utils import canonicalize_name

    text = "".join(file.read_text("latin-1") for each in _NAMING_FILES if (file := root / each).is_file())
    declared = set(map(canonicalize_name, _DECLARED_NAME.findall(text)))
    if not owners or ("setup(" in text and not declared):  # Its `setup.py` computes the name.
        return False
    is_local = any(metadata.distribution(owner).read_text("direct_url.json") for owner in owners)
    return not is_local and declared.isdisjoint(map(canonicalize_name, owners))


def module_name(source: str, pythonpath: Sequence[str]) -> str:
    """The dotted name of `source`, from the deepest entry of `pythonpath` that holds it."""
    path = PurePosixPath(source).with_suffix("")
    holders = [PurePosixPath(entry) for entry in pythonpath if PurePosixPath(entry) in path.parents]
    parts = path.relative_to(max(holders, key=lambda entry: len(entry.parts), default=".")).parts
    return ".".join(parts[:-1] if parts[-1] == "__init__" and len(parts) > 1 else parts)


def _import_root(root: Path, source: PurePosixPath, declared: Sequence[str]) -> str:
    for folder in source.parents:
        # `pythonpath = ["."]` is there for the tests' helpers as often as for the sources.
        if str(folder) in declared and str(folder) != ".":
            return str(folder)
    # A folder without `__init__.py` may be a namespace package, so only these mark an import root.
    packages = [folder for folder in source.parents[:-1] if (root / folder / "__init__.py").is_file()]
    for folder in (packages[-1] if packages else source).parents:
        if (
            folder.name in _CONVENTIONAL_ROOTS
            or not folder.name.isidentifier()
            or any((root / folder / marker).exists() for marker in PROJECT_MARKERS)
        ):
            return str(folder)
    return "."
