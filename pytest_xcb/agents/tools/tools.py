"""The command tools of one run: each call is checked anew, recorded before it acts, and settled after."""

import math
import os
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import msgspec

from pytest_xcb.accounts import grants, reading, runs, tasks
from pytest_xcb.accounts.leases import Lease
from pytest_xcb.agents.common.binary import Binary
from pytest_xcb.agents.common.host_tools import ToolReply, ToolSpec
from pytest_xcb.agents.tools.specs import SPECS, Arguments, parse_arguments
from pytest_xcb.diagnostics import XcbError, printable
from pytest_xcb.diagnostics import workspace as codes
from pytest_xcb.diagnostics.vm import VM_MISSING
from pytest_xcb.sandbox.launcher import Child, Sandbox, select_sandbox
from pytest_xcb.sandbox.policy import SandboxChoice
from pytest_xcb.workspace import rules
from pytest_xcb.workspace.command import Command, CommandResult
from pytest_xcb.workspace.confined import Workspace, run_confined
from pytest_xcb.workspace.host import run_on_host
from pytest_xcb.workspace.native.bridge import run_native
from pytest_xcb.workspace.vm.bases import select_vm

_LINES_SHOWN = 20
_PATHS_TOLD = 100
_REMINDERS = 3
"""How many calls past the cap are answered with a refusal before the turn is ended."""


@dataclass(frozen=True)
class ToolPolicy:
    """The facts that decide which tools a session gets. They are fixed before the model is called."""

    caller: Literal["session", "author"]
    build_tested: bool
    executable_unchanged: Callable[[], bool]
    sandbox: SandboxChoice = "auto"
    deadline: float = math.inf
    """On `time.monotonic`. No command outlasts it."""
    max_calls: float = math.inf
    vm: str | None = None
    """The driver in whose guests `workspace_exec` runs, in place of the sandbox."""


@dataclass(frozen=True)
class Performed:
    """One call of a tool, and how it ended."""

    tool: str
    effect: str
    argv: Sequence[str]
    """Empty if the call was refused before they were read."""
    outcome: CommandResult
    refused: bool
    online: bool = False
    """The command could reach a remote."""

    def __str__(self) -> str:
        """For the user. The command line is the model's text, and may hold anything."""
        outcome = self.outcome
        ending = "stopped" if outcome.exit_code is None else f"exit {outcome.exit_code}"
        ending = "refused" if self.refused else ending
        lines = [f"{self.tool}: {ending}", *(f"  {change}" for change in outcome.changes())]
        if outcome.kept:
            lines.append(f"  kept in `{outcome.kept}` of the state folder")
        if self.online and not outcome.succeeded:  # The user must find out what it did.
            lines += [f"  {printable(line)}" for line in outcome.stderr.splitlines()[-_LINES_SHOWN:]]
        return "\n".join([*lines, *([str(outcome.diagnostic)] if outcome.diagnostic else [])])


def watch_executable(binary: Binary) -> Callable[[], bool]:
    """Tells whether its files are still those of now. No user can set a file's change time back."""

    def stamps() -> list[tuple[int, ...]]:
        with suppress(OSError):
            found = map(os.stat, (binary.path, *binary.behind))
            return [(file.st_dev, file.st_ino, file.st_size, file.st_ctime_ns) for file in found]
        return []

    first = stamps()
    return lambda: bool(first) and stamps() == first


