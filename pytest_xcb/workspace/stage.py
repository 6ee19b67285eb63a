"""A private copy of a workspace, and the changes that a command made to it."""

import os
import posixpath
import re
import stat
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from pytest_xcb.diagnostics import workspace as codes
from pytest_xcb.project.walk import list_files, skips_folder
from pytest_xcb.runner.stage import remove
from pytest_xcb.sandbox.macos import short_temporary_root
from pytest_xcb.workspace.publication import FileChange, revision

_CACHES = re.compile(r"(^|/)(\.git|__pycache__|\.\w+_cache|\.hypothesis|\.coverage(\.[^/]*)?)(/|$)|\.pyc$")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Not a `TemporaryDirectory`, whose clean-up can follow a link and change permissions outside."""
    folder = None
    try:
        folder = os.path.realpath(tempfile.mkdtemp(prefix="xcb-exec-", dir=short_temporary_root()))
        yield Path(folder)
    except (OSError, RecursionError) as error:
        raise codes.WORKSPACE_NOT_COPIED.error(detail=getattr(error, "strerror", None) or "") from None
    finally:
        if folder:
            with suppress(OSError, RecursionError):
                remove(folder)


@dataclass(frozen=True)
class StageChanges:
    """What a command did to its copy."""

    changes: Sequence[FileChange] = ()
    new_folders: Sequence[str] = ()
    """Those that no changed file brings with it."""
    removed_folders: Sequence[str] = ()
    discarded: Sequence[str] = ()
    """What it made that a copy leaves out, apart from caches. A folder ends with `/`."""
    unsafe: Sequence[str] = ()
    """The paths that forbid a publication."""


class WorkspaceCopy:
    def __init__(self, workspace: Path, tree: Path, protected: Iterable[Path] = ()) -> None:
        """Copies `workspace` to `tree`. What is `protected` is neither copied nor ever changed."""
        self.tree = tree
        self._protected = {
            path.resolve().relative_to(workspace).as_posix().lower()
            for path in protected
            if path.resolve().is_relative_to(workspace)
        }
        self._folders, left_out = self._survey(workspace)
        self._left_out = {path.lower() for path in left_out}
        self.revisions: dict[str, str] = {}
        for path in (".", *sorted(self._folders)):
            (tree / path).mkdir()
        for path in list_files(workspace):
            file = workspace / path
            if self._protected and self._is_protected(os.path.relpath(file.resolve(), workspace)):
                continue
            with suppress(PermissionError, FileNotFoundError):
                content, executable = _read(file)
                _write(tree / path, content, executable)
                self.revisions[path] = revision(content, executable)

    def leaves_out(self, path: str) -> bool:
        """Whether `path` lies in a folder of the workspace that was not copied.

        The copy cannot tell: a virtual environment or a bare repository is known only by what it holds.
        """
        return _outermost(path.lower(), self._left_out) is not None

    def collect(self) -> StageChanges:
        """Only once every process is gone."""
        if self.tree.is_symlink():
            return StageChanges(unsafe=["."])
        files, irregular = _disarm(self.tree)
        listed = (
            path for path in list_files(self.tree) if self._is_protected(path) or not self.leaves_out(path)
        )
        paths = {*self.revisions, *listed}
        changes, unsafe = [], []
        for path in sorted(paths):
            base = self.revisions.get(path)
            if path in irregular or self._is_protected(path):
                unsafe.append(path)
            elif not (self.tree / path).is_file():
                changes.append(FileChange(path, base, None))
            elif revision(*(file := _read(self.tree / path))) != base:
                changes.append(FileChange(path, base, *file))
        folders, left_out = self._survey(self.tree)
        made = {path for path in folders - self._folders if not self.leaves_out(path)}
        return StageChanges(
            changes,
            new_folders=sorted(made - {posixpath.dirname(path) for path in paths | made}),
            removed_folders=[path for path in self._folders if not (self.tree / path).is_dir()],
            discarded=_summary(files - paths, left_out | set(filter(self.leaves_out, folders))),
            unsafe=unsafe,
        )

    def _survey(self, root: Path) -> tuple[set[str], set[str]]:
        """The real folders that a copy of `root` has, and the outermost ones that it leaves out."""
        copied, left_out = set(), set()
        pending = [""]
        while pending:
            prefix = pending.pop()
            with suppress(PermissionError, FileNotFoundError), os.scandir(root / prefix) as entries:
                for path in (prefix + entry.name for entry in entries if entry.is_dir(follow_symlinks=False)):
                    if self._is_protected(path) or skips_folder(root / path, top=not prefix):
                        left_out.add(path)
                    else:
                        copied.add(path)
                        pending.append(f"{path}/")
        return copied, left_out

    def _is_protected(self, path: str) -> bool:
        # In lower case, because a file system may not tell the cases apart.
        return "." in self._protected or _outermost(path.lower(), self._protected) is not None


def _outermost(path: str, folders: Collection[str]) -> str | None:
    """The first of `folders` on the way down to `path`, itself included."""
    return next((step for step in accumulate(path.split("/"), posixpath.join) if step in folders), None)


def _summary(files: Iterable[str], folders: Collection[str]) -> list[str]:
    """`files` without the caches, and with each of `folders` standing for all that it holds."""
    wanted = (path for path in files if not _CACHES.search(path))
    return sorted({f"{folder}/" if (folder := _outermost(path, folders)) else path for path in wanted})


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for path, content in files.items():
        _write(folder / path, content, executable=False)


def keep(changes: Iterable[FileChange], folder: Path) -> None:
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


def _disarm(tree: Path) -> tuple[set[str], set[str]]:
    """Makes each link or special file an empty file, safe to read. Returns all the files, and those."""
    files, irregular = set(), set()
    folders = [tree]
    while folders:
        folder = folders.pop()
        folder.chmod(0o700)
        for entry in list(folder.iterdir()):
            mode = entry.lstat().st_mode
            if stat.S_ISDIR(mode):
                folders.append(entry)
                continue
            files.add(path := entry.relative_to(tree).as_posix())
            if not stat.S_ISREG(mode):
                entry.unlink()
                entry.touch()
                irregular.add(path)
            elif not mode & stat.S_IRUSR:
                entry.chmod(mode | stat.S_IRUSR)
    return files, irregular
