"""A private copy of a workspace, and the changes that a command made to it."""

import os
import posixpath
import re
import stat
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

from pytest_xcb.diagnostics import workspace as codes
from pytest_xcb.project.walk import list_files, skips_folder
from pytest_xcb.runner.stage import remove
from pytest_xcb.sandbox.macos import short_temporary_root
from pytest_xcb.transaction import FileChange, revision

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
    folder_modes: Mapping[str, int] = field(default_factory=dict)
    """The permissions of every folder that it made."""


class WorkspaceCopy:
    """The files of a workspace that a command may see, with their permissions, in a folder of their own."""

    def __init__(
        self, workspace: Path, tree: Path, protected: Iterable[Path] = (), withheld: Collection[str] = ()
    ) -> None:
        """Copies `workspace` to `tree`. What is `protected` is neither copied nor ever changed.

        Nor is what is `withheld`, but a command that writes there only loses that file.
        """
        self.tree, self._withheld = tree, withheld
        self._protected = {
            path.resolve().relative_to(workspace).as_posix().lower()
            for path in protected
            if path.resolve().is_relative_to(workspace)
        }
        self._folders, left_out = self._list(workspace)
        self._left_out = {path.lower() for path in (*left_out, *withheld)}
        self.revisions: dict[str, str] = {}
        self._modes: dict[str, int] = {}
        tree.mkdir()
        for path in sorted(self._folders):
            (tree / path).mkdir((workspace / path).stat().st_mode & 0o777 | 0o700)
        for path in list_files(workspace, skip=withheld):
            file = workspace / path
            if self._protected and self._is_protected(os.path.relpath(file.resolve(), workspace)):
                continue
            with suppress(PermissionError, FileNotFoundError):
                content, self._modes[path] = _read(file)
                write_files(tree, {path: content})
                (tree / path).chmod(self._modes[path])
                self.revisions[path] = revision(content)

    def leaves_out(self, path: str) -> bool:
        """Whether `path` is withheld, or lies in a folder of the workspace that was not copied.

        The copy cannot tell: a virtual environment or a bare repository is known only by what it holds.
        """
        return _outermost(path.lower(), self._left_out) is not None

    def collect(self) -> StageChanges:
        """Only once every process is gone."""
        if self.tree.is_symlink():
            return StageChanges(unsafe=["."])
        files, irregular, folder_modes = _disarm(self.tree)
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
            else:
                content, mode = _read(self.tree / path)
                # Permissions that the command left alone stay the user's to change meanwhile.
                new_mode = None if mode == self._modes.get(path) else mode
                if new_mode is not None or revision(content) != base:
                    changes.append(FileChange(path, base, content, new_mode))
        folders, left_out = self._list(self.tree)
        made = {path for path in folders - self._folders if not self.leaves_out(path)}
        return StageChanges(
            changes,
            new_folders=sorted(made - {posixpath.dirname(path) for path in paths | made}),
            removed_folders=[path for path in self._folders if not (self.tree / path).is_dir()],
            discarded=_summary(files - paths, left_out | set(filter(self.leaves_out, folders))),
            unsafe=unsafe,
            folder_modes={path: folder_modes[path] for path in made},
        )

    def _list(self, root: Path) -> tuple[set[str], set[str]]:
        """The real folders that a copy of `root` has, and the outermost ones that it leaves out."""
        copied, left_out = set(), set()
        pending = [""]
        while pending:
            prefix = pending.pop()
            with suppress(PermissionError, FileNotFoundError), os.scandir(root / prefix) as entries:
                for path in (prefix + entry.name for entry in entries if entry.is_dir(follow_symlinks=False)):
                    if (
                        path in self._withheld
                        or self._is_protected(path)
                        or skips_folder(root / path, top=not prefix)
                    ):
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
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)


def _read(file: Path) -> tuple[bytes, int]:
    """The content and the permissions. The owner can always read a copy."""
    with file.open("rb") as stream:
        return stream.read(), os.fstat(stream.fileno()).st_mode & 0o777 | stat.S_IRUSR


def _disarm(tree: Path) -> tuple[set[str], set[str], dict[str, int]]:
    """Makes the tree safe to read: each link or special file becomes an empty file.

    Returns all the files, those that were irregular, and the permissions that each folder had.
    """
    folder_modes = {}
    files, irregular = set(), set()
    folders = [tree]
    while folders:
        folder = folders.pop()
        folder_modes[folder.relative_to(tree).as_posix()] = folder.stat().st_mode & 0o777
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
    return files, irregular, folder_modes
