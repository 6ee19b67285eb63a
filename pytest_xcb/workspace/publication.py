"""Writes what a command changed in its copy into the user's workspace."""

from pathlib import Path

from pytest_xcb.diagnostics import workspace as codes
from pytest_xcb.transaction import Backup, commit
from pytest_xcb.workspace.hostgit import host_git
from pytest_xcb.workspace.stage import StageChanges


def publish(root: Path, result: StageChanges, state: Path | None) -> str | None:
    """All of it or none. Returns the folder of `state` with the replaced files that Git does not have."""
    if result.unsafe:
        raise codes.WORKSPACE_PATH_UNSAFE.error(*result.unsafe)
    if result.discarded and any(change.content is None for change in result.changes):
        # A move, perhaps, of which only the removal would arrive.
        raise codes.WORKSPACE_WOULD_LOSE.error(*result.discarded)
    backup = Backup(state, host_git(root)) if state else None
    return commit(root, result.changes, backup, result.folder_modes, result.removed_folders)
