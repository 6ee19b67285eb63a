"""Finds the programs that the host trusts with credentials, from a terminal or from a login service."""

import os
import stat
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

HELPERS = ("gh", "git")
SERVICE_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
"""All that launchd gives a service."""

_SYSTEM_FOLDERS = frozenset(
    [
        *SERVICE_PATH.split(":"),
        "/usr/local/bin",
        "/usr/local/sbin",
        "/usr/games",
        "/usr/local/games",
        "/snap/bin",
    ]
)
"""What launchd and systemd put on a service's PATH."""
_INSTALL_FOLDERS = (
    "/opt/homebrew/bin",
    "/usr/local/bin",
    "/opt/local/bin",
    "/home/linuxbrew/.linuxbrew/bin",
    "/snap/bin",
    "~/.local/bin",
    "~/.nix-profile/bin",
)


@dataclass(frozen=True)
class HelperCheck:
    """Where one helper is found in one environment."""

    name: str
    environment: Literal["terminal", "service"]
    found: bool
    path: str | None


def search_path(environ: Mapping[str, str], workspace: Path | None = None) -> list[Path]:
    """The folders in which the host looks. None is relative, or a project's to fill."""
    folders = [folder for folder in (environ.get("PATH") or SERVICE_PATH).split(":") if folder]
    if _SYSTEM_FOLDERS.issuperset(folder.rstrip("/") for folder in folders):
        folders += [folder.replace("~", environ.get("HOME", "~"), 1) for folder in _INSTALL_FOLDERS]
    paths = dict.fromkeys(map(Path, folders))
    return [path for path in paths if path.is_absolute() and not _inside(path, workspace)]


def find_helper(name: str, environ: Mapping[str, str], workspace: Path | None = None) -> Path | None:
    candidates = (folder / name for folder in search_path(environ, workspace))
    return next((path for path in candidates if _trusted(path) and not _inside(path, workspace)), None)


def check_helpers() -> list[HelperCheck]:
    """Where each helper is found now, and where a service would find it. Starts nothing."""
    environments: dict[Literal["terminal", "service"], Mapping[str, str]] = {
        "terminal": os.environ,
        "service": {**os.environ, "PATH": SERVICE_PATH},
    }
    checks = []
    for name in HELPERS:
        for label, environ in environments.items():
            path = find_helper(name, environ)
            checks.append(HelperCheck(name, label, path is not None, str(path) if path else None))
    return checks


def _inside(path: Path, workspace: Path | None) -> bool:
    return workspace is not None and Path(os.path.realpath(path)).is_relative_to(workspace.resolve())


def _trusted(path: Path) -> bool:
    """An executable that no other ordinary user can replace."""
    if not (os.path.isfile(path) and os.access(path, os.X_OK)):
        return False
    statuses = (part.stat() for part in (path, path.parent, path.resolve().parent))
    # In a user namespace root's files seem to be nobody's, so the owner of / stands for root.
    owners = (0, os.stat("/").st_uid, os.geteuid())
    return all(status.st_uid in owners and not status.st_mode & stat.S_IWOTH for status in statuses)
