"""`--xcb-fail-under`, and `xcb report --fail-under`."""

from collections.abc import Sequence
from fractions import Fraction

from pytest_xcb.diagnostics import Diagnostic
from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.diagnostics.judging import INTERRUPTED
from pytest_xcb.diagnostics.reports import SHARD_MISSING
from pytest_xcb.diagnostics.scans import GATE_SUITE_FAILS
from pytest_xcb.reporting.caveats import shards_present
from pytest_xcb.reporting.model import Report, ScanEntry
from pytest_xcb.reporting.scores import FAILING_CODES
from pytest_xcb.reporting.trend import newest_scans
from pytest_xcb.reporting.wording import percent


def gate_decides(setup_error: bool, problem: Diagnostic) -> bool:
    """Whether a good enough ratio can excuse this failure of an attempt."""
    return not setup_error and problem.cause not in ("setup", "drift", "interrupted")


def inexcusable(report: Report | None) -> Diagnostic | None:
    failures = ((a.setup_error, a.diagnostic) for a in (report.attempts if report else ()))
    return next(
        (problem for setup, problem in failures if problem and not gate_decides(setup, problem)), None
    )


def gate_problem(report: Report | None, ratio: float) -> Diagnostic | None:
    """For one run, which may be a shard."""
    if report is None:
        return codes.GATE_EMPTY.about()
    if any(scan.mode == "since" for scan in report.scans):
        return None  # The gate for a change has applied the ratio itself.
    if any(scan.shard_count > 1 and not (scan.generated or scan.sampled) for scan in report.scans):
        return None
    return _ratio_problem(report, report.scans, ratio)


def joined_problem(report: Report, ratio: float) -> Diagnostic | None:
    """For runs together, which must be complete. Of scans, only the newest commit's count."""
    scans = newest_scans(report.runs, report.scans)
    if stopped := next((scan.diagnostic for scan in scans if scan.diagnostic), None):
        return stopped
    resumed = {str(run.settings.get("resumes")) for run in report.runs}
    if cut := [run.id for run in report.runs if run.ending != "complete" and run.id not in resumed]:
        return INTERRUPTED.about(*cut)
    shards = [*shards_present(report.runs).items(), *((scan.shard_count, set(scan.shards)) for scan in scans)]
    for total, present in shards:
        if missing := [
            f"{n}/{total}" for n in range(1, min(total, len(present) + 20) + 1) if n not in present
        ]:
            return SHARD_MISSING.about(*missing)
    findings = (found for scan in scans for found in scan.findings if found.code != codes.GATE_MISSED.name)
    if problem := next(findings, None) or inexcusable(report):
        return problem
    measured = [scan for scan in scans if scan.mode != "since" or scan.judged > scan.outside_ratio]
    return _ratio_problem(report, measured, ratio) if measured or report.summary or not scans else None


def _ratio_problem(report: Report, scans: Sequence[ScanEntry], ratio: float) -> Diagnostic | None:
    figures = [
        (group.label, group.qualified_detections, group.fault_opportunities) for group in report.summary
    ]
    samples = [scan for scan in scans if scan.sampled and scan.mode != "since"]
    for scan in scans:
        failing = [test for test, code in scan.unsound_tests.items() if code in FAILING_CODES]
        if failing and scan.mode != "since":
            return GATE_SUITE_FAILS.about(*failing)
        figures.append(("mutants", scan.outcomes.caught, scan.judged - scan.outside_ratio))
    if not figures or any(total == 0 for _, _, total in figures):
        return codes.GATE_EMPTY.about(*(label for label, _, total in figures if total == 0))
    under = [
        f"{label}: {count}/{total}" for label, count, total in figures if count < Fraction(str(ratio)) * total
    ]
    if under:
        return codes.GATE_MISSED.about(*under, detail=f"The gate is {ratio}.")
    if (least := min((scan.interval[0] if scan.interval else 0.0 for scan in samples), default=1.0)) < ratio:
        detail = (
            f"The gate is {ratio}, and a sample counts by its interval's lower end. Raise `--xcb-budget`."
        )
        return codes.GATE_MISSED.about(f"mutants: at least {percent(least)}", detail=detail)
    return None
