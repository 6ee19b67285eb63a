"""Turns a child's events into a run's result. Fed bytes; no I/O.

The bytes come from a process that ran untrusted code, so anything out of order is tampering.
"""

from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Any, Literal

import msgspec

from pytest_xcb.runner.child.protocol import ABANDONED, NOT_SWAPPED
from pytest_xcb.runner.dependences import Observed
from pytest_xcb.runner.suite import Job, RunLimits, TimeLimit
from pytest_xcb.verdict.results import CaseResult, Ending, Failure, FailureKind, RunResult, Status

MAX_BYTES = 64 * 1024 * 1024
_Seconds = Annotated[float, msgspec.Meta(ge=0, le=86_400)]


class _Collected(msgspec.Struct, array_like=True, tag="collected"):
    tests: tuple[str, ...]
    plan: list[Annotated[int, msgspec.Meta(ge=0)]]
    seconds: _Seconds


class _Timeout(msgspec.Struct, array_like=True, tag="timeout"):
    seconds: _Seconds


class _Result(msgspec.Struct, array_like=True, tag="result"):
    status: Status
    cpu: _Seconds
    wall: _Seconds
    failure: Failure | None
    properties: dict[str, str]


class _Ended(msgspec.Struct, array_like=True, tag="ended"):
    ending: Literal["collection_failed", "crashed", "tampered", "wrong_import"]
    culprit: str
    error: str


class _Measured(msgspec.Struct, array_like=True, tag="measured"):
    data: dict[str, Any]


class _Observed(msgspec.Struct, array_like=True, tag="observed"):
    data: Observed | None


class _Compiled(msgspec.Struct, array_like=True, tag="compiled"):
    paths: list[str]


class _Done(msgspec.Struct, array_like=True, tag="done"):
    pass


_Event = _Collected | _Timeout | _Result | _Ended | _Measured | _Observed | _Compiled | _Done
_DECODER = msgspec.json.Decoder(_Event)
_OVERRUNS: dict[FailureKind, str] = {
    "cpu": "The test went over its CPU time.",
    "wall": "The test waited for longer than it may.",
    "memory": "The test went over its memory.",
    "processes": "The test started more processes than a run may have.",
}
_PASSED = CaseResult("passed")
_OVERRUNS_IN_A_SEARCH = 3
"""A run that is to stop at a failure looks for one past this many overruns."""


@lru_cache(maxsize=8)
def _shared(tests: tuple[str, ...]) -> tuple[str, ...]:
    """One copy of the ids for all the runs that collected the same, as `_PASSED` is one for every pass."""
    return tests


