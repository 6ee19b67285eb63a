"""Whether an attempt is qualified, and what it adds to each figure."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

import msgspec

from pytest_xcb.diagnostics import Diagnostic
from pytest_xcb.diagnostics import judging as codes
from pytest_xcb.verdict.facts import ROLES, Attempt, Inputs, Verdict
from pytest_xcb.verdict.rules import RULES, FaultVerdict, Soundness, judge_faults, judge_soundness

CORRECT_RUNS = 3
"""Two before the faults and one after the last."""


def judge(attempt: Attempt) -> Verdict:
    """Derive the verdict from the facts alone. A missing fact can only lower it."""
    stopped = attempt.ended.stopped if attempt.ended else codes.INTERRUPTED.about()
    inputs = attempt.inputs
    if inputs is None or not (attempt.opened or attempt.launches or attempt.runs):
        diagnostic = stopped or codes.INTERRUPTED.about()
        return Verdict(False, False, True, diagnostic, 0, 0, 0, 0, Soundness(), (), ())

    soundness = judge_soundness(attempt.runs)
    vetted = _had_every_clean_run(attempt)
    # Until every control has run, no test is known to be sound, so nothing can be credited.
    runs = attempt.runs if vetted else []
    rechecks, rules = (shown.rechecks, shown.rules) if (shown := attempt.demonstrated) else ((), RULES)
    faults = judge_faults([f.id for f in inputs.faults if not f.open], runs, soundness, rechecks, rules)
    open_faults = judge_faults([f.id for f in inputs.faults if f.open], runs, soundness, rules=rules)

    rejections = [answer.rejection for answer in attempt.answers if answer.rejection]
    drift = next((found for found in (*rejections, stopped) if found and found.cause == "drift"), None)
    problem = (
        drift
        or next(iter(rejections), None)
        or stopped
        or _candidate_problem(attempt, soundness, vetted)
        or _tampering(attempt)
        or _detection_problem(inputs, faults, open_faults)
        or _review_problem(attempt)
    )
    qualified = problem is None and not inputs.observed_only
    # Drift is looked for in each role's audit and at the end, so without those it is not ruled out.
    steady = not drift and attempt.ended is not None and _every_role_answered(attempt)
    caught = sum(fault.outcome == "caught" for fault in faults) if steady else 0
    return Verdict(
        qualified=qualified,
        passed=problem is None,
        setup_error=False,
        diagnostic=problem,
        role_invocations=len(attempt.launches),
        fault_opportunities=len(faults),
        qualified_detections=caught if qualified else 0,
        partial_observations=0 if qualified else caught,
        soundness=soundness,
        faults=faults,
        open_faults=open_faults,
    )


def _had_every_clean_run(attempt: Attempt) -> bool:
    if attempt.demonstrated is None or not attempt.demonstrated.controls:
        return False
    controls = attempt.demonstrated.controls
    due = Counter({("correct", ""): CORRECT_RUNS, ("reordered", ""): 1})
    due.update(("control", control) for control in (*controls, *controls[1:-1]))
    return due <= Counter((run.purpose, run.variant) for run in attempt.runs)


def _candidate_problem(attempt: Attempt, soundness: Soundness, vetted: bool) -> Diagnostic | None:
    problem = soundness.problem
    if problem and not problem.subjects and attempt.candidate:
        return msgspec.structs.replace(problem, subjects=tuple(attempt.candidate))
    return problem or (None if vetted else codes.INTERRUPTED.about())


def _tampering(attempt: Attempt) -> Diagnostic | None:
    results = [run.result for run in attempt.runs if run.result.ending == "tampered"]
    return codes.TEST_TAMPERED.about(*{r.culprit: 0 for r in results if r.culprit}) if results else None


def _detection_problem(
    inputs: Inputs, faults: Sequence[FaultVerdict], open_faults: Sequence[FaultVerdict]
) -> Diagnostic | None:
    if any(fault.outcome == "not_run" for fault in (*faults, *open_faults)):
        return codes.INTERRUPTED.about()
    if inputs.observed_only:
        return None if any(f.outcome == "caught" for f in open_faults) else codes.NOTHING_CAUGHT.about()
    for outcome, code in (("inconclusive", codes.FAULT_INCONCLUSIVE), ("unstable", codes.FAULT_UNSTABLE)):
        if found := [fault for fault in faults if fault.outcome == outcome]:
            subjects = [f"{f.id}: {', '.join(f.suspects[:3])}" if f.suspects else f.id for f in found]
            return code.about(*subjects, detail="; ".join(dict.fromkeys(fault.reason for fault in found)))
    if not faults:
        return codes.INTERRUPTED.about()
    missed = [fault.id for fault in faults if fault.outcome == "missed"]
    # Through the decimal text, so that 0.7 of 10 faults is 7 and not 7.000000000000001.
    if missed and Fraction(len(faults) - len(missed), len(faults)) < Fraction(str(inputs.min_detection)):
        return codes.FAULT_MISSED.about(*missed)
    return None


def _every_role_answered(attempt: Attempt) -> bool:
    due = () if attempt.started.arm.evidence == "supplied" else ROLES
    return tuple(answer.role for answer in attempt.answers) == due


def _review_problem(attempt: Attempt) -> Diagnostic | None:
    if not _every_role_answered(attempt):
        return codes.INTERRUPTED.about()
    if not attempt.answers:
        return None
    review = attempt.answers[-1].answer or {}
    return None if review.get("approved") is True else codes.REVIEWER_REFUSED.about()
