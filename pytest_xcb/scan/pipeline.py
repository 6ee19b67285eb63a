"""What every scan does around its searches: the budget, flaky tests, confirmation and the receipts."""

import os
import re
import shlex
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal

import msgspec

from pytest_xcb.diagnostics import Diagnostic, XcbError
from pytest_xcb.diagnostics.judging import TEST_UNSTABLE
from pytest_xcb.diagnostics.scans import SCAN_INTERRUPTED
from pytest_xcb.engine.clean_runs import CleanRuns
from pytest_xcb.engine.flakiness import flaky_among
from pytest_xcb.engine.kill_search import Finding, KillSearch
from pytest_xcb.engine.ranking import spread_out
from pytest_xcb.engine.scheduler import Trial, drive
from pytest_xcb.mutants import Mutant, sample
from pytest_xcb.receipts import Recorder
from pytest_xcb.runner.pool import Runner
from pytest_xcb.sandbox.services import Service
from pytest_xcb.scan.acceptances import Acceptances, read_acceptances
from pytest_xcb.scan.patching import patch_of
from pytest_xcb.scan.subject import Subject
from pytest_xcb.verdict.rules import MutantRun
from pytest_xcb.verdict.scan import MutantJudged, NewTest, ScanEnded, ScanStarted, Waiver

_RUNS_OF_SUSPECTED_KILLERS = 24
_LEAST_SECONDS_TO_CONFIRM = 60
_TESTS_NAMED = 10
_COLD = "The tests behave differently in a forked process, so each run was a new one, which is slower."

MutantTrial = Callable[[Mutant, bool], Trial[MutantJudged | None]]
"""Judges one mutant, or passes it over. It is told whether a survivor must be confirmed."""


