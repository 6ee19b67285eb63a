"""One worker's folders, put back to exactly the wanted state before every run."""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from pytest_xcb.project.surroundings import Entry, Folder, Link
from pytest_xcb.runner.watch import Watch

EPOCH = 1_577_836_800
"""Every staged file has this time, so that times tell nothing."""


@dataclass(frozen=True)
class File:
    """A file whose mode is not 0o644."""

    data: bytes
    mode: int


Tree = dict[str, "Tree | bytes | File | Link"]
_Stamp = tuple[int, int, int, int]
_EMPTY: Tree = {}


def tree_of(entries: Mapping[str, Entry], modes: Mapping[str, int] | None = None) -> Tree:
    """Where two entries claim one place, the later has it."""
    tree: Tree = {}
    for path, entry in entries.items():
        names = [name for name in path.split("/") if name != "."]
        node = tree
        for folder in names if isinstance(entry, Folder) else names[:-1]:
            child = node.get(folder)
            node[folder] = node = child if isinstance(child, dict) else {}
        if isinstance(entry, bytes) and modes and path in modes:
            node[names[-1]] = File(entry, modes[path])
        elif not isinstance(entry, Folder):
            node[names[-1]] = entry
    return tree


class Stage:
    """Resets a worker's folders.

    Use it only after the last run's processes have ended: a live one could change a path between check and
    write.
    """

    def __init__(self, folder: Path) -> None:
        self.writable = folder / "run"
        self.project = self.writable / "project"
        self.temporary = self.writable / "tmp"
        self.home = self.writable / "home"
        self.shared_memory = folder / "shm"
        self.private_tmp = folder / "slash-tmp"
        self._mount_points: Tree = {}
        self._home = _EMPTY
        self._staged: dict[str, tuple[_Stamp | None, object]] = {}
        self._fresh: dict[str, bytes] = {}
        self._watch = Watch()
        self._watched: Tree | None = None
        for path in (self.writable, self.shared_memory, self.private_tmp):
            path.mkdir(parents=True)

    def prepare(
        self,
        tree: Tree,
        fresh: Mapping[str, bytes],
        *,
        home: Tree = _EMPTY,
        beside: Tree = _EMPTY,
        watch: bool = False,
    ) -> None:
        """Stage `tree`. The files in `fresh` get that content, written anew even if it is the same.

        With `watch`, a run in which the system saw no change is taken to have made none. A test that
        sets out to can change a file unseen.
        """
        earlier, self._fresh = self._fresh, {f"{self.project}/{path}": data for path, data in fresh.items()}
        known, self._watched = self._watched, None
        if watch and known is tree and home == self._home and not self._watch.anything_happened():
            self._rewrite([*earlier, *self._fresh])
        else:
            self._folder(str(self.writable), {**beside, "project": tree, "tmp": _EMPTY, "home": home})
            self._folder(str(self.shared_memory), _EMPTY)
            self._folder(str(self.private_tmp), self._mount_points)
            self._home = home
            for path, (_, node) in self._staged.items() if watch else ():
                if isinstance(node, dict) and _is_folder(path):
                    self._watch.add(path)
        if watch:
            self._watch.anything_happened()
            self._watched = tree

    def reserve_in_tmp(self, names: Iterable[str]) -> None:
        """Keeps places for these entries of the real `/tmp`. Removing one would undo a jail's mount on it."""
        for name in set(names) - self._mount_points.keys():
            real = f"/tmp/{name}"
            if os.path.islink(real):
                self._mount_points[name] = Link(os.readlink(real))
            else:
                self._mount_points[name] = _EMPTY if os.path.isdir(real) else b""
        self._folder(str(self.private_tmp), self._mount_points)

    def close(self) -> None:
        self._watch.close()

    def _rewrite(self, paths: list[str]) -> None:
        for path in dict.fromkeys(paths):
            folder, _, name = path.rpartition("/")
            _, files = self._staged.get(folder, (None, None))
            if isinstance(files, dict) and name in files:
                self._file(path, files[name])
                os.utime(folder, (EPOCH, EPOCH))
                self._staged[folder] = _stamp(folder), files

    def project_folders(self) -> list[str]:
        staged = (path for path, (_, node) in self._staged.items() if isinstance(node, dict))
        return [path for path in staged if f"{path}/".startswith(f"{self.project}/")]

    def changed(self, files: Iterable[str]) -> list[str]:
        paths = {file: f"{self.project}/{file}" for file in files}
        return [file for file, path in paths.items() if _stamp(path) != self._staged[path][0]]

    def untouched(self) -> bool:
        return all(_stamp(path) == stamp for path, (stamp, _) in self._staged.items())

    def _folder(self, path: str, tree: Tree) -> None:
        stamp = _stamp(path)
        known_stamp, known_tree = self._staged.get(path, (None, None))
        if stamp is None or stamp != known_stamp:
            _reset_folder(path)
        if stamp != known_stamp or not isinstance(known_tree, dict) or known_tree.keys() != tree.keys():
            for name in os.listdir(path):
                if name not in tree:
                    self._remove(f"{path}/{name}")
        for name, node in tree.items():
            if isinstance(node, dict):
                self._folder(f"{path}/{name}", node)
            else:
                self._file(f"{path}/{name}", node)
        if _stamp(path) != known_stamp:
            os.utime(path, (EPOCH, EPOCH))
        self._staged[path] = _stamp(path), tree

    def _file(self, path: str, node: bytes | File | Link) -> None:
        if path in self._fresh:
            node = File(self._fresh[path], node.mode) if isinstance(node, File) else self._fresh[path]
        elif self._staged.get(path) == (_stamp(path), node):
            return
        if isinstance(self._staged.get(path, (None, None))[1], dict):
            self._remove(path)  # What was known of its files must not be looked up through a link.
        remove(path)
        if isinstance(node, Link):
            os.symlink(node.target, path)
        else:
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644), "wb") as file:
                file.write(node.data if isinstance(node, File) else node)
            if isinstance(node, File):
                os.chmod(path, node.mode)
        os.utime(path, (EPOCH, EPOCH), follow_symlinks=False)
        self._staged[path] = _stamp(path), node

    def _remove(self, path: str) -> None:
        remove(path)
        if self._staged.pop(path, None):
            self._staged = {
                key: value for key, value in self._staged.items() if not key.startswith(path + "/")
            }


