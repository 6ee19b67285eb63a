"""Finds the native executable behind a CLI's launcher, and identifies it by content."""

import hashlib
import os
import platform
import re
import shutil
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from pytest_xcb.diagnostics import providers as codes
from pytest_xcb.vendors import VENDORS

_SCRIPT_BYTES = 64 * 1024
_PATH_IN_SCRIPT = re.compile(r"(?:\.\.?)?/[^\s\"'`;:()$]+")
_SETTLED_NS = 2_000_000_000
"""File times are coarse, so a file younger than this could change again under the same stamp."""

_digests: dict[tuple[int, ...], str] = {}


@dataclass(frozen=True)
class Binary:
    """A vendor's executable, as found on this machine."""

    provider: str
    path: Path
    """What is started: the native file, or a wrapper script that cannot be seen through."""
    behind: tuple[Path, ...] = ()
    """The programs that such a wrapper names."""

    def digest(self) -> str:
        """SHA-256 of the file, or over a wrapper's and those of its programs. Raises `OSError`."""
        digests = [file_digest(path) for path in (self.path, *self.behind)]
        return hashlib.sha256("".join(digests).encode()).hexdigest() if self.behind else digests[0]


def find_binary(provider: str, setting: str | None = None, base: Path = Path()) -> Binary:
    """Search `PATH`, or follow `setting`: a command, or a path relative to `base`. Starts nothing."""
    wanted = os.path.expanduser(setting or provider)
    try:
        found = shutil.which(base.absolute() / wanted if os.sep in wanted else wanted)
        if found is not None:
            path = _unwrap(provider, Path(found))
            return Binary(provider, path, _programs_named(provider, path))
    except (OSError, ValueError):
        pass
    raise codes.CLI_NOT_FOUND.error(provider)


def file_digest(path: Path) -> str:
    """SHA-256, remembered while the inode, size and times stand. No user can set the change time back."""
    with path.open("rb") as file:
        found = os.fstat(file.fileno())
        stamp = (found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
        if stamp in _digests:
            return _digests[stamp]
        settled = time.time_ns() - found.st_ctime_ns > _SETTLED_NS
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if settled:
        _digests[stamp] = digest
    return digest


def _unwrap(provider: str, launcher: Path) -> Path:
    """Follow links, npm's launchers, and the shell shims that pnpm and yarn put before those."""
    path = launcher.resolve()
    if not _script_text(path):
        return path
    for script in (path, *_files_named(path)):
        if native := _native_of_npm_package(provider, script):
            return native
    return path


def _native_of_npm_package(provider: str, launcher: Path) -> Path | None:
    machine = platform.machine().lower()
    node_arch, rust_arch = ("arm64", "aarch64") if machine in ("arm64", "aarch64") else ("x64", "x86_64")
    target = f"{sys.platform}-{node_arch}"
    package = launcher.parent.parent
    vendor = VENDORS[provider]
    if launcher.name != vendor.npm_launcher:
        return None
    if not _script_text(launcher):  # An install script has put the native file in the launcher's place.
        return launcher
    name, pattern = f"{vendor.npm_package}-{target}", vendor.npm_binary.format(arch=rust_arch)
    # Node's own search: the nearest node_modules, then each one further up.
    folders = [*(parent / "node_modules" / name for parent in (package, *package.parents)), package]
    return next((found.resolve() for folder in folders for found in sorted(folder.glob(pattern))), None)


def _programs_named(provider: str, wrapper: Path) -> tuple[Path, ...]:
    programs = [wrapper]
    for program in programs:
        for named in _files_named(program):
            if os.access(named, os.X_OK | os.R_OK) and (found := _unwrap(provider, named)) not in programs:
                programs.append(found)
    return tuple(programs[1:])


def _files_named(script: Path) -> list[Path]:
    """The files that a script names, absolutely or relative to its own folder, its interpreter aside."""
    words = _PATH_IN_SCRIPT.findall(_script_text(script).partition("\n")[2])
    guesses = (guess for word in words for guess in (word, f"{script.parent}/{word}"))
    return [Path(guess).resolve() for guess in guesses if os.path.isabs(guess) and os.path.isfile(guess)]


def _script_text(path: Path) -> str:
    """Empty for a compiled program."""
    with path.open("rb") as file:
        head = file.read(_SCRIPT_BYTES)
    return "" if b"\0" in head else os.fsdecode(head)
