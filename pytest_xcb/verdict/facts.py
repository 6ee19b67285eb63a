"""The facts of an attempt, in the order they become known. Each is stored as one receipt."""

from typing import Any, Literal

import msgspec

from pytest_xcb.diagnostics import Diagnostic
from pytest_xcb.verdict.results import Run
from pytest_xcb.verdict.rules import FaultVerdict, Soundness

Evidence = Literal["native", "custom-endpoint", "baseline", "supplied", "plugin"]
Role = Literal["architect", "author", "reviewer", "fault_author"]
ROLES: tuple[Role, ...] = ("architect", "author", "reviewer")
"""Those of an attempt."""


class Arm(msgspec.Struct, frozen=True):
    """Who writes the tests, and how. Attempts of different arms are never pooled."""

    provider: str
    evidence: Evidence
    model: str | None = None
    """The model asked for. Which one answered is unverified."""
    effort: str | None = None
    prompts: str | None = None
    """The name and a short digest of the user's prompt folder."""
    author_tools: bool = False


class Confinement(msgspec.Struct, frozen=True):
    """The sandbox that the runs had."""

    backend: str
    """`none` where the user switched it off."""
    gaps: tuple[str, ...] = ()
    """What stayed open on this machine, a sentence each."""


class FaultInput(msgspec.Struct, frozen=True):
    """One fault of a contract, as the receipts record it."""

    id: str
    patch: str
    """The plain unified diff, never the disguised source."""
    open: bool = False
    """The reference does not catch it, so it is in no denominator."""


class Fact(msgspec.Struct, frozen=True, tag_field="kind"):
    """Something that happened in a run. Each is stored as one receipt, under its `kind`."""


class Started(Fact, frozen=True, tag="started"):
    """The first fact of an attempt."""

    contract: str
    arm: Arm
    repeat: int
    """Which of `--xcb-attempts` this is, from 1."""
    at: str
    """UTC, ISO 8601."""
    retest: bool = False


class Inputs(Fact, frozen=True, tag="inputs"):
    """The contract as it was when its lock had been checked."""

    digest: str
    sources: dict[str, str]
    requirements: str
    faults: tuple[FaultInput, ...]
    min_detection: float
    observed_only: bool
    """The contract has no reference tests."""
    confinement: Confinement
    commit: str | None = None


class Demonstrated(Fact, frozen=True, tag="demonstrated"):
    """The reference tests' runs, and the disguise and controls that they allow."""

    runs: tuple[Run, ...]
    """Those of faults keep only the tests that did not pass."""
    disguise: dict[str, str]
    """For each source file, the level of rewriting that its controls and faults get."""
    controls: tuple[str, ...]
    """A candidate runs once on the first and the last, and on the others twice, as on a fault."""
    dropped_controls: tuple[str, ...] = ()
    seed: str = ""
    """Private: every disguise of this attempt follows from it."""
    rechecks: tuple[str, ...] = ()
    """The fault of each recheck that a candidate is due."""
    rules: int = 1
    """The version of the rules by which this attempt is judged."""
    ends_cleanly: bool = False
    """pytest's session ends well after the reference tests, so it must after a candidate's too."""
    cold: bool = False
    """The reference tests behave differently in a fork, so every run is a new process."""


class Opened(Fact, frozen=True, tag="opened"):
    """Marks the point from which every fault counts: just before a provider's probe or a candidate's run."""


class Launched(Fact, frozen=True, tag="launched"):
    """A role's request. It is written before the role starts, so that a crash cannot hide the call."""

    role: Role
    instructions: str
    prompt: str
    schema: dict[str, Any]


class Answered(Fact, frozen=True, tag="answered"):
    """A role's answer or its rejection, and what the call cost."""

    role: Role
    seconds: float
    answer: dict[str, Any] | None = None
    """Kept even when rejected. Only an answer without a `rejection` is ever used."""
    rejection: Diagnostic | None = None
    tokens: dict[str, int] = {}
    """As reported by the CLI: `input`, `cached_input`, `output`, `reasoning`."""
    build: str | None = None
    """The CLI's version."""
    build_tested: bool | None = None
    isolation: Literal["enforced", "audited"] | None = None
    """Whether the OS kept the provider's process from the faults and reference tests."""
    audit: dict[str, Any] = {}
    """Private: limits, digests and raw streams. No report may show it."""


class Proposed(Fact, frozen=True, tag="proposed"):
    """The accepted candidate."""

    files: dict[str, str]
    data: dict[str, bytes] = {}
    """The other files of a supplied candidate."""


class Ran(Fact, frozen=True, tag="ran"):
    """One run of the candidate."""

    run: Run


class FileCoverage(msgspec.Struct, frozen=True):
    """The lines and branches of one source file that ran, and those that did not."""

    executed_lines: tuple[int, ...]
    missing_lines: tuple[int, ...]
    executed_branches: tuple[tuple[int, int], ...]
    missing_branches: tuple[tuple[int, int], ...]


class Covered(Fact, frozen=True, tag="covered"):
    """What the candidate executed of the correct source. Information, never a detection."""

    files: dict[str, FileCoverage]


class Verdict(msgspec.Struct, frozen=True):
    """Whether an attempt qualified, with the counts and outcomes behind that."""

    qualified: bool
    passed: bool
    """Whether the pytest item passes: qualified, or an observed-only attempt that caught something."""
    setup_error: bool
    diagnostic: Diagnostic | None
    role_invocations: int
    fault_opportunities: int
    qualified_detections: int
    partial_observations: int
    soundness: Soundness
    faults: tuple[FaultVerdict, ...]
    open_faults: tuple[FaultVerdict, ...]


class Ended(Fact, frozen=True, tag="ended"):
    """The last fact of an attempt before it is judged."""

    seconds: float
    stopped: Diagnostic | None = None
    """What cut the attempt short, or the drift found at its end."""


class Judged(Fact, frozen=True, tag="judged"):
    """The verdict as first given. Reports show this one; `xcb verify` derives it again."""

    verdict: Verdict


AttemptFact = (
    Started | Inputs | Demonstrated | Opened | Launched | Answered | Proposed | Ran | Covered | Ended | Judged
)


class Attempt(msgspec.Struct):
    """All that is known of one attempt so far."""

    id: str
    started: Started
    inputs: Inputs | None = None
    demonstrated: Demonstrated | None = None
    opened: bool = False
    launches: list[Launched] = []
    answers: list[Answered] = []
    candidate: dict[str, str] | None = None
    candidate_data: dict[str, bytes] = {}
    runs: list[Run] = []
    coverage: dict[str, FileCoverage] = {}
    ended: Ended | None = None
    verdict: Verdict | None = None

    def learn(self, fact: AttemptFact) -> None:
        if isinstance(fact, Inputs):
            self.inputs = fact
        elif isinstance(fact, Demonstrated):
            self.demonstrated = fact
        elif isinstance(fact, Opened):
            self.opened = True
        elif isinstance(fact, Launched):
            self.launches.append(fact)
        elif isinstance(fact, Answered):
            self.answers.append(fact)
        elif isinstance(fact, Proposed):
            self.candidate, self.candidate_data = fact.files, fact.data
        elif isinstance(fact, Ran):
            self.runs.append(fact.run)
        elif isinstance(fact, Covered):
            self.coverage = fact.files
        elif isinstance(fact, Ended):
            self.ended = fact
        elif isinstance(fact, Judged):
            self.verdict = fact.verdict
