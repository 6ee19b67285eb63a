"""The host's own Git, asked about a workspace.

It runs unconfined in a folder that earlier commands have written to. So no file there may decide which
program or which repository that is.
"""

import os
from dataclasses import dataclass
from pathlib import Path

from pytest_xcb.diagnostics.workspace import HELPER_MISSING
from pytest_xcb.sandbox.git import git
from pytest_xcb.sandbox.launcher import Completed
from pytest_xcb.workspace.helpers import find_helper

_PROTOCOLS = ("protocol", *(f"protocol.{name}" for name in ("file", "git", "ssh", "http", "https", "ext")))


@dataclass(frozen=True)
class HostGit:
    """A trusted `git` that runs no hook and contacts no remote."""

    program: Path
    folder: Path
    options: tuple[str, ...] = ()

    def __call__(self, *args: str, input: bytes = b"", check: bool = True) -> Completed:
        plain = ["-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false"]
        # With a broken `.git`, Git would take the folder itself for a repository, and obey its `config`.
        plain += ("-c", "safe.bareRepository=explicit")
        # In a partial clone, Git would fetch a missing object, with the user's credentials.
        offline = (word for scope in _PROTOCOLS for word in ("-c", f"{scope}.allow=never"))
        options = (*self.options, *plain, *offline)
        return git(self.folder, *options, *args, input=input, check=check, program=self.program)

    def entries(self, *args: str) -> list[str]:
        """The output of a command that was given `-z`."""
        return [os.fsdecode(entry) for entry in self(*args).stdout.split(b"\0") if entry]


def host_git(workspace: Path) -> HostGit | None:
    """None outside a repository. Inside one it is needed, as only Git can tell which files it ignores."""
    for folder in (workspace, *workspace.parents):
        if os.path.lexists(folder / ".git"):
            if program := find_helper("git", os.environ, workspace):
                return HostGit(program, workspace)
            raise HELPER_MISSING.error("git")
        if os.path.lexists(folder / "HEAD"):  # Git would take it for a repository, and obey its `config`.
            break
    return None
