"""For tests of the command tools: throwaway checkouts, made-up credentials, and tools under a real lease."""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from pytest_xcb.accounts import leases, reading, runs
from pytest_xcb.agents.tools.tools import CommandTools, ToolPolicy
from pytest_xcb.sandbox.launcher import select_sandbox
from pytest_xcb.workspace.confined import Workspace
from tests.support.accounts import xcb
from tests.support.contracts import write
from tests.support.standin import Call

TOKEN = "gho_MadeUpTokenForTests0123456789abcdefXYZ"
AUTHOR, ADDRESS = "Made Up", "made-up-author@example.invalid"


def require(*programs):
    if missing := [name for name in programs if not shutil.which(name)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Not installed: {', '.join(missing)}")


def require_namespaces():
    if not select_sandbox("auto").shares_folders:
        pytest.skip("This machine's sandbox cannot run native commands.")


def new_task(*options):
    return xcb("tasks", "new", *options).out.strip()


def call(provider, tool, *argv, **others):
    """The stand-in's call of a command tool."""
    return Call(f"mcp__xcb__{tool}" if provider == "claude" else tool, {"argv": list(argv), **others})


def offered(request):
    return [name.removeprefix("mcp__xcb__") for name in request.tools if name != "StructuredOutput"]


def log_in_to_gh(home):
    write(home, {".config/gh/hosts.yml": f"github.com:\n  user: made-up\n  oauth_token: {TOKEN}\n"})
    return home / ".config/gh/hosts.yml"


@contextmanager
def ssh_agent():
    """A real agent that holds one new key. Yields its socket."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # A socket's path must be short.
        socket, key = f"{folder}/agent", f"{folder}/key"
        with subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.PIPE) as agent:
            try:
                agent.stdout.readline()
                subprocess.run(
                    ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "throwaway", "-f", key], check=True
                )
                subprocess.run(
                    ["ssh-add", "-q", key], env={**os.environ, "SSH_AUTH_SOCK": socket}, check=True
                )
                yield socket
            finally:
                agent.terminate()


def files_holding(text, *folders):
    files = (path for folder in folders for path in Path(folder).rglob("*") if not path.is_symlink())
    return sorted(path for path in files if path.is_file() and text.encode() in path.read_bytes())


class Session:
    """The tools of one run in the current folder, called as a model would call them."""

    def __init__(self, lease, policy):
        self.lease = lease
        self.tools = CommandTools(lease, Workspace(Path.cwd(), lease.state), policy, lambda _: None)

    def call(self, tool, *argv, **others):
        return self.tools.call(tool, {"argv": list(argv), **others}, "call")

    def shell(self, tool, script, **others):
        return json.loads(self.call(tool, "/bin/sh", "-c", script, **others).text)

    def records(self):
        """The states of the run's effects, and of its processes."""
        with reading(None) as database:
            found = (
                runs.effects_of(database, self.lease.run_id),
                runs.processes_of(database, self.lease.run_id),
            )
        return tuple([record.state for record in records] for records in found)


@contextmanager
def session(provider="codex", task=None, **policy):
    policy = {"caller": "session", "build_tested": True, "executable_unchanged": lambda: True} | policy
    with leases.lease(None, leases.resolve_account(None, provider, None), purpose="run", task=task) as lease:
        yield Session(lease, ToolPolicy(**policy))
