"""A scan's results. They become receipts as they come, so that a killed scan loses none."""

from collections.abc import Sequence

from msgspec.structs import replace

from pytest_xcb.diagnostics.judging import TEST_UNSTABLE
from pytest_xcb.engine.clean_runs import CleanRuns
from pytest_xcb.engine.kill_search import KillSearch
from pytest_xcb.mutants import Mutant
from pytest_xcb.receipts import Recorder
from pytest_xcb.runner.lookups import HiddenLookup
from pytest_xcb.scan.unsound import rests_on, withheld
from pytest_xcb.verdict.scan import MutantJudged, MutantsWithdrawn, ScanStarted


class ResultLog:
    """The results so far, and receipts that equal them. A mutant's later receipt replaces its earlier one."""

    def __init__(self, recorder: Recorder) -> None:
        self.results: dict[str, MutantJudged] = {}
        self.unsound: dict[str, str] = {}
        """The tests that are left out, each with its diagnostic code."""
        self._recorder = recorder
        self._written: dict[str, MutantJudged] = {}
        self._started: ScanStarted | None = None
        self._mutants: dict[str, Mutant] = {}
        self._sound: Sequence[str] = ()
        self._hidden: Sequence[HiddenLookup] = ()
        self._search: KillSearch | None = None

    @property
    def flaky_tests(self) -> list[str]:
        return [test for test, code in self.unsound.items() if code == TEST_UNSTABLE.name]

    def expect(self, mutants: Sequence[Mutant], clean: CleanRuns, search: KillSearch) -> None:
        self._mutants, self._sound, self._search = {m.id: m for m in mutants}, clean.sound, search
        self._hidden = clean.hidden
        self.unsound |= dict(clean.unsound) | dict.fromkeys(sorted(search.flaky), TEST_UNSTABLE.name)

    def start(self, started: ScanStarted) -> None:
        """Records it with the tests that now take part, unless that is on record already."""
        tests = sum(test not in self.unsound for test in self._sound)
        if (started := replace(started, tests=tests, unsound=dict(self.unsound))) != self._started:
            self._started = started
            self._recorder.record(started)

    def add(self, result: MutantJudged) -> MutantJudged:
        """Returns it as it is reported."""
        self.results[result.id] = result
        self._note_flaky_tests()
        if reported := self._reported(result):
            self._write(reported)
        return reported or result

    def drop_void(self) -> list[Mutant]:
        """Drops the results that rest on a flaky test, and returns their mutants."""
        self._note_flaky_tests()
        reported = self._all_reported()
        void = [mutant for id, mutant in self._mutants.items() if id in self.results and id not in reported]
        for mutant in void:
            del self.results[mutant.id]
        return void

    def settle(self) -> None:
        """Leaves the results, and their receipts, as they are reported."""
        self._note_flaky_tests()
        self.results = self._all_reported()
        self._write_all(self.results)

    def _note_flaky_tests(self) -> None:
        """At once, so that a killed scan has no receipt that rests on one."""
        if self._search and self._started and not self._search.flaky <= self.unsound.keys():
            self.unsound |= dict.fromkeys(sorted(self._search.flaky), TEST_UNSTABLE.name)
            self.start(self._started)
            self._write_all(self._all_reported())

    def _reported(self, result: MutantJudged) -> MutantJudged | None:
        assert self._search is not None
        if rests_on(result, self._search.flaky):
            return None
        return withheld(result, self._mutants[result.id], self._search, self.unsound, self._hidden)

    def _all_reported(self) -> dict[str, MutantJudged]:
        reported = (self._reported(self.results[id]) for id in self._mutants if id in self.results)
        return {result.id: result for result in reported if result}

    def _write(self, result: MutantJudged) -> None:
        if self._written.get(result.id) != result:
            self._written[result.id] = result
            self._recorder.record(result)

    def _write_all(self, wanted: dict[str, MutantJudged]) -> None:
        if withdrawn := tuple(id for id in self._written if id not in wanted):
            self._recorder.record(MutantsWithdrawn(withdrawn))
        for result in wanted.values():
            self._write(result)
        self._written = dict(wanted)
