"""`--xcb-fail-under`."""

from fractions import Fraction

from pytest_xcb.diagnostics import Diagnostic
from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.diagnostics.judging import TEST_FAILS_ON_CORRECT, TEST_UNSTABLE
from pytest_xcb.diagnostics.scans import GATE_SUITE_FAILS
from pytest_xcb.reporting.model import Report

_FAILING = (TEST_FAILS_ON_CORRECT.name, TEST_UNSTABLE.name)


def gate_decides(setup_error: bool, problem: Diagnostic) -> bool:
    """Whether a good enough ratio can excuse this failure of an attempt."""
    return not setup_error and problem.cause not in ("setup", "drift", "interrupted")


def inexcusable(report: Report | None) -> Diagnostic | None:
    failures = ((a.setup_error, a.diagnostic) for a in (report.attempts if report else ()))
    return next(
        (problem for setup, problem in failures if problem and not gate_decides(setup, problem)), None
    )


def gate_problem(report: Report | None, ratio: float) -> Diagnostic | None:
    if report is None:
        return codes.GATE_EMPTY.about()
    figures = [
        (group.label, group.qualified_detections, group.fault_opportunities) for group in report.summary
    ]
    for scan in report.scans:
        if scan.mode == "since":
            return None  # The gate for a change has applied the ratio itself.
        if failing := [test for test, code in scan.unsound_tests.items() if code in _FAILING]:
            return GATE_SUITE_FAILS.about(*failing)
        figures.append(("mutants", scan.outcomes.caught, scan.judged - scan.outside_ratio))
    if not figures or any(total == 0 for _, _, total in figures):
        return codes.GATE_EMPTY.about(*(label for label, _, total in figures if total == 0))
    under = [
        f"{label}: {count}/{total}" for label, count, total in figures if count < Fraction(str(ratio)) * total
    ]
    return codes.GATE_MISSED.about(*under, detail=f"The gate is {ratio}.") if under else None
