"""The seam between the pipeline and whoever answers the roles of one attempt."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from pytest_xcb.diagnostics import Diagnostic
from pytest_xcb.roles.request import RoleRequest
from pytest_xcb.verdict.facts import Answered
from pytest_xcb.verdict.results import RunResult

SandboxChoice = Literal["auto", "none"]


class Probe(Protocol):
    """Runs test files on the correct source, confined like a candidate, keeping `record_property` values."""

    def __call__(self, files: Mapping[str, str], *, seed: int = 0, cpu_seconds: float = 1.0) -> RunResult: ...


@dataclass(frozen=True)
class NativeOptions:
    """How a vendor's CLI is to be run for one attempt."""

    project: Path
    hidden: tuple[Path, ...] = ()
    """What the CLI's process must not read: faults, reference tests, receipts."""
    sandbox: SandboxChoice = "auto"
    executable: str | None = None
    """A setting that replaces the search of `PATH`."""
    model: str | None = None
    effort: str | None = None
    account: str | None = None
    endpoint: str | None = None
    state: Path | None = None
    """The state folder; `None` for `XCB_STATE` or the user's default."""
    timeout_ms: int = 60_000
    max_answer_bytes: int = 32 * 1024
    author_files: Mapping[str, bytes] | None = field(default=None, repr=False)
    """With `--xcb-author-tools`: the author's workspace, which holds no fault and no reference test."""
    author_pythonpath: tuple[str, ...] = ()
    author_timeout_ms: int | None = None
    """The author's deadline, where it is not `timeout_ms`."""
    max_tool_calls: int = 20


class RoleSession(Protocol):
    """Answers the roles of one attempt. Making one starts no process, and raises `XcbError` on bad setup."""

    def unavailable(self) -> Diagnostic | None:
        """Why the attempt must be left unstarted, such as a recorded usage limit. Starts nothing."""

    def invoke(self, request: RoleRequest, launching: Callable[[], None]) -> Answered:
        """Answer one role, calling `launching` once, just before the invocation is spent.

        A failure, of a probe too, comes back as the `rejection`. The caller checks the answer's rules.
        """

    def drift(self) -> Diagnostic | None:
        """Whether the executable or the adapter has changed since the session was made."""
