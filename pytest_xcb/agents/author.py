"""The author role with `workspace_exec`, on a private copy that holds no fault and no reference test."""

import tempfile
from dataclasses import replace
from pathlib import Path

import msgspec

from pytest_xcb.accounts import state_folder
from pytest_xcb.agents.common.exchange import Exchange, Turn, TurnResult
from pytest_xcb.agents.common.options import NativeOptions
from pytest_xcb.agents.common.prompting import Prompt
from pytest_xcb.agents.registry import ADAPTERS
from pytest_xcb.agents.tools.tools import CommandTools, Performed, ToolPolicy, watch_executable
from pytest_xcb.diagnostics import workspace as codes
from pytest_xcb.sandbox.launcher import select_sandbox
from pytest_xcb.verdict.facts import Role
from pytest_xcb.workspace.confined import Workspace
from pytest_xcb.workspace.rules import EXEC
from pytest_xcb.workspace.stage import write_files
from pytest_xcb.workspace.vm.bases import select_vm


def exchanges(provider: str, options: NativeOptions) -> dict[Role, Exchange]:
    """What keeps the author from its tool is found before the architect's invocation is spent."""
    if options.vm:
        select_vm(state_folder(options.state), options.vm)
    elif select_sandbox(options.sandbox).backend == "none":
        raise codes.TOOL_NEEDS_SANDBOX.error(EXEC)

    def architect(turn: Turn) -> TurnResult:
        if not turn.build.tested:
            raise codes.TOOL_BUILD_UNTESTED.error(EXEC)
        return ADAPTERS[provider].exchange(turn)

    return {"architect": architect, "author": _author}


def _author(turn: Turn) -> TurnResult:
    request, options, supervisor = turn.request, turn.options, turn.supervisor
    policy = ToolPolicy(
        "author",
        turn.build.tested,
        watch_executable(supervisor.environment.binary),
        options.sandbox,
        supervisor.deadline,
        options.max_tool_calls,
        options.vm,
    )
    with tempfile.TemporaryDirectory(prefix="xcb-author-") as folder:
        root = Path(folder).resolve()
        write_files(root, options.author_files or {})
        workspace = Workspace(
            root,
            supervisor.lease.state,
            options.author_pythonpath,
            hidden=(options.project, *options.hidden),
            env={"PYTEST_ADDOPTS": "-p no:xcb"},
            disposable=True,
        )
        performed: list[Performed] = []
        tools = CommandTools(supervisor.lease, workspace, policy, performed.append)
        tools.require(EXEC)  # An author without its tool would be counted in the wrong group.
        prompt = Prompt(
            request.instructions,
            request.prompt,
            request.schema,
            tools,
            options.model,
            options.effort,
            options.max_answer_bytes,
            permission_mode="dontAsk",
        )
        outcome = ADAPTERS[supervisor.environment.binary.provider].converse(
            supervisor, prompt, turn.launching
        )
    commands = msgspec.to_builtins(performed)
    notes = {"tool_calls": tools.calls, "commands": commands}
    return replace(outcome, receipt=outcome.receipt | notes)
