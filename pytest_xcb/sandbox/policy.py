"""What a child process may do."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

SandboxChoice = Literal["auto", "none"]


@dataclass(frozen=True)
class ResourceLimits:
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
    """For untrusted code: no network, and no files but the system's, Python's and those named here."""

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


@dataclass(frozen=True)
class HiddenPaths:
    """For a vendor's CLI: all that the user may do, except to read or change these paths."""

    hidden: tuple[Path, ...]
