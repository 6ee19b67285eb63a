"""Runs a command that can reach a remote: a host command, or a native one with the network."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_xcb.diagnostics import workspace as codes
from pytest_xcb.workspace.command import Command, CommandResult, ProcessOwner, execute
from pytest_xcb.workspace.credentials import Credentials
from pytest_xcb.workspace.helpers import find_helper

PROXIES = ("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy")
CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO")
UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_EDITOR": "true",
    "GH_PROMPT_DISABLED": "1",
    "GH_NO_UPDATE_NOTIFIER": "1",
}
_PROXY_PASSWORD = re.compile(r"^(?:\w+://)?[^:/]*:(.+)@")

# Reads the env file from stdin with built-ins alone, so that no command line holds a credential. The
# substitution ends when descriptor 9 is closed everywhere: work left in the background is waited for,
# where the launcher would kill it halfway and report the program's success.
_LOADER = """\
while IFS= read -r line; do export "$line"; done
exec <"$1"; shift
{ line=$(exec "$@" 9>&1 >&8 8>&-); } 8>&1
"""


def inherited(names: Iterable[str]) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}


def require_program(command: Command, workspace: Path, path: str) -> None:
    """A missing program must be a refusal. Once the shell has started, it would hold the account."""
    program = command.argv[0]
    if shutil.which(str(workspace / program) if "/" in program else program, path=path) is None:
        raise codes.COMMAND_NOT_STARTED.error(Path(program).name)


def execute_online(
    command: Command,
    process_owner: ProcessOwner,
    credentials: Credentials,
    workspace: Path,
    env: Mapping[str, str],
    settings: Sequence[tuple[str, str]] = (),
    input_file: Path = Path(os.devnull),
    **options: Any,
) -> CommandResult:
    """As `execute`, with the credentials as variables and out of the output. `settings` are Git's.

    The command reads `input_file`, because its own `stdin` gives way to the env file.
    """
    if "GH_TOKEN" in credentials.variables:
        helper = f"!{shlex.quote(str(find_helper('gh', os.environ, workspace)))} auth git-credential"
        # The empty value first drops the user's other helpers, since `store` would write the token to disk.
        settings = [*settings, *(("credential.https://github.com.helper", value) for value in ("", helper))]
    with credentials.env_file() as env_file:
        loaded = replace(
            command, argv=["/bin/sh", "-c", _LOADER, "xcb", str(input_file), *command.argv], stdin=env_file
        )
        env = {**env, **git_settings(settings)}
        secrets = [*credentials.secrets, *_proxy_passwords(env)]
        return execute(loaded, process_owner, secrets=secrets, env=env, cwd=workspace, **options)


def _proxy_passwords(env: Mapping[str, str]) -> list[bytearray]:
    found = (word for name in PROXIES for word in _PROXY_PASSWORD.findall(env.get(name, "")))
    return [bytearray(os.fsencode(password)) for password in found]


def git_settings(settings: Sequence[tuple[str, str]]) -> dict[str, str]:
    """As variables, which override every file of Git's."""
    env = {"GIT_CONFIG_COUNT": str(len(settings))}
    for index, (key, value) in enumerate(settings):
        env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return env
