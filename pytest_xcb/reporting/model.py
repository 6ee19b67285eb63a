"""The shape of `report.json`. It can be shared: no prompts, provider text, accounts or absolute paths.

`report.schema.json` is generated from these classes. Keys may be added, never renamed or removed.
"""

from typing import Any, Final, Literal

import msgspec

from pytest_xcb.diagnostics import Diagnostic
from pytest_xcb.verdict.facts import Arm, Confinement, Evidence, Role
from pytest_xcb.verdict.results import FailureKind
from pytest_xcb.verdict.rules import Outcome
from pytest_xcb.verdict.scan import NewTest, ScannedMutant, Waiver
from pytest_xcb.verdict.writing import FaultGroup

SCHEMA_VERSION: Final = 1


class Entry(msgspec.Struct, frozen=True):
    """Any object of the report."""


class ArmEntry(Entry, frozen=True):
    """Who wrote a candidate, and with which settings."""

    provider: str
    model: str | None
    evidence: Evidence
    effort: str | None
    prompts: str | None
    author_tools: bool

    @property
    def arm(self) -> Arm:
        return Arm(self.provider, self.evidence, self.model, self.effort, self.prompts, self.author_tools)


class FaultEntry(Entry, frozen=True):
    """One fault's outcome, and the kinds of failure by which it was caught."""

    id: str
    outcome: Outcome
    caught_by: tuple[str, ...]
    failure_kinds: tuple[FailureKind, ...]
    suspects: tuple[str, ...]
    reason: str


class RoleEntry(Entry, frozen=True):
    """One role invocation. `seconds` is null if it never ended; tokens are as reported by the CLI."""

    role: Role
    seconds: float | None = None
    rejection: str | None = None
    reported_tokens: dict[str, int] = msgspec.field(default_factory=dict)
    build: str | None = None
    build_tested: bool | None = None
    isolation: Literal["enforced", "audited"] | None = None


class ControlsEntry(Entry, frozen=True):
    """The controls that held, those that the reference tests failed, and each source's disguise level."""

    held: int
    dropped: tuple[str, ...]
    disguise: dict[str, str]


class AttemptEntry(ArmEntry, frozen=True):
    """One candidate on one contract."""

    id: str
    contract: str
    contract_digest: str | None
    commit: str | None
    min_detection: float
    observed_only: bool
    repeat: int
    retest: bool
    started_at: str
    seconds: float
    qualified: bool
    passed: bool
    setup_error: bool
    diagnostic: Diagnostic | None
    role_invocations: int
    fault_opportunities: int
    qualified_detections: int
    partial_observations: int
    faults: tuple[FaultEntry, ...]
    open_faults: tuple[FaultEntry, ...]
    newly_caught: tuple[str, ...]
    sound_tests: int
    unsound_tests: dict[str, str]
    ignored_tests: tuple[str, ...]
    roles: tuple[RoleEntry, ...]
    reviewer_approved: bool | None
    controls: ControlsEntry | None
    sandbox: Confinement | None


class UnstartedEntry(ArmEntry, frozen=True):
    """Planned and never started, so it is no attempt and in no figure."""

    id: str
    contract: str
    repeat: int
    reason: Diagnostic | None


class Share(Entry, frozen=True):
    """A ratio of faults. Its 95% interval is null where there are too few contracts to tell."""

    count: int
    total: int
    ratio: float | None
    interval: tuple[float, float] | None


class PassK(Entry, frozen=True):
    """The chance that `k` attempts on one contract all qualify, averaged over contracts."""

    k: int
    value: float
    contracts: int


class Statistics(Entry, frozen=True):
    """Only `detection` is the detection ratio. `failures` counts attempts by cause."""

    detection: Share
    without_host_errors: Share
    caught_by_sound_tests: Share
    failures: dict[str, int]
    pass_k: tuple[PassK, ...]


class Group(ArmEntry, frozen=True):
    """The attempts of one arm and evidence kind, on contracts with the same bar."""

    label: str
    min_detection: float
    observed_only: bool
    contracts: int
    attempts: int
    qualified_attempts: int
    setup_errors: int
    role_invocations: int
    fault_opportunities: int
    qualified_detections: int
    partial_observations: int
    newly_caught: int
    seconds: float
    reported_tokens: dict[str, int]
    statistics: Statistics


class Pair(Entry, frozen=True):
    """The detection ratios of two groups on one locked contract."""

    contract: str
    first: float
    second: float


class Comparison(Entry, frozen=True):
    """Two groups on the locked contracts that they share. `first` has the higher mean ratio."""

    first: str
    second: str
    conclusion: Literal["first_better", "alike", "too_few_to_tell"]
    difference: float
    interval: tuple[float, float] | None
    wins: int
    losses: int
    sign_test_p: float
    pairs: tuple[Pair, ...]


