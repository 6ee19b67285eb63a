"""What every scan does around its hunts: the budget, flaky tests, and the receipts."""

import shlex
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal

from pytest_xcb.diagnostics import Diagnostic, XcbError
from pytest_xcb.diagnostics.judging import TEST_UNSTABLE
from pytest_xcb.diagnostics.scans import SCAN_INTERRUPTED
from pytest_xcb.mutants import Mutant, sample
from pytest_xcb.receipts import Recorder
from pytest_xcb.runner.pool import Runner
from pytest_xcb.scan.driving import Hunt, drive
from pytest_xcb.scan.hunt import Finding, Hunter
from pytest_xcb.scan.patching import patch_of
from pytest_xcb.scan.steadiness import flaky_among
from pytest_xcb.scan.subject import Subject
from pytest_xcb.scan.survey import Survey
from pytest_xcb.scan.suspects import spread_out
from pytest_xcb.verdict.scan import MutantJudged, NewTest, ScanEnded, ScanStarted

_RUNS_OF_SUSPECTED_KILLERS = 24


@dataclass
class ScanState:
    """One scan's state. Its results are written at the end, since a flaky test can void earlier kills."""

    mode: Literal["mutate", "since"]
    runner: Callable[[], Runner]
    recorder: Recorder
    ref: str | None = None
    budget_seconds: float | None = None
    progress: Callable[[int, int], None] = lambda done, total: None
    clock: Callable[[], float] = time.monotonic

    notes: list[str] = field(default_factory=list)
    new_tests: tuple[NewTest, ...] = ()
    findings: list[Diagnostic] = field(default_factory=list)
    results: dict[str, MutantJudged] = field(default_factory=dict)
    unsound: dict[str, str] = field(default_factory=dict)
    _began: float = 0.0
    _mutants: Sequence[Mutant] = ()
    _survey: Survey | None = None

    def run(self, steps: Callable[["ScanState"], None]) -> None:
        """Raises what stopped the scan, once that and all results so far are recorded."""
        self._began = self.clock()
        stopped: Diagnostic | None = SCAN_INTERRUPTED.about()
        try:
            steps(self)
            stopped = None
        except XcbError as error:
            stopped = error.diagnostic
            raise
        finally:
            self._record(stopped)

    @property
    def sampled(self) -> bool:
        return len(self.results) < len(self._mutants)

    def hunter(self, survey: Survey, among: Collection[str] | None = None) -> Hunter:
        return Hunter(survey, self.runner(), among)

    def judge(
        self,
        survey: Survey,
        mutants: Sequence[Mutant],
        hunt: Callable[[Mutant], Hunt[MutantJudged]],
        hunter: Hunter,
    ) -> None:
        self._survey, self._mutants = survey, mutants
        self.unsound |= survey.unsound
        # Whatever prefix of a whole sample fits the budget is varied, and the same one each time.
        queue = spread_out(mutants) if self.budget_seconds is None else sample(mutants, len(mutants))
        self._hunt_all(map(hunt, takewhile(lambda _: self._has_time(), queue)))
        cleared: set[str] = set()
        while void := self._void_results(survey, hunter.flaky, cleared):
            self._hunt_all(map(hunt, void))
        self.unsound |= dict.fromkeys(sorted(hunter.flaky), TEST_UNSTABLE.name)
        if mutants and not self.results:
            self.notes.append("The budget ran out before the first mutant.")

    def _hunt_all(self, hunts: Iterator[Hunt[MutantJudged]]) -> None:
        for judged in drive(self.runner(), hunts):
            self.results[judged.id] = judged
            self.progress(len(self.results), len(self._mutants))

    def _void_results(self, survey: Survey, flaky: set[str], cleared: set[str]) -> list[Mutant]:
        """Drops the results that rest on a flaky test. Where one is flaky, others may have been lucky."""
        if flaky or TEST_UNSTABLE.name in survey.unsound.values():
            killers = {test for result in self.results.values() for test in result.caught_by}
            flaky |= flaky_among(self.runner(), survey, killers - flaky - cleared, _RUNS_OF_SUSPECTED_KILLERS)
            cleared |= killers
        void = {
            id
            for id, result in self.results.items()
            if any(not flaky.isdisjoint(sighting.failed) for sighting in result.sightings)
        }
        self.results = {id: result for id, result in self.results.items() if id not in void}
        return [mutant for mutant in self._mutants if mutant.id in void]

    def _has_time(self) -> bool:
        return self.budget_seconds is None or self.clock() - self._began < self.budget_seconds

    def as_fact(self, mutant: Mutant, finding: Finding, subject: Subject) -> MutantJudged:
        assert self._survey is not None
        path = mutant.edit.path
        command = ["pytest", f"--xcb-mutate={path}", f"--xcb-mutant={mutant.id}"]
        if self.runner().sandbox.backend == "none":
            command.append("--xcb-sandbox=none")
        return MutantJudged(
            id=mutant.id,
            path=path,
            line=mutant.line,
            column=mutant.column,
            end_line=mutant.end_line,
            end_column=mutant.end_column,
            operator=mutant.operator,
            replacement=mutant.edit.replacement,
            patch=patch_of(mutant, self._survey.texts[path], subject.files[path]),
            outcome=finding.outcome,
            sightings=finding.sightings,
            caught_by=finding.caught_by,
            failure=finding.failure,
            reason=finding.reason,
            reproduce=shlex.join([*command, *subject.options, *subject.tests]),
            at_import=finding.at_import,
        )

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
        seconds, note = round(self.clock() - self._began, 3), " ".join(self.notes)
        self.recorder.record(
            ScanEnded(seconds, stopped, self.sampled, self.new_tests, tuple(self.findings), note)
        )
