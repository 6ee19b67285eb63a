"""Shows that the reference tests pass on the correct source and its controls, and catch each fault twice."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import msgspec

from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.contracts.suites import reference_suite
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import judging as codes
from pytest_xcb.disguise import LEVELS
from pytest_xcb.engine.baseline import TrialStep, run_baseline
from pytest_xcb.engine.blind import WholeRuns
from pytest_xcb.engine.explanation import explain
from pytest_xcb.engine.scheduler import Trial, drive
from pytest_xcb.engine.variants import Variants, fresh_seed
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import HASH_SEEDS, Job, TimeLimits
from pytest_xcb.verdict.facts import Demonstrated
from pytest_xcb.verdict.results import Run
from pytest_xcb.verdict.rules import RULES, FaultVerdict, judge_fault, judge_faults, judge_soundness


@dataclass(frozen=True)
class Demonstration:
    """What the reference tests made of each fault that counts."""

    fact: Demonstrated
    verdicts: tuple[FaultVerdict, ...]

    def require_every_fault(self) -> None:
        if failed := [verdict for verdict in self.verdicts if verdict.outcome != "caught"]:
            subjects = [f"{v.id}: {v.outcome}" + (f" ({v.reason})" if v.reason else "") for v in failed]
            raise codes.FAULT_NOT_DEMONSTRATED.error(*subjects)


def variants_of(contract: LoadedContract, levels: Mapping[str, str], seed: str) -> Variants:
    faults = {fault.id: fault.edits for fault in contract.faults}
    counted = [fault.id for fault in contract.faults if not fault.open]
    has_service = bool(contract.tree.settings.services)
    return Variants(contract.sources, faults, counted, levels, seed, has_service=has_service)


def demonstrate(
    contract: LoadedContract,
    runner: Runner,
    progress: Callable[[int, int], None] = lambda done, total: None,
    dispensable: Collection[str] = (),
    on_verdict: Callable[[FaultVerdict], None] | None = None,
) -> Demonstration:
    """`progress` is told how many faults are done, of how many. A `dispensable` fault that times out is left
    at that, and is not given the full limit. `on_verdict` is for a caller that may not wait for the end."""
    seed = fresh_seed()
    variants = variants_of(contract, dict.fromkeys(contract.sources, LEVELS[0]), seed)
    if not contract.reference_tests:
        fact = Demonstrated((), dict(variants.levels), variants.controls, seed=seed, rules=RULES)
        return Demonstration(fact, ())

    others = [
        TrialStep("reordered", Job(seed=1, reverse=True, to_end=True)),
        *map(variants.control, range(len(variants.controls))),
    ]
    baseline = run_baseline(runner, reference_suite(contract), Job(), others, against_cold=True)
    suite, (reordered, *controls) = baseline.suite, baseline.others
    try:
        _require_passing(contract, baseline.correct)
    except XcbError as error:
        earlier = [run.result for run in baseline.correct]
        raise error.showing(explain(runner, suite, earlier, lookups=True)) from None
    runs = [*baseline.correct, *controls]
    dropped: list[str] = []
    if judge_soundness(runs).problem:

        def tried(levels: Mapping[str, str]) -> list[Run]:
            steps = list(map(variants_of(contract, levels, seed).control, range(len(variants.controls))))
            results = runner.run(suite, [step.job for step in steps])
            return [*baseline.correct, *(s.as_run(suite, r) for s, r in zip(steps, results, strict=True))]

        variants = variants_of(contract, {p: _level_for(p, tried, dropped) for p in contract.sources}, seed)
        runs = tried(variants.levels)
        if problem := judge_soundness(runs).problem:
            raise codes.NO_CONTROL.error(*contract.sources, detail="\n".join(problem.subjects[:5]))

    soundness = judge_soundness(runs)
    limits = TimeLimits.calibrated(runner.limits, [run.result for run in runs])
    whole = WholeRuns(suite, limits, judge_soundness([reordered]).sound)

    def trial(number: int, fault: str) -> Trial[FaultVerdict]:
        made, patient = [], fault not in dispensable
        for turn in range(len(HASH_SEEDS)):
            step = variants.step("fault", (number + turn) % len(HASH_SEEDS), fault)
            made.append((yield from whole.run(step, patient=patient)))
        if judge_fault(fault, made, soundness).caught_by:
            step = variants.step("undisguised", number % len(HASH_SEEDS), fault)
            made.append((yield from whole.run(step, patient=patient)))
        runs.extend(map(_without_passes, made))
        return judge_faults([fault], made, soundness)[0]

    faults = [fault.id for fault in contract.faults if not fault.open]
    verdicts = {}
    for verdict in drive(runner, map(trial, range(len(faults)), faults), ahead=1 if on_verdict else 4):
        verdicts[verdict.id] = verdict
        if on_verdict:
            on_verdict(verdict)
        progress(len(verdicts), len(faults))
    shown = dict(variants.levels), variants.controls, tuple(dropped), seed, variants.rechecks
    fact = Demonstrated(
        tuple(runs), *shown, rules=RULES, ends_cleanly=reordered.result.ending == "complete", cold=suite.cold
    )
    return Demonstration(fact, tuple(verdicts[fault] for fault in faults))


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
