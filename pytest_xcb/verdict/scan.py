"""The facts of a scan, and a mutant's outcome. These are observations, never qualified detections."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from pytest_xcb.diagnostics import Diagnostic
from pytest_xcb.verdict.facts import Confinement, Fact
from pytest_xcb.verdict.results import Ending, Failure
from pytest_xcb.verdict.rules import Outcome


class ScanStarted(Fact, frozen=True, tag="scan-started"):
    mode: Literal["mutate", "since"]
    sources: dict[str, str]
    confinement: Confinement
    generated: int
    """How many mutants there are."""
    planned: int
    """How many were to be run. Fewer results than `generated` are a sample."""
    tests: int
    """How many of the project's tests are sound and take part."""
    ref: str | None = None
    unsound: dict[str, str] = {}
    """Tests left out, each with its diagnostic code."""


class MutantRun(msgspec.Struct, frozen=True, omit_defaults=True):
    """One run of a mutant, cut down to what its outcome depends on."""

    ending: Ending
    hash_seed: int
    ran: int = 0
    failed: tuple[str, ...] = ()
    evaded: tuple[str, ...] = ()
    """Sound tests that skipped or xfailed."""


class MutantJudged(Fact, frozen=True, tag="mutant"):
    id: str
    path: str
    line: int
    column: int
    end_line: int
    end_column: int
    """Lines count from 1 and columns, in characters, from 0; the end is excluded."""
    operator: str
    replacement: str
    patch: str
    outcome: Outcome
    sightings: tuple[MutantRun, ...]
    caught_by: tuple[str, ...] = ()
    failure: Failure | None = None
    reason: str = ""
    reproduce: str = ""
    """A shell command that runs this mutant alone."""
    at_import: bool = False
    newly_caught: bool | None = None
    """With `--xcb-since`: a new or edited test catches it and no unchanged test does."""
    no_longer_caught: bool = False


NewTestFinding = Literal[
    "adds_detections",
    "redundant",
    "asserts_nothing",
    "catches_nothing",
    "failing",
    "unstable",
    "fails_controls",
]


class NewTest(msgspec.Struct, frozen=True):
    id: str
    finding: NewTestFinding
    caught: int = 0
    newly_caught: int = 0


class ScanEnded(Fact, frozen=True, tag="scan-ended"):
    seconds: float
    stopped: Diagnostic | None = None
    sampled: bool = False
    new_tests: tuple[NewTest, ...] = ()
    findings: tuple[Diagnostic, ...] = ()
    """What the pull-request check objects to."""
    note: str = ""
    """Why there was nothing to measure."""


ScanFact = ScanStarted | MutantJudged | ScanEnded


class Scan(msgspec.Struct):
    started: ScanStarted | None = None
    mutants: list[MutantJudged] = []
    ended: ScanEnded | None = None


def judge_mutant(sightings: Sequence[MutantRun]) -> tuple[Outcome, tuple[str, ...]]:
    """The outcome and the tests that caught it. A kill counts only when a named test repeats it.

    No sighting means that no test can reach the mutant.
    """
    if any(sighting.ending != "complete" for sighting in sightings):
        return "inconclusive", ()
    if not any(sighting.failed for sighting in sightings):
        return ("inconclusive" if any(sighting.evaded for sighting in sightings) else "missed"), ()
    repeated = tuple(test for test in sightings[0].failed if all(test in other.failed for other in sightings))
    return ("caught", repeated) if repeated and len(sightings) > 1 else ("unstable", ())
