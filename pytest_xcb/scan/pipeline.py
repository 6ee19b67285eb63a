"""What every scan does around its hunts: the budget, flaky tests, and the receipts."""

import shlex
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal

from pytest_xcb.contracts.mutants import Mutant, sample
from pytest_xcb.diagnostics import Diagnostic, XcbError
from pytest_xcb.diagnostics.judging import INTERRUPTED, TEST_UNSTABLE
from pytest_xcb.evidence.receipts import Recorder
from pytest_xcb.runner.pool import Runner
from pytest_xcb.scan.hunt import Finding, Hunt, Hunter, drive
from pytest_xcb.scan.subject import Subject
from pytest_xcb.scan.survey import Survey
from pytest_xcb.verdict.scan import MutantJudged, NewTest, ScanEnded, ScanStarted


@dataclass
class Scan:
    """One scan's state. Its results are written at the end, since a flaky test can void earlier kills."""

    mode: Literal["mutate", "since"]
    runner: Callable[[], Runner]
    recorder: Recorder
    ref: str | None = None
    budget_seconds: float | None = None
    progress: Callable[[int, int], None] = lambda done, total: None

    note: str = ""
    new_tests: tuple[NewTest, ...] = ()
    findings: list[Diagnostic] = field(default_factory=list)
    results: dict[str, MutantJudged] = field(default_factory=dict)
    unsound: dict[str, str] = field(default_factory=dict)
    _began: float = field(default_factory=time.monotonic)
    _mutants: Sequence[Mutant] = ()
    _survey: Survey | None = None

    def run(self, steps: Callable[["Scan"], None]) -> None:
        """Raises what stopped the scan, once that and all results so far are recorded."""
        stopped: Diagnostic | None = INTERRUPTED.about()
        try:
            steps(self)
            stopped = None
        except XcbError as error:
            stopped = error.diagnostic
            raise
        finally:
            self._record(stopped)

    def hunter(self, survey: Survey, among: Sequence[str] | None = None) -> Hunter:
        return Hunter(survey, plain=self.runner().mode == "cold", among=among)

    def judge(
        self,
        survey: Survey,
        mutants: Sequence[Mutant],
        hunt: Callable[[Mutant], Hunt[MutantJudged]],
        hunter: Hunter,
    ) -> None:
        self._survey, self._mutants = survey, mutants
        self.unsound |= survey.unsound
        queue = takewhile(
            lambda _: self._has_time(), mutants if self.budget_seconds is None else _mixed(mutants)
        )
        self._hunt_all(map(hunt, queue))
        while void := [m for m in mutants if m.id in self.results and self._rests_on(m, hunter.flaky)]:
            for mutant in void:
                del self.results[mutant.id]
            self._hunt_all(map(hunt, void))
        self.unsound |= dict.fromkeys(sorted(hunter.flaky), TEST_UNSTABLE.name)

    def _hunt_all(self, hunts: Iterator[Hunt[MutantJudged]]) -> None:
        for judged in drive(self.runner(), hunts):
            self.results[judged.id] = judged
            self.progress(len(self.results), len(self._mutants))

    def _rests_on(self, mutant: Mutant, tests: set[str]) -> bool:
        return any(not tests.isdisjoint(sighting.failed) for sighting in self.results[mutant.id].sightings)

    def _has_time(self) -> bool:
        return self.budget_seconds is None or time.monotonic() - self._began < self.budget_seconds

    def _record(self, stopped: Diagnostic | None) -> None:
        judged = [self.results[mutant.id] for mutant in self._mutants if mutant.id in self.results]
        if stopped is None or self._survey is not None:
            survey = self._survey
            started = ScanStarted(
                mode=self.mode,
                sources=dict(survey.texts) if survey else {},
                confinement=self.runner().confinement,
                generated=len(self._mutants),
                planned=len(self._mutants) if stopped else len(judged),
                tests=sum(test not in self.unsound for test in survey.sound) if survey else 0,
                ref=self.ref,
                unsound=self.unsound,
            )
            self.recorder.record(started)
        for fact in judged:
            self.recorder.record(fact)
        seconds = round(time.monotonic() - self._began, 3)
        sampled = len(judged) < len(self._mutants)
        self.recorder.record(
            ScanEnded(seconds, stopped, sampled, self.new_tests, tuple(self.findings), self.note)
        )


def _mixed(mutants: Sequence[Mutant]) -> list[Mutant]:
    """Whatever prefix of this fits the budget is a varied sample, and the same one each time."""
    return sample(mutants, len(mutants))


def as_fact(mutant: Mutant, finding: Finding, texts: Mapping[str, str], subject: Subject) -> MutantJudged:
    path = mutant.edit.path
    return MutantJudged(
        id=mutant.id,
        path=path,
        line=mutant.line,
        column=mutant.column,
        end_line=mutant.end_line,
        end_column=mutant.end_column,
        operator=mutant.operator,
        replacement=mutant.edit.replacement,
        patch=mutant.patch(texts[path]),
        outcome=finding.outcome,
        sightings=finding.sightings,
        caught_by=finding.caught_by,
        failure=finding.failure,
        reason=finding.reason,
        reproduce=shlex.join(["pytest", f"--xcb-mutate={path}", f"--xcb-mutant={mutant.id}", *subject.tests]),
        at_import=finding.at_import,
    )
