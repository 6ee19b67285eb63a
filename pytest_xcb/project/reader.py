"""Reads a project's folders: what is copied for a run, what is shown in place, and what is left out."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pytest_xcb import limits
from pytest_xcb.project import catalog, walk
from pytest_xcb.project.repository import ignored_in
from pytest_xcb.project.settings import ProjectSettings
from pytest_xcb.project.surroundings import Entry, Folder, Link

_CACHES = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis")
_TOOLS = (".git", ".hg", ".svn", ".jj", ".tox", ".nox", ".direnv", "node_modules", "site-packages")
_TOOL_MARKS = {"pyvenv.cfg", "conda-meta"}
_OURS = (catalog.SETTINGS, catalog.LOCK)


@dataclass(frozen=True)
class _Quota:
    """The most data that one folder may hold and still be copied. It is also the most for one file."""

    files: int
    bytes: int


_TRACKED = _Quota(5000, 32 * limits.MIB)
_IGNORED = _Quota(500, 4 * limits.MIB)
_AMONG_BULK = _Quota(64, limits.MIB // 4)
_COPIED_DATA_BYTES = 128 * limits.MIB


@dataclass(frozen=True)
class _Place:
    """What holds for everything in a folder."""

    ignored: bool = False
    private: bool = False
    included: bool = False
    in_bulk: bool = False
    is_small: bool = False


@dataclass
class TreeReader:
    """Collects a `Project`'s parts. Paths are relative to `root`, and begin with `../` outside it."""

    root: Path
    top: Path
    settings: ProjectSettings
    under_git: bool
    files: dict[str, bytes] = field(default_factory=dict)
    entries: dict[str, Entry] = field(default_factory=dict)
    modes: dict[str, int] = field(default_factory=dict)
    ignored: set[str] = field(default_factory=set)
    private: set[str] = field(default_factory=set)
    included: set[str] = field(default_factory=set)
    _bytes: int = 0

    def read(self, path: str) -> None:
        """The project, as `.`, or a sibling of it."""
        prefix = "" if path == "." else f"{path}/"
        self._ask_git(prefix, tracked=self.under_git)
        self._folder(prefix, _Place(), top=True)

    def _ask_git(self, prefix: str, *, tracked: bool) -> None:
        self.ignored |= {prefix + name for name in ignored_in(self.root / prefix, tracked=tracked)}

    def _folder(self, prefix: str, around: _Place, *, top: bool = False) -> None:
        for entry in _scan(os.path.normpath(self.root / prefix)):
            path = prefix + entry.name
            if walk.matches_any(path, self.settings.exclude) or self._is_left_out(entry, top):
                continue
            is_folder = entry.is_dir(follow_symlinks=False)
            skips = walk.skips_folder(Path(entry.path), top=top) if is_folder else None
            place = _Place(
                around.ignored or path in self.ignored,
                around.private or bool(walk.skips_file(Path(entry.path), path) if skips is None else skips),
                around.included or walk.matches_any(path, self.settings.include),
                around.in_bulk,
                around.is_small,
            )
            for names, applies in ((self.ignored, place.ignored), (self.private, place.private)):
                if applies:
                    names.add(path)
            if place.included:
                self.included.add(path)
            with suppress(OSError):  # What cannot be read is left out.
                if is_folder:
                    self._subfolder(entry, path, place)
                elif entry.is_symlink():
                    self._link(entry, path)
                elif entry.is_file():
                    self._file(entry, path, place)

    def _is_left_out(self, entry: os.DirEntry[str], top: bool) -> bool:
        if not entry.is_dir(follow_symlinks=False):
            return entry.name in (".git", *_OURS)
        if entry.name in _CACHES or (top and entry.name == ".git"):
            return True
        return walk.is_linked_worktree(Path(entry.path)) or walk.holds_our_files(Path(entry.path))

    def _subfolder(self, entry: os.DirEntry[str], path: str, place: _Place) -> None:
        names = os.listdir(entry.path)
        wanted = place.included or any(walk.may_lie_below(pattern, path) for pattern in self.settings.include)
        if not wanted and (entry.name in _TOOLS or _TOOL_MARKS.intersection(names)):
            self.entries[path] = Link(entry.path)
            return
        has_code = not place.ignored and any(name.endswith(".py") for name in names)
        if not (place.included or place.is_small or has_code):
            is_small = _fits(entry.path, self._quota(place))
            is_bulk = not is_small and (place.ignored or place.in_bulk or not _holds_code(entry.path))
            # With few entries it becomes a folder of links, in which tests can still make new files.
            if is_bulk and not wanted and (place.in_bulk or len(names) > _AMONG_BULK.files):
                self.entries[path] = Link(entry.path)
                return
            place = _Place(place.ignored, place.private, in_bulk=is_bulk, is_small=is_small)
        if ".git" in names:
            self._ask_git(f"{path}/", tracked=True)
        if not names:
            self.entries[path] = Folder()
        self._folder(f"{path}/", place)

    def _quota(self, place: _Place) -> _Quota:
        if place.in_bulk or self._bytes > _COPIED_DATA_BYTES:
            return _AMONG_BULK
        return _IGNORED if place.ignored else _TRACKED

    def _file(self, entry: os.DirEntry[str], path: str, place: _Place) -> None:
        found = entry.stat()
        if not (place.included or path.endswith(".py")) and found.st_size > self._quota(place).bytes:
            self.entries[path] = Link(entry.path)
            return
        self._bytes += found.st_size
        if self._bytes > limits.STAGED_BYTES:
            sizes = {name: len(data) for name, data in self.files.items()} | {path: found.st_size}
            raise walk.too_large(sizes, f"{limits.STAGED_BYTES // limits.MIB} MiB")
        if len(self.files) >= limits.STAGED_FILES:
            raise walk.too_large(dict.fromkeys(self.files, 1), f"{limits.STAGED_FILES} files")
        self.files[path] = Path(entry.path).read_bytes()
        if (mode := stat.S_IMODE(found.st_mode) & 0o777 | stat.S_IRUSR) != 0o644:
            self.modes[path] = mode

    def _link(self, entry: os.DirEntry[str], path: str) -> None:
        """One that stays inside the tree leads to the copy, and so to the mutant."""
        written, real = os.readlink(entry.path), os.path.realpath(entry.path)
        folder = os.path.dirname(entry.path)
        if Path(os.path.normpath(os.path.join(folder, written))).is_relative_to(self.top):
            self.entries[path] = Link(os.path.relpath(written, folder) if os.path.isabs(written) else written)
        else:
            self.entries[path] = Link(
                os.path.relpath(real, folder) if Path(real).is_relative_to(self.top) else real
            )


def _scan(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []


def _all_below(folder: str) -> Iterator[os.DirEntry[str]]:
    pending = [folder]
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                yield entry
                if entry.is_dir(follow_symlinks=False) and entry.name not in _CACHES:
                    pending.append(entry.path)


def _fits(folder: str, quota: _Quota) -> bool:
    """Looks at no more than the quota's number of files."""
    size = 0
    for count, entry in enumerate(_all_below(folder), 1):
        size += entry.stat().st_size if entry.is_file(follow_symlinks=False) else 0
        if count > quota.files or size > quota.bytes:
            return False
    return True


def _holds_code(folder: str) -> bool:
    return any(entry.name.endswith(".py") for entry in _all_below(folder))
