"""The page from top to bottom: verdicts first, then the evidence, then what it does not show."""

import base64
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pytest_xcb.reporting import wording
from pytest_xcb.reporting.groups import arm_label, group_attempts, split_by
from pytest_xcb.reporting.html import parts
from pytest_xcb.reporting.html.attempt import attempt_row
from pytest_xcb.reporting.html.plot import plot
from pytest_xcb.reporting.html.scan import scan_card, scan_details
from pytest_xcb.reporting.html.tags import Content, Html, tag
from pytest_xcb.reporting.html.trend import trend_plot
from pytest_xcb.reporting.html.writing import writing_cards, writing_details
from pytest_xcb.reporting.model import AttemptEntry, Group, Report
from pytest_xcb.reporting.wording import count
from pytest_xcb.reporting.writing_wording import plain_scans
from pytest_xcb.verdict.facts import Attempt

_ATTEMPTS_OPENED = 2


def render_page(
    report: Report,
    facts: Mapping[str, Attempt],
    sources: Mapping[str, str],
    written: Mapping[str, Mapping[str, str]],
) -> str:
    """`facts` holds the attempts whose receipts are at hand, which adds their diffs, tests and source.

    `sources` are those of a scan, and `written` the test files of each arm of `--xcb-write`, likewise.
    """
    style, script = (Path(__file__).with_name(name).read_text("utf-8") for name in ("page.css", "page.js"))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    # A second defence behind escaping: the page loads nothing, and runs no script but this one.
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    head = (
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", "pytest-xcb report"),
        tag("style", Html(style)),
    )
    body = (
        _header(report),
        tag("main", _sections(report, facts, sources, written)),
        _footer(report),
        tag("script", Html(script)),
    )
    return f"<!doctype html>\n{tag('html', tag('head', head), tag('body', body), lang='en')}\n"


def _header(report: Report) -> Html:
    about = count(len(report.runs), "run")
    if len(report.runs) == 1:
        about = f"{report.runs[0].started_at[:16].replace('T', ' ')} UTC"
    return tag("header", tag("h1", "pytest-xcb", tag("span", " report")), tag("p.quiet", about))


def _sections(
    report: Report,
    facts: Mapping[str, Attempt],
    sources: Mapping[str, str],
    written: Mapping[str, Mapping[str, str]],
) -> Iterator[Content]:
    grouped = group_attempts(report.attempts)
    yield map(parts.diagnostic, report.regressions)
    yield (_group_card(group, attempts) for group, (_, attempts) in zip(report.summary, grouped, strict=True))
    mutants = split_by(report.mutants, lambda mutant: mutant.run)
    yield writing_cards(report)
    yield tag("section.card", tag("div.scroll", trend_plot(report.trend))) if report.trend else None
    yield (scan_card(scan, mutants.get(scan.run, [])) for scan in plain_scans(report))
    if not grouped and not report.scans:
        yield tag("section.card", tag("h2", "Nothing was measured"))
    if report.cautions:
        yield tag(
            "ul.notice.warn", (tag("li", caution) for caution in report.cautions), aria_label="Cautions"
        )
    yield (tag("section.card", tag("div.scroll.tall", plot(found))) for found in report.comparisons)
    is_open = len(report.attempts) <= _ATTEMPTS_OPENED
    for label, attempts in grouped:
        ordered = sorted(attempts, key=lambda attempt: attempt.qualified)
        yield tag("h3", "Attempts ", tag("span.note", label))
        yield parts.rows([attempt_row(entry, facts.get(entry.id), is_open) for entry in ordered], "attempt")
    yield writing_details(report, written)
    yield (scan_details(scan, mutants.get(scan.run, []), sources) for scan in plain_scans(report))
    if report.unstarted:
        body = (
            (
                entry.contract,
                arm_label(entry.arm),
                entry.repeat,
                parts.diagnostic(entry.reason) if entry.reason else None,
            )
            for entry in report.unstarted
        )
        yield (
            tag("h3", "Not started, and in no figure"),
            parts.table(("Contract", "Arm", "Repeat", "Why"), body),
        )
    yield tag("h3", "What the evidence does not show")
    yield tag("ul.limits", (tag("li", limit) for limit in report.limits))


def _group_card(group: Group, attempts: Sequence[AttemptEntry]) -> Html:
    about = [count(group.role_invocations, "role invocation"), wording.duration(group.seconds)]
    about += wording.confinement(attempts)
    if group.setup_errors:
        about.append(count(group.setup_errors, "setup error"))
    if group.reported_tokens:
        about.append(f"tokens, as reported by the CLI: {wording.tokens(group.reported_tokens)}")
    return tag(
        f"section.card.{wording.group_tone(group)}",
        tag("p.label", group.label, tag("span.pill.plain", f"evidence: {group.evidence}")),
        tag("h2", _headline(group, attempts)),
        tag("p", wording.OBSERVED_ONLY) if group.observed_only else None,
        tag("dl.figures", _figures(group, attempts)),
        parts.facts_list(wording.group_statistics(group)) if group.attempts > 1 else None,
        tag("p.quiet", " · ".join(about)),
    )


def _headline(group: Group, attempts: Sequence[AttemptEntry]) -> str:
    if len(attempts) == 1:
        return f"{attempts[0].contract}: {wording.status(attempts[0])[0]}"
    if group.observed_only:
        return f"{count(group.attempts, 'attempt')}, observed only"
    return f"{group.qualified_attempts:,} of {count(group.attempts, 'attempt')} qualified"


def _figures(group: Group, attempts: Sequence[AttemptEntry]) -> Iterator[Html]:
    if not group.observed_only:
        earned, total = group.qualified_detections, group.fault_opportunities
        ratio = (
            f"{wording.percent(earned / total)} of all fault opportunities" if total else "no opportunities"
        )
        note = (parts.bar([(earned, "good"), (total - earned, "plain")]), ratio)
        yield parts.figure("Qualified detections", f"{earned:,} / {total:,}", note)
        yield parts.figure("Partial observations", group.partial_observations, wording.PARTIAL)
    if any(attempt.open_faults for attempt in attempts):
        yield parts.figure("Newly caught", group.newly_caught, wording.NEWLY_CAUGHT)


def _footer(report: Report) -> Html:
    runs = (
        (tag("code", run.id), run.ending, run.receipts, tag("code", run.head[:16]), _settings(run.settings))
        for run in report.runs
    )
    return tag(
        "footer",
        parts.fold(
            parts.prose("Runs and their receipts; check one with `xcb verify RUN_DIR`"),
            parts.table(("Run", "Ending", "Receipts", "Last digest", "Settings"), runs),
        ),
    )


def _settings(settings: Mapping[str, object]) -> str:
    shown = {name: value for name, value in settings.items() if isinstance(value, str | int | float)}
    return ", ".join(f"{name} {value}" for name, value in shown.items())
