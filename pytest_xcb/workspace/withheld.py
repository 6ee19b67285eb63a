"""Which of a workspace's files no command may read: faults, reference tests, secrets and what Git ignores."""

import fnmatch
import os
import re
import tempfile
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from pytest_xcb.diagnostics import XcbError, printable
from pytest_xcb.project import walk
from pytest_xcb.project.configuration import pytest_lines
from pytest_xcb.project.secret_files import files_to_search
from pytest_xcb.project.secret_values import Secret, in_file
from pytest_xcb.workspace.helpers import find_helper
from pytest_xcb.workspace.hostgit import HostGit, host_git
from pytest_xcb.workspace.withheld_copies import copies_of_modules
from pytest_xcb.workspace.withheld_record import BY_PATH, Identity, WithheldRecord


def _any_of(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns.split())))


_TOOL_FOLDERS = _any_of("__pycache__ .*_cache .hypothesis .tox .nox .eggs node_modules")
_TOOL_MARKERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
_BUILD_FOLDERS = _any_of("build _build dist target *.egg-info *.dist-info")
_BUILT_FILES = _any_of("*.so *.so.[0-9]* *.pyd *.dylib *.o *.a *.class *.pyc *.mo .coverage _version.py")

_Stamp = tuple[int, int, int]
"""An identity with the time of the last write, which tells a moved file from a new one with its inode."""


@dataclass
class WorkspaceListing:
    """One look at a workspace. Paths are relative to it, and a withheld folder stands for all in it."""

    withheld: dict[str, Identity] = field(default_factory=dict)
    stamps: set[_Stamp] = field(default_factory=set)
    """Those of the withheld."""
    ours: list[str] = field(default_factory=list)
    """The withheld folders of contracts, faults, reference tests and runs."""
    exposed: list[str] = field(default_factory=list)
    """Those that are withheld only because they were before."""
    files: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """What the other files' status says of their content, apart from those of tools' own folders."""
    repositories: list[str] = field(default_factory=list)
    """Each `.git`."""
    built: list[str] = field(default_factory=list)
    """The build products and build folders that Git ignores."""
    secrets: list[Secret] = field(default_factory=list)
    """Those in the files that appeared while a native command ran, which it may have read."""

    def exposed_since(self, earlier: "WorkspaceListing") -> tuple[str, ...]:
        """Made printable."""
        return tuple(printable(path) for path in self.exposed if path not in earlier.exposed)


class WithheldPaths:
    """What one session's commands may not read.

    A command can edit `.gitignore` or move a folder, so what was withheld once stays so, in later sessions
    too. What this session's commands made is theirs to read, even if Git ignores it, until the user edits it.
    """

    def __init__(self) -> None:
        self.blobs: set[str] = set()
        """Git's objects that hold the content of a withheld file."""
        self._known: dict[str, Identity] = {}
        self._stamps: set[_Stamp] = set()
        self._made: dict[str, int | None] = {}
        """With the time of each one's last change."""

    def before_command(self, record: WithheldRecord, private: Iterable[Path]) -> WorkspaceListing:
        self._made = {path: at for path, at in self._made.items() if at == _changed_at(record.root / path)}
        # Since the last command, a new file may have got the inode of a deleted one.
        return self._look(record.root, private, dict.fromkeys(self._known, BY_PATH) | record.read())

    def after_command(
        self, record: WithheldRecord, private: Iterable[Path], published: Collection[str] | None = None
    ) -> WorkspaceListing:
        """`published` tells the command's new files from those that the user made meanwhile, if known."""
        root, known = record.root, set(self._known.values())
        found = _Walk(root, private, self._known, self._stamps, self._made).listing()
        new = {path for path, identity in found.withheld.items() if identity not in known} - {*found.ours}
        secrets = []
        if published is None:
            inside = {path: _credentials_in(root / path) for path in new}
            secrets = [secret for each in inside.values() for secret in each]
            new = {p for p in new if not (inside[p] or walk.is_named_as_secret(PurePosixPath(p).name))}
        else:
            own = {*(path.rstrip("/") for path in published), *_folders_of(published)}
            new = {path for path in new if printable(path) in own}
        # An editor saves a file by putting a new one in its place.
        self._made = {path: _changed_at(root / path) for path in (*self._made, *new - self._known.keys())}
        listing = self._look(root, private, self._known)
        record.write(dict.fromkeys(listing.exposed, BY_PATH))
        listing.secrets = secrets
        return listing

    def _look(self, root: Path, private: Iterable[Path], known: dict[str, Identity]) -> WorkspaceListing:
        listing = _Walk(root, private, known, self._stamps, self._made).listing()
        self._known, self._stamps = listing.withheld, listing.stamps
        return listing


def _changed_at(place: Path) -> int | None:
    return place.lstat().st_ctime_ns if os.path.lexists(place) else None


def _credentials_in(place: Path) -> list[Secret]:
    found = (secret for file, data in files_to_search(place).items() for secret in in_file(file.name, data))
    return [secret for secret in found if secret.certain]


