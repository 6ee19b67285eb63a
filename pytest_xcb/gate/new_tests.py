"""What the tests that a change adds or edits catch, and how."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from pytest_xcb.diagnostics import judging
from pytest_xcb.engine.flakiness import failure_counts
from pytest_xcb.engine.kill_search import KillSearch
from pytest_xcb.engine.scheduler import Trial
from pytest_xcb.engine.search_result import SearchResult
from pytest_xcb.gate.sides import Side
from pytest_xcb.mutants import Mutant
from pytest_xcb.runner.pool import Runner
from pytest_xcb.verdict.results import Failure, function_of
from pytest_xcb.verdict.scan import MutantJudged, NewTest, NewTestFinding

_RUNS, _RUNS_IF_SLOW, _SLOW_SECONDS = 6, 2, 2
_LEAST_SECONDS_FOR_OLD_TESTS = 5
_LAST_CHANCES = 30
_UNSOUND: dict[str, NewTestFinding] = {
    judging.TEST_FAILS_ON_CORRECT.name: "failing",
    judging.TEST_FAILS_ON_CONTROL.name: "fails_controls",
}


class NewTests:
    """The added and edited tests. Those that do not always pass by themselves are left out as flaky."""

    def __init__(
        self,
        runner: Runner,
        side: Side,
        search: KillSearch,
        tests: Sequence[str],
        at_base: Collection[str],
        *,
        thorough: bool,
    ) -> None:
        self._side, self._search, self._all = side, search, tests
        new = set(tests)
        self.sound = [test for test in side.clean.sound if test in new]
        self._old = [test for test in side.clean.sound if test not in new]
        self._functions = set(map(function_of, self.sound))
        runs = _RUNS if side.seconds(new) < _SLOW_SECONDS else _RUNS_IF_SLOW
        failures = failure_counts(runner, side.clean, new, runs)
        # An edited test that always needs an earlier one may have done so before. The whole suite judges it.
        self._edited = new.intersection(at_base)
        dependent = {test for test in self._edited if failures[test] == runs}
        self.sound = [test for test in self.sound if test not in dependent]
        search.flaky.update(failures.keys() - dependent)
        self._seconds_left = (
            float("inf") if thorough else max(_LEAST_SECONDS_FOR_OLD_TESTS, side.seconds(self._old) / 2)
        )
        self._failures: dict[str, dict[str, Failure]] = defaultdict(dict)
        """For each mutant, even one that has no result, how each test that caught it failed."""
        self._asserting: set[str] = set()
        self.passed_over: dict[str, Mutant] = {}
        """The mutants about which there was no time to ask these tests."""

    def catchers(self, mutant: Mutant) -> Trial[SearchResult]:
        """Each new test that can reach the mutant runs, so that each gets its credit."""
        return (yield from self._ask(mutant, self._reaching(mutant, self.sound)))

    def last_chances(self) -> Iterator[Trial[SearchResult]]:
        """For the tests that have proved nothing so far, so that lack of time makes none look weak."""
        chances: Counter[str] = Counter()
        for mutant in self.passed_over.values():
            unproven = [t for t in self.sound if t not in self._asserting and chances[t] < _LAST_CHANCES]
            if unproven and (tests := self._reaching(mutant, unproven)):
                chances.update(tests)
                yield self._ask(mutant, tests)

    def _ask(self, mutant: Mutant, tests: Sequence[str]) -> Trial[SearchResult]:
        finding = yield from self._search.every_catcher(mutant, tests, may_depend=self._edited)
        self._note(mutant, finding)
        return finding

    def _note(self, mutant: Mutant, finding: SearchResult) -> None:
        self._failures[mutant.id] |= finding.failures
        self._asserting.update(test for test, failure in finding.failures.items() if _is_a_check(failure))

    def alone_catch(self, mutant: Mutant, finding: SearchResult) -> Trial[bool | None]:
        """Whether a new test catches it and no old one does. None where the old ones would take too long."""
        self._note(mutant, finding)
        # A case whose id the mutant has changed is known by its function.
        by_new = [
            test
            for test in finding.caught_by
            if test in self.sound or (test not in self._old and function_of(test) in self._functions)
        ]
        if not by_new or not (old := self._reaching(mutant, self._old)):
            return bool(by_new)
        if mutant.id in self.passed_over or self._side.seconds(old) > self._seconds_left:
            return None
        self._seconds_left -= self._side.seconds(old)
        result = yield from self._search.run_with(mutant, old)
        self._seconds_left += self._side.seconds(set(old).difference(result.tests))
        return result.ending == "complete" and not any(case.failure for case in result.tests.values())

    def _reaching(self, mutant: Mutant, tests: Sequence[str]) -> Sequence[str]:
        ranking, reach = self._search.ranking, self._side.reach
        if ranking.at_import(mutant):
            return tests
        running = {*ranking.running(mutant), *reach.named(reach.opaque)}
        return [test for test in tests if test in running]

    def summary(self, results: Mapping[str, MutantJudged], unsound: Mapping[str, str]) -> tuple[NewTest, ...]:
        known, first_cases = (
            set(self._side.clean.collected),
            {function_of(t): t for t in reversed(self.sound)},
        )
        caught, newly, asserted, undecided = (Counter[str | None]() for _ in range(4))
        for id, failures in self._failures.items():
            is_new = results[id].newly_caught if id in results else None
            for case in {*failures, *(results[id].caught_by if id in results else ())}:
                test = case if case in known else first_cases.get(function_of(case))
                caught[test] += 1
                newly[test] += is_new is True
                undecided[test] += is_new is None
                asserted[test] += case in failures and _is_a_check(failures[case])

        def finding(test: str) -> NewTestFinding:
            if test in unsound:
                return _UNSOUND.get(unsound[test], "unstable")
            if not caught[test]:
                return "catches_nothing"
            if self._side.inventory.asserts_nothing(test):
                return "asserts_nothing"
            if not asserted[test]:
                return "only_crashes"
            if newly[test]:
                return "adds_detections"
            return "catches_faults" if undecided[test] or self.passed_over else "redundant"

        return tuple(
            NewTest(test, finding(test), caught[test], newly[test], asserted[test]) for test in self._all
        )


def _is_a_check(failure: Failure) -> bool:
    """`subprocess.run(..., check=True)` is how a test asserts in another process."""
    return failure.kind == "assertion" or "CalledProcessError" in failure.message.partition(":")[0]
