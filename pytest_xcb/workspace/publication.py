"""Writes changes into the user's files: all or none, and only over the revisions that they were made from.

Every path is opened one folder at a time without following links, so no link can lead a write elsewhere,
not even one that appears meanwhile. A replaced file is set aside and checked again afterwards, so an
edit saved during the publication is put back.
"""

import errno
import hashlib
import os
import secrets
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pytest_xcb.diagnostics import workspace as codes

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL


@dataclass(frozen=True)
class FileChange:
    path: str
    """POSIX, relative to the workspace."""
    base: str | None
    """The `revision` that the file must still have; `None` if it must not exist."""
    content: bytes | None
    """`None` removes the file."""
    executable: bool = False


def revision(content: bytes, executable: bool = False) -> str:
    return hashlib.sha256(content).hexdigest() + ("+x" if executable else "")


def stays_inside(path: str) -> bool:
    """Whether a relative path, by its spelling, names something in the workspace and outside `.git`."""
    return "\0" not in path and all(part.lower() not in ("", ".", "..", ".git") for part in path.split("/"))


def conflicts(root: Path, changes: Sequence[FileChange]) -> list[str]:
    """The paths that are not at their base revision. Raises for one that is unsafe."""
    if unsafe := [change.path for change in changes if not stays_inside(change.path)]:
        raise codes.WORKSPACE_PATH_UNSAFE.error(*unsafe)
    return [change.path for change in changes if _current_revision(root, change.path) != change.base]


def publish(
    root: Path,
    changes: Sequence[FileChange],
    new_folders: Sequence[str] = (),
    removed_folders: Sequence[str] = (),
) -> None:
    """A removed folder stays if it still holds something."""
    if unsafe := [path for path in (*new_folders, *removed_folders) if not stays_inside(path)]:
        raise codes.WORKSPACE_PATH_UNSAFE.error(*unsafe)
    if moved := conflicts(root, changes):
        raise codes.WORKSPACE_CONFLICT.error(*moved)
    swaps = [_Swap(root, change) for change in changes]
    with ExitStack() as rollback:
        for swap in swaps:
            swap.apply(rollback)
        for path in new_folders:
            with _translated(path), _folder_of(root, f"{path}/", rollback):
                pass
        rollback.pop_all()
    for swap in swaps:
        swap.forget_old()
    for path in sorted(removed_folders, reverse=True):
        _remove_folder(root, path)


class _Swap:
    """One change. Folders are opened anew for each step, as there may be more changes than descriptors."""

    def __init__(self, root: Path, change: FileChange) -> None:
        self._root, self._change = root, change
        self._name = change.path.rpartition("/")[2]
        self._old = f".xcb-{secrets.token_hex(6)}.old"

    def apply(self, rollback: ExitStack) -> None:
        change = self._change
        with _translated(change.path), _folder_of(self._root, change.path, rollback) as folder:
            if change.content is None:
                _rename(folder, self._name, self._old)
            else:
                self._write(folder, change.content)
            rollback.callback(self._undo)
            if change.base is not None and _revision_at(folder, self._old) != change.base:
                raise codes.WORKSPACE_CONFLICT.error(change.path)

    def forget_old(self) -> None:
        with suppress(OSError), _folder_of(self._root, self._change.path) as folder:
            os.unlink(self._old, dir_fd=folder)

    def _write(self, folder: int, content: bytes) -> None:
        new = self._old.replace(".old", ".new")
        try:
            mode = 0o777 if self._change.executable else 0o666
            with open(os.open(new, _NEW_FILE, mode, dir_fd=folder), "wb") as file:
                file.write(content)
                if self._change.base is not None:
                    os.fchmod(file.fileno(), self._mode_like(os.lstat(self._name, dir_fd=folder).st_mode))
            if self._change.base is None:
                os.close(os.open(self._name, _NEW_FILE, dir_fd=folder))  # Claims the name, or fails.
            else:
                self._set_aside(folder)
            _rename(folder, new, self._name)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(new, dir_fd=folder)

    def _mode_like(self, mode: int) -> int:
        if bool(mode & stat.S_IXUSR) == self._change.executable:
            return mode & 0o777
        return mode & 0o666 | ((mode & 0o444) >> 2 if self._change.executable else 0)

    def _set_aside(self, folder: int) -> None:
        try:  # A second name, so that a kill never leaves the file missing.
            os.link(self._name, self._old, src_dir_fd=folder, dst_dir_fd=folder, follow_symlinks=False)
        except OSError:  # Not every file system has hard links.
            _rename(folder, self._name, self._old)

    def _undo(self) -> None:
        change = self._change
        ours = None if change.content is None else revision(change.content, change.executable)
        with suppress(OSError), _folder_of(self._root, change.path) as folder:
            if _revision_at(folder, self._name) != ours:
                return  # Saved again since: that edit wins too.
            if change.base is None:
                os.unlink(self._name, dir_fd=folder)
            else:
                _rename(folder, self._old, self._name)


def _current_revision(root: Path, path: str) -> str | None:
    with _translated(path), suppress(FileNotFoundError), _folder_of(root, path) as folder:
        return _revision_at(folder, path.rpartition("/")[2])
    return None


def _revision_at(folder: int, name: str) -> str | None:
    try:
        descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    except FileNotFoundError:
        return None
    mode = os.fstat(descriptor).st_mode
    if not stat.S_ISREG(mode):
        os.close(descriptor)
        return "not a file"
    with open(descriptor, "rb") as file:
        return revision(file.read(), bool(mode & stat.S_IXUSR))


@contextmanager
def _folder_of(root: Path, path: str, rollback: ExitStack | None = None) -> Iterator[int]:
    """The open folder that holds `path`. With a `rollback`, missing folders are made."""
    parts = path.split("/")[:-1]
    folder = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for depth, part in enumerate(parts, 1):
            if rollback is not None:
                with suppress(FileExistsError):
                    os.mkdir(part, dir_fd=folder)
                    rollback.callback(_remove_folder, root, "/".join(parts[:depth]))
            outer, folder = folder, os.open(part, _FOLDER, dir_fd=folder)
            os.close(outer)
        yield folder
    finally:
        os.close(folder)


def _remove_folder(root: Path, path: str) -> None:
    with suppress(OSError), _folder_of(root, path) as folder:
        os.rmdir(path.rpartition("/")[2], dir_fd=folder)


def _rename(folder: int, old: str, new: str) -> None:
    os.rename(old, new, src_dir_fd=folder, dst_dir_fd=folder)


@contextmanager
def _translated(path: str) -> Iterator[None]:
    try:
        yield
    except (FileExistsError, FileNotFoundError):
        raise codes.WORKSPACE_CONFLICT.error(path) from None
    except OSError as error:
        if error.errno in (errno.ELOOP, errno.ENOTDIR):
            raise codes.WORKSPACE_PATH_UNSAFE.error(path) from None
        raise codes.WORKSPACE_UNWRITABLE.error(path, detail=error.strerror or "") from None
