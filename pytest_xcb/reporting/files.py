"""Writes a run's reports."""

from pathlib import Path

import msgspec

from pytest_xcb.evidence.receipts import RunRecord
from pytest_xcb.reporting.document import build_report
from pytest_xcb.reporting.model import Report

JSON = "report.json"


def write_reports(directory: Path, run: RunRecord) -> Report:
    report = build_report(run)
    _write(directory / JSON, msgspec.json.format(msgspec.json.encode(report)) + b"\n")
    return report


def _write(path: Path, data: bytes) -> None:
    # Written aside and then renamed, so that a kill never leaves half a report.
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(data)
    partial.replace(path)