@dataclass
class ScanState:
    """One scan's state. Its results are written at the end, since a flaky test can void earlier kills."""

    mode: Literal["mutate", "since"]
    runner: Callable[[], Runner]
    recorder: Recorder
    ref: str | None = None
    budget_seconds: float | None = None
    confirm_all: bool = False
    services: tuple[Service, ...] = ()
    all_mutants: bool = False
    progress: Callable[[str, int, int], None] = lambda phase, done, total: None
    clock: Callable[[], float] = time.monotonic

    notes: list[str] = field(default_factory=list)
    shown: str = ""
    """For the terminal only: why tests were left out."""
    new_tests: tuple[NewTest, ...] = ()
    findings: list[Diagnostic] = field(default_factory=list)
    results: dict[str, MutantJudged] = field(default_factory=dict)
    unsound: dict[str, str] = field(default_factory=dict)
    waivers: list[Waiver] = field(default_factory=list)
    acceptances: Acceptances | None = None
    folder: str = ""
    _arid: int = 0
    _began: float = 0.0
    _mutants: Sequence[Mutant] = ()
    _clean: CleanRuns | None = None
    _search: KillSearch | None = None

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

    @property
    def elapsed(self) -> float:
        return self.clock() - self._began

    def begin(self, subject: Subject) -> None:
        """Reads what the project has accepted, and where in its repository it lies."""
        self.acceptances = Acceptances(read_acceptances(subject.root), subject.text)
        top = next(
            (place for place in (subject.root, *subject.root.parents) if (place / ".git").exists()), None
        )
        self.folder = "/".join(subject.root.relative_to(top or subject.root).parts)

    def without_arid(self, mutants: Sequence[Mutant]) -> list[Mutant]:
        kept = [mutant for mutant in mutants if self.all_mutants or not mutant.arid]
        self._arid = len(mutants) - len(kept)
        return kept

    def search(self, clean: CleanRuns, among: Collection[str] | None = None) -> KillSearch:
        return KillSearch(clean, self.runner(), among)

    def judge(
        self,
        clean: CleanRuns,
        mutants: Sequence[Mutant],
        trial: MutantTrial,
        search: KillSearch,
        last: Collection[str] = (),
    ) -> None:
        """Takes each mutant to a kill or a likely survivor, and confirms survivors while time allows.

        The mutants named in `last` wait for the others.
        """
        self._clean, self._mutants, self._search = clean, mutants, search
        self.unsound |= clean.unsound
        self.notes += [_COLD] * clean.suite.cold
        if clean.explanation:
            self.shown = str(clean.explanation)
            self.notes += map(str, clean.explanation.connections)
        search.ranking.group_unreached(mutants)
        end = float("inf") if self.budget_seconds is None else self._began + self.budget_seconds
        # Whatever prefix of a whole sample fits the budget is varied, and the same one each time.
        queue = spread_out(mutants) if self.budget_seconds is None else sample(mutants, len(mutants))
        self._try(
            "mutants",
            sorted(queue, key=lambda mutant: mutant.id in last),
            lambda mutant: trial(mutant, False),
            end,
        )
        if not self.confirm_all:
            end = min(end, self.clock() + max(self.elapsed, _LEAST_SECONDS_TO_CONFIRM))
        cleared: set[str] = set()
        while True:
            self._try("survivors to confirm", self._likely(last), lambda mutant: trial(mutant, True), end)
            if not (void := self._void_results(clean, search.flaky, cleared)):
                break
            self._try("mutants to judge again", void, lambda mutant: trial(mutant, False), float("inf"))
        self._withhold_survivors()
        if mutants and not self.results:
            self.notes.append("The budget ran out before the first mutant.")

    def _try(
        self,
        phase: str,
        mutants: Sequence[Mutant],
        trial: Callable[[Mutant], Trial[MutantJudged | None]],
        end: float,
    ) -> None:
        trials = map(trial, takewhile(lambda _: self.clock() < end, mutants))
        # Trials that have begun are finished, so few may begin ahead of a deadline.
        for done, judged in enumerate(drive(self.runner(), trials, ahead=8 if end == float("inf") else 2), 1):
            self.results |= {judged.id: judged} if judged else {}
            self.progress(phase, done, len(mutants))

    def _likely(self, last: Collection[str]) -> list[Mutant]:
        """First those that the whole suite is likeliest to catch after all."""
        likely = {id: r for id, r in self.results.items() if r.outcome == "missed" and not r.confirmed}
        mutants = [mutant for mutant in self._mutants if mutant.id in likely]
        mutants.sort(key=lambda m: (not likely[m.id].at_import, not likely[m.id].reached))
        return sorted(
            mutants,
            key=lambda m: (not likely[m.id].no_longer_caught, m.id in last or not likely[m.id].in_ratio),
        )

    def _void_results(self, clean: CleanRuns, flaky: set[str], cleared: set[str]) -> list[Mutant]:
        """Drops the results that rest on a flaky test. Where one is flaky, others may have been lucky."""
        if flaky or TEST_UNSTABLE.name in clean.unsound.values():
            killers = {test for result in self.results.values() for test in result.caught_by}
            flaky |= flaky_among(self.runner(), clean, killers - flaky - cleared, _RUNS_OF_SUSPECTED_KILLERS)
            cleared |= killers
        void = self._resting_on(flaky)
        self.results = {id: result for id, result in self.results.items() if id not in void}
        return [mutant for mutant in self._mutants if mutant.id in void]

    def _resting_on(self, tests: Iterable[str]) -> set[str]:
        named = set(tests)
        return {
            id for id, r in self.results.items() if any(named.intersection(s.failed) for s in r.sightings)
        }

    def _withhold_survivors(self) -> None:
        """A test that was left out here runs under plain pytest, where it may catch what it could reach."""
        if self._search is None:
            return
        for id in self._resting_on(self._search.flaky):  # Left by a scan that stopped early.
            del self.results[id]
        self.unsound |= dict.fromkeys(sorted(self._search.flaky), TEST_UNSTABLE.name)
        for mutant in self._mutants if self.unsound else ():
            if (result := self.results.get(mutant.id)) is None or result.outcome != "missed":
                continue
            if test := next((t for t in self.unsound if self._search.ranking.could_reach(t, mutant)), None):
                runs = result.sightings or (MutantRun("complete", 0),)
                self.results[mutant.id] = msgspec.structs.replace(
                    result,
                    outcome="inconclusive",
                    sightings=tuple(
                        msgspec.structs.replace(run, evaded=(test,), whole=False) for run in runs
                    ),
                    reason=f"{test} could reach it, and was left out ({self.unsound[test]})",
                )

    def as_fact(self, mutant: Mutant, finding: Finding, subject: Subject) -> MutantJudged:
        assert self._clean is not None and self._search is not None
        path, ranking = mutant.edit.path, self._search.ranking
        unrun = ranking.unrun_function(mutant)
        accepted = (
            self.acceptances.reason_for(mutant, unrun) if self.acceptances and not finding.caught_by else ""
        )
        return MutantJudged(
            id=mutant.id,
            path=path,
            line=mutant.line,
            column=mutant.column,
            end_line=mutant.end_line,
            end_column=mutant.end_column,
            operator=mutant.operator,
            replacement=mutant.edit.replacement,
            patch=patch_of(mutant, self._clean.texts[path], subject.files[path], subject.patched_as(path)),
            outcome=finding.outcome,
            sightings=finding.runs,
            caught_by=finding.caught_by,
            failure=next(iter(finding.failures.values()), None),
            reason=finding.reason,
            reproduce=self._command_for(mutant, subject),
            at_import=ranking.at_import(mutant),
            reached=ranking.is_reached(mutant),
            run_by=() if finding.caught_by else tuple(ranking.running(mutant)[:_TESTS_NAMED]),
            function=mutant.function,
            unrun_function=unrun,
            minor=mutant.minor,
            accepted=accepted,
        )

    def _command_for(self, mutant: Mutant, subject: Subject) -> str:
        """To be run in the project's folder."""
        folder = subject.invocation.folder

        def from_there(test: str) -> str:
            path, *rest = test.partition("::")
            return os.path.relpath(subject.root / path, subject.root / folder) + "".join(rest)

        python = subject.invocation.python_options
        command = ["python", *python, "-m"] if python else []
        command += ["pytest", f"--xcb-mutate={from_there(mutant.edit.path)}", f"--xcb-mutant={mutant.id}"]
        if self.runner().sandbox.backend == "none":
            command.append("--xcb-sandbox=none")
        options = [word for word in subject.invocation.options if not re.fullmatch("-[qv]+", word)]
        words = shlex.join([*command, *options, *map(from_there, subject.tests)])
        return words if folder == "." else f"cd {shlex.quote(folder)} && {words}"

    def _record(self, stopped: Diagnostic | None) -> None:
        self._withhold_survivors()
        judged = [self.results[mutant.id] for mutant in self._mutants if mutant.id in self.results]
        if stopped is None or self._clean is not None:
            clean = self._clean
            started = ScanStarted(
                mode=self.mode,
                sources=dict(clean.texts) if clean else {},
                confinement=self.runner().confinement_with(self.services),
                generated=len(self._mutants),
                planned=len(self._mutants) if stopped else len(judged),
                tests=sum(test not in self.unsound for test in clean.sound) if clean else 0,
                ref=self.ref,
                unsound=self.unsound,
                arid=self._arid,
                folder=self.folder,
            )
            self.recorder.record(started)
        for fact in judged:
            self.recorder.record(fact)
        seconds, note = round(self.elapsed, 3), " ".join(self.notes)
        self.recorder.record(
            ScanEnded(
                seconds,
                stopped,
                self.sampled,
                self.new_tests,
                tuple(self.findings),
                note,
                tuple(self.waivers),
            )
        )
