"""The policy for contracts: whole runs, none of which can tell whether its source holds a fault."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, takewhile, zip_longest

import msgspec

from pytest_xcb.engine import variants as texts
from pytest_xcb.engine.baseline import TrialStep, run_baseline
from pytest_xcb.engine.scheduler import NeededRun, Trial, drive
from pytest_xcb.engine.variants import Variants
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import HASH_SEEDS, Job, Suite, TimeLimits
from pytest_xcb.verdict.results import Purpose, Run, RunResult

_SHUFFLED_TOGETHER = 16
"""So few that a disguise is still cached when its second run comes."""

_Planned = tuple[Purpose, int, str, int]
"""The arguments of `Variants.step`."""


@dataclass(frozen=True)
class WholeRuns:
    """Runs a suite under limits that fit its tests, and under the full limit where the verdict needs it."""

    suite: Suite
    limits: TimeLimits
    independent: Collection[str]
    """Tests that need no other before them, so that they still count in the process after an overrun."""

    def run(self, step: TrialStep, *, patient: bool = True) -> Trial[Run]:
        """Without `patient`, a run that only times out is left at that."""
        job = replace(step.job, limits=self.limits)
        result = yield NeededRun(self.suite, job)
        if self._only_timed_out(result):
            result = (yield NeededRun(self.suite, replace(job, patient=True))) if patient else _cut(result)
        return step.as_run(self.suite, result)

    def _only_timed_out(self, result: RunResult) -> bool:
        failures = {test: case.failure for test, case in result.tests.items() if case.failure}
        before = _cut(result).tests
        return any(failure.early for failure in failures.values()) and not any(
            not failure.early and test in self.limits.tests and (test in before or test in self.independent)
            for test, failure in failures.items()
        )


def _cut(result: RunResult) -> RunResult:
    """Up to the first test that was stopped early."""
    cases = list(result.tests.items())
    kept = len(list(takewhile(lambda named: not (named[1].failure and named[1].failure.early), cases)))
    return msgspec.structs.replace(result, tests=dict(cases[: kept + 1]))


def blind_trial(
    runner: Runner,
    suite: Suite,
    variants: Variants,
    record: Callable[[Run], None],
    *,
    patient: bool = True,
    to_end: bool = False,
) -> Suite:
    """A candidate's runs: the correct source and a control first, the same last, and the faults between.

    Without `patient`, a fault that only times out is left at that. With `to_end`, one run goes on to
    pytest's real end. Returns the suite as it was run.
    """
    baseline = run_baseline(runner, suite, Job(), [variants.control(0)])
    opening = [*baseline.correct, *baseline.others]
    for run in opening:
        record(run)
    # A test that needs another is unsound in the reversed run, and earns nothing.
    passing = {test for test, case in opening[0].result.tests.items() if case.status == "passed"}
    limits = TimeLimits.calibrated(runner.limits, [run.result for run in opening])
    whole = WholeRuns(baseline.suite, limits, passing)
    failing: dict[str, None] = {}

    def make(steps: Iterable[TrialStep]) -> None:
        trials = (whole.run(step, patient=patient or step.variant not in variants.faults) for step in steps)
        for run in drive(runner, trials, ahead=4):
            record(run)
            if run.purpose == "fault" and any(
                run.result.tests[t].failure for t in passing & {*run.result.tests}
            ):
                failing[run.variant] = None

    # With no test to credit, the faults' runs could show nothing.
    make(variants.step(*planned) for planned in _mixed(variants, list(variants.faults) if passing else []))
    make(
        [
            variants.control(len(variants.controls) - 1),
            TrialStep("correct", Job()),
            TrialStep("reordered", Job(seed=1, reverse=True, to_end=to_end)),
        ]
    )
    # A test can recognise these runs, so they come last and can only withdraw a catch.
    make(variants.step("undisguised", n % len(HASH_SEEDS), fault) for n, fault in enumerate(failing))
    return baseline.suite


def _mixed(variants: Variants, faults: Sequence[str]) -> Iterator[_Planned]:
    """Two controls run exactly as faults do: once under each hash seed, in an order drawn for each seed.

    A test that tells a disguise from the original, and finds a way to count runs, must still guess them.
    """
    seeds = range(len(HASH_SEEDS))
    groups: list[list[_Planned]] = [[("fault", seed, fault, 0) for seed in seeds] for fault in faults]
    groups += ([("control", seed, control, 0) for seed in seeds] for control in variants.controls[1:-1])
    for draw, fault in enumerate(variants.rechecks if faults else ()):
        groups.append([("recheck", (draw + 1) % len(seeds), fault, draw)])
    texts.CHANCE.shuffle(groups)
    for start in range(0, len(groups), _SHUFFLED_TOGETHER):
        steps = list(chain.from_iterable(groups[start : start + _SHUFFLED_TOGETHER]))
        texts.CHANCE.shuffle(steps)
        by_seed = [[step for step in steps if step[1] == seed] for seed in seeds]
        yield from filter(None, chain.from_iterable(zip_longest(*by_seed)))
