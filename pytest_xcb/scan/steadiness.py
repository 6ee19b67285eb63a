"""More runs on the unchanged source, for tests on which much depends."""

from collections import Counter
from collections.abc import Collection

from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import HASH_SEEDS, Job
from pytest_xcb.scan.survey import Survey
from pytest_xcb.scan.suspects import files_of


def failure_counts(runner: Runner, survey: Survey, tests: Collection[str], runs: int) -> Counter[str]:
    """In how many runs each of these tests does not pass, with no other test beside them."""
    ordered = tuple(test for test in survey.sound if test in tests)
    jobs = [
        Job(
            seed=number % len(HASH_SEEDS),
            allowances=survey.allowances,
            first=ordered,
            only_first=True,
            also_import=files_of(survey.collected),
            warmth=survey.warmth,
        )
        for number in range(runs if ordered else 0)
    ]
    results = runner.run(survey.suite, jobs)
    return Counter(
        test for result in results for test, case in result.tests.items() if case.status != "passed"
    )


def flaky_among(runner: Runner, survey: Survey, tests: Collection[str], runs: int) -> set[str]:
    """One that never passes here needs another test before it, and is not flaky for that."""
    return {test for test, count in failure_counts(runner, survey, tests, runs).items() if count < runs}
