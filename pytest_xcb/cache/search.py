"""A scan's baseline and its search for kills, with the cache in front of each."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import reduce
from operator import or_

import msgspec

from pytest_xcb.cache.host import digest
from pytest_xcb.cache.results import Results
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics.scans import SCAN_CONDITIONS_CHANGED
from pytest_xcb.engine.baseline import statuses
from pytest_xcb.engine.clean_runs import CleanRuns, clean_runs
from pytest_xcb.engine.hidden_files import needed_files
from pytest_xcb.engine.kill_search import KillSearch, SearchResult
from pytest_xcb.engine.reach import Reach
from pytest_xcb.engine.scheduler import NeededRun, Trial
from pytest_xcb.mutants import Mutant
from pytest_xcb.runner.dependences import UNKNOWN, Dependences
from pytest_xcb.runner.lane import Finished
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Job, Suite, TimeLimits
from pytest_xcb.verdict.results import Failure
from pytest_xcb.verdict.rules import MutantRun


class _Baseline(msgspec.Struct, frozen=True):
    """Of a suite in which every test is sound."""

    statuses: dict[str, str]
    sound: tuple[str, ...]
    ignored: tuple[str, ...]
    reach: Reach | None
    cold: bool
    steady_cases: dict[str, tuple[str, ...]]


class _Found(msgspec.Struct, frozen=True):
    """A `SearchResult` without the texts of its failures, which a test chose."""

    runs: tuple[MutantRun, ...]
    failures: dict[str, Failure]
    reason: str
    among: str
    """A digest of the tests that took part. Empty for a kill that one test's own runs showed."""


def cached_clean_runs(runner: Runner, suite: Suite, texts: Mapping[str, str], results: Results) -> CleanRuns:
    """For an unchanged project, one plain run, which must agree with the baseline that was kept."""
    subject = "baseline", sorted(texts)
    if kept := results.get(subject, _Baseline):
        known = replace(suite, cold=kept.cold, steady_cases=kept.steady_cases)
        plain = runner.submit(known, Job(cold=True, to_end=True, lookups=True)).result()
        if statuses(run := plain.result) == kept.statuses:
            limits = TimeLimits.calibrated(runner.limits, [run])
            clean = CleanRuns(
                known, texts, run.collected, kept.sound, kept.ignored, {}, limits, run, kept.reach
            )
            return replace(clean, hidden=needed_files(known, plain))
        results.clear()  # A test is flaky, or reads what no digest covers.
    clean = clean_runs(runner, suite, texts)
    if not (clean.unsound or clean.explanation):
        how = clean.suite.cold, dict(clean.suite.steady_cases)
        kept = _Baseline(statuses(clean.timed), clean.sound, clean.ignored, clean.reach, *how)
        results.put(subject, kept, UNKNOWN)  # Its runs are not observed.
    return clean


class CachedSearch(KillSearch):
    """Gives what an earlier search found if that still holds, and else tries the earlier killer first."""

    def __init__(
        self,
        clean: CleanRuns,
        runner: Runner,
        among: Collection[str] | None,
        results: Results,
        *,
        observe: bool = True,
    ) -> None:
        super().__init__(clean, runner, among)
        self._results = results
        taking_part = [test for test in clean.collected if test in self._tests]
        self._among = digest(taking_part, sorted(self._skip), sorted(clean.ignored))
        self._ignored = frozenset(clean.ignored)
        self._observing = observe
        self._read: dict[str, _Found | None] = {}

    def search(self, mutant: Mutant, *, confirm: bool = False) -> Trial[SearchResult]:
        if self.known(mutant, confirm=confirm):
            return (yield from super().search(mutant, confirm=confirm))
        if killer := self._results.store.get(_killer_key(mutant), str):
            self.ranking.try_first(mutant, killer)
        runs: list[tuple[Job, Dependences]] = []
        finding = None
        if self._observing:
            try:
                finding = yield from _observed(super().search(mutant, confirm=confirm), runs)
            except XcbError as error:
                if error.diagnostic.code != SCAN_CONDITIONS_CHANGED.name:
                    raise
                self._observing = False  # A test may have noticed that it is observed.
                self._results.store.discard()
        if finding is None:
            finding = yield from super().search(mutant, confirm=confirm)
        if runs and self._observing and finding.outcome != "unstable":
            self._keep(mutant, finding, runs)
        for killer in finding.caught_by[:1]:
            self._results.store.put(_killer_key(mutant), killer)
        return finding

    def _cached(self, mutant: Mutant) -> SearchResult | None:
        if mutant.id not in self._read:
            self._read[mutant.id] = self._results.get(self._subject(mutant), _Found)
        if (found := self._read[mutant.id]) is None or found.among not in ("", self._among):
            return None
        if not found.among and not self._ignored.isdisjoint(found.failures):
            return None  # A file that its own runs never load can make the suite skip the killer.
        return SearchResult(found.runs, found.failures, found.reason, cached=True)

    def _subject(self, mutant: Mutant) -> object:
        source = self._results.inputs.digest_of(Dependences(frozenset([mutant.edit.path])))
        return source, mutant.edit, self._clean.suite.cold, sorted(self._clean.suite.steady_cases.items())

    def _keep(self, mutant: Mutant, finding: SearchResult, runs: list[tuple[Job, Dependences]]) -> None:
        last = runs[-1][0]
        # The last two runs of such a kill are `pytest TEST` without the mutant and with it.
        stands_alone = bool(finding.caught_by) and last.only == finding.caught_by and not last.collect_less
        used = reduce(or_, (used for _, used in (runs[-2:] if stands_alone else runs)))
        if finding.outcome == "missed" and not finding.confirmed:
            used |= UNKNOWN  # The tests that were not run were chosen by what they reach.
        failures = {test: Failure(f.kind, path=f.path, line=f.line) for test, f in finding.failures.items()}
        found = _Found(finding.runs, failures, finding.reason, "" if stands_alone else self._among)
        self._results.put(self._subject(mutant), found, used)


def _killer_key(mutant: Mutant) -> str:
    return digest("killer", mutant.edit.path, mutant.id)


def _observed(trial: Trial[SearchResult], runs: list[tuple[Job, Dependences]]) -> Trial[SearchResult]:
    """Has each of its runs observed, and adds them to `runs`."""
    finished: list[Finished] = []
    try:
        request = next(trial)
        while True:
            result = yield NeededRun(
                request.suite, replace(request.job, observe=True), request.shared, finished.append
            )
            runs.append((request.job, finished.pop().used or UNKNOWN))
            request = trial.send(result)
    except StopIteration as end:
        finding: SearchResult = end.value
        return finding
