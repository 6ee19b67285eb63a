"""How the commands that make and freeze contracts write their files."""

import os
import posixpath
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import contracts as codes
from pytest_xcb.diagnostics.workspace import WORKSPACE_UNWRITABLE
from pytest_xcb.project import catalog
from pytest_xcb.transaction import Backup, FileChange, commit, recover, revision, taking_turns


@contextmanager
def contract_turn(project: Path, name: str, say: Callable[[str], object]) -> Iterator[None]:
    """Waits until no other command works on this contract, and keeps the others waiting."""
    folder = catalog.CONTRACTS + f"/{name}"
    if name not in catalog.contract_names(project):
        raise codes.CONTRACT_NOT_FOUND.error(f"{folder}/{catalog.SETTINGS}")
    with taking_turns(project / folder, lambda: say(f"Waiting for another command on {name} to end.")):
        for note in recover(project):  # The one that we waited for may have been killed.
            say(note)
        yield


def write_files(
    project: Path,
    files: Mapping[str, bytes | None],
    read: Mapping[str, bytes] | None = None,
    state: Path | None = None,
) -> str | None:
    """Writes all of `files` or none; `None` removes one. Each must still be as `read`, or else not exist.

    Returns the folder of `state` with the replaced files that Git does not have.
    """
    before = read or {}
    changes = [
        FileChange(_without_links(project, path), revision(before[path]) if path in before else None, data)
        for path, data in files.items()
        if data != before.get(path)
    ]
    try:
        return commit(project, changes, Backup.of_project(state, project) if state else None)
    except XcbError as error:
        if (problem := error.diagnostic).code == WORKSPACE_UNWRITABLE.name:
            raise codes.CONTRACT_UNWRITABLE.error(*problem.subjects, detail=f"{problem.detail}.") from None
        raise


def _without_links(project: Path, path: str) -> str:
    """A contract's folders may be links within the project, and a transaction follows none."""
    folder, name = posixpath.split(path)
    real = os.path.relpath(os.path.realpath(project / folder), os.path.realpath(project))
    return posixpath.normpath(f"{real}/{name}")
