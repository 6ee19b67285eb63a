"""What a plain scan and the gate share: their options, their start and end, and what they have to say."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

from pytest_xcb.budget import Budget, OutOfTime
from pytest_xcb.cache.host import digest
from pytest_xcb.diagnostics import Diagnostic, XcbError
from pytest_xcb.diagnostics.gate import GATE_UNDECIDED
from pytest_xcb.diagnostics.scans import SCAN_CONDITIONS_CHANGED, SCAN_INTERRUPTED
from pytest_xcb.engine.clean_runs import CleanRuns
from pytest_xcb.engine.hidden_files import note_on
from pytest_xcb.engine.kill_search import KillSearch
from pytest_xcb.engine.search_result import SearchResult
from pytest_xcb.mutants import Mutant
from pytest_xcb.receipts import Recorder
from pytest_xcb.runner.pool import Runner
from pytest_xcb.sandbox.services import Service
from pytest_xcb.scan.acceptances import Acceptances, read_acceptances
from pytest_xcb.scan.describing import describe
from pytest_xcb.scan.judging import Judging, MutantTrial
from pytest_xcb.scan.recording import ResultLog
from pytest_xcb.scan.reuse import Reuse
from pytest_xcb.scan.selection import likeness_of, share_of
from pytest_xcb.scan.spreading import Workers
from pytest_xcb.scan.subject import Subject
from pytest_xcb.verdict.scan import MutantJudged, NewTest, ScanEnded, ScanStarted, Waiver

_SECONDS_TO_END, _SECONDS_TO_REPORT_ONE = 0.25, 0.0005
_COLD = "The tests behave differently in a forked process, so each run was a new one, which is slower."


@dataclass
class ScanState:
    """One scan: what it was asked to do, and what it has found."""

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
    workers: Workers = field(default_factory=Workers)
    progress: Callable[[str, int, int], None] = lambda phase, done, total: None
    on_survivor: Callable[[MutantJudged], None] = lambda result: None
    on_cache_miss: Callable[[str], None] = lambda why: None
    clock: Callable[[], float] = time.monotonic

    notes: list[str] = field(default_factory=list)
    shown: str = ""
    """For the terminal only: why tests were left out."""
    new_tests: tuple[NewTest, ...] = ()
    findings: list[Diagnostic] = field(default_factory=list)
    waivers: list[Waiver] = field(default_factory=list)
    acceptances: Acceptances | None = None
    folder: str = ""
    _arid: int = 0
    _selection: str = ""
    _cancelled: int | None = None
    _timed_out: bool = False
    _judging: Judging | None = None

    def __post_init__(self) -> None:
        self._log = ResultLog(self.recorder)
        self._budget = Budget(self.budget_seconds, self.clock)

    @property
    def results(self) -> dict[str, MutantJudged]:
        return self._log.results

    @property
    def unsound(self) -> dict[str, str]:
        return self._log.unsound

    @property
    def sampled(self) -> bool:
        return len(self.results) < self._generated or (self._timed_out and not self.results)

    @property
    def elapsed(self) -> float:
        return self._budget.elapsed

    @property
    def _generated(self) -> int:
        return len(self._judging.mutants) if self._judging else 0

    def run(self, steps: Callable[["ScanState"], None]) -> None:
        """Raises what stopped the scan, once that and all results so far are recorded."""
        stopped: Diagnostic | None = SCAN_INTERRUPTED.about()
        try:
            with self._budget.enforced():
                steps(self)
            stopped = None
        except OutOfTime:
            stopped = None
            self._run_out_of_time()
        except XcbError as error:
            stopped = error.diagnostic
            raise
        finally:
            self._record_end(stopped)

    def begin(self, subject: Subject) -> None:
        """Reads what the project has accepted, and where in its repository it lies."""
        self._selection = digest(subject.tests, self.shard[1] > 1 and likeness_of(subject))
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
        return self.reuse.search(self.runner(), clean, among, observe=self.workers.are_local)

    def judge(
        self,
        clean: CleanRuns,
        mutants: Sequence[Mutant],
        trial: MutantTrial,
        search: KillSearch,
        last: Collection[str] = (),
    ) -> None:
        """Fills `results`. The mutants named in `last` wait for the others."""
        self.notes += [_COLD] * clean.suite.cold
        if changed := self.reuse.changed_parts():
            self.on_cache_miss(
                f"The last scan had other {' and '.join(changed)}, so its results do not hold."
            )
        if clean.hidden and (note := note_on(clean.hidden)) not in self.notes:
            self.notes.append(note)
        if clean.explanation:
            self.shown = str(clean.explanation)
            names = clean.suite.surroundings.variable_names
            self.notes += (names.in_output(str(advice)) for advice in clean.explanation.connections)
        # After the trials come the reports, and the gate's run on a control.
        one_run = clean.timed.collection_seconds + sum(c.wall_seconds for c in clean.timed.tests.values())
        reserved = _SECONDS_TO_END + _SECONDS_TO_REPORT_ONE * len(mutants)
        reserved += (1 + 2 * one_run) * (self.mode == "since")
        self._log.expect(mutants, clean, search)
        self._judging = Judging(
            *(self.runner(), self.workers, clean, search, mutants, last, trial),
            *(self._log, self._budget, reserved, self.progress, self.on_survivor),
        )
        self._record_start(len(mutants))
        self._cancelled = self._judging.run(confirm_all=self.confirm_all)
        if mutants and not self.results:
            self.notes.append("The budget ran out before the first mutant.")

    def as_fact(self, mutant: Mutant, finding: SearchResult, subject: Subject) -> MutantJudged:
        assert self._judging is not None
        text, ranking = self._judging.clean.texts[mutant.edit.path], self._judging.search.ranking
        unconfined = self.runner().sandbox.backend == "none"
        return describe(mutant, finding, subject, text, ranking, self.acceptances, unconfined=unconfined)

    def _run_out_of_time(self) -> None:
        self._timed_out = True
        self.runner().cancel()
        if self.mode == "since":
            self.findings.append(GATE_UNDECIDED.about(detail="The budget ran out. Raise `--xcb-budget`."))
        if not self.results:
            self.notes.append("The budget ran out before the first mutant.")
        elif self._log.flaky_tests:
            self.notes.append("The budget ran out before each test with a kill was checked for flakiness.")

    def _record_start(self, planned: int) -> None:
        started = ScanStarted(
            mode=self.mode,
            sources=dict(self._judging.clean.texts) if self._judging else {},
            confinement=self.workers.confinement_with(self.runner().confinement_with(self.services)),
            generated=self._generated,
            planned=planned,
            tests=0,  # The log counts them, since it learns which are flaky.
            ref=self.ref,
            arid=self._arid,
            folder=self.folder,
            shard=self.shard,
            selection=self._selection,
            inputs=self.reuse.digests,
        )
        self._log.start(started)

    def _record_end(self, stopped: Diagnostic | None) -> None:
        self._log.settle()
        if stopped is None or self._judging:
            self._record_start(self._generated if stopped else len(self.results))
        code, flaky = stopped.code if stopped else None, self._log.flaky_tests
        if code == SCAN_CONDITIONS_CHANGED.name or (flaky and (stopped or self._timed_out)):
            self.reuse.distrust()  # A result may have been luck, and nothing has checked it.
        if flaky or code in (None, SCAN_INTERRUPTED.name):
            self.reuse.save(flaky)
        ended = ScanEnded(
            seconds=round(self.elapsed, 3),
            stopped=stopped,
            sampled=self.sampled,
            new_tests=self.new_tests,
            findings=tuple(self.findings),
            note=" ".join(self.notes),
            waivers=tuple(self.waivers),
            cancelled=self._cancelled,
        )
        self.recorder.record(ended)
