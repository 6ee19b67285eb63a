"""Written tests in the terminal's summary."""

from collections.abc import Iterator

from pytest_xcb.reporting import scan_wording
from pytest_xcb.reporting import writing_wording as words
from pytest_xcb.reporting.lines import BLANK, COLOURS, Line, diagnostic_lines
from pytest_xcb.reporting.model import Report, WritingEntry
from pytest_xcb.reporting.wording import clip

_BUGS_SHOWN = 10


def writing_lines(report: Report) -> Iterator[Line]:
    for entry in report.writing:
        yield from _arm(entry)
        yield BLANK
    yield from ((sentence, "bold") for sentence in words.comparisons(report))
    yield from ((clip(sentence), "") for sentence in words.background(report))


def _arm(entry: WritingEntry) -> Iterator[Line]:
    yield f"{words.title(entry)} ({scan_wording.OBSERVATIONS})", "bold"
    headline, tone = words.headline(entry)
    yield f"  {headline}", COLOURS[tone]
    yield from ((f"  {line}", "") for line in (*words.figures(entry), words.effort(entry)))
    if bugs := entry.suspected_bugs:
        yield f"  Suspected bugs: {len(bugs):,} ({words.SUSPECTED})", "yellow"
    for bug in bugs[:_BUGS_SHOWN]:
        yield clip(f"    {bug.test}"), "bold"
        yield from ((clip(f"      {line}"), "") for line in words.evidence_of(bug))
    if len(bugs) > _BUGS_SHOWN:
        yield f"    ... {len(bugs) - _BUGS_SHOWN:,} more in the report", ""
    if entry.diagnostic:
        yield from diagnostic_lines(entry.diagnostic)
