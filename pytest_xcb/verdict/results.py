"""What one run of a suite showed."""

from typing import Literal

import msgspec

Status = Literal["passed", "failed", "skipped", "xfailed"]
FailureKind = Literal["assertion", "exception", "fixture", "cpu", "memory", "processes", "wall"]
Ending = Literal["complete", "collection_failed", "crashed", "session_failed", "tampered", "wrong_import"]
Purpose = Literal["correct", "reordered", "control", "fault", "recheck", "undisguised"]
"""A recheck is one more run of a fault, under another disguise; `undisguised` is one on its own bytes."""


class Failure(msgspec.Struct, frozen=True, omit_defaults=True):
    """Why a test failed. Its texts are capped and hold no absolute path, but the test chose them."""

    kind: FailureKind
    message: str = ""
    path: str = ""
    """The test file that failed, named as in test ids."""
    line: int = 0
    statement: str = ""
    actual: str | None = None
    """The left side of a failed comparison."""
    expected: str | None = None
    """Its right side."""
    early: bool = False
    """The test was stopped at less than the full time limit, so it might have passed."""

    @property
    def is_overrun(self) -> bool:
        """Whether one of our limits ended the test, where plain pytest would have let it go on."""
        return self.kind in ("cpu", "memory", "processes", "wall")


class CaseResult(msgspec.Struct, frozen=True, omit_defaults=True):
    """How one test ended in one run."""

    status: Status
    failure: Failure | None = None
    cpu_seconds: float = 0.0
    wall_seconds: float = 0.0
    properties: dict[str, str] = {}
    """What the test gave to `record_property`; kept for probes only."""


class RunResult(msgspec.Struct, frozen=True, omit_defaults=True):
    """How one run ended, and each test's result."""

    ending: Ending
    tests: dict[str, CaseResult] = {}
    """By test id, in the order run. A test that the run never finished is absent."""
    collected: tuple[str, ...] = ()
    culprit: str = ""
    """The test or file at which an incomplete run ended, where known."""
    error: str = ""
    """What ended it; as untrusted as a failure's message."""
    collection_seconds: float = 0.0
    closing_seconds: float = 0.0
    """From the last test to the end of the process."""
    overran: FailureKind | None = None
    """The limit that ended the run outside any test."""

    @property
    def passed(self) -> bool:
        """As pytest's exit status would say: a test that skips or xfails is no failure."""
        return self.ending == "complete" and not any(case.failure for case in self.tests.values())


class Run(msgspec.Struct, frozen=True, omit_defaults=True):
    """A run's result and its purpose. The purpose is added outside the sandbox, where no test can read it."""

    purpose: Purpose
    hash_seed: int
    result: RunResult
    variant: str = ""
    """The id of the fault or control."""
    digest: str = ""
    """SHA-256 over the source bytes that were staged."""

    @property
    def clean(self) -> bool:
        """Whether the source held no fault."""
        return self.purpose not in ("fault", "recheck", "undisguised")


def function_of(test: str) -> str:
    """The id of a test without that of its case."""
    return test.partition("[")[0]
