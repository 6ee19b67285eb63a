"""`--xcb-fail-under`."""

from fractions import Fraction

from pytest_xcb.diagnostics import Diagnostic
from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.reporting.model import Report


def gate_problem(report: Report | None, ratio: float | None) -> Diagnostic | None:
    if ratio is None:
        return None
    if report is None:
        return codes.GATE_EMPTY.about()
    figures = [
        (group.label, group.qualified_detections, group.fault_opportunities) for group in report.summary
    ]
    for scan in report.scans:
        if scan.mode == "since" and not report.mutants:
            return None  # A change with nothing to measure passes.
        figures.append(
            ("mutants", sum(mutant.outcome == "caught" for mutant in report.mutants), len(report.mutants))
        )
    if not figures or any(total == 0 for _, _, total in figures):
        return codes.GATE_EMPTY.about(*(label for label, _, total in figures if total == 0))
    under = [
        f"{label}: {count}/{total}" for label, count, total in figures if count < Fraction(str(ratio)) * total
    ]
    return codes.GATE_MISSED.about(*under, detail=f"The gate is {ratio}.") if under else None