def _stamp(path: str) -> _Stamp | None:
    try:
        found = os.lstat(path)
    except OSError:
        return None
    return found.st_ino, found.st_ctime_ns, found.st_mtime_ns, found.st_mode


def _is_folder(path: str) -> bool:
    stamp = _stamp(path)
    return stamp is not None and stat.S_ISDIR(stamp[3])


def _reset_folder(path: str) -> None:
    if not _is_folder(path):
        remove(path)
        os.mkdir(path)
    os.chmod(path, 0o755)
    if hasattr(os, "listxattr"):
        with contextlib.suppress(OSError):
            for name in os.listxattr(path):
                if name.startswith(("user.", "system.posix_acl")):
                    os.removexattr(path, name)


def remove(path: str) -> None:
    """Remove whatever is there, without following links, however deep or closed a test left it."""
    if not _is_folder(path):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
        return
    try:
        shutil.rmtree(path)
    except (OSError, RecursionError):
        _remove_by_levels(path)


def _remove_by_levels(root: str) -> None:
    """Moves each folder up to the root before emptying it, so that no depth or path is too long."""
    os.chmod(root, 0o700)
    pending = [root]
    while pending:
        folder = pending.pop()
        for path in [f"{folder}/{name}" for name in os.listdir(folder)]:
            if _is_folder(path):
                os.chmod(path, 0o700)
                pending.append(f"{root}/{os.urandom(8).hex()}")
                os.rename(path, pending[-1])
            else:
                os.unlink(path)
        if folder != root:
            os.rmdir(folder)
    os.rmdir(root)
