"""The facts of a scan. These are observations, never qualified detections."""

from typing import Literal

import msgspec

from pytest_xcb.diagnostics import Diagnostic
from pytest_xcb.verdict.facts import Confinement, Fact
from pytest_xcb.verdict.results import Failure
from pytest_xcb.verdict.rules import MutantRun, Outcome


class ScanStarted(Fact, frozen=True, tag="scan-started"):
    """What a scan set out to do."""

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
    arid: int = 0
    """How many more mutants there are in arid code, which were left out."""
    folder: str = ""
    """The path down to the project from its repository's root."""
    shard: tuple[int, int] = (1, 1)
    selection: str = ""
    """A digest of all the shards' mutants and of the tests named, which the shards of one scan share."""
    inputs: dict[str, str] = {}
    """Digests of what the results depend on, for `--xcb-resume`."""


Concern = Literal["changed", "new_test", "earlier_test"]
"""Why the gate ran a mutant: its line has changed, a new test runs it, or an old one may be weaker."""


class ScannedMutant(msgspec.Struct, frozen=True, kw_only=True):
    """What both a receipt and the report say of a mutant."""

    id: str
    path: str
    line: int
    column: int
    end_line: int
    end_column: int
    """Lines count from 1 and columns, in characters, from 0; the end is excluded."""
    operator: str
    patch: str
    outcome: Outcome
    reached: bool = True
    """False if its line was seen to run neither in a test nor at import."""
    run_by: tuple[str, ...] = ()
    """Of a mutant that is not caught: the first few tests that run its line, or use what the line defines."""
    function: str = ""
    unrun_function: str | None = None
    """The outermost function around it that no test runs. Empty for a module that none imports."""
    minor: bool = False
    concern: Concern | None = None
    accepted: str = ""
    """The reason given to `xcb accept`."""
    cached: bool = False
    """Its runs are an earlier scan's: from the cache, or the one that was resumed."""


class MutantJudged(ScannedMutant, Fact, frozen=True, kw_only=True, tag_field="kind", tag="mutant"):
    """One mutant, its outcome and the runs that decided it."""

    replacement: str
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

    @property
    def confirmed(self) -> bool:
        """A survivor that has met the whole suite alone. Any other survivor is only likely."""
        return self.outcome == "missed" and any(run.whole for run in self.sightings)

    @property
    def in_ratio(self) -> bool:
        """Not if no test could do better: it breaks an import, the session or the process, or times out.

        Nor if it is accepted, or is a survivor that the change has nothing to do with.
        """
        stopped = any(run.ending != "complete" or run.overran for run in self.sightings)
        unrelated = self.outcome == "missed" and self.concern == "earlier_test" and not self.no_longer_caught
        return not ((self.outcome == "inconclusive" and stopped) or self.accepted or unrelated)


class MutantsWithdrawn(Fact, frozen=True, tag="mutants-withdrawn"):
    """Results that no longer count, as when the test that caught them has proved flaky."""

    ids: tuple[str, ...]


NewTestFinding = Literal[
    "adds_detections",
    "catches_faults",
    "redundant",
    "only_crashes",
    "asserts_nothing",
    "catches_nothing",
    "failing",
    "unstable",
    "fails_controls",
]


class NewTest(msgspec.Struct, frozen=True):
    """A test that a change adds or edits, and how many mutants it catches."""

    id: str
    finding: NewTestFinding
    caught: int = 0
    newly_caught: int = 0
    by_assertion: int = 0


class Waiver(msgspec.Struct, frozen=True):
    """An acceptance or a `no-mutate` comment that the change itself adds."""

    kind: Literal["acceptance", "no-mutate"]
    subject: str
    reason: str = ""


class ScanEnded(Fact, frozen=True, tag="scan-ended"):
    """How a scan ended, and what it found beside the mutants' outcomes."""

    seconds: float
    stopped: Diagnostic | None = None
    sampled: bool = False
    new_tests: tuple[NewTest, ...] = ()
    findings: tuple[Diagnostic, ...] = ()
    """What the gate objects to."""
    note: str = ""
    """Why there was nothing to measure."""
    waivers: tuple[Waiver, ...] = ()
    cancelled: int | None = None
    """Of a random sample: how many mutants were drawn, and had no result when the budget ran out."""


ScanFact = ScanStarted | MutantJudged | MutantsWithdrawn | ScanEnded


class Scan(msgspec.Struct):
    """All that is known of one scan so far."""

    started: ScanStarted | None = None
    results: dict[str, MutantJudged] = {}
    ended: ScanEnded | None = None

    @property
    def mutants(self) -> list[MutantJudged]:
        return list(self.results.values())
