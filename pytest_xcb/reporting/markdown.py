"""`report.md`, for a pull request or a CI job summary. Long lists are cut; the HTML page has them whole."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from pytest_xcb.diagnostics import Diagnostic, printable
from pytest_xcb.reporting import scan_wording, wording, writing_wording
from pytest_xcb.reporting.findings import Finding, findings_of, sections, unnoticed_edits, worth_listing
from pytest_xcb.reporting.groups import arm_label, group_attempts, split_by
from pytest_xcb.reporting.model import AttemptEntry, Group, MutantEntry, Report, ScanEntry
from pytest_xcb.reporting.trend import trend_rows
from pytest_xcb.reporting.wording import clip, count
from pytest_xcb.verdict.facts import Attempt

_MARKS = {"good": "✅", "bad": "❌", "warn": "⚠️", "plain": ""}
_ROWS_SHOWN = 50
_DETAILS_SHOWN = 20
_NAMES_SHOWN = 5
# An underscore inside a word is not markup. The last two would start a bare link.
_MARKUP = r"[\\`*\[\]<>|&~#$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\."


def render_markdown(report: Report, facts: Mapping[str, Attempt]) -> str:
    """`facts` holds the attempts whose receipts are at hand, which adds their faults' diffs."""
    blocks = ["## pytest-xcb report"]
    for regression in report.regressions:
        blocks += _diagnostic(regression)
    for group, (_, attempts) in zip(report.summary, group_attempts(report.attempts), strict=True):
        blocks += _group(group, attempts)
    mutants = split_by(report.mutants, lambda mutant: mutant.run)
    blocks += _writing(report)
    for scan in writing_wording.plain_scans(report):
        blocks += _scan(scan, mutants.get(scan.run, []))
    for series, points in split_by(report.trend, lambda point: point.series).items():
        rows = [tuple(map(_text, row)) for row in trend_rows(points)][-_ROWS_SHOWN:]
        blocks += [f"### Trend: {_text(series)}", *_table(("Commit", "Date", "Caught", "Change"), rows)]
    if not report.summary and not report.scans:
        blocks.append("Nothing was measured.")
    if report.cautions:
        blocks += ["### Cautions", _bullets(map(_text, report.cautions))]
    blocks += _comparisons(report)
    blocks += _failures(report.attempts, facts)
    blocks += _unstarted(report)
    blocks += ["### What the evidence does not show", _bullets(map(_text, report.limits))]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _group(group: Group, attempts: Sequence[AttemptEntry]) -> Iterator[str]:
    yield f"### {_MARKS[wording.group_tone(group)]} {_text(group.label)}"
    figures = [wording.OBSERVED_ONLY]
    if not group.observed_only:
        ratio = wording.fraction(group.qualified_detections, group.fault_opportunities)
        figures = [
            f"**Qualified detections: {ratio}**",
            f"Partial observations: {group.partial_observations} ({wording.PARTIAL})",
        ]
    if any(attempt.open_faults for attempt in attempts):
        figures.append(f"Newly caught: {group.newly_caught} ({wording.NEWLY_CAUGHT})")
    figures.append(_text(wording.group_effort(group, attempts)))
    if group.reported_tokens:
        figures.append(f"Tokens, as reported by the CLI: {_text(wording.tokens(group.reported_tokens))}")
    if group.attempts > 1:
        figures += [f"{name}: {_text(value)}" for name, value in wording.group_statistics(group)]
    yield _bullets(figures)
    rows = map(_attempt_row, sorted(attempts, key=lambda attempt: attempt.qualified))
    yield from _table(("Contract", "Verdict", "Faults", "Why"), list(rows))


def _attempt_row(attempt: AttemptEntry) -> tuple[str, ...]:
    status, tone = wording.status(attempt)
    why = _cell(attempt.diagnostic.code) if attempt.diagnostic else ""
    return (
        _cell(wording.attempt_name(attempt)),
        f"{_MARKS[tone]} {status}",
        wording.attempt_figures(attempt),
        why,
    )


