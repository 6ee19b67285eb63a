"""The facts of `--xcb-write`. Its figures are observations, never qualified detections."""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal

import msgspec

from pytest_xcb.diagnostics import Diagnostic
from pytest_xcb.verdict.facts import Answered, Arm, Fact, Launched
from pytest_xcb.verdict.results import Failure, Run
from pytest_xcb.verdict.rules import RULES, FaultVerdict, Soundness, judge_faults, judge_soundness
from pytest_xcb.verdict.scan import MutantJudged

FaultGroup = Literal["shown", "sealed"]


class Judgement(msgspec.Struct, frozen=True):
    """One blind trial of some test files: its runs, and what the rules made of them."""

    runs: tuple[Run, ...]
    rechecks: tuple[str, ...]
    rules: int
    soundness: Soundness
    faults: tuple[FaultVerdict, ...]

    @classmethod
    def of(
        cls, faults: Collection[str], runs: Sequence[Run], rechecks: Sequence[str], rules: int = RULES
    ) -> "Judgement":
        soundness = judge_soundness(runs)
        verdicts = judge_faults(faults, runs, soundness, rechecks, rules)
        return cls(tuple(runs), tuple(rechecks), rules, soundness, verdicts)

    def follows_from_runs(self) -> bool:
        again = self.of([fault.id for fault in self.faults], self.runs, self.rechecks, self.rules)
        return again._substance() == self._substance()

    def _substance(self) -> object:
        return self.soundness.sound, [(fault.id, fault.outcome, fault.caught_by) for fault in self.faults]


class WritingStarted(Fact, frozen=True, tag="writing-started"):
    """What tests are written for, and how they run. It follows the scan."""

    sources: dict[str, str]
    tests_dir: str
    options: tuple[str, ...]
    """The user's own pytest options, for later runs of the tests from the project's folder."""
    disguise: str
    cold: bool
    concern: str = ""


class ArmStarted(Fact, frozen=True, tag="arm-started"):
    """One author's part of the run. Its roles are recorded as those of an attempt are."""

    arm: Arm


class Invented(Fact, frozen=True, tag="invented"):
    """One fault that the fault author proposed, and what became of it."""

    id: str
    path: str
    why: str
    witness: str
    refusal: str = ""
    """Our own words for why it was not kept."""
    judgement: Judgement | None = None
    """Of its witness."""
    mutant: MutantJudged | None = None
    """Of a kept fault: its edit, and what the project's own tests make of it."""


class Split(Fact, frozen=True, tag="split"):
    """The side of each survivor and invented fault. It is fixed before the author is called."""

    seed: int
    groups: dict[str, FaultGroup]


class DroppedTest(msgspec.Struct, frozen=True):
    """A test, or a whole file, that was not kept."""

    test: str
    code: str
    failure: Failure | None = None
    """What it did on the correct source. Nothing here comes from a run with a fault."""


class Kept(msgspec.Struct, frozen=True):
    """An author's tests so far, and their last trial."""

    files: dict[str, str] = {}
    tests: tuple[str, ...] = ()
    dropped: tuple[DroppedTest, ...] = ()
    """Since the round before."""
    judgement: Judgement | None = None


class RoundJudged(Fact, frozen=True, tag="round"):
    """The tests after one round, tried on the shown faults that had survived until then."""

    number: int
    kept: Kept


class Scored(Fact, frozen=True, tag="scored"):
    """The last round's tests on the sealed faults."""

    kept: Kept


class ArmEnded(Fact, frozen=True, tag="arm-ended"):
    """How one author's part ended."""

    seconds: float
    stopped: Diagnostic | None = None


WritingFact = WritingStarted | ArmStarted | Invented | Split | RoundJudged | Scored | ArmEnded


class Authored(msgspec.Struct):
    """All that is known of one arm so far."""

    id: str
    arm: Arm
    launches: list[Launched] = []
    answers: list[Answered] = []
    rounds: list[RoundJudged] = []
    scored: Scored | None = None
    ended: ArmEnded | None = None

    @property
    def stages(self) -> list[Kept]:
        return [stage.kept for stage in (*self.rounds, self.scored) if stage]

    @property
    def kept(self) -> Kept:
        return [Kept(), *self.stages][-1]

    def learn(self, fact: Fact) -> None:
        if isinstance(fact, Launched):
            self.launches.append(fact)
        elif isinstance(fact, Answered):
            self.answers.append(fact)
        elif isinstance(fact, RoundJudged):
            self.rounds.append(fact)
        elif isinstance(fact, Scored):
            self.scored = fact
        elif isinstance(fact, ArmEnded):
            self.ended = fact

    def verdicts(self) -> dict[str, FaultVerdict]:
        """The last of each fault. A catch lapses if its tests were later found unsound."""
        judged = {f.id: f for stage in self.stages if stage.judgement for f in stage.judgement.faults}
        late = {dropped.test for dropped in self.scored.kept.dropped} if self.scored else set()
        for id, verdict in judged.items():
            if verdict.caught_by and not any(_stands(test, late) for test in verdict.caught_by):
                judged[id] = FaultVerdict(
                    id, "unstable", suspects=verdict.caught_by, reason="dropped as unsound"
                )
        return judged


def _stands(test: str, dropped: Collection[str]) -> bool:
    return test not in dropped and test.partition("::")[0] not in dropped


class Writing(msgspec.Struct):
    """All that is known of one run of `--xcb-write` so far, beside its scan."""

    started: WritingStarted
    arms: dict[str, Authored] = {}
    invented: list[Invented] = []
    groups: dict[str, FaultGroup] = {}

    def learn(self, fact: Fact, arm: str) -> None:
        if isinstance(fact, ArmStarted):
            self.arms[arm] = Authored(arm, fact.arm)
        elif isinstance(fact, Invented):
            self.invented.append(fact)
        elif isinstance(fact, Split):
            self.groups = fact.groups
        else:
            self.arms[arm].learn(fact)

    @property
    def invented_mutants(self) -> list[MutantJudged]:
        return [fault.mutant for fault in self.invented if fault.mutant]

    def judgements(self) -> Iterator[tuple[str, Judgement]]:
        """Each stored trial, with a name for it."""
        named = [(f"the witness of {fault.id}", fault.judgement) for fault in self.invented]
        for arm in self.arms.values():
            named += [(f"{arm.id}: round {each.number}", each.kept.judgement) for each in arm.rounds]
            named += [(f"{arm.id}: the sealed faults", (arm.scored and arm.scored.kept.judgement) or None)]
        return ((name, judgement) for name, judgement in named if judgement)
