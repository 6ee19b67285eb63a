"""Saves what a native command could destroy, since it writes to the real files as it goes."""

import filecmp
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pytest_xcb.diagnostics.accounts import STATE_UNUSABLE
from pytest_xcb.project.walk import is_within
from pytest_xcb.transaction.kept import blob_ids, new_kept_folder
from pytest_xcb.workspace.hostgit import HostGit
from pytest_xcb.workspace.withheld import WorkspaceListing


class UncommittedFiles:
    """A copy, under `kept/`, of each file that no `HEAD` has. The index will not do: a command can write it.

    It is made before the command, so a kill leaves all of it.
    """

    def __init__(self, root: Path, state: Path, listing: WorkspaceListing, gits: Iterable[HostGit]) -> None:
        self._root, self._state = root, state
        trees = (git("ls-tree", "-r", "-z", "HEAD", check=False).stdout for git in gits)
        committed = {entry.split()[2] for tree in trees for entry in tree.split(b"\0") if entry}
        self._paths = [
            path
            for path in listing.files
            if not any(is_within(path, built) for built in listing.built)
            and (ids := blob_ids(root / path))
            and committed.isdisjoint(ids)
        ]
        self._name = new_kept_folder(state, "replaced") if self._paths else ""
        self._files = state / self._name / "files"
        try:
            for path in self._paths:
                (self._files / path).parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileNotFoundError):
                    shutil.copy(root / path, self._files / path)
        except OSError as error:
            shutil.rmtree(state / self._name, ignore_errors=True)
            raise STATE_UNUSABLE.error("kept", detail=error.strerror or "") from None

    def drop_unchanged(self) -> str | None:
        """Only once every process is gone. Returns the folder, relative to the state folder, if it stays."""
        if not self._paths:
            return None
        filecmp.clear_cache()
        for path in self._paths:
            with suppress(OSError):
                if filecmp.cmp(self._root / path, self._files / path, shallow=False):
                    (self._files / path).unlink()
        for folder, _, _ in os.walk(self._state / self._name, topdown=False):
            with suppress(OSError):
                os.rmdir(folder)
        return self._name if self._files.exists() else None
