"""A scan in the terminal's summary: its findings by function, its new tests, and its figures."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from pytest_xcb.diagnostics.exercise import DETECTION_LOST
from pytest_xcb.diagnostics.gate import CHANGE_UNTESTED
from pytest_xcb.reporting import scan_wording
from pytest_xcb.reporting.findings import Finding, findings_of, sections, unnoticed_edits, worth_listing
from pytest_xcb.reporting.groups import split_by
from pytest_xcb.reporting.lines import BLANK, COLOURS, Line, diagnostic_lines
from pytest_xcb.reporting.model import MutantEntry, ScanEntry
from pytest_xcb.reporting.wording import changed_lines, clip, count, some

_DIFF_COLOURS = {"-": "red", "+": "green"}
_FINDINGS_SHOWN = 20
_UNSETTLED_SHOWN = 5
_TESTS_SHOWN = _PACKAGES_SHOWN = 20


def scan_lines(scan: ScanEntry, mutants: Sequence[MutantEntry]) -> Iterator[Line]:
    yield f"{scan_wording.scan_title(scan)} ({scan_wording.OBSERVATIONS})", "bold"
    findings = findings_of(mutants)
    yield from _findings(findings, scan)
    unsettled = scan_wording.unsettled(mutants)
    for mutant in unsettled[:_UNSETTLED_SHOWN]:
        yield f"  {mutant.path}:{mutant.line}: {mutant.outcome} ({mutant.operator}): {mutant.reason}", "bold"
        yield from _edit(changed_lines(mutant.patch), mutant.reproduce, "    ")
        yield BLANK
    for reason, apart in split_by(
        (m for m in mutants if scan_wording.standing(m) == "apart"), lambda m: m.reason
    ).items():
        yield clip(f"  Not in the ratio, {reason}: {some(f'{m.path}:{m.line}' for m in apart)}"), ""
    yield from _new_tests(scan)
    yield from ((clip(f"  {scan_wording.waiver(waiver)}"), "yellow") for waiver in scan.waivers)
    if scan.unsound_tests:
        yield clip(f"  Left out as unsound: {some(scan_wording.unsound_with_codes(scan), 2)}"), "yellow"
    if scan.note:
        yield f"  {scan.note}", ""
    yield from _figures(scan, mutants, "yellow" if findings or unsettled else "green")
    for found in filter(None, (*scan.findings, scan.diagnostic)):
        is_listed = (
            found.code in (CHANGE_UNTESTED.name, DETECTION_LOST.name) and findings and not found.detail
        )
        yield from diagnostic_lines(replace(found, subjects=()) if is_listed else found)
    if scan_wording.gate_passed(scan):
        yield "  The change passes the gate.", "green"


def _findings(findings: Sequence[Finding], scan: ScanEntry) -> Iterator[Line]:
    shown = sections(worth_listing(findings, [scan]), _FINDINGS_SHOWN)
    for title, members in shown.items():
        yield f"  {title}", "bold"
        for (path, scope), found in split_by(
            members, lambda finding: (finding.shown.path, finding.scope)
        ).items():
            yield f"    {scope}", "bold"
            for finding in found:
                yield clip(f"      {path}:{finding.line}: {finding.summary}"), ""
                yield from (
                    [(f"        id: {finding.id}", "")]
                    if finding.is_function
                    else _edit(unnoticed_edits(finding), finding.shown.reproduce, " " * 8)
                )
        yield BLANK
    if hidden := len(findings) - sum(map(len, shown.values())):
        yield f"  ... {count(hidden, 'more finding')} in the report", ""
        yield BLANK


def _edit(diff: Sequence[str], command: str, indent: str) -> Iterator[Line]:
    for line in diff:
        yield indent + line, _DIFF_COLOURS.get(line[0], "")
    if command:
        yield f"{indent}$ {command}", ""


def _new_tests(scan: ScanEntry) -> Iterator[Line]:
    tests = scan_wording.new_tests_by_concern(scan)
    for test in tests[:_TESTS_SHOWN]:
        finding, tone = scan_wording.NEW_TEST_FINDINGS[test.finding]
        figures = f" ({test.caught} caught, {test.by_assertion} by an assertion, {test.newly_caught} newly)"
        yield f"  {finding}: {clip(test.id)}{figures if test.caught else ''}", COLOURS[tone]
    if len(tests) > _TESTS_SHOWN:
        yield f"  ... {count(len(tests) - _TESTS_SHOWN, 'more new test')} in the report", ""


def _figures(scan: ScanEntry, mutants: Sequence[MutantEntry], colour: str) -> Iterator[Line]:
    if scan.judged:
        yield f"  Mutants: {scan_wording.scan_figures(mutants)}", colour
    packages = scan_wording.package_rows(scan)
    yield from ((clip(f"    {package}: {score}"), "") for package, score in packages[:_PACKAGES_SHOWN])
    if len(packages) > _PACKAGES_SHOWN:
        yield f"    ... {count(len(packages) - _PACKAGES_SHOWN, 'more package')} in the report", ""
    if scan.cached:
        yield f"  {scan_wording.cached_notice(scan)}", ""
    if scan_wording.tally(mutants)["likely survived"]:
        yield f"  {scan_wording.LIKELY}", ""
    if scan.arid:
        yield f"  {scan_wording.arid_notice(scan)}", ""
    if scan.judged and scan.new_tests:
        yield f"  Newly caught: {scan.newly_caught} ({scan_wording.NEW_IN_SCAN})", ""
    if scan.no_longer_caught:
        yield f"  No longer caught: {scan.no_longer_caught}", "red"
    if scan.sampled:
        yield f"  {scan_wording.sample_notice(scan)}", "yellow"
