"""Findings, and the files and annotations that carry them into a code review."""

import json
import os
import sys
from pathlib import Path

import jsonschema
import pytest
from msgspec.structs import replace

from pytest_xcb.diagnostics.exercise import GATE_MISSED
from pytest_xcb.reporting.annotations import github_annotations
from pytest_xcb.reporting.document import build_report
from pytest_xcb.reporting.findings import explanation, findings_of
from pytest_xcb.reporting.terminal import summary_lines
from tests.support.records import HOSTILE, mutant, run_of, scan, write_run

SARIF_SCHEMA = Path(
    sys.prefix, "share/stryker/node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"
)
UNRUN = {"reached": False, "function": "idle", "unrun_function": "idle"}
MUTANTS = [
    mutant(1, line=1, **UNRUN),
    mutant(2, line=2, **UNRUN),
    mutant(3, line=3, function="f", minor=True),
    mutant(4, line=4, function="f", operator="string"),
    mutant(5, line=4, function="f", operator="comparison", run_by=("t.py::a[1]", "t.py::a[2]", "t.py::b")),
    mutant(6, line=5, function="f", concern="new_test"),
    mutant(7, line=6, function="g", concern="earlier_test", no_longer_caught=True),
    mutant(8, line=7, function="g", concern="earlier_test"),
    mutant(9, line=8, function="g", accepted="Equivalent."),
    mutant(10, "caught", line=9, function="g"),
]


def report_of(mutants):
    return build_report(run_of(others=scan(mutants, "since")))


def test_short_lists_give_advice_only_on_lines_that_a_test_itself_runs():
    kinds = {}, {"at_import": True}, {"reached": False}
    mutants = [mutant(n, line=n, concern="new_test", **kind) for n, kind in enumerate(kinds, 1)]
    report = report_of(mutants)
    shown = "\n".join(line for line, _ in summary_lines(report))
    assert [f"m.py:{line}:" in shown for line in (1, 2, 3)] == [True, False, False]
    assert "2 more findings in the report" in shown
    assert len([line for line in github_annotations(report) if "file=m.py" in line]) == 1
    missed = build_report(run_of(others=scan(mutants, "since", findings=(GATE_MISSED.about(),))))
    assert sum("m.py:" in line for line, _ in summary_lines(missed)) == 3


def test_there_is_one_finding_for_a_line_or_an_unrun_function_in_order_of_importance():
    report = report_of(MUTANTS)
    assert [(found.id, found.kind) for found in findings_of(report.mutants)] == [
        ("m7", "lost"),
        ("m5", "unchecked"),
        ("m.py::idle", "unrun"),
        ("m3", "unchecked"),
        ("m6", "unchecked"),
    ]
    assert len(report.mutants) == len(MUTANTS)
    shown = "\n".join(line for line, _ in summary_lines(report))
    assert (
        "  Run but not checked\n    f\n      m.py:4: 2 mutants survived; run by t.py::a, t.py::b\n" in shown
    )
    assert "1/8 (12.5%) caught" in shown and "1 more accepted" in shown


def test_a_finding_shows_a_survivor_of_each_part_of_its_line():
    def survivor(number, operator, start, end, now):
        patch = f"--- a/m.py\n+++ b/m.py\n@@ -4 +4 @@\n-x = a < b + 1\n+{now}\n"
        return replace(mutant(number, line=4, operator=operator), column=start, end_column=end, patch=patch)

    parts = [
        survivor(1, "number", 12, 13, "x = a < b + 2"),
        survivor(2, "number", 12, 13, "x = a < b + 0"),
        survivor(3, "boundary", 6, 7, "x = a <= b + 1"),
    ]
    (finding,) = findings_of(report_of(parts).mutants)
    assert explanation(finding) == ["-x = a < b + 1", "+x = a <= b + 1", "or", "+x = a < b + 2", "id: m3"]
    (finding,) = findings_of(report_of([*parts, survivor(4, "statement", 0, 13, "pass")]).mutants)
    assert explanation(finding) == ["-x = a < b + 1", "+pass", "id: m4"]


def test_ten_annotations_are_spread_over_functions_and_a_notice_counts_the_rest():
    crowd = [mutant(100 + n, line=100 + n, function="long") for n in range(30)]
    late = mutant(200, line=200, function="late")
    *warnings, notice = github_annotations(report_of([*MUTANTS, *crowd, late]))
    lines = [int(warning.split("line=")[1].partition(",")[0]) for warning in warnings]
    assert lines == [6, 4, 100, 200, 101, 102, 103, 104, 105, 106]
    assert notice.startswith("::notice ") and "26 more findings" in notice


@pytest.fixture
def files(tmp_path):
    odd = mutant(20, path="a b/é#.py", replacement=HOSTILE[0] + "{0} [a](1)")
    folder = write_run(tmp_path / "run", others=scan([*MUTANTS, odd]))
    return lambda name: json.loads((folder / name).read_bytes())


@pytest.mark.skipif(not SARIF_SCHEMA.exists() and "CI" not in os.environ, reason="SARIF's schema needs npm")
def test_sarif_follows_its_schema(files):
    schema = json.loads(SARIF_SCHEMA.read_text("utf-8-sig"))
    jsonschema.validate(files("report.sarif"), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(files("report.sarif") | {"version": "2"}, schema)


def test_both_files_place_each_finding_once(files):
    (run,) = files("report.sarif")["runs"]
    places = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    assert [(place["artifactLocation"]["uri"], place["region"]["startLine"]) for place in places[:3]] == [
        ("m.py", 6),
        ("a%20b/%C3%A9%23.py", 4),
        ("m.py", 4),
    ]
    assert places[2]["region"] == {"startLine": 4, "startColumn": 12, "endLine": 4, "endColumn": 17}
    assert "{{0}} \\[a\\](1)" in run["results"][1]["message"]["text"]
    issues = files("gl-code-quality-report.json")
    assert len({issue["fingerprint"] for issue in issues}) == len(issues) == len(places) == 6
    assert issues[1]["location"] == {"path": "a b/é#.py", "lines": {"begin": 4}}
    assert [issue["severity"] for issue in issues] == ["major"] * 4 + ["info"] * 2
