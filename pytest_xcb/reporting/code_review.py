"""Findings in the two formats that code hosts show in a review: SARIF, and GitLab's code quality report."""

import hashlib
import posixpath
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from pytest_xcb import __version__
from pytest_xcb.diagnostics import printable
from pytest_xcb.reporting.findings import ADVICE, TITLES, Finding, explanation, findings_of
from pytest_xcb.reporting.model import Report

SARIF, CODE_QUALITY = "report.sarif", "gl-code-quality-report.json"
_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_MOST_RESULTS = 5000
"""GitHub keeps no more of one run."""
_MEANINGS = {
    "lost": "The tests caught a fault on this line before the change, and no longer do.",
    "unchecked": "Tests run this line, and all of them still pass when it is changed.",
    "unrun": "No test runs this code.",
}


def sarif(report: Report) -> dict[str, Any]:
    rules = [
        {
            "id": kind,
            "shortDescription": {"text": title},
            "fullDescription": {"text": _MEANINGS[kind]},
            "help": {"text": ADVICE[kind]},
        }
        for kind, title in TITLES.items()
    ]
    run = {
        "tool": {"driver": {"name": "pytest-xcb", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": not any(scan.diagnostic for scan in report.scans)}],
        "columnKind": "unicodeCodePoints",
        "results": [_result(path, finding) for path, finding in located(report)][:_MOST_RESULTS],
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def code_quality(report: Report) -> list[dict[str, Any]]:
    return [
        {
            "description": printable(f"{finding.title}: {finding.summary}"),
            "check_name": f"pytest-xcb/{finding.kind}",
            "fingerprint": _fingerprint(finding),
            "severity": "info" if finding.is_advice or finding.shown.minor else "major",
            "content": {"body": "\n".join(f"    {printable(line)}" for line in explanation(finding))},
            "location": {"path": path, "lines": {"begin": finding.line}},
        }
        for path, finding in located(report)
    ]


def located(report: Report) -> Iterator[tuple[str, Finding]]:
    """Each finding with its path from the repository's root, which is where code hosts start."""
    folders = {scan.run: scan.folder for scan in report.scans}
    for finding in findings_of(report.mutants):
        yield (
            posixpath.normpath(posixpath.join(folders.get(finding.shown.run, ""), finding.shown.path)),
            finding,
        )


def _result(path: str, finding: Finding) -> dict[str, Any]:
    mutant = next(mutant for mutant in finding.mutants if mutant.line == finding.line)
    # On one line, because a pull request shows an alert only if all its lines are in the diff.
    end = max(mutant.end_column if mutant.end_line == mutant.line else 0, mutant.column + 1)
    region = {
        "startLine": mutant.line,
        "startColumn": mutant.column + 1,
        "endLine": mutant.line,
        "endColumn": end + 1,
    }
    text = "\n".join(map(printable, [f"{finding.title}: {finding.summary}", *explanation(finding)]))
    for mark, plain in (("\\", "\\\\"), ("[", "\\["), ("]", "\\]"), ("{", "{{"), ("}", "}}")):
        text = text.replace(mark, plain)  # Or code would read as a link or a placeholder.
    return {
        "ruleId": finding.kind,
        "level": "note" if finding.is_advice or finding.shown.minor else "warning",
        "message": {"text": text},
        "locations": [
            {
                "physicalLocation": {
                    "artifactLocation": {"uri": quote(path, errors="surrogateescape")},
                    "region": region,
                }
            }
        ],
        "partialFingerprints": {"xcbFinding/v1": _fingerprint(finding)},
    }


def _fingerprint(finding: Finding) -> str:
    return hashlib.sha256(ascii((finding.shown.path, finding.id)).encode()).hexdigest()[:32]
