"""The copies of a project in which tests run, and the real places that they must not see."""

import glob
import os
import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.contracts.visibility import visibility_of
from pytest_xcb.project import catalog
from pytest_xcb.project.classify import folder_of_tests
from pytest_xcb.project.walk import BUILD_FOLDERS, holds_our_files, is_within
from pytest_xcb.project.workspace import built_by_install
from pytest_xcb.sandbox.installation import import_folders


def reference_files(contract: LoadedContract) -> dict[str, bytes]:
    """The whole staged tree for a reference run."""
    files = _runnable(contract, {**contract.tree.files, **contract.tree.public_files})
    return files | visibility_of(contract).public | dict(contract.reference)


def candidate_files(contract: LoadedContract) -> dict[str, bytes]:
    """The staged tree without the project's tests, what only they use, and what Git ignores."""
    visibility = visibility_of(contract)
    # Their folders stay packages, so that helpers import as they did.
    packages = {path: b"" for path in visibility.withheld if posixpath.basename(path) == "__init__.py"}
    return _runnable(contract, visibility.shown) | packages | visibility.public


def hidden_paths(contract: LoadedContract) -> tuple[Path, ...]:
    """Real places that hold faults, reference tests (installed copies too), contracts, runs or history."""
    project, root = contract.project, contract.root
    files = contract.tree.public_files
    tests = [
        path for path in {*contract.reference, *visibility_of(contract).withheld} if _is_telling(path, files)
    ]
    places = {*_our_folders(project), *_repositories(project)}
    places |= {root / name for name in BUILD_FOLDERS if not (root / name / "__init__.py").exists()}
    # An editable install or PYTHONPATH may lead to another checkout of this project.
    elsewhere = list(map(Path, import_folders()))
    for folder in filter(catalog.contract_names, elsewhere):
        places |= {*_our_folders(folder), folder / ".git"}
    for whole in {folder_of_tests(path, contract.sources) or path for path in tests}:
        places |= {*_with_bytecode(root / whole), *_copies(whole, contract.pythonpath, elsewhere)}
    found = {Path(os.path.realpath(place)) for place in places if os.path.exists(place)}
    return tuple(sorted(place for place in found if found.isdisjoint(place.parents)))


def _runnable(contract: LoadedContract, files: dict[str, bytes]) -> dict[str, bytes]:
    files = files | built_by_install(contract.root, files, tuple(contract.sources), contract.pythonpath)
    # Python would import a compiled twin of a source in its place, and no fault would reach the tests.
    stems = tuple(f"{source.removesuffix('.py')}." for source in contract.sources)
    return {
        path: data for path, data in files.items() if not (path.startswith(stems) and path.endswith(".so"))
    }


def _is_telling(path: str, files: dict[str, bytes]) -> bool:
    return bool(files.get(path, b"excluded, or staged from elsewhere").strip())


def _our_folders(project: Path) -> Iterator[Path]:
    for name in (catalog.CONTRACTS, catalog.FAULTS, catalog.REFERENCE_TESTS, catalog.REPORTS):
        folder = project / name
        if any(folder.glob("*.py")):  # the project's own package of that name
            yield from (child for child in folder.iterdir() if child.is_dir() and holds_our_files(child))
        else:
            yield folder


def _repositories(project: Path) -> Iterator[Path]:
    for folder in (project, *project.parents):
        yield from (folder / name for name in (".git", ".hg", ".jj"))
        if os.path.isfile(folder / ".git"):  # A linked work tree or a submodule keeps its history elsewhere.
            pointer = (folder / ".git").read_text(errors="replace").removeprefix("gitdir:").strip()
            if pointer:
                store = folder / pointer
                yield store.parent.parent if store.parent.name == "worktrees" else store


def _with_bytecode(place: Path) -> Iterator[Path]:
    yield place
    yield from (place.parent / "__pycache__").glob(f"{glob.escape(place.stem)}.*.pyc")


def _copies(path: str, pythonpath: Sequence[str], folders: Sequence[Path]) -> Iterator[Path]:
    names = {path, *(path.removeprefix(f"{entry}/") for entry in pythonpath if is_within(path, entry))}
    for folder in folders:
        for name in names:
            yield from _with_bytecode(folder / name)
