"""The host's credentials, acquired for one command and wiped after it.

What Python cannot promise: `gh` and `git` answer through pipes into immutable `bytes`, and the agent's
socket is a string of `os.environ`. Those copies are dropped, not overwritten, and stay in freed memory
until it is reused; any page may be swapped out or dumped. Only the buffers made here are wiped.
"""

import base64
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pytest_xcb.diagnostics import workspace as codes
from pytest_xcb.sandbox.launcher import run_trusted
from pytest_xcb.workspace.helpers import find_helper

_HELPER_SECONDS = 30
_FOR_HELPERS = (
    *("HOME", "PATH", "USER", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"),
    *("GH_CONFIG_DIR", "GH_TOKEN", "GITHUB_TOKEN"),
    *("GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "EMAIL"),
)
_MEMORY_FOLDER = "/dev/shm"


class Credentials:
    """The variables for one command, in buffers that can be wiped."""

    def __init__(self) -> None:
        self.variables: dict[str, bytearray] = {}
        self.secrets: list[bytearray] = []
        """All that output is scrubbed of."""

    def add(self, value: bytes, *names: str) -> None:
        if value and b"\n" not in value and b"\0" not in value:
            self.secrets.append(bytearray(value))
            self.variables |= dict.fromkeys(names, self.secrets[-1])

    @contextmanager
    def env_file(self) -> Iterator[int]:
        """An open file of `NAME=value` lines. It is removed before it is written: no kill leaves it."""
        in_memory = _MEMORY_FOLDER if os.access(_MEMORY_FOLDER, os.W_OK) else None
        with tempfile.TemporaryFile(buffering=0, dir=in_memory) as file:
            size = 0
            try:
                for name, value in self.variables.items():
                    size += os.writev(file.fileno(), [name.encode(), b"=", value, b"\n"])
                file.seek(0)
                yield file.fileno()
            finally:
                os.pwrite(file.fileno(), bytes(size), 0)

    def wipe(self) -> None:
        for secret in self.secrets:
            secret[:] = bytes(len(secret))


@contextmanager
def acquire(workspace: Path) -> Iterator[Credentials]:
    credentials = Credentials()
    try:
        _add_token(credentials, _ask("gh", workspace, "auth", "token", "--hostname", "github.com"))
        agent = os.environ.get("SSH_AUTH_SOCK", "")
        if Path(agent).is_socket():
            credentials.add(os.fsencode(agent), "SSH_AUTH_SOCK")
        if not credentials.variables:
            raise codes.HOST_CREDENTIALS_UNAVAILABLE.error()
        # Without `useConfigOnly`, Git makes an identity up from the login and the host's name.
        identity = _ask("git", workspace, "-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT")
        name, _, rest = identity.partition(b" <")
        credentials.add(name, "GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME")
        credentials.add(rest.partition(b">")[0], "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL")
        yield credentials
    finally:
        credentials.wipe()


def _add_token(credentials: Credentials, token: bytes) -> None:
    credentials.add(token, "GH_TOKEN")
    # An HTTP trace shows it in Base64 behind a user name, so at any of three alignments.
    for skipped in range(3):
        whole_groups = token[skipped:][: max(len(token) - skipped, 0) // 3 * 3]
        credentials.add(base64.b64encode(whole_groups))


def _ask(helper: str, workspace: Path, *args: str) -> bytes:
    """A trusted helper's answer; empty if the helper is missing or has none."""
    program = find_helper(helper, os.environ, workspace)
    if program is None:
        return b""
    env = {name: os.environ[name] for name in _FOR_HELPERS if name in os.environ}
    env |= {"PATH": str(program.parent), "GH_NO_UPDATE_NOTIFIER": "1", "GH_PROMPT_DISABLED": "1"}
    try:
        done = run_trusted([program, *args], env=env, cwd=workspace, input=b"", timeout=_HELPER_SECONDS)
    except OSError:
        return b""
    return b"" if done.returncode else done.stdout.strip()
