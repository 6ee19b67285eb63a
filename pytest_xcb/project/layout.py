"""How a project's sources are imported."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from pytest_xcb.project.catalog import PROJECT_MARKERS
from pytest_xcb.project.configuration import declared_import_roots

_CONVENTIONAL_ROOTS = ("src", "lib", "python", "source")


def import_roots(root: Path, sources: Sequence[str]) -> tuple[str, ...]:
    """The folders to put on `sys.path`, relative to `root`, for flat, `src` and namespace layouts."""
    declared = declared_import_roots(root)
    return tuple(dict.fromkeys(_import_root(root, PurePosixPath(source), declared) for source in sources))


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
