"""The phases of a scan after its baseline: every mutant, the survivors, and what a flaky test voided."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile

from pytest_xcb.budget import Budget
from pytest_xcb.diagnostics.judging import TEST_UNSTABLE
from pytest_xcb.engine.clean_runs import CleanRuns
from pytest_xcb.engine.flakiness import flaky_among
from pytest_xcb.engine.kill_search import KillSearch
from pytest_xcb.engine.ranking import spread_out
from pytest_xcb.engine.scheduler import Trial
from pytest_xcb.mutants import Mutant
from pytest_xcb.runner.pool import Runner
from pytest_xcb.scan.recording import ResultLog
from pytest_xcb.scan.selection import shuffled
from pytest_xcb.scan.spreading import Workers
from pytest_xcb.verdict.scan import MutantJudged

_RUNS_OF_SUSPECTED_KILLERS = 24
_LEAST_SECONDS_TO_CONFIRM = 60

MutantTrial = Callable[[Mutant, bool], Trial[MutantJudged | None]]
"""Judges one mutant, or passes it over. It is told whether a survivor must be confirmed."""


@dataclass(frozen=True)
class Judging:
    """Takes each mutant to a kill or a likely survivor, and confirms survivors while time allows."""

    runner: Runner
    workers: Workers
    clean: CleanRuns
    search: KillSearch
    mutants: Sequence[Mutant]
    last: Collection[str]
    """The ids of the mutants that wait for the others."""
    trial: MutantTrial
    log: ResultLog
    budget: Budget
    reserved_seconds: float
    """Of the budget, for what follows the trials."""
    progress: Callable[[str, int, int], None]
    on_survivor: Callable[[MutantJudged], None]

    def run(self, *, confirm_all: bool) -> int:
        """Returns how many mutants were drawn and have no result."""
        if self.workers.all:
            self.progress("waiting for the workers", 0, 0)
            self.workers.admit(self.clean, self.runner.limits)
        self.search.ranking.group_unreached(self.mutants)
        queue = spread_out(self.mutants) if self.budget.seconds is None else shuffled(self.mutants)
        queue.sort(key=lambda mutant: (mutant.id in self.last, self.search.known(mutant) is None))
        # These take no time, so they would spoil the estimate for the others.
        reused, end = list(takewhile(self.search.known, queue)), self.budget.end
        drawn = self._try("earlier results", reused, end) | self._try("mutants", queue[len(reused) :], end)
        if not confirm_all:
            end = min(end, self.budget.clock() + max(self.budget.elapsed, _LEAST_SECONDS_TO_CONFIRM))
        checked: set[str] = set()
        while True:
            self._try("survivors to confirm", self._likely_survivors(), end, confirm=True)
            self._check_killers(checked)
            if not (void := self.log.drop_void()):
                break
            self._try("mutants to judge again", void, math.inf)
        self.log.settle()
        return len(drawn - self.log.results.keys())

    def _try(self, phase: str, mutants: Sequence[Mutant], end: float, *, confirm: bool = False) -> set[str]:
        """Begins none after `end`, and gives up those that the budget cuts short. Returns those it began."""
        drawn: set[str] = set()
        if not mutants:
            return drawn

        def begin(mutant: Mutant) -> Trial[MutantJudged | None]:
            drawn.add(mutant.id)
            return self.trial(mutant, confirm)

        trials = map(begin, takewhile(lambda _: self.budget.clock() < end, mutants))
        # Few may begin ahead of a deadline, since what they have done by then is lost.
        ahead, seconds = 8 if end == math.inf else 2, self.budget.seconds_left(self.reserved_seconds)
        self.progress(phase, 0, len(mutants))
        results = self.workers.drive(self.runner, trials, ahead=ahead, seconds=seconds)
        for done, judged in enumerate(results, 1):
            if judged:
                is_new, reported = judged.id not in self.log.results, self.log.add(judged)
                if is_new and reported.outcome == "missed" and reported.in_ratio and not reported.cached:
                    self.on_survivor(reported)
            self.progress(phase, done, len(mutants))
        return drawn

    def _likely_survivors(self) -> list[Mutant]:
        """First the detections that may be lost, and those that the whole suite is likeliest to catch."""
        likely = {id: r for id, r in self.log.results.items() if r.outcome == "missed" and not r.confirmed}

        def turn(mutant: Mutant) -> tuple[bool, ...]:
            result = likely[mutant.id]
            can_wait = mutant.id in self.last or not result.in_ratio
            return not result.no_longer_caught, can_wait, not result.at_import, not result.reached

        return sorted((mutant for mutant in self.mutants if mutant.id in likely), key=turn)

    def _check_killers(self, checked: set[str]) -> None:
        """Where one test is flaky, others may have been lucky."""
        flaky = self.search.flaky
        if flaky or TEST_UNSTABLE.name in self.clean.unsound.values():
            killers = {test for result in self.log.results.values() for test in result.caught_by}
            suspects = killers - flaky - checked
            flaky |= flaky_among(self.runner, self.clean, suspects, _RUNS_OF_SUSPECTED_KILLERS)
            checked |= killers
