"""Sound tests and a fault's outcome."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Literal

import msgspec

from pytest_xcb.diagnostics import Code, Diagnostic
from pytest_xcb.diagnostics import judging as codes
from pytest_xcb.verdict.results import Run, RunResult

Outcome = Literal["caught", "missed", "unstable", "inconclusive", "not_run"]


class Soundness(msgspec.Struct, frozen=True):
    """What the runs on the correct source and the controls say of each test."""

    collected: tuple[str, ...] = ()
    sound: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    unsound: dict[str, str] = {}
    """The diagnostic code of each unsound test."""
    problem: Diagnostic | None = None
    """The first reason why the suite as a whole cannot qualify."""


class FaultVerdict(msgspec.Struct, frozen=True):
    id: str
    outcome: Outcome
    caught_by: tuple[str, ...] = ()
    suspects: tuple[str, ...] = ()
    """The tests or files that made the outcome unstable or inconclusive."""
    reason: str = ""


_TEST_PROBLEMS = (
    codes.TEST_FAILS_ON_CORRECT,
    codes.TEST_UNSTABLE,
    codes.TEST_FAILS_ON_CONTROL,
    codes.TEST_ORDER_DEPENDENT,
)
_DISCREDITED = {"tampered": codes.TEST_TAMPERED, "wrong_import": codes.SOURCE_NOT_IMPORTED}
"""Not even a pass counts in a run that ended so."""
_ENDINGS = {
    "collection_failed": "collection failed",
    "crashed": "the process died or exited early",
    "tampered": "a test tampered with the run",
    "wrong_import": "another copy of the source was imported",
}


def judge_soundness(runs: Sequence[Run]) -> Soundness:
    """Sort the tests by every run in `runs` that is not a fault's."""
    clean = [run for run in runs if run.clean]
    if not clean:
        return Soundness()
    collected = clean[0].result.collected
    sound, ignored, unsound = [], [], {}
    for test in dict.fromkeys(test for run in clean for test in run.result.collected):
        statuses = {_status(run.result, test) for run in clean}
        if statuses == {"passed"}:
            sound.append(test)
        elif statuses <= {"skipped", "xfailed"}:
            ignored.append(test)
        else:
            unsound[test] = _why_unsound(test, clean).name
    problem = _run_problem(clean) or _test_problem(unsound)
    if problem is None and not sound:
        problem = codes.CANDIDATE_NO_TESTS.about(*dict.fromkeys(test.split("::")[0] for test in ignored))
    return Soundness(collected, tuple(sound), tuple(ignored), unsound, problem)


def judge_fault(fault: str, runs: Sequence[Run], soundness: Soundness) -> FaultVerdict:
    """A fault's outcome, from the statuses of the sound tests in its two runs."""
    if len(runs) != 2 or runs[0].hash_seed == runs[1].hash_seed or runs[0].digest != runs[1].digest:
        return FaultVerdict(fault, "not_run")
    first, second = results = [run.result for run in runs]
    if flawed := _flawed(fault, results, soundness):
        return flawed
    if not soundness.sound:
        return FaultVerdict(fault, "inconclusive", reason="no test is sound")
    if differing := tuple(test for test in soundness.sound if _status(first, test) != _status(second, test)):
        return FaultVerdict(fault, "unstable", suspects=differing, reason="the two runs disagree")
    if failing := tuple(test for test in soundness.sound if _status(first, test) == "failed"):
        return FaultVerdict(fault, "caught", caught_by=failing)
    if evading := tuple(test for test in soundness.sound if _status(first, test) != "passed"):
        return FaultVerdict(fault, "inconclusive", suspects=evading, reason="tests skipped or xfailed")
    return FaultVerdict(fault, "missed")


