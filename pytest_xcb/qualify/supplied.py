"""Candidates that no role wrote."""

import glob
import os
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from pytest_xcb.contracts.load import load
from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.contracts.staging import candidate_files
from pytest_xcb.contracts.visibility import visibility_of
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import roles as codes
from pytest_xcb.project.catalog import find_project
from pytest_xcb.project.classify import is_named_as_test
from pytest_xcb.project.repository import without_ignored
from pytest_xcb.project.walk import list_files
from pytest_xcb.qualify.helpers import local_imports, strays
from pytest_xcb.source.text import decode_source, parse_source, read_file

MAX_FILES = 200
MAX_BYTES = 4 * 1024 * 1024
MAX_DATA_BYTES = 64 * 1024 * 1024
_SNAPSHOTS = "__snapshots__"
_CONFIGURATION = (
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "sitecustomize.py",
)


def read_candidate(path: Path, project: Path, contracts: Sequence[str]) -> dict[str, str]:
    """One file, or the test files of a folder."""
    if path.is_dir():
        folder, found = path, list_files(path)
        names = [name for name in found if is_named_as_test(name)]
        found = [name for name in found if _is_configuration(name)]
        found = [name for name in found if not _is_support(folder / name, _loaded(project, contracts))]
    else:
        folder = path.parent
        found = names = [path.name] if path.suffix == ".py" and path.exists() else []
    _refuse_configuration(found)
    if not names:
        raise codes.CANDIDATE_MISSING.error(path.name)
    if len(names) > MAX_FILES or sum((folder / name).lstat().st_size for name in names) > MAX_BYTES:
        detail = f"The limits are {MAX_FILES} files and {MAX_BYTES // 2**20} MiB."
        raise codes.CANDIDATE_TOO_LARGE.error(path.name, detail=detail)
    files = {name: decode_source(read_file(folder / name, name, MAX_BYTES), name) for name in sorted(names)}
    _refuse_helpers(folder.resolve(), files, _loaded(project, contracts))
    return files


def read_data(path: Path, files: Mapping[str, str]) -> dict[str, bytes]:
    """The files that go with these tests: all the data in their folder, or what a single file names.

    Not those that Git ignores.
    """
    folder = path if path.is_dir() else path.parent
    text = "".join(files.values())
    tops = () if path.is_dir() else os.listdir(folder)
    found = list_files(
        folder, [f"/{glob.escape(n)}" for n in tops if n != _SNAPSHOTS and not _is_named(n, text)]
    )
    test_folders = {posixpath.dirname(name) for name in files}
    names = _not_ignored(folder.resolve(), [n for n in found if n not in files and _is_data(n, test_folders)])
    if sum((folder / name).stat().st_size for name in names) > MAX_DATA_BYTES:
        detail = f"The limit for the data beside its tests is {MAX_DATA_BYTES // 2**20} MiB."
        raise codes.CANDIDATE_TOO_LARGE.error(path.name, detail=detail)
    return {name: read_file(folder / name, name, MAX_DATA_BYTES) for name in names}


def _not_ignored(folder: Path, names: Sequence[str]) -> list[str]:
    """A folder that Git ignores whole was named by the user, and only its own `.gitignore` counts."""
    project = find_project(folder)
    prefix = folder.relative_to(project)
    kept = set(without_ignored(project, [str(prefix / name) for name in ("", *names)])) if names else set()
    return without_ignored(folder, [n for n in names if str(prefix / n) in kept or str(prefix) not in kept])


def _is_named(name: str, text: str) -> bool:
    """In a string of this text, as a part of a path or by a pattern such as `*.json`."""
    parts = {
        part for quoted in re.findall(r"""["']([^"'\n]*\w[^"'\n]*)["']""", text) for part in quoted.split("/")
    }
    return any(fnmatchcase(name, re.sub(r"\{.*?\}", "*", part)) for part in parts if re.search(r"\w", part))


def _is_data(name: str, test_folders: Collection[str]) -> bool:
    """Python among the tests would be a helper. In a folder of its own it is an input like any other."""
    folder, _, file = name.rpartition("/")
    is_code = name.endswith(".py") and (folder in {"", *test_folders} or file == "__init__.py")
    return not (
        is_code or _is_configuration(name) or name.endswith((".so", ".pth")) or is_named_as_test(name)
    )


def check_names(files: Mapping[str, str]) -> dict[str, str]:
    """For files given as text: `read_candidate` would take each of them from a folder."""
    _refuse_configuration(files)
    odd = [name for name in files if not name.endswith(".py") or {"", ".", ".."} & set(name.split("/"))]
    if odd or not files:
        raise codes.CANDIDATE_MISSING.error(*odd)
    return dict(files)


def check_supplied(
    contract: LoadedContract, files: dict[str, str], data: Mapping[str, bytes]
) -> dict[str, str]:
    """A breach here is the candidate's failure, as it would be an author's, and its faults count."""
    for name, text in files.items():
        parse_source(text, name, codes.TEST_SYNTAX)
        staged = str(PurePosixPath(contract.tests_dir, name))
        if staged in contract.sources or staged in contract.support:
            raise codes.CANDIDATE_NAME_TAKEN.error(name)
    tree = candidate_files(contract) if data else {}
    for name, content in data.items():
        other = tree.get(str(PurePosixPath(contract.tests_dir, name)), content)
        if other != content and _is_named(posixpath.basename(name), "".join(files.values())):
            raise codes.CANDIDATE_NAME_TAKEN.error(name)
    return files


def own_data(contract: LoadedContract, data: Mapping[str, bytes]) -> dict[str, bytes]:
    """Without the reference's files, which a candidate's folder may share or have copies of."""
    theirs = visibility_of(contract).reference_data if data else set()
    return {
        name: content for name, content in data.items() if (posixpath.basename(name), content) not in theirs
    }


def masked_data(contract: LoadedContract, data: Mapping[str, bytes]) -> dict[str, bytes]:
    return {name: os.fsencode(contract.mask.in_code(os.fsdecode(content))) for name, content in data.items()}


def _refuse_configuration(names: Iterable[str]) -> None:
    if refused := list(filter(_is_configuration, names)):
        raise codes.CANDIDATE_NOT_TESTS_ONLY.error(*refused)


def _is_configuration(name: str) -> bool:
    return name.rpartition("/")[2] in _CONFIGURATION


def _refuse_helpers(folder: Path, files: Mapping[str, str], contracts: Iterable[LoadedContract]) -> None:
    imports = local_imports(folder, files)
    for contract in contracts if imports else ():
        if missing := strays(contract, folder, imports):
            names = sorted(file.relative_to(folder).as_posix() for file in missing)
            raise codes.CANDIDATE_HELPER_MISSING.error(*names, detail=f"The contract is {contract.name}.")


def _is_support(file: Path, contracts: Iterable[LoadedContract]) -> bool:
    """Then it is staged as a part of that contract, and never as the candidate's."""
    support = (contract.root / path for contract in contracts for path in contract.support)
    return file.resolve() in map(Path.resolve, support)


def _loaded(project: Path, names: Sequence[str]) -> Iterator[LoadedContract]:
    for name in names:
        try:
            contract = load(project, name)
        except XcbError:
            continue  # A broken contract is reported by its own attempt.
        yield contract
