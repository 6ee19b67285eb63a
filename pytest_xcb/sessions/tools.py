"""The command tools of an `xcb run` session, whose workspace is the current folder."""

from collections.abc import Callable
from pathlib import Path

from pytest_xcb.accounts import reading, state_folder, tasks
from pytest_xcb.agents.common.binary import find_binary
from pytest_xcb.agents.tools.tools import CommandTools, Performed, ToolPolicy, watch_executable
from pytest_xcb.sessions.cli_session import CliSession, CliTarget, provider_of
from pytest_xcb.workspace.confined import Workspace
from pytest_xcb.workspace.rules import NATIVE_EXEC
from pytest_xcb.workspace.vm.bases import select_vm


def session_tools(
    target: CliTarget, task: str | None, report: Callable[[Performed], None], vm: str | None = None
) -> Callable[[CliSession], CommandTools]:
    """The `tools` of `run_session`. Call this first: it checks the task and the VM, and notes the CLI."""
    provider, root = provider_of(target), Path.cwd().resolve()
    with reading(target.state) as database:
        stored = None if task is None else tasks.require_task(database, task, provider, root)
    if vm:
        select_vm(state_folder(target.state), vm)
    binary = find_binary(provider, target.executable)
    unchanged = watch_executable(binary)

    def tools(cli: CliSession) -> CommandTools:
        lease, probed = cli.lease, cli.supervisor.environment.binary
        policy = ToolPolicy(
            "session",
            cli.build.tested,
            lambda: probed == binary and unchanged(),
            deadline=cli.supervisor.deadline,
            vm=vm,
        )
        made = CommandTools(lease, Workspace(root, lease.state), policy, report)
        if stored and stored.requires_native:
            made.require(NATIVE_EXEC)  # No prompt is spent on a task that cannot be done.
        return made

    return tools
