"""A change of one file, and safe access to the file that it is for.

Every path is opened one folder at a time without following links, so no link can lead a write elsewhere,
not even one that appears meanwhile.
"""

import errno
import hashlib
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pytest_xcb.diagnostics import workspace as codes
from pytest_xcb.project.catalog import JOURNAL

_FORBIDDEN_NAMES = ("", ".", "..", ".git", JOURNAL)


@dataclass(frozen=True)
class FileChange:
    """Adds, replaces or removes one file."""

    path: str
    """POSIX, relative to the root of the transaction."""
    base: str | None
    """The `revision` that the file must still have; `None` if it must not exist."""
    content: bytes | None
    """`None` removes the file."""
    mode: int | None = None
    """`None` keeps the permissions of a replaced file, and leaves a new one's to the umask."""


def revision(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def stays_inside(path: str) -> bool:
    """Whether a relative path, by its spelling, names something under the root and outside `.git`."""
    return "\0" not in path and all(part.lower() not in _FORBIDDEN_NAMES for part in path.split("/"))


def require_inside(paths: Iterable[str]) -> None:
    if unsafe := [path for path in paths if not stays_inside(path)]:
        raise codes.WORKSPACE_PATH_UNSAFE.error(*unsafe)


def conflicts(root: Path, changes: Sequence[FileChange]) -> list[str]:
    """The paths that are not at their base revision. Raises for one that is unsafe."""
    require_inside(change.path for change in changes)
    return [change.path for change in changes if _current_revision(root, change.path) != change.base]


def _current_revision(root: Path, path: str) -> str | None:
    with explained(path), suppress(FileNotFoundError), parent_of(root, path) as (folder, name):
        return revision_at(folder, name)
    return None


def revision_at(folder: int, name: str) -> str | None:
    """`None` where nothing has that name."""
    try:
        return revision(read_at(folder, name)[0])
    except FileNotFoundError:
        return None
    except IsADirectoryError:
        return "not a file"


def read_at(folder: int, name: str) -> tuple[bytes, int]:
    """The content and permissions of a regular file. Anything else is refused as a folder is."""
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    mode = os.fstat(descriptor).st_mode
    if not stat.S_ISREG(mode):
        os.close(descriptor)
        raise IsADirectoryError(errno.EISDIR, "Not a regular file")
    with open(descriptor, "rb") as file:
        return file.read(), mode & 0o777


def status_at(folder: int, name: str) -> os.stat_result | None:
    try:
        return os.lstat(name, dir_fd=folder)
    except FileNotFoundError:
        return None


@contextmanager
def parent_of(root: Path, path: str) -> Iterator[tuple[int, str]]:
    """A descriptor of the folder that holds `path`, and its name in that folder."""
    *parents, name = path.split("/")
    folder = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for part in parents:
            outer, folder = folder, os.open(part, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
            os.close(outer)
        yield folder, name
    finally:
        os.close(folder)


@contextmanager
def explained(path: str) -> Iterator[None]:
    """Turns the system's errors about `path` into diagnostics."""
    try:
        yield
    except (FileExistsError, FileNotFoundError, IsADirectoryError):
        raise codes.WORKSPACE_CONFLICT.error(path) from None
    except OSError as error:
        if error.errno in (errno.ELOOP, errno.ENOTDIR):
            raise codes.WORKSPACE_PATH_UNSAFE.error(path) from None
        raise codes.WORKSPACE_UNWRITABLE.error(path, detail=error.strerror or "") from None