def _failures(attempts: Sequence[AttemptEntry], facts: Mapping[str, Attempt]) -> Iterator[str]:
    failed = [(attempt, attempt.diagnostic) for attempt in attempts if attempt.diagnostic]
    for attempt, diagnostic in failed[:_DETAILS_SHOWN]:
        yield f"### {_code(wording.attempt_name(attempt))} by {_text(arm_label(attempt.arm))}"
        yield from _diagnostic(diagnostic)
        inputs = facts[attempt.id].inputs if attempt.id in facts else None
        patches = {fault.id: fault.patch for fault in inputs.faults} if inputs else {}
        missed = [fault.id for fault in attempt.faults if fault.outcome == "missed" and fault.id in patches]
        for fault in missed[:_NAMES_SHOWN]:
            yield f"Missed: {_code(fault)}"
            yield _fence("diff", wording.changed_lines(patches[fault]))
    yield _more(len(failed) - _DETAILS_SHOWN, "more failed attempt")


def _scan(scan: ScanEntry, mutants: Sequence[MutantEntry]) -> Iterator[str]:
    mark = "" if scan.mode != "since" else _MARKS["good" if scan_wording.gate_passed(scan) else "bad"] + " "
    yield f"### {mark}{_text(scan_wording.scan_title(scan))}"
    yield _bullets(_scan_figures(scan, mutants))
    for found in filter(None, (*scan.findings, scan.diagnostic)):
        yield from _diagnostic(found)
    waivers = [
        (each.kind, _cell(each.subject), _cell(each.reason) if each.reason else "") for each in scan.waivers
    ]
    yield from _table(("The change adds", "For", "Reason"), waivers)
    yield from _table(("Package", "Caught"), [(_cell(p), s) for p, s in scan_wording.package_rows(scan)])
    yield from _findings(findings_of(mutants), scan)
    for mutant in scan_wording.unsettled(mutants)[:_NAMES_SHOWN]:
        yield f"{_code(f'{mutant.path}:{mutant.line}')} **{mutant.outcome}**: {_text(mutant.reason)}"
        yield _fence("diff", wording.changed_lines(mutant.patch))
    rows = []
    for test in scan_wording.new_tests_by_concern(scan):
        finding, tone = scan_wording.NEW_TEST_FINDINGS[test.finding]
        figures = map(str, (test.caught, test.by_assertion, test.newly_caught))
        rows.append((_cell(test.id), f"{_MARKS[tone]} {finding}", *figures))
    yield from _table(("New or edited test", "Finding", "Caught", "By an assertion", "Newly caught"), rows)


def _scan_figures(scan: ScanEntry, mutants: Sequence[MutantEntry]) -> Iterator[str]:
    if scan.note:
        yield _text(scan.note)
    if scan.judged:
        yield f"**Mutants: {scan_wording.scan_figures(mutants)}** ({scan_wording.OBSERVATIONS})"
    if scan_wording.tally(mutants)["likely survived"]:
        yield scan_wording.LIKELY
    if scan.cached:
        yield scan_wording.cached_notice(scan)
    if scan.arid:
        yield scan_wording.arid_notice(scan)
    if scan.judged and scan.mode == "since":
        yield f"Newly caught: {scan.newly_caught} ({scan_wording.NEW_IN_SCAN})"
        yield f"No longer caught: {scan.no_longer_caught}"
    if scan.sampled:
        yield scan_wording.sample_notice(scan)
    if scan.unsound_tests:
        yield f"Left out as unsound: {_names(scan_wording.unsound_with_codes(scan))}"


