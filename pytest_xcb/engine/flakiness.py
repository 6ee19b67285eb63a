"""More runs on the unchanged source, for tests on which much depends."""

from collections import Counter
from collections.abc import Collection

from pytest_xcb.engine.clean_runs import CleanRuns
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import HASH_SEEDS, Job


def failure_counts(runner: Runner, clean: CleanRuns, tests: Collection[str], runs: int) -> Counter[str]:
    """In how many runs each of these tests does not pass, with no other test beside them."""
    only = tuple(test for test in clean.sound if test in tests)
    jobs = [
        Job({}, number % len(HASH_SEEDS), clean.limits, only=only) for number in range(runs if only else 0)
    ]
    results = runner.run(clean.suite, jobs)
    return Counter(
        test for result in results for test, case in result.tests.items() if case.status != "passed"
    )


def flaky_among(runner: Runner, clean: CleanRuns, tests: Collection[str], runs: int) -> set[str]:
    """The tests that pass in some of these runs and fail in others.

    One that always fails alone depends on an earlier test, so it is not among them.
    """
    return {test for test, count in failure_counts(runner, clean, tests, runs).items() if count < runs}