class CommandTools:
    """The `HostTools` that run commands. `report` is told of each call, refused ones too."""

    def __init__(
        self, lease: Lease, workspace: Workspace, policy: ToolPolicy, report: Callable[[Performed], None]
    ) -> None:
        self._lease, self._workspace, self._policy, self._report = lease, workspace, policy, report
        self.calls = 0

    @cached_property
    def specs(self) -> Sequence[ToolSpec]:
        return [SPECS[tool] for tool in rules.offered(self._conditions()[0])]

    def require(self, tool: str) -> grants.Grant | None:
        """Raises unless `tool` may be used at this moment. Returns the grant that it runs under."""
        conditions, grant = self._conditions()
        if lacking := rules.refusal(tool, conditions):
            raise lacking.error(tool)
        return grant if tool == rules.NATIVE_EXEC else None

    def call(self, name: str, arguments: Mapping[str, Any], call_id: str) -> ToolReply:
        self.calls += 1
        if self.calls > self._policy.max_calls + _REMINDERS:
            raise codes.TOOL_CALLS_SPENT.error(name)
        effect = _Effect(self._lease, self._lease.begin_effect(name, call_id))
        outcome = None
        argv: Sequence[str] = ()
        try:
            if self.calls > self._policy.max_calls:
                raise codes.TOOL_CALLS_SPENT.error(name)
            grant = self.require(name)
            effect.online = name == rules.HOST_EXEC or bool(grant and grant.network)
            parsed = parse_arguments(name, arguments)
            argv = parsed.argv
            outcome = self._run(name, parsed, effect, grant)
        except XcbError as error:
            if effect.launched:
                raise
            outcome = CommandResult(None, "", "", diagnostic=error.diagnostic)
        finally:
            settlement = effect.settle(outcome)
        self._report(Performed(name, effect.id, argv, outcome, not effect.launched, effect.online))
        if not effect.launched:
            return ToolReply(False, str(outcome.diagnostic))
        if settlement == "uncertain":
            raise _uncertainty(name, outcome, effect.online)
        told = msgspec.structs.replace(
            outcome,
            published=outcome.published[:_PATHS_TOLD],
            removed=outcome.removed[:_PATHS_TOLD],
            discarded=outcome.discarded[:_PATHS_TOLD],
        )
        return ToolReply(outcome.succeeded, msgspec.json.encode(told).decode())

    def _run(
        self, tool: str, arguments: Arguments, effect: "_Effect", grant: grants.Grant | None
    ) -> CommandResult:
        command = Command(arguments.argv, arguments.timeout_seconds, deadline=self._policy.deadline)
        if time.monotonic() >= command.deadline:
            raise codes.COMMAND_TIMED_OUT.error()
        if tool == rules.HOST_EXEC:
            return run_on_host(self._workspace.root, command, effect)
        with tempfile.TemporaryFile() as stdin:
            stdin.write((arguments.stdin or "").encode())
            stdin.seek(0)
            command = replace(command, stdin=stdin.fileno())
            if grant:
                return run_native(
                    self._workspace, command, select_sandbox(self._policy.sandbox), effect, grant
                )
            vm = self._policy.vm
            boundary = select_vm(self._workspace.state, vm) if vm else select_sandbox(self._policy.sandbox)
            return run_confined(self._workspace, command, boundary, effect)

    def _conditions(self) -> tuple[rules.Conditions, grants.Grant | None]:
        lease, root = self._lease, self._workspace.root
        provider = lease.account.provider
        with reading(lease.state) as database:
            session = runs.find_session(database, lease.session_id)
            task = tasks.find_task(database, session.task) if session and session.task else None
            grant = grants.find_grant(database, root, provider)
        task = task if task and task.covers(provider, root) else None
        conditions = rules.Conditions(
            provider=provider,
            caller=self._policy.caller,
            build_tested=self._policy.build_tested,
            executable_unchanged=self._policy.executable_unchanged(),
            in_custody=lease.is_current(),
            sandbox_checked=self._sandbox.backend != "none",
            sandbox_shares_folders=self._sandbox.shares_folders,
            task=task.id if task else None,
            task_requires_native=bool(task and task.requires_native),
            host_task=os.environ.get(rules.HOST_TASK_VARIABLE),
            granted=grant is not None,
            vm=self._vm_state(),
        )
        return conditions, grant

    def _vm_state(self) -> Literal["missing", "unprepared", "ready"] | None:
        if self._policy.vm is None:
            return None
        try:
            select_vm(self._workspace.state, self._policy.vm)
        except XcbError as error:
            return "missing" if error.diagnostic.code == VM_MISSING.name else "unprepared"
        return "ready"

    @cached_property
    def _sandbox(self) -> Sandbox:
        try:
            return select_sandbox(self._policy.sandbox)
        except XcbError:
            return select_sandbox("none")  # Which the rules refuse.


class _Effect:
    """One call's record, and the `ProcessOwner` of its process."""

    def __init__(self, lease: Lease, id: str) -> None:
        self._lease, self.id = lease, id
        self.launched = self.online = self._joined = False

    def launch(self, argv: Sequence[str], *, env: Mapping[str, str], **options: Any) -> Child:
        self.launched = True
        try:
            return self._lease.launch(argv, env=env, effect=self.id, **options)
        except (OSError, XcbError):
            self.launched = not self._never_started()
            raise

    def join(self, child: Child) -> bool:
        self._joined = self._lease.join(child)
        return self._joined

    def settle(self, outcome: CommandResult | None) -> runs.Settlement:
        settlement: runs.Settlement = "uncertain"
        if not self.launched:
            settlement = "refused"
        elif outcome and outcome.succeeded:
            settlement = "succeeded"
        elif self._joined and not self.online:  # It has changed nothing that the user cannot see here.
            settlement = "failed"
        self._lease.settle_effect(self.id, settlement)
        return settlement

    def _never_started(self) -> bool:
        with reading(self._lease.state) as database:
            processes = runs.processes_of(database, self._lease.run_id)
        return all(process.state == "never_started" for process in processes if process.effect == self.id)


def _uncertainty(tool: str, outcome: CommandResult, online: bool) -> XcbError:
    if not online:
        return codes.COMMAND_NOT_JOINED.error(tool)
    ending = f"It ended with status {outcome.exit_code}."
    ending = "It did not end by itself." if outcome.exit_code is None else ending
    return codes.HOST_COMMAND_UNCERTAIN.error(tool, detail=ending)
