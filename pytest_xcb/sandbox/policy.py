"""What a child process may do."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pytest_xcb.sandbox.services import Service

SandboxChoice = Literal["auto", "none"]


@dataclass(frozen=True)
class ResourceLimits:
    """The most that a jailed program and its descendants may use."""

    memory_bytes: int = 1024 * 1024 * 1024
    file_bytes: int = 256 * 1024 * 1024
    processes: int = 128
    cpu_seconds: int | None = None
    """For each process. The runner leaves it unset and watches each test's own limit instead."""

    @property
    def tasks(self) -> int:
        """The kernel's limit counts threads too, and pools size themselves by the machine."""
        return self.processes + 2 * (os.cpu_count() or 1)


@dataclass(frozen=True)
class Jail:
    """The policy for untrusted code: no servers and no files but its own, the system's and those named."""

    writable: tuple[Path, ...]
    """They must exist. Empty them between runs, but never replace them: the jail holds the folder itself."""
    readable: tuple[Path, ...] = ()
    """One that lies inside a writable folder is writable."""
    hidden: tuple[Path, ...] = ()
    """Unreadable even inside a readable folder. A Python installation inside one stays readable, and so
    does a path inside one that is named above."""
    shared_memory: Path | None = None
    """A folder to stand as `/dev/shm`. The caller empties it between runs."""
    limits: ResourceLimits = ResourceLimits()
    temporary: Path | None = None
    """A folder to stand as `/tmp`. The caller empties it between runs, but for `grants.reserved_in_tmp`."""
    emulate_tmp: bool = False
    """Where it cannot be mounted, have Python's own functions put it in the place of `/tmp`."""
    aliases: tuple[tuple[Path, Path], ...] = ()
    """Hidden paths that lead to another place instead, where the jail has a file system of its own."""
    services: tuple[Service, ...] = ()
    sees_processes: bool = False
    """All of `/proc` and `/sys` can be read, and not only what describes the machine. Their counters tell
    what earlier runs did, so this is not for a candidate."""
    records_lookups_outside: Path | None = None
    """Have the paths recorded that programs look up outside this folder and Python's own libraries."""
    network: bool = False
    """The machine's whole network, its loopback included. This and the next two need `shares_folders`."""
    covered: tuple[Path, ...] = ()
    """Real paths inside a writable folder that can be neither read, changed nor removed."""
    read_only: tuple[Path, ...] = ()
    """Real paths inside a writable folder that cannot be changed. Nor can their folders be moved."""


@dataclass(frozen=True)
class HiddenPaths:
    """The policy for a vendor's CLI: all that the user may do, except to read or change these paths."""

    hidden: tuple[Path, ...]