def _findings(findings: Sequence[Finding], scan: ScanEntry) -> Iterator[str]:
    shown = sections(worth_listing(findings, [scan]), _DETAILS_SHOWN)
    for title, members in shown.items():
        yield f"#### {title}"
        for finding in members:
            place = _code(f"{finding.shown.path}:{finding.line}")
            summary = _text(clip(finding.summary))
            yield f"{place} in {_code(finding.scope)}: {summary}. Id: {_code(finding.id)}"
            yield "" if finding.is_function else _fence("diff", unnoticed_edits(finding))
            yield (
                _fence("sh", [finding.shown.reproduce])
                if finding.shown.reproduce and not finding.is_function
                else ""
            )
    yield _more(len(findings) - sum(map(len, shown.values())), "more finding")


def _writing(report: Report) -> Iterator[str]:
    for entry in report.writing:
        headline, tone = writing_wording.headline(entry)
        yield f"### {_MARKS[tone]} {_text(writing_wording.title(entry))}"
        figures = map(_text, [*writing_wording.figures(entry), writing_wording.effort(entry)])
        yield _bullets([f"**{headline}**", *figures])
        yield from _diagnostic(entry.diagnostic) if entry.diagnostic else ()
        for bug in entry.suspected_bugs[:_DETAILS_SHOWN]:
            yield f"Suspected bug: {_code(bug.test)} fails on today's code."
            yield _fence("text", writing_wording.evidence_of(bug))
        yield _more(len(entry.suspected_bugs) - _DETAILS_SHOWN, "more suspected bug")
    yield _bullets(map(_text, [*writing_wording.comparisons(report), *writing_wording.background(report)]))


def _comparisons(report: Report) -> Iterator[str]:
    if report.comparisons:
        yield "### Paired comparisons"
        yield _bullets(
            f"{_code(found.first)} against {_code(found.second)}: **{_text(wording.conclusion(found))}**."
            f" {_text(wording.comparison_figures(found))}."
            for found in report.comparisons
        )


def _unstarted(report: Report) -> Iterator[str]:
    if report.unstarted:
        yield "### Not started, and in no figure"
        rows = [
            (
                _cell(entry.contract),
                _cell(arm_label(entry.arm)),
                _cell(entry.reason.code) if entry.reason else "",
            )
            for entry in report.unstarted
        ]
        yield from _table(("Contract", "Arm", "Why"), rows)


def _diagnostic(diagnostic: Diagnostic) -> Iterator[str]:
    yield f"**{_text(diagnostic.code)}**: {_text(diagnostic.message)}"
    about = [_names(diagnostic.subjects), _text(diagnostic.detail.replace("\n", " "))]
    # Our advice quotes commands in backticks, which become code; the rest is escaped like any text.
    parts = diagnostic.next_action.split("`")
    advice = "".join(_code(part) if index % 2 else _text(part) for index, part in enumerate(parts))
    yield _bullets([*filter(None, about), f"Next: {advice}"])


def _text(text: str) -> str:
    return re.sub(_MARKUP, r"\\\g<0>", printable(text))


def _code(text: str) -> str:
    """Inside a code span nothing is markup, a link or a mention."""
    text = printable(clip(text))
    ticks = "`" * (_longest_ticks(text) + 1)
    padding = " " if len(ticks) > 1 or not text else ""
    return f"{ticks}{padding}{text}{padding}{ticks}"


def _cell(text: str) -> str:
    return _code(text).replace("|", "\\|")


def _fence(language: str, lines: Sequence[str]) -> str:
    body = "\n".join(map(printable, lines))
    ticks = "`" * max(3, _longest_ticks(body) + 1)
    return f"{ticks}{language}\n{body}\n{ticks}"


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text))) if "`" in text else 0


def _names(names: Sequence[str]) -> str:
    rest = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(map(_code, names[:_NAMES_SHOWN])) + rest


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    if rows:
        yield "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows[:_ROWS_SHOWN]))
        yield _more(len(rows) - _ROWS_SHOWN, "more row")


def _more(hidden: int, noun: str) -> str:
    return f"`report.html` has {count(hidden, noun)}." if hidden > 0 else ""