class MutantEntry(ScannedMutant, Entry, frozen=True, kw_only=True):
    """An observation, never a qualified detection. Lines count from 1, columns from 0."""

    caught_by: tuple[str, ...]
    failure_kind: FailureKind | None
    reason: str
    reproduce: str
    newly_caught: bool | None
    no_longer_caught: bool
    at_import: bool
    run: str
    confirmed: bool = False
    in_ratio: bool = True
    group: FaultGroup | None = None
    invented: bool = False


class Outcomes(Entry, frozen=True):
    """How many mutants had each outcome."""

    caught: int = 0
    missed: int = 0
    unstable: int = 0
    inconclusive: int = 0
    not_run: int = 0


class PackageScore(Entry, frozen=True):
    """Of the mutants in one folder's own modules: those caught, and those in the ratio."""

    package: str
    caught: int
    total: int


class ScanEntry(Entry, frozen=True):
    """One scan. `mode` is null if it stopped before it had any mutants."""

    run: str
    mode: Literal["mutate", "since"] | None
    ref: str | None
    generated: int
    judged: int
    sampled: bool
    outcomes: Outcomes
    newly_caught: int
    no_longer_caught: int
    sound_tests: int
    unsound_tests: dict[str, str]
    new_tests: tuple[NewTest, ...]
    findings: tuple[Diagnostic, ...]
    note: str
    diagnostic: Diagnostic | None
    seconds: float | None
    sandbox: Confinement | None
    confirmed: int = 0
    outside_ratio: int = 0
    accepted: int = 0
    arid: int = 0
    waivers: tuple[Waiver, ...] = ()
    folder: str = ""
    cached: int = 0
    interval: tuple[float, float] | None = None
    packages: tuple[PackageScore, ...] = ()
    shards: tuple[int, ...] = (1,)
    shard_count: int = 1
    selection: str = ""


class Gain(Entry, frozen=True):
    """How many of `total` faults the project's tests catch without the new tests, and with them."""

    before: int
    after: int
    total: int


class SuspectedBug(Entry, frozen=True):
    """A written test that fails on the unchanged source. `actual` is a comparison's left side."""

    test: str
    round: int
    assertion: str
    message: str
    actual: str | None
    expected: str | None


class RefusedFault(Entry, frozen=True):
    """An invented fault that was not kept."""

    id: str
    path: str
    reason: str


class WritingEntry(ArmEntry, frozen=True):
    """One arm of `--xcb-write`. Arms with one `sealed_digest` met the same sealed faults.

    `sealed` has the generated ones, and `invented` the others. They were tried only if `scored`.
    """

    id: str
    run: str
    sealed: Gain
    shown: Gain
    invented: Gain
    scored: bool
    sealed_digest: str
    rounds: int
    role_invocations: int
    roles: tuple[RoleEntry, ...]
    sources: tuple[str, ...]
    tests_dir: str
    files: tuple[str, ...]
    tests: int
    suspected_bugs: tuple[SuspectedBug, ...]
    dropped_tests: dict[str, str]
    refused_faults: tuple[RefusedFault, ...]
    faults: tuple[FaultEntry, ...]
    disguise: str
    diagnostic: Diagnostic | None
    seconds: float | None


class RunEntry(Entry, frozen=True):
    """A run, with the number of its receipts and the SHA-256 of the last."""

    id: str
    started_at: str
    seconds: float | None
    ending: Literal["complete", "interrupted", "killed"]
    receipts: int
    head: str
    settings: dict[str, Any]
    commit: str | None = None
    committed_at: str | None = None


class TrendPoint(Entry, frozen=True):
    """One series' ratio at one commit."""

    series: str
    commit: str
    committed_at: str
    count: int
    total: int

    @property
    def ratio(self) -> float:
        return self.count / self.total


class Report(Entry, frozen=True):
    """The report of one run of pytest-xcb, or of several joined by `xcb report`."""

    schema_version: Literal[1]
    summary: tuple[Group, ...]
    attempts: tuple[AttemptEntry, ...]
    mutants: tuple[MutantEntry, ...]
    unstarted: tuple[UnstartedEntry, ...]
    scans: tuple[ScanEntry, ...]
    comparisons: tuple[Comparison, ...]
    cautions: tuple[str, ...]
    limits: tuple[str, ...]
    runs: tuple[RunEntry, ...]
    regressions: tuple[Diagnostic, ...] = ()
    writing: tuple[WritingEntry, ...] = ()
    trend: tuple[TrendPoint, ...] = ()
