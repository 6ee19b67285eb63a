"""Reads a candidate from disk."""

from pathlib import Path

from pytest_xcb.contracts.reference import is_named_as_test
from pytest_xcb.contracts.text import decode_source, read_file
from pytest_xcb.contracts.walk import list_files
from pytest_xcb.diagnostics import roles as codes

MAX_FILES = 200
MAX_BYTES = 4 * 1024 * 1024
_CONFIGURATION = (
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "sitecustomize.py",
)


def read_candidate(path: Path) -> dict[str, str]:
    """One file, or the test files of a folder. Nothing else in the folder is taken."""
    if path.is_dir():
        folder, found = path, list_files(path)
        names = [name for name in found if is_named_as_test(name)]
    else:
        folder = path.parent
        found = names = [path.name] if path.suffix == ".py" and path.exists() else []
    if refused := [name for name in found if name.rpartition("/")[2] in _CONFIGURATION]:
        raise codes.CANDIDATE_NOT_TESTS_ONLY.error(*refused)
    if not names:
        raise codes.CANDIDATE_MISSING.error(path.name)
    if len(names) > MAX_FILES or sum((folder / name).stat().st_size for name in names) > MAX_BYTES:
        detail = f"The limits are {MAX_FILES} files and {MAX_BYTES // 2**20} MiB."
        raise codes.CANDIDATE_TOO_LARGE.error(path.name, detail=detail)
    return {name: decode_source(read_file(folder / name, name, MAX_BYTES), name) for name in sorted(names)}
