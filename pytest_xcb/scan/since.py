"""`--xcb-since`: what new and edited tests catch beyond the others, and what is no longer caught."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial

import msgspec

from pytest_xcb.diagnostics import XcbError, judging
from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.engine.clean_runs import CleanRuns
from pytest_xcb.engine.flakiness import failure_counts, flaky_among
from pytest_xcb.engine.kill_search import KillSearch
from pytest_xcb.engine.scheduler import Trial
from pytest_xcb.mutants import Mutant
from pytest_xcb.scan.change import Change, find_change, may_change_tests, twins
from pytest_xcb.scan.pipeline import ScanState
from pytest_xcb.scan.revision import Revision
from pytest_xcb.scan.subject import Subject
from pytest_xcb.scan.weakening import weakened_contracts
from pytest_xcb.verdict.results import function_of
from pytest_xcb.verdict.scan import MutantJudged, NewTest, NewTestFinding

_RUNS_OF_CHANGED_TESTS = 6
_BROKEN_BASE = "The suite does not run at the base revision, so lost detections cannot be seen."
_UNSOUND: dict[str, NewTestFinding] = {
    judging.TEST_FAILS_ON_CORRECT.name: "failing",
    judging.TEST_FAILS_ON_CONTROL.name: "fails_controls",
}


@dataclass(frozen=True)
class _Searches:
    new: list[str]
    everyone: KillSearch
    unchanged: KillSearch
    at_base: KillSearch | None
    twins: Mapping[str, Mutant]

    def judge(self, scan: ScanState, subject: Subject, mutant: Mutant, confirm: bool) -> Trial[MutantJudged]:
        finding = yield from self.everyone.every_catcher(mutant, self.new)
        by_new = finding.outcome == "caught"
        if not by_new:
            finding = yield from self.everyone.search(mutant, confirm=confirm)
            # A case whose id the mutant has changed is found only here.
            by_new = not set(map(function_of, self.new)).isdisjoint(map(function_of, finding.caught_by))
        newly = by_new and (yield from self.unchanged.search(mutant)).outcome == "missed"
        lost = False
        if finding.outcome == "missed" and self.at_base and mutant.id in self.twins:
            lost = (yield from self.at_base.search(self.twins[mutant.id])).outcome == "caught"
        if lost and not finding.confirmed:  # It would fail the check, so it cannot be left likely.
            return (yield from self.judge(scan, subject, mutant, True))
        fact = scan.as_fact(mutant, finding, subject)
        return msgspec.structs.replace(fact, newly_caught=newly, no_longer_caught=lost)


def scan_change(scan: ScanState, subject: Subject) -> None:
    revision = Revision(subject, scan.ref or "")
    scan.notes += revision.cautions
    scan.findings += weakened_contracts(subject.root, revision.diff)
    change = find_change(scan.runner(), subject, revision) if may_change_tests(subject, revision) else None
    if change is None or not (change.new or change.gone):
        scan.notes.append("No test was added, edited or removed, so there is nothing to measure.")
        return
    if change.base_is_broken:
        scan.notes.append(_BROKEN_BASE)

    pairs = twins(change, revision)
    found = change.after.mutants_under(change.new) | {now.id: now for now, _ in pairs}
    mutants = sorted(found.values(), key=lambda mutant: (mutant.edit.path, mutant.edit.start, mutant.id))
    if not mutants:
        scan.notes.append(
            "The changed tests depend on no code with a mutant, so there is nothing to measure."
        )
    clean = change.after.clean_runs(scan.runner(), mutants)
    searches = _searches(scan, change, clean, {now.id: then for now, then in pairs})
    scan.judge(clean, mutants, partial(searches.judge, scan, subject), searches.everyone)
    _sum_up(scan, change, clean.sound)


def _searches(scan: ScanState, change: Change, clean: CleanRuns, twins: Mapping[str, Mutant]) -> _Searches:
    new = set(change.new).intersection(clean.sound)
    others = set(clean.sound) - new
    # A test that cannot pass without the new ones would seem to catch everything.
    others -= set(failure_counts(scan.runner(), clean, others, 1 if new else 0))
    everyone, unchanged = scan.search(clean), scan.search(clean, others)
    everyone.flaky |= set(failure_counts(scan.runner(), clean, new, _RUNS_OF_CHANGED_TESTS))
    unchanged.flaky = everyone.flaky
    ordered = [test for test in clean.sound if test in new]
    return _Searches(ordered, everyone, unchanged, _search_at_base(scan, change, twins.values()), twins)


def _search_at_base(scan: ScanState, change: Change, mutants: Collection[Mutant]) -> KillSearch | None:
    if change.before is None or not mutants:
        return None
    try:
        clean = change.before.clean_runs(scan.runner(), mutants)
    except XcbError:
        scan.notes.append(_BROKEN_BASE)
        return None
    search = scan.search(clean)
    # To remove a flaky test loses nothing.
    search.flaky |= flaky_among(scan.runner(), clean, set(change.gone), _RUNS_OF_CHANGED_TESTS)
    return search


def _sum_up(scan: ScanState, change: Change, sound: Collection[str]) -> None:
    known, new = {*sound, *scan.unsound}, change.new
    first_cases = {function_of(test): test for test in reversed(new) if test in known}
    credits = [
        (test if test in known else first_cases.get(function_of(test)), result.newly_caught)
        for result in scan.results.values()
        for test in result.caught_by
    ]
    caught, newly = Counter(test for test, _ in credits), Counter(test for test, alone in credits if alone)

    def finding(test: str) -> NewTestFinding:
        if test in scan.unsound:
            return _UNSOUND.get(scan.unsound[test], "unstable")
        if not caught[test]:
            return "catches_nothing"
        if change.after.inventory.asserts_nothing(test):
            return "asserts_nothing"
        return "adds_detections" if newly[test] else "redundant"

    scan.new_tests = tuple(NewTest(test, finding(test), caught[test], newly[test]) for test in new)
    if scan.sampled and new:
        scan.notes.append("Each test's figures are of the sample: it may catch mutants that were not run.")
    if unsound := [test for test in new if test in scan.unsound]:
        scan.findings.append(codes.NEW_TEST_UNSOUND.about(*unsound))
    lost = sorted((m.path, m.line, m.id) for m in scan.results.values() if m.no_longer_caught)
    if lost:
        scan.findings.append(codes.DETECTION_LOST.about(*(f"{path}:{line} {id}" for path, line, id in lost)))
