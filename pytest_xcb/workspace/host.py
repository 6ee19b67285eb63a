"""`workspace_host_exec`: a command on the user's own checkout, online, with the host's credentials."""

import os
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

from pytest_xcb.diagnostics import workspace as codes
from pytest_xcb.workspace.command import Command, CommandResult, Custodian, execute
from pytest_xcb.workspace.credentials import acquire
from pytest_xcb.workspace.helpers import find_helper, search_path

_INHERITED = (
    *("HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR", "XDG_CONFIG_HOME"),
    *("GH_CONFIG_DIR", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"),
)
_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_EDITOR": "true",
    "GH_PROMPT_DISABLED": "1",
    "GH_NO_UPDATE_NOTIFIER": "1",
}

# Reads the env file from stdin with built-ins alone, so that no command line holds a credential. The
# substitution ends when descriptor 9 is closed everywhere: work left in the background is waited for,
# where the launcher would kill it halfway and report the program's success.
_LOADER = """\
while IFS= read -r line; do export "$line"; done
{ line=$(exec "$@" 9>&1 >&8 8>&- </dev/null); } 8>&1
"""


def run_on_host(workspace: Path, command: Command, custodian: Custodian) -> CommandResult:
    """An `XcbError` from here means that the command was not started."""
    env = _environment(workspace)
    program = command.argv[0]
    if shutil.which(str(workspace / program) if "/" in program else program, path=env["PATH"]) is None:
        raise codes.COMMAND_NOT_STARTED.error(Path(program).name)
    with acquire(workspace) as credentials, credentials.env_file() as env_file:
        if "GH_TOKEN" in credentials.variables:
            env |= _git_asks_gh(workspace)
        loaded = replace(command, argv=["/bin/sh", "-c", _LOADER, "xcb", *command.argv], stdin=env_file)
        return execute(loaded, custodian, secrets=credentials.secrets, env=env, cwd=workspace)


def _environment(workspace: Path) -> dict[str, str]:
    env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    return env | _UNATTENDED | {"PATH": ":".join(map(str, search_path(os.environ, workspace)))}


def _git_asks_gh(workspace: Path) -> dict[str, str]:
    """The empty value first drops the user's other helpers, since `store` would write the token to disk."""
    helper = f"!{shlex.quote(str(find_helper('gh', os.environ, workspace)))} auth git-credential"
    env = {"GIT_CONFIG_COUNT": "2"}
    for index, value in enumerate(("", helper)):
        env[f"GIT_CONFIG_KEY_{index}"] = "credential.https://github.com.helper"
        env[f"GIT_CONFIG_VALUE_{index}"] = value
    return env
