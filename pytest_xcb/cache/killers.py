"""Tries first the test that last caught a mutant. That only orders tests, so it is never stale."""

from collections.abc import Collection

from pytest_xcb.cache.host import digest
from pytest_xcb.cache.store import LASTING, Store
from pytest_xcb.engine.clean_runs import CleanRuns
from pytest_xcb.engine.kill_search import KillSearch
from pytest_xcb.engine.scheduler import Trial
from pytest_xcb.engine.search_result import SearchResult
from pytest_xcb.mutants import Mutant
from pytest_xcb.runner.pool import Runner


class RememberingSearch(KillSearch):
    """Keeps each mutant's killer in the store."""

    def __init__(self, clean: CleanRuns, runner: Runner, among: Collection[str] | None, store: Store) -> None:
        super().__init__(clean, runner, among)
        self._store = store

    def search(self, mutant: Mutant, *, confirm: bool = False) -> Trial[SearchResult]:
        key = LASTING + digest("killer", mutant.edit.path, mutant.id)
        if not self.known(mutant, confirm=confirm) and (killer := self._store.get(key, str)):
            self.ranking.try_first(mutant, killer)
        finding = yield from super().search(mutant, confirm=confirm)
        if finding.caught_by and not finding.cached:
            self._store.put(key, finding.caught_by[0])
        return finding
