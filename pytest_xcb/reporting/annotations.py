"""GitHub Actions workflow commands that mark the lines of the findings that matter most."""

from pytest_xcb.diagnostics import printable
from pytest_xcb.reporting.code_review import located
from pytest_xcb.reporting.findings import Finding, explanation, most_important, worth_listing
from pytest_xcb.reporting.model import Report
from pytest_xcb.reporting.wording import count

_WARNINGS = 10
"""GitHub keeps no more than this of one step, and drops the others without a word."""
_IN_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})


def github_annotations(report: Report) -> list[str]:
    """The rest are counted in a notice, for which GitHub has a separate limit."""
    found = list(located(report))
    paths = {finding.id: path for path, finding in found}
    listed = most_important(worth_listing((finding for _, finding in found), report.scans), _WARNINGS)
    lines = [_warning(paths[finding.id], finding) for finding in listed]
    if others := len(found) - len(listed):
        lines.append(f"::notice title=pytest-xcb::The report has {count(others, 'more finding')}.")
    return lines


def _warning(path: str, finding: Finding) -> str:
    lines = [finding.summary, *explanation(finding), finding.shown.reproduce]
    message = "%0A".join(printable(line).replace("%", "%25") for line in lines if line)
    title = finding.title + " (advice)" * finding.is_advice
    file = printable(path).translate(_IN_PROPERTY)
    return f"::warning file={file},line={finding.line},title={title}::{message}"
