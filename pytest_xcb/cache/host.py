"""Digests of what lies outside a staged copy: files shown in place, packages, programs and Git."""

import glob
import hashlib
import os
import platform
import re
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import filterfalse
from pathlib import Path

from pytest_xcb import limits
from pytest_xcb.project.walk import holds_our_files
from pytest_xcb.sandbox.git import git
from pytest_xcb.sandbox.installation import import_folders, site_folders

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_LARGEST_READ = 64 * limits.MIB
_FILES_READ = 2000
_CACHES = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".git")
_TOOLS = (".hg", ".svn", ".jj", ".tox", ".nox", ".direnv", "node_modules", "site-packages")
_NOT_DATA = (".py", ".md", ".rst", ".log", ".out", ".coverage", "coverage.xml", "junit.xml")
_SYSTEM = ("/etc/ld.so.cache", "/etc/localtime", "/etc/os-release")
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_LIVE = ("/proc/", "/sys/", "/dev/")


def digest(*parts: object) -> str:
    """Of values whose `repr` is the same in every process."""
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()[:32]


def is_data(path: str) -> bool:
    """Whether a C library may look for it or measure it, which nothing reports."""
    return not path.endswith(_NOT_DATA)


def is_code(path: str) -> bool:
    return path.endswith(".py")


def today() -> tuple[str, str]:
    """Here and in UTC. Any library can read the clock unseen, so no result outlives its day."""
    return time.strftime("%F"), time.strftime("%F", time.gmtime())


class Host:
    """The machine as it is now. A name has marks for the checkout and this Python, so that both can move."""

    def __init__(self, top: Path) -> None:
        self._top = top
        places = {"<python>": sys.prefix, "<xcb>": _PACKAGE, "<top>": str(top)}
        self._places = sorted(places.items(), key=lambda place: -len(place[1]))
        self._since = time.time_ns()
        self._files: dict[str, object] = {}

    def portable(self, text: str) -> str:
        for mark, place in self._places:
            text = text.replace(place, mark) if len(place) > 1 else text
        return text

    def located(self, name: str) -> str:
        for mark, place in self._places:
            name = name.replace(mark, place)
        return name

    def matters(self, path: str) -> bool:
        """Python's version stands for its own library."""
        return "-packages/" in path or not path.startswith((_STANDARD_LIBRARY, *_LIVE))

    def file(self, path: str) -> object:
        if path not in self._files:
            self._files[path] = self._state(path, read=True)
        return self._files[path]

    def _state(self, path: str, *, read: bool) -> object:
        try:
            found = os.stat(path)
            if not stat.S_ISREG(found.st_mode):
                return stat.S_IFMT(found.st_mode)
            if found.st_ctime_ns > self._since:
                return os.urandom(8)  # A run may have seen it before or after the change.
            if not read or found.st_size > _LARGEST_READ:
                return found.st_size, found.st_mtime_ns, found.st_ctime_ns
            with open(path, "rb", buffering=0) as file:  # Most are small, and `file_digest` is slow to start.
                return hashlib.sha256(file.read()).digest(), found.st_mode & stat.S_IXUSR
        except (OSError, ValueError):
            return None

    def listing(self, folder: str, *, read: bool = False) -> list[tuple[str, object]]:
        return [(name, self._state(f"{folder}/{name}", read=read)) for name in _names(folder)]

    def trees(self, places: Iterable[str], only: Callable[[str], bool] | None = None) -> str:
        """By content, which a new checkout keeps, unless there are too many files to read."""
        paths = [path for place in places for path in _below(place, set(), only)]
        read = only is not None and len(paths) <= _FILES_READ
        return digest(sorted((self.portable(path), repr(self._state(path, read=read))) for path in paths))

    @cached_property
    def _import_folders(self) -> list[str]:
        sites = site_folders()
        return [f for f in import_folders() if f in sites or not Path(f).is_relative_to(self._top)]

    @cached_property
    def supplied(self) -> list[str]:
        """The folders outside the project that an editable install or `PYTHONPATH` leads to."""
        sites = site_folders()
        return [folder for folder in self._import_folders if folder not in sites]

    @cached_property
    def packages(self) -> str:
        """Python, the system's libraries, what is installed, and our own code."""
        sites, folders = site_folders(), self._import_folders
        records = [
            (os.path.basename(os.path.dirname(record)), _installed_files(record))
            for folder in sites
            for record in sorted(glob.glob(f"{glob.escape(folder)}/*.dist-info/RECORD"))
        ]
        texts = [
            self.portable(Path(path).read_text(errors="replace"))
            for folder in folders
            for pattern in ("*.pth", "*.dist-info/entry_points.txt", "*.egg-info/entry_points.txt")
            for path in sorted(glob.glob(f"{glob.escape(folder)}/{pattern}"))
        ]
        is_recorded = os.path.dirname(_PACKAGE) in sites  # Not in an editable install.
        ours = [] if is_recorded else sorted(glob.glob(f"{glob.escape(_PACKAGE)}/**/*.py", recursive=True))
        system = sys.version, sys.platform, platform.machine(), list(map(self.file, _SYSTEM))
        supplied = self.trees(self.supplied, is_data)
        return digest(
            system, list(map(_names, folders)), records, texts, supplied, list(map(self.file, ours))
        )

    def programs(self, search_path: str, shown: Iterable[str]) -> str:
        """All that another process could run or import."""
        folders = [*search_path.split(os.pathsep), "/usr/bin", "/bin"]
        listings = [self.listing(folder) for folder in folders if not Path(folder).is_relative_to(self._top)]
        return digest(listings, self.trees({*self._import_folders, *shown}))

    @cached_property
    def git(self) -> str:
        asked = ("show-ref --head", "symbolic-ref HEAD", "ls-files --stage", "rev-list --count --all")
        return digest([git(self._top, *words.split(), check=False).stdout for words in asked])


def _names(folder: str) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if name not in _CACHES)
    except (OSError, ValueError):
        return []


def _below(place: str, seen: set[str], only: Callable[[str], bool] | None) -> Iterator[str]:
    if not os.path.isdir(place):
        yield from [place] if only is None or only(place) else []
        return
    names, real = _names(place), os.path.realpath(place)
    is_tool = os.path.basename(place) in _TOOLS or "pyvenv.cfg" in names or "conda-meta" in names
    if real in seen or (only and is_tool) or holds_our_files(Path(place)):
        return
    seen.add(real)
    for name in names:
        yield from _below(f"{place}/{name}", seen, only)


def _installed_files(record: str) -> str:
    """Without the lines that name this environment's own path, or the way that a package was fetched."""
    local = re.compile(rb"\.\./|__pycache__|__editable__|\.pth,|\.dist-info/")
    with suppress(OSError):
        lines = Path(record).read_bytes().splitlines()
        return digest(sorted(filterfalse(local.search, lines)))
    return ""
