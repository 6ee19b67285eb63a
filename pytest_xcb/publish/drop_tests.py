"""`--sound-only` and `--minimal`: drop tests, and have what is left judged as a new attempt."""

from collections.abc import Callable, Mapping

from pytest_xcb.diagnostics import XcbError, judging
from pytest_xcb.diagnostics import publishing as codes
from pytest_xcb.reporting.document import verdict_of
from pytest_xcb.source.pruning import prune
from pytest_xcb.verdict.facts import Attempt, Verdict

_ROUNDS = 5
"""A test that ends its process hides all those after it, so one round may not find every bad test."""
_ONLY_MISSES = {
    code.name
    for code in (
        judging.FAULT_MISSED,
        judging.FAULT_UNSTABLE,
        judging.FAULT_INCONCLUSIVE,
        judging.NOTHING_CAUGHT,
    )
}


def drop_tests(
    original: Attempt, judge: Callable[[Mapping[str, str]], Attempt], *, minimal: bool
) -> tuple[Attempt, list[str]]:
    """The last new attempt, whose every test is sound or skipped, and the tests that were dropped."""
    attempt, dropped = original, []
    for _ in range(_ROUNDS):
        before = verdict_of(attempt)
        unwanted = _unwanted(attempt, minimal=minimal)
        if attempt is original and minimal:
            unwanted += before.soundness.ignored
        elif attempt is not original and not unwanted:
            break
        files = prune(attempt.candidate or {}, before.soundness.collected, set(unwanted))
        if not files:
            raise codes.PUBLISH_NOTHING_LEFT.error(*unwanted)
        attempt = judge(files)
        dropped += unwanted
        after = verdict_of(attempt)
        if after.diagnostic and (
            after.setup_error or after.diagnostic.cause in ("drift", "host", "interrupted")
        ):
            raise XcbError(after.diagnostic)
        if minimal and (lost := [fault for fault in misses(after) if fault in _catchers(before)]):
            raise codes.PUBLISH_DETECTIONS_LOST.error(*lost)
    problem = verdict_of(attempt).diagnostic
    if problem and problem.code not in _ONLY_MISSES:
        raise codes.PUBLISH_STILL_UNSOUND.error(
            *problem.subjects, detail=f"{problem.code}: {problem.message}"
        )
    return attempt, dropped


def misses(verdict: Verdict) -> dict[str, str]:
    """The outcome of each fault that was not caught, open ones too."""
    return {f.id: f.outcome for f in (*verdict.faults, *verdict.open_faults) if f.outcome != "caught"}


def _unwanted(attempt: Attempt, *, minimal: bool) -> list[str]:
    broken = [
        run.result
        for run in attempt.runs
        if run.result.ending == "tampered" or (run.clean and run.result.ending != "complete")
    ]
    if broken:  # The tests that never got to run are not to blame.
        return list(dict.fromkeys(result.culprit for result in broken if result.culprit))
    verdict = verdict_of(attempt)
    unwanted = list(verdict.soundness.unsound)
    if minimal and "not_run" not in misses(verdict).values():
        needed = _cover(verdict)
        unwanted += [test for test in verdict.soundness.sound if test not in needed]
    return unwanted


def _catchers(verdict: Verdict) -> dict[str, set[str]]:
    return {f.id: set(f.caught_by) for f in (*verdict.faults, *verdict.open_faults) if f.outcome == "caught"}


def _cover(verdict: Verdict) -> set[str]:
    """Tests that catch all that was caught, none of them spare. Greedy, so not always the fewest."""
    catchers = list(_catchers(verdict).values())
    chosen: list[str] = []
    remaining = catchers
    while remaining:
        chosen.append(
            max(verdict.soundness.sound, key=lambda test: sum(test in tests for tests in remaining))
        )
        remaining = [tests for tests in remaining if chosen[-1] not in tests]
    needed = set(chosen)
    for test in chosen:
        if all(tests & (needed - {test}) for tests in catchers):
            needed.remove(test)
    return needed
