"""What a blocked agent is told: the few findings that matter, and what to do about them."""

from collections.abc import Iterator

from pytest_xcb.diagnostics import printable
from pytest_xcb.diagnostics.exercise import DETECTION_LOST, GATE_MISSED
from pytest_xcb.diagnostics.gate import CHANGE_UNTESTED, FAILED_AT_BASE, GATE_UNDECIDED
from pytest_xcb.reporting.findings import explanation, findings_of, most_important
from pytest_xcb.reporting.model import Report
from pytest_xcb.reporting.wording import clip, count

_FINDINGS_SHOWN = 5
_MOST_CHARACTERS = 8000
"""Claude Code cuts a hook's output at 10,000."""
_CLOSING = (
    "Add or strengthen tests for these, then finish. Do not weaken the code or other tests to get rid of one."
    ' If no edit of a line can change behaviour, run `xcb accept ID --reason "why"` and tell the user.'
)


def feedback(report: Report, base: str) -> str:
    """Empty unless the gate has decided against the change."""
    lines = list(_objections(report))
    if not lines:
        return ""
    text = "\n".join(printable(clip(line)) for line in lines)[:_MOST_CHARACTERS]
    heading = "pytest-xcb checked the tests of this change, and it is not done yet."
    return f"{heading}\n{text}\n\n{_CLOSING}\nFor the whole report: pytest --xcb-since {base[:12]}"


def _objections(report: Report) -> Iterator[str]:
    found = {each.code for scan in report.scans for each in scan.findings}
    for diagnostic in (each for scan in report.scans for each in scan.findings):
        is_listed_below = (
            diagnostic.code in (CHANGE_UNTESTED.name, DETECTION_LOST.name) and not diagnostic.detail
        )
        if not (
            is_listed_below or diagnostic.code == GATE_UNDECIDED.name or diagnostic.detail == FAILED_AT_BASE
        ):
            yield from ("", *str(diagnostic).split("\n"))
    findings = [
        finding
        for finding in findings_of(report.mutants)
        if finding.kind == "lost"
        or GATE_MISSED.name in found
        or (CHANGE_UNTESTED.name in found and not finding.is_advice)
    ]
    for finding in most_important(findings, _FINDINGS_SHOWN):
        yield from ("", f"{finding.shown.path}:{finding.line}: {finding.title}: {finding.summary}")
        yield from (f"  {line}" for line in explanation(finding))
    if len(findings) > _FINDINGS_SHOWN:
        yield from ("", f"And {count(len(findings) - _FINDINGS_SHOWN, 'more finding')}.")