def judge_faults(
    faults: Collection[str], runs: Sequence[Run], soundness: Soundness, rechecks: Sequence[str] = ()
) -> tuple[FaultVerdict, ...]:
    """`rechecks` names a fault once for each recheck that it is due."""
    made: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for run in runs:
        made[run.purpose, run.variant].append(run)
    return tuple(
        _rechecked(judge_fault(fault, made["fault", fault], soundness), made["recheck", fault], soundness)
        if len(made["recheck", fault]) == rechecks.count(fault)
        else FaultVerdict(fault, "not_run")
        for fault in faults
    )


def _rechecked(verdict: FaultVerdict, rechecks: Sequence[Run], soundness: Soundness) -> FaultVerdict:
    """A catch stands for the tests that repeat it under every other disguise. Nothing is ever raised."""
    if verdict.outcome != "caught":
        return verdict
    results = [run.result for run in rechecks]
    if flawed := _flawed(verdict.id, results, soundness):
        return flawed
    repeated = tuple(t for t in verdict.caught_by if all(_status(r, t) == "failed" for r in results))
    if repeated:
        return FaultVerdict(verdict.id, "caught", caught_by=repeated)
    return FaultVerdict(verdict.id, "unstable", suspects=verdict.caught_by, reason="a recheck disagrees")


def _flawed(fault: str, results: Sequence[RunResult], soundness: Soundness) -> FaultVerdict | None:
    if flaws := [flaw for result in results if (flaw := _flaw(result, soundness.collected))]:
        suspects = tuple(dict.fromkeys(name for r in results for name in _suspects(r, soundness.collected)))
        return FaultVerdict(fault, "inconclusive", suspects=suspects, reason=flaws[0])
    return None


def _status(result: RunResult, test: str) -> str | None:
    case = result.tests.get(test)
    return case.status if case and result.ending not in _DISCREDITED else None


def _flaw(result: RunResult, collected: Sequence[str]) -> str:
    if result.ending != "complete":
        return _ENDINGS[result.ending]
    if set(result.collected) != set(collected):
        return "other tests were collected than on the correct source"
    if result.tests.keys() != set(collected):
        return "a test has no result"
    return ""


def _suspects(result: RunResult, collected: Sequence[str]) -> list[str]:
    if result.ending != "complete":
        return [result.culprit] if result.culprit else []
    return sorted(set(collected).symmetric_difference(result.tests))


def _why_unsound(test: str, clean: Sequence[Run]) -> Code:
    def statuses(*purposes: str) -> set[str | None]:
        return {_status(run.result, test) for run in clean if run.purpose in purposes}

    for run in clean:
        if run.result.ending in _DISCREDITED:
            return _DISCREDITED[run.result.ending]
        if test not in run.result.tests:
            return codes.TEST_ENDED_RUN if run.result.ending == "crashed" else codes.TESTS_VARY
    if statuses("correct") == {"failed"}:
        return codes.TEST_FAILS_ON_CORRECT
    if len(statuses("correct")) > 1:
        return codes.TEST_UNSTABLE
    if len(statuses("correct", "control")) > 1:
        return codes.TEST_FAILS_ON_CONTROL
    return codes.TEST_ORDER_DEPENDENT


def _run_problem(clean: Sequence[Run]) -> Diagnostic | None:
    expected = set(clean[0].result.collected)
    for run in clean:
        result = run.result
        subjects = [result.culprit] if result.culprit else []
        if result.ending in _DISCREDITED:
            return _DISCREDITED[result.ending].about(*subjects)
        if result.ending == "crashed":
            return codes.TEST_ENDED_RUN.about(*subjects)
        if result.ending == "collection_failed":
            return (codes.CANDIDATE_NOT_COLLECTED if run is clean[0] else codes.TESTS_VARY).about(*subjects)
        if varying := expected.symmetric_difference(result.collected):
            return codes.TESTS_VARY.about(*sorted(varying))
    return None


def _test_problem(unsound: dict[str, str]) -> Diagnostic | None:
    for code in (*_TEST_PROBLEMS, codes.TESTS_VARY):
        if tests := [test for test, name in unsound.items() if name == code.name]:
            return code.about(*tests)
    return None
