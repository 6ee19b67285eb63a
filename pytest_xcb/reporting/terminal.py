"""The summary that pytest and `xcb report` print. Our own words are ASCII; a user's are made printable."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence

from pytest_xcb.diagnostics import printable
from pytest_xcb.reporting import wording
from pytest_xcb.reporting.groups import group_attempts, split_by
from pytest_xcb.reporting.lines import BLANK, COLOURS, Line, diagnostic_lines, inert
from pytest_xcb.reporting.model import AttemptEntry, Group, Report, UnstartedEntry
from pytest_xcb.reporting.terminal_scan import scan_lines
from pytest_xcb.reporting.terminal_writing import writing_lines
from pytest_xcb.reporting.trend import trend_rows
from pytest_xcb.reporting.wording import clip, count, some
from pytest_xcb.reporting.writing_wording import plain_scans

_ESCAPES = {"bold": "\x1b[1m", "red": "\x1b[31m", "green": "\x1b[32m", "yellow": "\x1b[33m"}
_ATTEMPTS_SHOWN = 30


def summary_lines(report: Report, *, statistics: bool = False) -> list[Line]:
    """Each line with its colour: `green`, `red`, `yellow`, `bold` or none."""
    blocks = [
        _group(group, attempts, statistics)
        for group, (_, attempts) in zip(report.summary, group_attempts(report.attempts), strict=True)
    ]
    mutants = split_by(report.mutants, lambda mutant: mutant.run)
    blocks.append(writing_lines(report))
    blocks += [scan_lines(scan, mutants.get(scan.run, [])) for scan in plain_scans(report)]
    blocks.append(_trend(report))
    blocks += [_comparisons(report), _unstarted(report.unstarted), _next_actions(report.attempts)]
    blocks.append((caution, "yellow") for caution in report.cautions)
    blocks += map(diagnostic_lines, report.regressions)
    lines = [line for block in map(list, blocks) if block for line in (BLANK, *block)][1:]
    return [(inert(text), colour) for text, colour in lines] or [("Nothing was measured.", "yellow")]


def print_lines(lines: Iterable[Line]) -> None:
    """For commands, which have no pytest to colour their output."""
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    encoding = sys.stdout.encoding or "utf-8"
    for text, colour in lines:
        text = text.encode(encoding, "backslashreplace").decode(encoding)
        print(f"{_ESCAPES[colour]}{text}\x1b[0m" if coloured and colour else text)


def _group(group: Group, attempts: Sequence[AttemptEntry], statistics: bool) -> Iterator[Line]:
    yield group.label, "bold"
    yield from _attempts(attempts)
    if group.observed_only:
        yield f"  {wording.OBSERVED_ONLY}", "yellow"
    else:
        figure = wording.fraction(group.qualified_detections, group.fault_opportunities)
        yield f"  Qualified detections: {figure}", COLOURS[wording.group_tone(group)]
        partial = group.partial_observations
        yield f"  Partial observations: {partial}" + f" ({wording.PARTIAL})" * bool(partial), ""
    if any(attempt.open_faults for attempt in attempts):
        yield f"  Newly caught: {group.newly_caught} ({wording.NEWLY_CAUGHT})", ""
    yield f"  {wording.group_effort(group, attempts)}", ""
    if group.reported_tokens:
        yield f"  Tokens, as reported by the CLI: {wording.tokens(group.reported_tokens)}", ""
    if statistics:
        yield from ((f"  {name}: {value}", "") for name, value in wording.group_statistics(group))


def _attempts(attempts: Sequence[AttemptEntry]) -> Iterator[Line]:
    shown = attempts
    if len(attempts) > _ATTEMPTS_SHOWN:
        shown = [attempt for attempt in attempts if not attempt.qualified][:_ATTEMPTS_SHOWN]
    names = [printable(wording.attempt_name(attempt)) for attempt in shown]
    width = max(map(len, names), default=0)
    for name, attempt in zip(names, shown, strict=True):
        status, tone = wording.status(attempt)
        parts = [f"{status:13}", name.ljust(width), wording.attempt_figures(attempt)]
        if found := attempt.diagnostic:
            parts.append(clip(f"{found.code}: {some(found.subjects, 3)}") if found.subjects else found.code)
        yield "  " + "  ".join(filter(None, parts)).rstrip(), COLOURS[tone]
    if hidden := len(attempts) - len(shown):
        yield f"  ... {count(hidden, 'other attempt')} in the report", ""


def _next_actions(attempts: Sequence[AttemptEntry]) -> Iterator[Line]:
    for found in {a.diagnostic.code: a.diagnostic for a in attempts if a.diagnostic}.values():
        yield f"{found.code}: {found.message}", ""
        yield f"  Next: {found.next_action}", ""


def _trend(report: Report) -> Iterator[Line]:
    for series, points in split_by(report.trend, lambda point: point.series).items():
        yield f"Trend: {series}", "bold"
        yield from (("  " + "  ".join(row).rstrip(), "") for row in trend_rows(points))


def _comparisons(report: Report) -> Iterator[Line]:
    for comparison in report.comparisons:
        yield f"{comparison.first} against {comparison.second}: {wording.conclusion(comparison)}", "bold"
        yield f"  {wording.comparison_figures(comparison)}", ""


def _unstarted(unstarted: Sequence[UnstartedEntry]) -> Iterator[Line]:
    for code, entries in split_by(unstarted, lambda entry: entry.reason and entry.reason.code).items():
        contracts = some(entry.contract for entry in entries)
        yield f"Not started, and in no figure: {len(entries):,} planned on {contracts}", "yellow"
        if reason := entries[0].reason:
            yield f"  {code}: {reason.message}", ""
            yield f"  Next: {reason.next_action}", ""
