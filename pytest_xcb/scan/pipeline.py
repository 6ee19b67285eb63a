"""What every scan does around its searches: the budget, flaky tests, confirmation and the receipts."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal

from pytest_xcb.cache.host import digest
from pytest_xcb.diagnostics import Diagnostic, XcbError
from pytest_xcb.diagnostics.gate import GATE_UNDECIDED
from pytest_xcb.diagnostics.judging import TEST_UNSTABLE
from pytest_xcb.diagnostics.scans import SCAN_CONDITIONS_CHANGED, SCAN_INTERRUPTED
from pytest_xcb.engine.clean_runs import CleanRuns
from pytest_xcb.engine.flakiness import flaky_among
from pytest_xcb.engine.kill_search import KillSearch, SearchResult
from pytest_xcb.engine.ranking import spread_out
from pytest_xcb.engine.scheduler import Trial, drive
from pytest_xcb.mutants import Mutant
from pytest_xcb.receipts import Recorder
from pytest_xcb.runner.pool import Runner
from pytest_xcb.sandbox.services import Service
from pytest_xcb.scan.acceptances import Acceptances, read_acceptances
from pytest_xcb.scan.deadline import OutOfTime, deadline
from pytest_xcb.scan.patching import patch_of
from pytest_xcb.scan.recording import ResultLog
from pytest_xcb.scan.reproducing import command_for
from pytest_xcb.scan.reuse import Reuse
from pytest_xcb.scan.selection import checkout_digest, share_of, shuffled
from pytest_xcb.scan.subject import Subject
from pytest_xcb.scan.unsound import rests_on, withheld
from pytest_xcb.verdict.scan import MutantJudged, NewTest, ScanEnded, ScanStarted, Waiver

_RUNS_OF_SUSPECTED_KILLERS = 24
_LEAST_SECONDS_TO_CONFIRM = 60
_TESTS_NAMED = 10
_SECONDS_TO_END, _SECONDS_TO_REPORT_ONE = 0.25, 0.0005
_NEVER = float("inf")
_COLD = "The tests behave differently in a forked process, so each run was a new one, which is slower."

MutantTrial = Callable[[Mutant, bool], Trial[MutantJudged | None]]
"""Judges one mutant, or passes it over. It is told whether a survivor must be confirmed."""


@dataclass
class ScanState:
    """One scan's state. Results are recorded as they come, and withdrawn if a flaky test voids them."""

    mode: Literal["mutate", "since"]
    runner: Callable[[], Runner]
    recorder: Recorder
    ref: str | None = None
    budget_seconds: float | None = None
    confirm_all: bool = False
    services: tuple[Service, ...] = ()
    all_mutants: bool = False
    shard: tuple[int, int] = (1, 1)
    reuse: Reuse = field(default_factory=Reuse)
    progress: Callable[[str, int, int], None] = lambda phase, done, total: None
    on_survivor: Callable[[MutantJudged], None] = lambda result: None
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
    _deadline: float = _NEVER
    _selection: str = ""
    _cancelled: int | None = None
    _timed_out: bool = False
    _mutants: Sequence[Mutant] = ()
    _clean: CleanRuns | None = None
    _search: KillSearch | None = None

    def __post_init__(self) -> None:
        self._log = ResultLog(self.recorder)

    def run(self, steps: Callable[["ScanState"], None]) -> None:
        """Raises what stopped the scan, once that and all results so far are recorded."""
        self._began = self.clock()
        self._deadline = time.monotonic() + (_NEVER if self.budget_seconds is None else self.budget_seconds)
        stopped: Diagnostic | None = SCAN_INTERRUPTED.about()
        try:
            with deadline(self.budget_seconds):
                steps(self)
            stopped = None
        except OutOfTime:
            stopped = None
            self._run_out_of_time()
        except XcbError as error:
            stopped = error.diagnostic
            raise
        finally:
            self._record(stopped)

    def _run_out_of_time(self) -> None:
        self._timed_out = True
        self.runner().cancel()
        if self.mode == "since":
            self.findings.append(GATE_UNDECIDED.about(detail="The budget ran out. Raise `--xcb-budget`."))
        if not self.results:
            self.notes.append("The budget ran out before the first mutant.")
        elif TEST_UNSTABLE.name in self.unsound.values():
            self.notes.append("The budget ran out before each test with a kill was checked for flakiness.")

    @property
    def sampled(self) -> bool:
        return len(self.results) < len(self._mutants) or (self._timed_out and not self.results)

    @property
    def elapsed(self) -> float:
        return self.clock() - self._began

    def begin(self, subject: Subject) -> None:
        """Reads what the project has accepted, and where in its repository it lies."""
        self._selection = digest(subject.tests, self.shard[1] > 1 and checkout_digest(subject))
        self.progress("running the unchanged tests", 0, 0)
        self.acceptances = Acceptances(read_acceptances(subject.root), subject.text)
        top = next(
            (place for place in (subject.root, *subject.root.parents) if (place / ".git").exists()), None
        )
        self.folder = "/".join(subject.root.relative_to(top or subject.root).parts)

    def share_of(self, mutants: Sequence[Mutant]) -> list[Mutant]:
        """This shard's. The gate keeps a line's mutants together, since its findings are by line."""
        self._selection = digest(self._selection, self.all_mutants, [mutant.id for mutant in mutants])
        return share_of(mutants, self.shard, by_line=self.mode == "since")

    def without_arid(self, mutants: Sequence[Mutant]) -> list[Mutant]:
        kept = [mutant for mutant in mutants if self.all_mutants or not mutant.arid]
        self._arid = len(mutants) - len(kept)
        return kept

    def search(self, clean: CleanRuns, among: Collection[str] | None = None) -> KillSearch:
        return self.reuse.search(self.runner(), clean, among)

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
        self._note_flaky_tests()
        self._record_start(len(mutants))
        end = _NEVER if self.budget_seconds is None else self._began + self.budget_seconds
        queue = spread_out(mutants) if self.budget_seconds is None else shuffled(mutants)
        queue.sort(key=lambda mutant: (mutant.id in last, search.known(mutant) is None))
        drawn = self._try("mutants", queue, lambda mutant: trial(mutant, False), end)
        if not self.confirm_all:
            end = min(end, self.clock() + max(self.elapsed, _LEAST_SECONDS_TO_CONFIRM))
        cleared: set[str] = set()
        while True:
            self._try("survivors to confirm", self._likely(last), lambda mutant: trial(mutant, True), end)
            if not (void := self._void_results(clean, search.flaky, cleared)):
                break
            self._try("mutants to judge again", void, lambda mutant: trial(mutant, False), _NEVER)
        self._withhold_survivors()
        self._cancelled = sum(mutant.id not in self.results for mutant in drawn)
        if mutants and not self.results:
            self.notes.append("The budget ran out before the first mutant.")

    def _try(
        self,
        phase: str,
        mutants: Sequence[Mutant],
        trial: Callable[[Mutant], Trial[MutantJudged | None]],
        end: float,
    ) -> list[Mutant]:
        """Begins none after `end`, and gives up those that the budget cuts short. Returns those it began."""
        assert self._clean is not None and self._search is not None
        drawn: dict[str, Mutant] = {}
        trials = (trial(drawn.setdefault(m.id, m)) for m in takewhile(lambda _: self.clock() < end, mutants))
        # Few may begin ahead of a deadline, since what they have done by then is lost.
        results = drive(self.runner(), trials, ahead=8 if end == _NEVER else 2, seconds=self._seconds_left())
        self.progress(phase, 0, len(mutants))
        for done, judged in enumerate(results, 1):
            if judged:
                is_new, self.results[judged.id] = judged.id not in self.results, judged
                self._note_flaky_tests()
                if not rests_on(judged, self._search.flaky):
                    self._log.add(judged := withheld(judged, drawn[judged.id], self._search, self.unsound))
                if is_new and judged.outcome == "missed" and judged.in_ratio and not judged.cached:
                    self.on_survivor(judged)
            self.progress(phase, done, len(mutants))
        return list(drawn.values())

    def _seconds_left(self) -> float | None:
        """For trials. After them come the reports, and the gate's run on a control."""
        if self.budget_seconds is None or self._clean is None:
            return None
        timed = self._clean.timed
        one_run = timed.collection_seconds + sum(case.wall_seconds for case in timed.tests.values())
        after = _SECONDS_TO_END + _SECONDS_TO_REPORT_ONE * len(self._mutants)
        after += (1 + 2 * one_run) * (self.mode == "since")
        return self._deadline - time.monotonic() - min(after, self.budget_seconds / 4)

    def _note_flaky_tests(self) -> None:
        """At once, so that a killed scan has no receipt that rests on one."""
        flaky = self._search.flaky if self._search else set()
        if not flaky <= self.unsound.keys():
            self.unsound |= dict.fromkeys(sorted(flaky), TEST_UNSTABLE.name)
            self._record_start(len(self._mutants))
            self._log.replace_all(self._settled_results().values())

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
        self._note_flaky_tests()
        void = {id for id, result in self.results.items() if rests_on(result, flaky)}
        self.results = {id: result for id, result in self.results.items() if id not in void}
        return [mutant for mutant in self._mutants if mutant.id in void]

    def _settled_results(self) -> dict[str, MutantJudged]:
        if (search := self._search) is None:
            return self.results
        results = ((mutant, self.results[mutant.id]) for mutant in self._mutants if mutant.id in self.results)
        return {
            m.id: withheld(r, m, search, self.unsound) for m, r in results if not rests_on(r, search.flaky)
        }

    def _withhold_survivors(self) -> None:
        self._note_flaky_tests()
        self.results = self._settled_results()

    def as_fact(self, mutant: Mutant, finding: SearchResult, subject: Subject) -> MutantJudged:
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
            reproduce=command_for(mutant, subject, unconfined=self.runner().sandbox.backend == "none"),
            at_import=ranking.at_import(mutant),
            reached=ranking.is_reached(mutant),
            run_by=() if finding.caught_by else tuple(ranking.running(mutant)[:_TESTS_NAMED]),
            function=mutant.function,
            unrun_function=unrun,
            minor=mutant.minor,
            accepted=accepted,
            cached=finding.cached,
        )

    def _record_start(self, planned: int) -> None:
        clean = self._clean
        started = ScanStarted(
            mode=self.mode,
            sources=dict(clean.texts) if clean else {},
            confinement=self.runner().confinement_with(self.services),
            generated=len(self._mutants),
            planned=planned,
            tests=sum(test not in self.unsound for test in clean.sound) if clean else 0,
            ref=self.ref,
            unsound=dict(self.unsound),
            arid=self._arid,
            folder=self.folder,
            shard=self.shard,
            selection=self._selection,
            inputs=self.reuse.digests,
        )
        self._log.start(started)

    def _record(self, stopped: Diagnostic | None) -> None:
        self._withhold_survivors()
        if stopped is None or self._clean is not None:
            self._record_start(len(self._mutants) if stopped else len(self.results))
        self._log.replace_all(self.results.values())
        # Beside a flaky test, or once conditions have changed, a result may have been luck.
        code = stopped.code if stopped else None
        if code == SCAN_CONDITIONS_CHANGED.name or TEST_UNSTABLE.name in self.unsound.values():
            self.reuse.distrust()
        elif code in (None, SCAN_INTERRUPTED.name):
            self.reuse.save()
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
                self._cancelled,
            )
        )
