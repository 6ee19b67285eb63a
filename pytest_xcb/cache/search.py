"""A scan's search for kills, with the cache in front of it."""

from collections.abc import Collection
from dataclasses import replace
from functools import reduce
from operator import or_

import msgspec

from pytest_xcb.cache.host import digest
from pytest_xcb.cache.killers import RememberingSearch
from pytest_xcb.cache.outline import Place
from pytest_xcb.cache.results import Results
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics.scans import SCAN_CONDITIONS_CHANGED
from pytest_xcb.engine.clean_runs import CleanRuns
from pytest_xcb.engine.scheduler import Trial
from pytest_xcb.engine.search_result import SearchResult
from pytest_xcb.mutants import Mutant
from pytest_xcb.runner.dependences import UNKNOWN, Dependences
from pytest_xcb.runner.lane import Finished
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Job
from pytest_xcb.verdict.results import Failure
from pytest_xcb.verdict.rules import MutantRun


class _Found(msgspec.Struct, frozen=True):
    """A `SearchResult` without the texts of its failures, which a test chose."""

    runs: tuple[MutantRun, ...]
    failures: dict[str, Failure]
    reason: str
    among: str
    """A digest of the tests that took part. Empty for a kill that one test's own runs showed."""
    places: dict[str, Place]
    """Where each test failed, since an edit above may move the line."""


class CachedSearch(RememberingSearch):
    """Gives what an earlier search found, if that still holds."""

    def __init__(
        self,
        clean: CleanRuns,
        runner: Runner,
        among: Collection[str] | None,
        results: Results,
        *,
        observe: bool = True,
    ) -> None:
        super().__init__(clean, runner, among, results.store)
        self._results = results
        taking_part = [test for test in clean.collected if test in self._tests]
        self._among = digest(taking_part, sorted(self._skip), sorted(clean.ignored))
        self._ignored = frozenset(clean.ignored)
        self._observing = observe
        self._read: dict[str, SearchResult | None] = {}

    def search(self, mutant: Mutant, *, confirm: bool = False) -> Trial[SearchResult]:
        if self.known(mutant, confirm=confirm):
            return (yield from super().search(mutant, confirm=confirm))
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
        return finding

    def _cached(self, mutant: Mutant) -> SearchResult | None:
        if mutant.id not in self._read:
            self._read[mutant.id] = self._find(mutant, confirmed=True) or self._find(mutant, confirmed=False)
        return self._read[mutant.id]

    def _find(self, mutant: Mutant, *, confirmed: bool) -> SearchResult | None:
        if (found := self._results.get(self._subject(mutant, confirmed=confirmed), _Found)) is None:
            return None
        if not found.among and not self._ignored.isdisjoint(found.failures):
            return None  # A file that its own runs never load can make the suite skip the killer.
        if any(self._results.was_flaky(test) for run in found.runs for test in run.failed):
            return None
        finding = SearchResult(found.runs, found.failures, found.reason, cached=True)
        if found.among not in ("", self._chosen(mutant, finding)):
            return None
        failures = {
            test: msgspec.structs.replace(f, line=self._results.outline(f.path).line_at(found.places[test]))
            for test, f in found.failures.items()
        }
        return replace(finding, failures=failures)

    def _subject(self, mutant: Mutant, *, confirmed: bool) -> object:
        """A confirmation rests on the whole suite, so it is kept apart from what may outlive it."""
        edit, suite = mutant.edit, self._clean.suite
        text, outline = self._clean.texts[edit.path], self._results.outline(edit.path)
        line, column = text.count("\n", 0, edit.start) + 1, edit.start - text.rfind("\n", 0, edit.start)
        where = (
            edit.path,
            outline.frame,
            outline.body(outline.function_at(line)),
            outline.place_of(line),
            column,
        )
        change = text[edit.start : edit.end], edit.replacement
        return where, change, confirmed, suite.cold, sorted(suite.steady_cases.items())

    def _chosen(self, mutant: Mutant, finding: SearchResult) -> str:
        """The tests that took part. Short runs that found no killer chose theirs by what they reach."""
        if finding.caught_by or finding.confirmed:
            return self._among
        reach = self._clean.reach
        reaching = self.ranking.running(mutant), self.ranking.is_reached(mutant)
        return digest(self._among, reaching, reach and reach.named(reach.opaque))

    def _keep(self, mutant: Mutant, finding: SearchResult, runs: list[tuple[Job, Dependences]]) -> None:
        last = runs[-1][0]
        # Such a kill rests on `pytest TEST` without the mutant, and on the runs after that.
        stands_alone = bool(finding.caught_by) and last.only == finding.caught_by and not last.collect_less
        if self.flaky and not stands_alone:
            return  # Its runs may have left those tests out, which `among` does not say.
        clean = [n for n, (job, _) in enumerate(runs) if stands_alone and not (job.overlay or job.forks_from)]
        used = reduce(or_, (used for _, used in runs[max(clean, default=0) :]))
        failures = {test: Failure(f.kind, path=f.path) for test, f in finding.failures.items()}
        places = {
            test: self._results.outline(f.path).place_of(f.line) for test, f in finding.failures.items()
        }
        among = "" if stands_alone else self._chosen(mutant, finding)
        found = _Found(finding.runs, failures, finding.reason, among, places)
        self._results.put(self._subject(mutant, confirmed=finding.confirmed), found, used)


def _observed(trial: Trial[SearchResult], runs: list[tuple[Job, Dependences]]) -> Trial[SearchResult]:
    """Has each of its runs observed, and adds them to `runs`."""
    finished: list[Finished] = []
    try:
        request = next(trial)
        while True:
            result = yield replace(request, job=replace(request.job, observe=True), listener=finished.append)
            request.listener(done := finished.pop())
            runs.append((request.job, done.used or UNKNOWN))
            request = trial.send(result)
    except StopIteration as end:
        finding: SearchResult = end.value
        return finding
