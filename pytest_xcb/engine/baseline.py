"""A suite's first runs with no fault, which settle how it is to be run and which tests can be trusted."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace

from pytest_xcb.runner.lane import Finished
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import HASH_SEEDS, Job, Suite
from pytest_xcb.verdict.results import Purpose, Run, RunResult, function_of


@dataclass(frozen=True)
class TrialStep:
    """A run to make, and what it is for."""

    purpose: Purpose
    job: Job
    variant: str = ""

    def as_run(self, suite: Suite, result: RunResult) -> Run:
        digest = hashlib.sha256()
        for path in sorted(suite.sources):
            data = self.job.overlay.get(path, suite.files[path])
            digest.update(f"{path}\0{len(data)}\0".encode() + data)
        return Run(self.purpose, HASH_SEEDS[self.job.seed], result, self.variant, digest.hexdigest())


@dataclass(frozen=True)
class Baseline:
    """The runs on the correct source, and those of the steps that were asked for beside them."""

    suite: Suite
    """As later runs must have it: cold if a fork differs, and with names for the ids that vary."""
    correct: list[Run]
    others: list[Run]
    finished: list[Finished]
    """Of `others`, for what they measured."""
    first: Finished


def run_baseline(
    runner: Runner,
    suite: Suite,
    job: Job,
    others: Sequence[TrialStep] = (),
    *,
    against_cold: bool = False,
    begun: Future[Finished] | None = None,
) -> Baseline:
    """`job` under each hash seed. With `against_cold`, the first of them is a new process.

    Only the first has its lookups recorded. It is `begun`, if the caller has submitted it already.
    """
    against_cold = against_cold and not suite.cold and runner.mode != "cold"
    unrecorded = replace(job, lookups=False)
    steps = [
        TrialStep("correct", replace(job, seed=0, cold=against_cold)),
        TrialStep("correct", replace(unrecorded, seed=1)),
    ]
    futures = [begun or runner.submit(suite, steps[0].job)]
    futures += (runner.submit(suite, step.job) for step in (steps[1], *others))
    finished = [future.result() for future in futures]
    first = finished[0]
    if job.lookups and statuses(first.result) != statuses(finished[1].result):
        # A recorded call is slower, and a signal can interrupt it. That must not count against a test.
        finished[0] = runner.submit(suite, replace(steps[0].job, lookups=False)).result()
    runs = [step.as_run(suite, done.result) for step, done in zip((*steps, *others), finished, strict=True)]
    results = [run.result for run in runs]
    if not suite.steady_cases and (steady := _steady_cases(results)):
        return run_baseline(
            runner, replace(suite, steady_cases=steady), job, others, against_cold=against_cold
        )
    correct = runs[:2]
    if against_cold and (cold := statuses(results[0])) != (forked := statuses(results[1])):
        step = TrialStep("correct", replace(unrecorded, seed=1, cold=True))
        correct.append(step.as_run(suite, runner.run(suite, [step.job])[0]))
        again = statuses(correct[-1].result)
        functions = set(map(function_of, forked))
        # Which cases a function has may be left to chance.
        compared = [test for test in cold if test in forked or function_of(test) not in functions]
        compared += forked if cold.keys() == again.keys() and cold.keys() < forked.keys() else ()
        if any(cold.get(test) == again.get(test) != forked.get(test) for test in compared):
            return run_baseline(runner, replace(suite, cold=True), job, others)
    return Baseline(suite, correct, runs[2:], finished[2:], first)


def statuses(result: RunResult) -> dict[str, str]:
    """Each test's, and under the empty name how the run ended."""
    return {"": result.ending} | {test: case.status for test, case in result.tests.items()}


def _steady_cases(results: Sequence[RunResult]) -> dict[str, tuple[str, ...]]:
    """The functions that have as many cases in every run but not the same ids, with the ids that stay."""
    complete = [result for result in results if result.ending == "complete"]
    cases: dict[str, list[set[str]]] = defaultdict(lambda: [set() for _ in complete])
    for number, result in enumerate(complete):
        for test in result.collected:
            cases[function_of(test)][number].add(test)
    return {
        function: tuple(sorted(steady))
        for function, each in cases.items()
        if len(set(map(len, each))) == 1 and (steady := set.intersection(*each)) != each[0]
    }
