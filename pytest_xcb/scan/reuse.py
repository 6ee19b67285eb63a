"""What a scan takes from earlier ones: the cache, and the scan that it resumes."""

from collections.abc import Collection, Mapping

from pytest_xcb.cache.baseline import cached_clean_runs
from pytest_xcb.cache.inputs import SuiteInputs
from pytest_xcb.cache.killers import RememberingSearch
from pytest_xcb.cache.results import Results, can_be_cached
from pytest_xcb.cache.search import CachedSearch
from pytest_xcb.cache.store import Store
from pytest_xcb.diagnostics.judging import TEST_UNSTABLE
from pytest_xcb.diagnostics.scans import SCAN_CHANGED
from pytest_xcb.engine.clean_runs import PLAIN_RUN, CleanRuns, clean_runs
from pytest_xcb.engine.kill_search import KillSearch
from pytest_xcb.engine.search_result import SearchResult
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Suite
from pytest_xcb.verdict.scan import MutantJudged, Scan


class Reuse:
    """Makes a scan's baseline and searches. With neither a store nor a scan to resume, all is run anew."""

    def __init__(self, store: Store | None = None, resumed: Scan | None = None) -> None:
        self._store, self._resumed = store, resumed
        self._inputs: tuple[object, SuiteInputs] | None = None
        self._latest: Results | None = None
        self.digests: dict[str, str] = {}
        """What a scan that resumes this one must have unchanged."""

    def baseline(self, runner: Runner, suite: Suite, texts: Mapping[str, str]) -> CleanRuns:
        inputs = self._inputs_of(runner, suite)
        plain = runner.submit(suite, PLAIN_RUN)  # Every baseline has it, and the digests take a while.
        if results := self._results(runner, suite, inputs):
            return cached_clean_runs(runner, suite, texts, plain, results)
        return clean_runs(runner, suite, texts, plain)

    def search(
        self, runner: Runner, clean: CleanRuns, among: Collection[str] | None, *, observe: bool
    ) -> KillSearch:
        """Without `observe`, as where the runs are on other machines, only the killers are kept."""
        results = self._results(runner, clean.suite, self._inputs_of(runner, clean.suite))
        if results:
            search: KillSearch = CachedSearch(clean, runner, among, results, observe=observe)
        elif self._store:
            search = RememberingSearch(clean, runner, among, self._store)
        else:
            search = KillSearch(clean, runner, among)
        if self._resumed and self._resumed.started:
            search.earlier = {id: _finding(result) for id, result in self._resumed.results.items()}
            unsound = self._resumed.started.unsound
            search.flaky.update(test for test, code in unsound.items() if code == TEST_UNSTABLE.name)
        return search

    def changed_parts(self) -> list[str]:
        """Why no result of the last scan can be reused, if it is for a cause that they all share."""
        return self._latest.changed_parts() if self._latest else []

    def save(self, flaky: Collection[str] = ()) -> None:
        if self._latest:
            self._latest.note_flaky(flaky)
        if self._store:
            self._store.save()

    def distrust(self) -> None:
        """What earlier scans kept may rest on the same conditions, and their baseline would hide it."""
        if self._store:
            self._store.clear()

    def _inputs_of(self, runner: Runner, suite: Suite) -> SuiteInputs:
        """Call it before the first run, so that a file which changes later counts as unknown."""
        if self._inputs is None or self._inputs[0] is not suite.files:
            self._inputs = (
                suite.files,
                SuiteInputs(suite, (runner.mode, runner.limits, runner.sandbox.backend)),
            )
        inputs = self._inputs[1]
        if self._resumed and self._resumed.started and self._resumed.results:
            before = self._resumed.started.inputs
            if changed := [
                name for name, digest in inputs.of_whole_project.items() if before.get(name) != digest
            ]:
                raise SCAN_CHANGED.error(*changed)
        return inputs

    def _results(self, runner: Runner, suite: Suite, inputs: SuiteInputs) -> Results | None:
        self.digests = inputs.of_whole_project
        if self._store and can_be_cached(suite, runner.sandbox.backend):
            self._latest = Results(self._store, inputs)
        return self._latest


def _finding(result: MutantJudged) -> SearchResult:
    failures = dict.fromkeys(result.caught_by[:1], result.failure) if result.failure else {}
    return SearchResult(result.sightings, failures, result.reason, cached=True)
