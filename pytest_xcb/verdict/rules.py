"""Sound tests, and the outcome of a fault or a mutant."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Literal

import msgspec

from pytest_xcb.diagnostics import Code, Diagnostic
from pytest_xcb.diagnostics import judging as codes
from pytest_xcb.verdict.results import Ending, Run, RunResult

Outcome = Literal["caught", "missed", "unstable", "inconclusive", "not_run"]

RULES = 2
"""The version of these rules. Under 1, a fault that changed any test's id was inconclusive, and none ran
on its own bytes. A stored attempt is judged again under the rules that it was made by."""


class Soundness(msgspec.Struct, frozen=True):
    """What the runs on the correct source and the controls say of each test."""

    collected: tuple[str, ...] = ()
    sound: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    unsound: dict[str, str] = {}
    """The diagnostic code of each unsound test."""
    problem: Diagnostic | None = None
    """The first reason why the suite as a whole cannot qualify."""


class MutantRun(msgspec.Struct, frozen=True, omit_defaults=True):
    """One run of a mutant or a fault, cut down to what its outcome depends on."""

    ending: Ending
    hash_seed: int
    ran: int = 0
    failed: tuple[str, ...] = ()
    evaded: tuple[str, ...] = ()
    """Tests that had to pass for it to be missed, and were skipped, xfailed, missing or left out."""
    overran: tuple[str, ...] = ()
    """Tests that a limit stopped where that does not count as a failure."""
    differs: tuple[str, ...] = ()
    """Tests with another status in the other run."""
    whole: bool = False
    """The whole suite passed with this mutant alone, up to pytest's real end."""


class FaultVerdict(msgspec.Struct, frozen=True):
    """One fault's outcome, and the tests that decided it."""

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
    "session_failed": "the session failed after its tests",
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


def observe(runs: Sequence[tuple[int, RunResult]], sound: Sequence[str] | None = None) -> list[MutantRun]:
    """Each result, given with its hash seed, as the judge needs it.

    With `sound` they are a contract's whole runs: each of those tests must pass, and the full limit counts.
    """

    def status(result: RunResult, test: str) -> str | None:
        failure = result.tests[test].failure if test in result.tests else None
        if failure and (failure.is_overrun if sound is None else failure.early):
            return "overran"
        return _status(result, test)

    tests = list(dict.fromkeys(t for _, result in runs for t in result.tests)) if sound is None else sound
    each = [{test: status(result, test) for test in tests} for _, result in runs]
    unknown = {"overran", None} if sound is None else {"overran"}
    differs = tuple(test for test in tests if len({found[test] for found in each} - unknown) > 1)
    return [
        MutantRun(
            result.ending,
            seed,
            len(result.tests),
            failed=tuple(test for test in tests if found[test] == "failed"),
            evaded=tuple(t for t in sound or () if found[t] not in ("passed", "failed", "overran")),
            overran=tuple(test for test in tests if found[test] == "overran"),
            differs=differs,
        )
        for (seed, result), found in zip(runs, each, strict=True)
    ]


def judge_runs(runs: Sequence[MutantRun]) -> tuple[Outcome, tuple[str, ...]]:
    """The outcome, and the tests that caught it. A failure counts only when a named test repeats it."""
    if any(run.ending != "complete" for run in runs):
        return "inconclusive", ()
    if any(run.differs for run in runs):
        return "unstable", ()
    if len(runs) > 1 and all(run.failed for run in runs):
        # After one test has hung for the full limit the others get less, and each run has its own first.
        repeated = tuple(t for t in runs[0].failed if all(t in (*run.failed, *run.overran) for run in runs))
        if repeated:
            return "caught", repeated
    if any(run.overran for run in runs):
        return "inconclusive", ()
    if any(run.failed for run in runs):
        return "unstable", ()
    return ("inconclusive" if any(run.evaded for run in runs) else "missed"), ()


def judge_fault(fault: str, runs: Sequence[Run], soundness: Soundness, rules: int = RULES) -> FaultVerdict:
    """A fault's outcome, from the statuses of the sound tests in its two runs."""
    if len(runs) != 2 or runs[0].hash_seed == runs[1].hash_seed or runs[0].digest != runs[1].digest:
        return FaultVerdict(fault, "not_run")
    observed = observe([(run.hash_seed, run.result) for run in runs], soundness.sound)
    outcome, caught_by = judge_runs(observed)
    if outcome == "caught" and rules > 1 and all(_ran_every_test(run.result) for run in runs):
        return FaultVerdict(fault, outcome, caught_by)
    if overran := tuple(dict.fromkeys(test for run in observed for test in run.overran)):
        return FaultVerdict(fault, "inconclusive", suspects=overran, reason="timed out")
    if flawed := _flawed(fault, [run.result for run in runs], soundness):
        return flawed
    if not soundness.sound:
        return FaultVerdict(fault, "inconclusive", reason="no test is sound")
    if outcome == "unstable":
        return FaultVerdict(fault, outcome, suspects=observed[0].differs, reason="the two runs disagree")
    if outcome == "inconclusive":
        return FaultVerdict(fault, outcome, suspects=observed[0].evaded, reason="tests skipped or xfailed")
    return FaultVerdict(fault, outcome, caught_by)


def judge_faults(
    faults: Collection[str],
    runs: Sequence[Run],
    soundness: Soundness,
    rechecks: Sequence[str] = (),
    rules: int = RULES,
) -> tuple[FaultVerdict, ...]:
    """`rechecks` names a fault once for each recheck that it is due."""
    made: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for run in runs:
        made[run.purpose, run.variant].append(run)

    def judged(fault: str) -> FaultVerdict:
        verdict = judge_fault(fault, made["fault", fault], soundness, rules)
        lacks_own_bytes = rules > 1 and verdict.caught_by and not made["undisguised", fault]
        if lacks_own_bytes or len(made["recheck", fault]) != rechecks.count(fault):
            return FaultVerdict(fault, "not_run")
        verdict = _repeated(verdict, made["recheck", fault], soundness, rules, "a recheck disagrees")
        return _repeated(
            verdict, made["undisguised", fault], soundness, rules, "it passes on the fault's own bytes"
        )

    return tuple(map(judged, faults))


def _repeated(
    verdict: FaultVerdict, runs: Sequence[Run], soundness: Soundness, rules: int, otherwise: str
) -> FaultVerdict:
    """A catch stands for the tests that fail in each of these further runs. Nothing is ever raised."""
    if verdict.outcome != "caught":
        return verdict
    observed = [observe([(run.hash_seed, run.result)], verdict.caught_by)[0] for run in runs]
    repeated = tuple(test for test in verdict.caught_by if all(test in run.failed for run in observed))
    if not (repeated and rules > 1 and all(_ran_every_test(run.result) for run in runs)):
        if flawed := _flawed(verdict.id, [run.result for run in runs], soundness):
            return flawed
        if not repeated:
            return FaultVerdict(verdict.id, "unstable", suspects=verdict.caught_by, reason=otherwise)
    return FaultVerdict(verdict.id, "caught", caught_by=repeated)


def _ran_every_test(result: RunResult) -> bool:
    return not _flaw(result, result.collected)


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
        if result.ending == "session_failed" and expected:  # With no test, pytest exits with 5.
            return codes.SESSION_FAILS.about(detail=result.error)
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
