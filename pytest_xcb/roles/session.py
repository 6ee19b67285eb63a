"""The seam between the pipeline and whoever answers the roles of one attempt."""

from collections.abc import Callable, Mapping
from typing import Protocol

from pytest_xcb.diagnostics import Diagnostic
from pytest_xcb.roles.request import RoleRequest
from pytest_xcb.verdict.facts import Answered
from pytest_xcb.verdict.results import RunResult


class Probe(Protocol):
    """Runs test files on the correct source, confined like a candidate, keeping `record_property` values.

    With `other_secrets`, each credential in the ignored files and the variables has another value.
    """

    def __call__(
        self,
        files: Mapping[str, str],
        *,
        seed: int = 0,
        cpu_seconds: float = 1.0,
        other_secrets: bool = False,
    ) -> RunResult: ...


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
