"""One invocation of a CLI: what it is given, how it is watched, and what it leaves."""

import hashlib
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from pytest_xcb.agents.common.audit import Audit
from pytest_xcb.agents.common.builds import Build
from pytest_xcb.agents.common.options import NativeOptions
from pytest_xcb.agents.common.process import Supervisor
from pytest_xcb.diagnostics import Diagnostic, XcbError
from pytest_xcb.roles.request import RoleRequest


@dataclass(frozen=True)
class Turn:
    """A role whose lease is held, whose environment is prepared and whose probes have passed."""

    request: RoleRequest
    options: NativeOptions
    build: Build
    supervisor: Supervisor
    launching: Callable[[], None]
    """To call once, just before the invocation is spent. Raises `XcbError` if anything has drifted."""


@dataclass(frozen=True)
class TurnResult:
    """What one invocation left. Its answer may be used only if there is no `rejection`."""

    answer: dict[str, Any] | None = None
    rejection: Diagnostic | None = None
    tokens: dict[str, int] = field(default_factory=dict)
    receipt: dict[str, Any] = field(default_factory=dict)
    """Private, and plain JSON."""
    resets_at: float | None = None
    """When a usage limit ends, where the CLI says."""


Exchange = Callable[[Turn], TurnResult]
"""Spends one invocation. An `XcbError` from it becomes the role's rejection."""


def watch(
    turn: Turn, args: Sequence[str], prompt: bytes, audit: Audit, linger: float | None = None
) -> Diagnostic | None:
    """Launch the role and feed its audit to the end. Returns what cut it short, such as the deadline.

    With `linger`, a CLI that is still running that many seconds after its last event is stopped
    and not blamed.
    """
    deadline = turn.supervisor.deadline
    turn.launching()
    status = None
    try:
        with turn.supervisor.start(args) as pipes:
            pipes.send(prompt, last=True)
            try:
                while not audit.must_stop and (received := pipes.receive(deadline)):
                    (audit.feed if received[0] == "stdout" else audit.feed_stderr)(received[1])
                    if audit.ended and linger is not None:
                        deadline = min(deadline, time.monotonic() + linger)
                status = pipes.child.poll()
            except TimeoutError:
                if not audit.ended or linger is None:
                    raise
    except XcbError as error:
        return error.diagnostic
    audit.finish(status)
    return None


def conclude(
    audit: Audit, cut_short: Diagnostic | None, notes: dict[str, Any], resets_at: float | None = None
) -> TurnResult:
    receipt = notes | {"limits": asdict(audit.limits)}
    for name, stream in (("stdout", audit.stdout), ("stderr", audit.stderr)):
        receipt[name] = stream.decode(errors="backslashreplace")
        receipt[f"{name}_sha256"] = hashlib.sha256(stream).hexdigest()
    # A host error says more than the deadline that followed it.
    return TurnResult(audit.answer, audit.rejection or cut_short, audit.tokens, receipt, resets_at)
