"""A private copy of a workspace, and the changes that a command made to it."""

import os
import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from pytest_xcb.contracts.walk import list_files
from pytest_xcb.diagnostics import workspace as codes
from pytest_xcb.runner.stage import remove
from pytest_xcb.workspace.publication import Change, revision


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Not a `TemporaryDirectory`, whose clean-up can follow a link and change permissions outside."""
    folder = None
    try:
        folder = os.path.realpath(tempfile.mkdtemp(prefix="xcb-exec-"))
        yield Path(folder)
    except (OSError, RecursionError) as error:
        raise codes.WORKSPACE_NOT_COPIED.error(detail=getattr(error, "strerror", None) or "") from None
    finally:
        if folder:
            with suppress(OSError, RecursionError):
                remove(folder)


class Stage:
    def __init__(self, workspace: Path, tree: Path, protected: Iterable[Path] = ()) -> None:
        """Copies `workspace` to `tree`. What is `protected` is neither copied nor ever changed."""
        self.tree = tree
        self._protected = [
            path.resolve().relative_to(workspace).as_posix().lower() + "/"
            for path in protected
            if path.resolve().is_relative_to(workspace)
        ]
        self.revisions: dict[str, str] = {}
        tree.mkdir()
        for path in list_files(workspace):
            file = workspace / path
            if self._protected and self._is_protected(os.path.relpath(file.resolve(), workspace)):
                continue
            with suppress(PermissionError, FileNotFoundError):
                content, executable = _read(file)
                _write(tree / path, content, executable)
                self.revisions[path] = revision(content, executable)

    def collect(self) -> tuple[list[Change], list[str]]:
        """The changes, and the paths that forbid their publication. Only once every process is gone."""
        if self.tree.is_symlink():
            return [], ["."]
        irregular = _disarm(self.tree)
        changes, unsafe = [], []
        for path in sorted({*self.revisions, *list_files(self.tree)}):
            base = self.revisions.get(path)
            if path in irregular or self._is_protected(path):
                unsafe.append(path)
            elif not (self.tree / path).is_file():
                changes.append(Change(path, base, None))
            elif revision(*(file := _read(self.tree / path))) != base:
                changes.append(Change(path, base, *file))
        return changes, unsafe

    def _is_protected(self, path: str) -> bool:
        # In lower case, because a file system may not tell the cases apart.
        return any(f"{path.lower()}/".startswith(folder) or folder == "./" for folder in self._protected)


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for path, content in files.items():
        _write(folder / path, content, executable=False)


def keep(changes: Iterable[Change], folder: Path) -> None:
    """Saves a result that was not published: its files, and a list of those that it removed."""
    folder.mkdir(mode=0o700, parents=True)
    for change in changes:
        if change.content is None:
            with (folder / "removed.txt").open("ab") as removed:
                removed.write(os.fsencode(change.path) + b"\n")
        else:
            _write(folder / "files" / change.path, change.content, change.executable)


def _read(file: Path) -> tuple[bytes, bool]:
    with file.open("rb") as stream:
        return stream.read(), bool(os.fstat(stream.fileno()).st_mode & stat.S_IXUSR)


def _write(file: Path, content: bytes, executable: bool) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    if executable:
        file.chmod(0o755)


def _disarm(tree: Path) -> set[str]:
    """Makes the tree safe to read: each link or special file becomes an empty file, and is returned."""
    irregular = set()
    folders = [tree]
    while folders:
        folder = folders.pop()
        folder.chmod(0o700)
        for entry in list(folder.iterdir()):
            mode = entry.lstat().st_mode
            if stat.S_ISDIR(mode):
                folders.append(entry)
            elif not stat.S_ISREG(mode):
                entry.unlink()
                entry.touch()
                irregular.add(entry.relative_to(tree).as_posix())
            elif not mode & stat.S_IRUSR:
                entry.chmod(mode | stat.S_IRUSR)
    return irregular
