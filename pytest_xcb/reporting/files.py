"""Writes and reads the report files of a run."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from pytest_xcb.atomic import write_atomically
from pytest_xcb.diagnostics import evidence
from pytest_xcb.diagnostics import reports as codes
from pytest_xcb.receipts import RunRecord
from pytest_xcb.reporting.code_review import CODE_QUALITY, SARIF, code_quality, sarif
from pytest_xcb.reporting.document import build_report
from pytest_xcb.reporting.html.page import render_page
from pytest_xcb.reporting.html.plot import render_plots
from pytest_xcb.reporting.html.trend import trend_plot
from pytest_xcb.reporting.markdown import render_markdown
from pytest_xcb.reporting.model import SCHEMA_VERSION, AttemptEntry, Report
from pytest_xcb.reporting.stryker import stryker_exports

JSON = "report.json"


class _Versioned(msgspec.Struct):
    schema_version: int


def write_reports(directory: Path, run: RunRecord) -> Report:
    report = build_report(run)
    write_files(directory, report, run)
    return report


def write_files(directory: Path, report: Report, run: RunRecord | None) -> None:
    try:
        for name, data in render_files(report, run):
            write_atomically(directory / name, data)
    except OSError as error:
        raise codes.REPORT_UNWRITABLE.error(directory.name, detail=error.strerror or "") from None


def render_files(report: Report, run: RunRecord | None) -> Iterator[tuple[str, bytes]]:
    """`report.json` comes first: it is the one that other tools need if we are stopped."""
    yield JSON, msgspec.json.format(msgspec.json.encode(report)) + b"\n"
    yield from render_views(report, run)


def render_views(report: Report, run: RunRecord | None) -> Iterator[tuple[str, bytes]]:
    """Every file but `report.json`. The same receipts always give the same bytes.

    `xcb verify` compares these for runs of the same `__version__`, so changing any of them needs a new one.
    """
    facts = run.attempts if run else {}
    sources = run.scan.started.sources if run and run.scan and run.scan.started else {}
    written = {id: arm.kept.files for id, arm in run.writing.arms.items()} if run and run.writing else {}
    yield "report.md", render_markdown(report, facts).encode()
    yield "report.html", render_page(report, facts, sources, written).encode()
    if report.scans:
        yield SARIF, msgspec.json.encode(sarif(report))
        yield CODE_QUALITY, msgspec.json.encode(code_quality(report))
    if report.trend:
        yield "trend.svg", trend_plot(report.trend, alone=True).encode()
    if report.comparisons:
        yield "comparison.svg", render_plots(report.comparisons).encode()
    exports = stryker_exports(report, run) if run else []
    for number, export in enumerate(exports, 1):
        yield "stryker.json" if len(exports) == 1 else f"stryker-{number}.json", msgspec.json.encode(export)


def read_report(path: Path) -> Report:
    name = f"{path.resolve().parent.name}/{path.name}"
    try:
        data = path.read_bytes()
        if msgspec.json.decode(data, type=_Versioned).schema_version > SCHEMA_VERSION:
            raise evidence.FORMAT_TOO_NEW.error(name)
        report = msgspec.json.decode(data, type=Report)
    except OSError as error:
        raise codes.REPORT_UNREADABLE.error(name, detail=error.strerror or "") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise codes.REPORT_UNREADABLE.error(name, detail=str(error)) from None
    for attempt in report.attempts:
        if not _adds_up(attempt):
            raise codes.REPORT_UNREADABLE.error(name, detail=f"Attempt {attempt.id} has impossible figures.")
    return report


def _adds_up(attempt: AttemptEntry) -> bool:
    earned, barred = attempt.qualified_detections, attempt.partial_observations
    if not attempt.qualified:
        earned, barred = barred, earned
    caught = sum(fault.outcome == "caught" for fault in attempt.faults)
    return barred == 0 and 0 <= earned <= caught and attempt.fault_opportunities == len(attempt.faults)
