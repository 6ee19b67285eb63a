"""Shows that the reference tests pass on the correct source and its controls, and catch each fault twice."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import msgspec

from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.contracts.trial import (
    CONTROLS,
    Variants,
    correct_steps,
    fault_steps,
    fresh_seed,
    perform,
    reference_suite,
)
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import judging as codes
from pytest_xcb.disguise import LEVELS
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import TimeLimits
from pytest_xcb.verdict.facts import Demonstrated
from pytest_xcb.verdict.results import Run
from pytest_xcb.verdict.rules import FaultVerdict, judge_fault, judge_soundness


@dataclass(frozen=True)
class Demonstration:
    fact: Demonstrated
    verdicts: tuple[FaultVerdict, ...]

    def require_every_fault(self) -> None:
        if failed := [verdict for verdict in self.verdicts if verdict.outcome != "caught"]:
            subjects = [f"{v.id}: {v.outcome}" + (f" ({v.reason})" if v.reason else "") for v in failed]
            raise codes.FAULT_NOT_DEMONSTRATED.error(*subjects)


def demonstrate(
    contract: LoadedContract, runner: Runner, progress: Callable[[int, int], None] = lambda done, total: None
) -> Demonstration:
    """`progress` hears how many faults are done, of how many."""
    seed = fresh_seed()
    variants = Variants(contract, dict.fromkeys(contract.sources, LEVELS[0]), seed)
    if not contract.reference_tests:
        return Demonstration(Demonstrated((), dict(variants.levels), variants.controls, seed=seed), ())

    suite = reference_suite(contract)
    runner.while_starting(suite, variants.made_ahead())
    runs = list(perform(runner, suite, variants, [*correct_steps(), *map(variants.control, range(CONTROLS))]))
    correct = [run for run in runs if run.purpose == "correct"]
    _require_passing(contract, correct)
    dropped: list[str] = []
    if judge_soundness(runs).problem:

        def tried(levels: Mapping[str, str]) -> list[Run]:
            trying = Variants(contract, levels, seed)
            return [*correct, *perform(runner, suite, trying, map(trying.control, range(CONTROLS)))]

        variants = Variants(
            contract, {path: _level_for(path, tried, dropped) for path in contract.sources}, seed
        )
        runs = tried(variants.levels)
        if problem := judge_soundness(runs).problem:
            raise codes.NO_CONTROL.error(*contract.sources, detail="\n".join(problem.subjects[:5]))

    soundness = judge_soundness(runs)
    allowances = TimeLimits.calibrated(runner.limits, [run.result for run in runs])
    faults = [fault for fault in contract.faults if not fault.open]
    verdicts = []
    stream = perform(runner, suite, variants, fault_steps(faults), allowances)
    for pair in zip(stream, stream, strict=True):
        verdicts.append(judge_fault(pair[0].variant, pair, soundness))
        runs += map(_without_passes, pair)
        progress(len(verdicts), len(faults))
    rechecks = tuple(fault.id for fault in variants.rechecks)
    fact = Demonstrated(tuple(runs), dict(variants.levels), variants.controls, tuple(dropped), seed, rechecks)
    return Demonstration(fact, tuple(verdicts))


def _without_passes(run: Run) -> Run:
    """A large reference on thousands of faults would otherwise fill the receipt with passes."""
    tests = {test: case for test, case in run.result.tests.items() if case.status != "passed"}
    return msgspec.structs.replace(run, result=msgspec.structs.replace(run.result, tests=tests, collected=()))


def _require_passing(contract: LoadedContract, correct: Sequence[Run]) -> None:
    problem = judge_soundness(correct).problem
    if problem is None:
        return
    if problem.code == codes.SOURCE_NOT_IMPORTED.name:
        raise XcbError(problem)
    detail = "None of them runs." if problem.code == codes.CANDIDATE_NO_TESTS.name else _first_error(correct)
    raise codes.REFERENCE_FAILED.error(*(problem.subjects or contract.reference_tests), detail=detail)


def _first_error(runs: Sequence[Run]) -> str:
    errors = [run.result.error for run in runs]
    errors += [case.failure.message for run in runs for case in run.result.tests.values() if case.failure]
    return next((error.splitlines()[0] for error in errors if error), "Their runs disagree.")


def _level_for(path: str, tried: Callable[[Mapping[str, str]], list[Run]], dropped: list[str]) -> str:
    """The strongest rewriting of one file under which the reference tests hold.

    A level that fails under one seed is dropped whole: it could break a fault's disguise too,
    and that would look like a detection.
    """
    failing: tuple[str, ...] = ()
    for level in LEVELS:
        problem = judge_soundness(tried({path: level})).problem
        if problem is None:
            return level
        dropped.append(f"{path}: {level}")
        failing = problem.subjects
    raise codes.NO_CONTROL.error(path, detail="\n".join(failing[:5]))