class _Walk:
    def __init__(
        self,
        root: Path,
        private: Iterable[Path],
        known: dict[str, Identity],
        stamps: Collection[_Stamp],
        made: Collection[str],
    ) -> None:
        self._root, self._known, self._stamps, self._made = root, known, stamps, made
        self._identities = set(known.values())
        self._private = {path.resolve() for path in private}
        self._tracked: set[str] = set()
        self._ignored: set[str] = set()
        self._listing = WorkspaceListing()
        self._include = pytest_lines(root, "xcb_include")

    def listing(self) -> WorkspaceListing:
        self._ask_git("")
        pending = [""]
        while pending:
            prefix = pending.pop()
            try:
                entries = {prefix + entry.name: entry for entry in os.scandir(self._root / prefix)}
                if prefix.rstrip("/") in self._ignored:
                    self._ignored |= entries.keys()
                elif prefix and f"{prefix}.git" in entries:
                    self._ask_git(prefix)
                pending += [f"{path}/" for path, entry in entries.items() if self._enters(path, entry)]
            except (PermissionError, XcbError):  # What is in it is unknown, and a command could open it up.
                self._withhold(prefix.rstrip("/") or ".")
        for path in copies_of_modules(self._root, self._listing.withheld, self._listing.built):
            with suppress(FileNotFoundError):
                self._withhold(path)
            self._listing.files.pop(path, None)
            if path in self._listing.exposed:
                self._listing.exposed.remove(path)
        return self._listing

    def _ask_git(self, prefix: str) -> None:
        tracked, ignored = ([prefix + path for path in part] for part in _listed_by_git(self._root / prefix))
        self._tracked |= {*tracked, *_folders_of(tracked)}
        # A folder that only holds ignored files is listed with them.
        self._ignored |= {path.rstrip("/") for path in ignored} - _folders_of(ignored)

    def _enters(self, path: str, entry: os.DirEntry[str]) -> bool:
        """Notes one entry. True for a folder whose own entries are to be looked at."""
        try:
            status = entry.stat(follow_symlinks=False)
        except FileNotFoundError:
            return False
        is_folder = entry.is_dir(follow_symlinks=False)
        if entry.name == ".git":
            self._listing.repositories.append(path)
        elif entry.is_symlink():  # What it leads to is judged in its own place.
            self._listing.files[path] = (status.st_ino, status.st_ctime_ns)
        elif is_folder and walk.holds_our_files(self._root / path):
            self._listing.ours.append(path)
            self._withhold(path)
        elif self._root / path in self._private or self._is_private(path, is_folder):
            self._withhold(path)
        elif path in self._known or _stamp(status)[:2] in self._identities or _stamp(status) in self._stamps:
            self._listing.exposed.append(path)
            self._withhold(path)
        elif is_folder:
            return path in self._tracked or not _belongs_to_a_tool(self._root / path)
        else:
            self._listing.files[path] = (status.st_ino, status.st_size, status.st_ctime_ns)
        return False

    def _is_private(self, path: str, is_folder: bool) -> bool:
        place = self._root / path
        is_built = (_BUILD_FOLDERS if is_folder else _BUILT_FILES).match(place.name)
        if is_built and path in self._ignored:
            self._listing.built.append(path)
        if path in self._tracked or path in self._made or is_built:
            self._ignored.discard(path)
            return False
        if walk.matches_any(path, self._include):
            self._ignored.discard(path)
        if not is_folder:
            return path in self._ignored or walk.skips_file(place, path)
        if _belongs_to_a_tool(place):
            return False
        leads_on = any(walk.may_lie_below(pattern, path) for pattern in self._include)
        return (path in self._ignored and not leads_on) or walk.skips_folder(place, top="/" not in path)

    def _withhold(self, path: str) -> None:
        status = os.lstat(self._root / path)
        self._listing.withheld[path] = status.st_dev, status.st_ino
        self._listing.stamps.add(_stamp(status))


def _stamp(status: os.stat_result) -> _Stamp:
    return status.st_dev, status.st_ino, status.st_mtime_ns


def _listed_by_git(folder: Path) -> tuple[list[str], list[str]]:
    """The tracked files, and the outermost ignored paths."""
    ignored = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    if git := host_git(folder):
        tracked = git.entries("ls-files", "-z")
        # A folder of which an outer repository tracks nothing is no part of it.
        if tracked or os.path.lexists(folder / ".git"):
            return tracked, git.entries(*ignored)
    program = find_helper("git", os.environ, folder)
    if program is None or not (folder / ".gitignore").is_file():
        return [], []
    with tempfile.TemporaryDirectory(prefix="xcb-") as empty:  # Then `.gitignore` alone decides.
        HostGit(program, Path(empty))("init", "--quiet", "--bare", "--template=")
        return [], HostGit(program, folder, (f"--git-dir={empty}", "--work-tree=.")).entries(*ignored)


def _folders_of(paths: Iterable[str]) -> set[str]:
    return {str(folder) for path in paths for folder in PurePosixPath(path).parents}


def _belongs_to_a_tool(folder: Path) -> bool:
    """Whether it holds installed packages or a cache."""
    return bool(_TOOL_FOLDERS.match(folder.name)) or any(
        os.path.exists(folder / name) for name in _TOOL_MARKERS
    )
