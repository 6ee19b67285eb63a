"""`workspace_host_exec`: a command on the user's own checkout, unconfined, with the host's credentials."""

import os
from pathlib import Path

from pytest_xcb.workspace import online
from pytest_xcb.workspace.command import Command, CommandResult, ProcessOwner
from pytest_xcb.workspace.credentials import acquire
from pytest_xcb.workspace.helpers import search_path

_INHERITED = (
    *("HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR", "XDG_CONFIG_HOME"),
    *("GH_CONFIG_DIR", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", *online.PROXIES, *online.CERTIFICATES),
)


def run_on_host(workspace: Path, command: Command, process_owner: ProcessOwner) -> CommandResult:
    """An `XcbError` from here means that the command was not started."""
    path = ":".join(map(str, search_path(os.environ, workspace)))
    online.require_program(command, workspace, path)
    with acquire(workspace) as credentials:
        env = online.inherited(_INHERITED) | online.UNATTENDED | {"PATH": path}
        return online.execute_online(command, process_owner, credentials, workspace, env)
