"""`--xcb-since`: what new and edited tests catch beyond the others, and what is no longer caught."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import msgspec

from pytest_xcb.diagnostics import XcbError, judging
from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.mutants import Mutant
from pytest_xcb.scan.change import Change, find_change, may_change_tests, twins
from pytest_xcb.scan.driving import Hunt
from pytest_xcb.scan.hunt import Hunter
from pytest_xcb.scan.pipeline import ScanState
from pytest_xcb.scan.revision import Revision
from pytest_xcb.scan.steadiness import failure_counts, flaky_among
from pytest_xcb.scan.subject import Subject
from pytest_xcb.scan.survey import Survey
from pytest_xcb.scan.suspects import function_of
from pytest_xcb.scan.weakening import weakened_contracts
from pytest_xcb.verdict.scan import MutantJudged, NewTest, NewTestFinding

_RUNS_OF_CHANGED_TESTS = 6
_BROKEN_BASE = "The suite does not run at the base revision, so lost detections cannot be seen."
_UNSOUND: dict[str, NewTestFinding] = {
    judging.TEST_FAILS_ON_CORRECT.name: "failing",
    judging.TEST_FAILS_ON_CONTROL.name: "fails_controls",
}


@dataclass(frozen=True)
class _Hunters:
    new: list[str]
    everyone: Hunter
    unchanged: Hunter
    at_base: Hunter | None
    twins: Mapping[str, Mutant]

    def judge(self, scan: ScanState, subject: Subject, mutant: Mutant) -> Hunt[MutantJudged]:
        finding = yield from self.everyone.every_catcher(mutant, self.new)
        by_new = finding.outcome == "caught"
        if not by_new:
            finding = yield from self.everyone.hunt(mutant)
            # A case whose id the mutant has changed is found only here.
            by_new = not set(map(function_of, self.new)).isdisjoint(map(function_of, finding.caught_by))
        newly = by_new and (yield from self.unchanged.hunt(mutant)).outcome == "missed"
        lost = False
        if finding.outcome == "missed" and self.at_base and mutant.id in self.twins:
            lost = (yield from self.at_base.hunt(self.twins[mutant.id])).outcome == "caught"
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
    surveyed = change.after.survey(scan.runner(), mutants)
    hunters = _hunters(scan, change, surveyed, {now.id: then for now, then in pairs})
    scan.judge(surveyed, mutants, lambda mutant: hunters.judge(scan, subject, mutant), hunters.everyone)
    _sum_up(scan, change, surveyed.sound)


def _hunters(scan: ScanState, change: Change, surveyed: Survey, twins: Mapping[str, Mutant]) -> _Hunters:
    new = set(change.new).intersection(surveyed.sound)
    others = set(surveyed.sound) - new
    # A test that cannot pass without the new ones would seem to catch everything.
    others -= set(failure_counts(scan.runner(), surveyed, others, 1 if new else 0))
    everyone, unchanged = scan.hunter(surveyed), scan.hunter(surveyed, others)
    everyone.flaky |= set(failure_counts(scan.runner(), surveyed, new, _RUNS_OF_CHANGED_TESTS))
    unchanged.flaky = everyone.flaky
    ordered = [test for test in surveyed.sound if test in new]
    return _Hunters(ordered, everyone, unchanged, _hunter_at_base(scan, change, twins.values()), twins)


def _hunter_at_base(scan: ScanState, change: Change, mutants: Collection[Mutant]) -> Hunter | None:
    if change.before is None or not mutants:
        return None
    try:
        surveyed = change.before.survey(scan.runner(), mutants)
    except XcbError:
        scan.notes.append(_BROKEN_BASE)
        return None
    hunter = scan.hunter(surveyed)
    # To remove a flaky test loses nothing.
    hunter.flaky |= flaky_among(scan.runner(), surveyed, set(change.gone), _RUNS_OF_CHANGED_TESTS)
    return hunter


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