class Transcript:
    """Builds one run's result from its events, which span several processes when tests overrun."""

    def __init__(self, job: Job, full: RunLimits) -> None:
        self.tests: dict[str, CaseResult] = {}
        self.measured: dict[str, Any] | None = None
        self.compiled: list[str] = []
        self.closing_seconds = 0.0
        self.was_not_swapped = False
        self._stop_at_failure, self._to_end, self._full = job.stop_at_failure, job.to_end, full
        self._observes = job.observe
        self.overruns = 0
        self._overran: FailureKind | None = None
        self._collected: tuple[str, ...] | None = None
        self._collection_seconds = 0.0
        self._ended: tuple[Ending, str, str] | None = None
        self.next_process()

    def next_process(self) -> None:
        self.observed: Observed | None = None
        """The account of the latest process."""
        self._pending = b""
        self._size = 0
        self._waiting: list[str] | None = None
        self._failed = self._done = self._cut = False
        self.timeout = 0.0
        """pytest-timeout's limit for the current test, if the full limit has room for it."""

    @property
    def current(self) -> str | None:
        """The test now running; `None` before the first and after the last."""
        return self._waiting[-1] if self._waiting else None

    @property
    def step(self) -> object:
        """Changes whenever the run moves on, and a time limit starts anew."""
        return self._waiting is None, len(self.tests)

    @property
    def closing(self) -> bool:
        return self._waiting == []

    @property
    def ended(self) -> bool:
        return self._ended is not None

    @property
    def needs_another_process(self) -> bool:
        enough = self._stop_at_failure and self.overruns >= _OVERRUNS_IN_A_SEARCH
        return self._cut and bool(self._waiting) and not self.ended and not enough

    def feed(self, data: bytes) -> None:
        self._size += len(data)
        if self._size > MAX_BYTES:
            self.end("tampered", "It flooded the record of results.")
            return
        *lines, self._pending = (self._pending + data).split(b"\n")
        for line in lines:
            if self.ended:
                return
            try:
                in_order = self._take(_DECODER.decode(line))
            except (ValueError, IndexError, RecursionError):
                in_order = False
            if not in_order:
                self.end("tampered", "It wrote to the record of results.")

    def take_last_account(self, data: bytes) -> None:
        """`data` came after a limit was passed, so nothing else in it counts."""
        last = data.removesuffix(b"\n").rpartition(b"\n")[2]
        with suppress(ValueError, RecursionError):
            self.observed = msgspec.json.decode(last, type=_Observed).data

    def _take(self, event: _Event) -> bool:
        if isinstance(event, _Observed):
            self.observed = event.data
            return self._observes
        if self._done:
            return False
        if isinstance(event, _Result):
            return self._take_result(event)
        if isinstance(event, _Collected):
            return self._take_collection(event)
        if isinstance(event, _Ended):
            self._ended = event.ending, event.culprit, event.error
        elif isinstance(event, _Timeout):
            self.timeout = event.seconds if event.seconds <= self._full.wall_seconds else 0.0
        elif isinstance(event, _Compiled):
            self.compiled = event.paths
        elif isinstance(event, _Measured):
            self.measured = event.data
        else:
            self._done = True
            return self._waiting == [] or self._cut or (self._failed and self._stop_at_failure)
        return True

    def _take_collection(self, event: _Collected) -> bool:
        if self._waiting is not None:
            return False
        tests = _shared(event.tests)
        if self._collected is None:
            self._collected, self._collection_seconds = tests, event.seconds
        elif set(event.tests) != set(self._collected):
            self.end("crashed", "Other tests were collected after an overrun.")
        self._waiting = [tests[index] for index in reversed(event.plan)]
        return len({*self._waiting, *self.tests}) == len(self._waiting) + len(self.tests)

    def _take_result(self, event: _Result) -> bool:
        if event.failure and (event.failure.early or event.failure.kind in ("cpu", "wall")):
            return False  # Only the controller may say that.
        if not self._waiting or (event.status == "failed") != (event.failure is not None):
            return False
        case = CaseResult(event.status, event.failure, event.cpu, event.wall, event.properties)
        self.tests[self._waiting.pop()] = _PASSED if case == _PASSED else case
        self.timeout = 0.0
        if event.failure:
            self._failed = True
            self._cut = event.failure.kind == "memory"
            self.overruns += self._cut
        return True

    def end(self, ending: Ending, error: str, culprit: str = "") -> None:
        last = self.current or next(reversed(self.tests), "")
        self._ended = self._ended or (ending, culprit or last, error)

    def overran(self, kind: FailureKind, allowed: TimeLimit) -> None:
        """The controller has killed the process for going over a limit."""
        if self._waiting and not self._done:
            full = self._full
            early = {
                "cpu": allowed.cpu_seconds < full.cpu_seconds,
                "wall": allowed.wall_seconds < full.wall_seconds,
            }
            failure = Failure(kind, _OVERRUNS[kind], early=early.get(kind, False))
            self.tests[self._waiting.pop()] = CaseResult("failed", failure)
            self._cut, self.overruns = True, self.overruns + 1
        elif not self._done or self._session_counts:
            ending: Ending = "collection_failed" if self._waiting is None else "crashed"
            self._overran = None if self.ended else kind
            self.end(
                "session_failed" if self._done else ending, f"It went over its {kind} limit outside any test."
            )

    @property
    def _session_counts(self) -> bool:
        return self._to_end and not (self._failed or self.overruns)

    def exited(self, status: int) -> None:
        """Cross-check the events against how the process ended."""
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        if not self._done:
            self.was_not_swapped = status == NOT_SWAPPED and self._waiting is None
            self.end("crashed", "pytest did not start." if status == ABANDONED else f"The process {how}.")
        elif self._to_end and not self._failed:
            if status and self._session_counts:
                self._ended = self._ended or ("session_failed", "", f"No test failed, yet pytest {how}.")
        elif status != self._failed or self._pending:
            self.end("tampered", "The exit status contradicts the results.")

    def explain(self, printed: str) -> None:
        """Add what pytest printed to a run that ended before its tests were collected."""
        if printed and self._ended and self._collected is None and not self._ended[1]:
            self._ended = self._ended[0], "", f"{self._ended[2]} {printed}"

    def result(self) -> RunResult:
        ending, culprit, error = self._ended or ("complete", "", "")
        collected = self._collected or ()
        seconds = self._collection_seconds, round(self.closing_seconds, 3)
        return RunResult(ending, self.tests, collected, culprit[:300], error[:1000], *seconds, self._overran)
