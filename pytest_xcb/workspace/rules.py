"""Which command tool is offered and honoured under which conditions. No process, clock or file.

The conditions come from the host alone: its environment, its store and its own checks. Nothing that a
model says or a project file holds is among them. They are gathered again for every call.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Final, Literal

from pytest_xcb.diagnostics import Code
from pytest_xcb.diagnostics import workspace as codes
from pytest_xcb.diagnostics.vm import VM_MISSING, VM_UNPREPARED
from pytest_xcb.vendors import VENDORS

EXEC: Final = "workspace_exec"
HOST_EXEC: Final = "workspace_host_exec"
NATIVE_EXEC: Final = "workspace_native_exec"
HOST_TASK_VARIABLE = "XCB_HOST_CREDENTIALS_TASK"


@dataclass(frozen=True)
class Conditions:
    """What the host knows at the moment of a call."""

    provider: str
    caller: Literal["session", "author"]
    """An `xcb run` session, or the author of an exercise with `--xcb-author-tools`."""
    build_tested: bool
    executable_unchanged: bool
    in_custody: bool
    """This process is the run's recorded owner, and the account is neither held nor stopped."""
    sandbox_checked: bool
    task: str | None = None
    """The stored task that the session belongs to, if it is one for this workspace and provider."""
    task_requires_native: bool = False
    host_task: str | None = None
    """The value of `XCB_HOST_CREDENTIALS_TASK`."""
    granted: bool = False
    sandbox_shares_folders: bool = False
    """The sandbox can withhold parts of a folder that it lets a command write to."""
    vm: Literal["missing", "unprepared", "ready"] | None = None
    """The state of the driver that the user chose, if any."""


Rule = tuple[Callable[[Conditions], bool], Code]

_EVERY_TOOL: tuple[Rule, ...] = (
    (lambda given: given.build_tested, codes.TOOL_BUILD_UNTESTED),
    (lambda given: given.executable_unchanged, codes.TOOL_PROVIDER_CHANGED),
    (lambda given: given.in_custody, codes.TOOL_CUSTODY_LOST),
)
_MANAGED: tuple[Rule, ...] = (
    (lambda given: given.caller == "session", codes.TOOL_NOT_FOR_EXERCISES),
    (lambda given: bool(given.task), codes.TOOL_NEEDS_TASK),
)
RULES: Mapping[str, tuple[Rule, ...]] = {
    EXEC: (
        *_EVERY_TOOL,
        (lambda given: given.vm is not None or given.sandbox_checked, codes.TOOL_NEEDS_SANDBOX),
        (lambda given: given.vm != "missing", VM_MISSING),
        (lambda given: given.vm != "unprepared", VM_UNPREPARED),
    ),
    HOST_EXEC: (
        *_EVERY_TOOL,
        *_MANAGED,
        (lambda given: VENDORS[given.provider].allows_host_exec, codes.HOST_TOOL_CODEX_ONLY),
        (lambda given: given.host_task == given.task, codes.HOST_TOOL_NOT_ENABLED),
    ),
    NATIVE_EXEC: (
        *_EVERY_TOOL,
        *_MANAGED,
        (lambda given: given.sandbox_checked, codes.TOOL_NEEDS_SANDBOX),
        (lambda given: given.task_requires_native, codes.NATIVE_NOT_REQUIRED),
        (lambda given: given.granted, codes.NATIVE_NOT_GRANTED),
        (lambda given: given.sandbox_shares_folders, codes.NATIVE_NEEDS_NAMESPACES),
    ),
}


def refusal(tool: str, conditions: Conditions) -> Code | None:
    """The first condition that `tool` lacks. A refused tool is never replaced by another."""
    return next((code for holds, code in RULES[tool] if not holds(conditions)), None)


def offered(conditions: Conditions) -> list[str]:
    return [tool for tool in RULES if refusal(tool, conditions) is None]
