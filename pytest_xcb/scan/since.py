"""`--xcb-since`: what new and edited tests catch beyond the others, and what is no longer caught."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from pytest_xcb.contracts.mutants import Mutant, generate
from pytest_xcb.diagnostics import XcbError, judging
from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.runner.pool import Runner
from pytest_xcb.scan.fingerprints import TestIndex
from pytest_xcb.scan.hunt import Hunt, Hunter
from pytest_xcb.scan.pipeline import Scan, as_fact
from pytest_xcb.scan.revision import Revision
from pytest_xcb.scan.siting import Module
from pytest_xcb.scan.subject import Subject
from pytest_xcb.scan.survey import Reach, Survey, survey, trace
from pytest_xcb.scan.weakening import weakened_contracts
from pytest_xcb.verdict.scan import MutantJudged, NewTest, NewTestFinding

_UNSOUND: dict[str, NewTestFinding] = {
    judging.TEST_FAILS_ON_CORRECT.name: "failing",
    judging.TEST_FAILS_ON_CONTROL.name: "fails_controls",
}


@dataclass(frozen=True)
class _Side:
    """The project before or after the change."""

    subject: Subject
    index: TestIndex
    reach: Reach

    @classmethod
    def traced(cls, runner: Runner, subject: Subject) -> "_Side":
        return cls(subject, TestIndex(subject), trace(runner, subject.suite(subject.sources)))

    def tests_unknown_to(self, other: "_Side | None") -> list[str]:
        known = set(map(other.index.fingerprint, other.reach.tests)) if other else set()
        return [test for test in self.reach.tests if self.index.fingerprint(test) not in known]

    def survey(self, runner: Runner, paths: Sequence[str]) -> Survey:
        imported = [path for path, ran in self.reach.lines.items() if ran]
        return survey(runner, self.subject.suite(paths, [*imported, *paths]), self.subject.texts(paths))

    def mutants_run_by(self, tests: Collection[str]) -> Iterator[Mutant]:
        chosen = {position for position, test in enumerate(self.reach.tests) if test in tests}
        for path, text in self.subject.texts(self.reach.files_run_by(tests)).items():
            module = Module(path, text)
            for mutant in generate(path, text):
                ran = self.reach.positions(path, module.lines_of(mutant))
                if not chosen.isdisjoint(ran) or (ran and not chosen.isdisjoint(self.reach.opaque)):
                    yield mutant


def scan_change(scan: Scan, subject: Subject) -> None:
    revision = Revision(subject, scan.ref or "")
    scan.findings += weakened_contracts(subject.root, revision)
    if _test_code(subject) == _test_code(revision.subject):
        scan.note = "No test was added, edited or removed, so there is nothing to measure."
        return
    after, before = _Side.traced(scan.runner(), subject), None
    with suppress(XcbError):
        before = _Side.traced(scan.runner(), revision.subject)
    new = after.tests_unknown_to(before) if before else _new_by_text(after, revision.subject)
    gone = before.tests_unknown_to(after) if before else []
    if not new and not gone:
        scan.note = "No test was added, edited or removed, so there is nothing to measure."
        return
    if before is None:
        scan.note = "The suite does not run at the base revision, so lost detections cannot be seen."

    mutants = {mutant.id: mutant for mutant in after.mutants_run_by(set(new))}
    twins = _twins(before, gone, subject, revision) if before else {}
    mutants |= {id: mutant for id, (mutant, _) in twins.items()}
    ordered = sorted(mutants.values(), key=lambda mutant: (mutant.edit.path, mutant.edit.start, mutant.id))
    paths = list(dict.fromkeys(mutant.edit.path for mutant in ordered))
    surveyed = after.survey(scan.runner(), paths or [p for p, ran in after.reach.lines.items() if ran])
    earlier = None
    if before and twins:
        with suppress(XcbError):
            old_paths = list(dict.fromkeys(old.edit.path for _, old in twins.values()))
            earlier = scan.hunter(before.survey(scan.runner(), old_paths))
    _hunt(scan, subject, surveyed, ordered, new, earlier, {id: old for id, (_, old) in twins.items()})
    _sum_up(scan, after.index, [test for test in new if test in surveyed.sound or test in scan.unsound])
    if not ordered:
        scan.note = "The changed tests run no project code that has a mutant."


def _test_code(subject: Subject) -> list[bytes]:
    """Doctests make a source test code too."""
    paths = [*subject.test_side, *(path for path in subject.sources if b">>>" in subject.files[path])]
    return sorted(subject.files[path] for path in paths)


def _new_by_text(after: _Side, earlier: Subject) -> list[str]:
    index = TestIndex(earlier)
    return [test for test in after.reach.tests if after.index.fingerprint(test) != index.fingerprint(test)]


def _twins(
    before: _Side, gone: Sequence[str], subject: Subject, revision: Revision
) -> dict[str, tuple[Mutant, Mutant]]:
    """Each mutant that a test since edited or removed used to run, as it is now and as it was."""
    old = {mutant.id: mutant for mutant in before.mutants_run_by(set(gone))}
    old_paths = {mutant.edit.path for mutant in old.values()}
    moved = {path: revision.earlier_path(path) for path in subject.sources}
    twins = {}
    for path, text in subject.texts(path for path in moved if moved[path] in old_paths).items():
        # Ids depend on the path, so a renamed file's mutants are matched under its old name.
        for mutant, as_before in zip(generate(path, text), generate(moved[path] or path, text), strict=True):
            if as_before.id in old:
                twins[mutant.id] = mutant, old[as_before.id]
    return twins


def _hunt(
    scan: Scan,
    subject: Subject,
    surveyed: Survey,
    mutants: Sequence[Mutant],
    new: Sequence[str],
    earlier: Hunter | None,
    twins: dict[str, Mutant],
) -> None:
    fresh = set(new).intersection(surveyed.sound)
    everyone = scan.hunter(surveyed)
    unchanged = scan.hunter(surveyed, [test for test in surveyed.sound if test not in fresh])
    unchanged.flaky = everyone.flaky

    def hunt(mutant: Mutant) -> Hunt[MutantJudged]:
        by_new = yield from everyone.every_catcher(mutant, [test for test in new if test in fresh])
        by_old = yield from unchanged.hunt(mutant)
        finding = by_old if by_new.outcome == "missed" else by_new
        if by_new.outcome != "caught" and by_old.outcome == "caught":
            finding = by_old
        lost = False
        if finding.outcome == "missed" and earlier and mutant.id in twins:
            lost = (yield from earlier.hunt(twins[mutant.id])).outcome == "caught"
        newly = by_new.outcome == "caught" and by_old.outcome == "missed"
        fact = as_fact(mutant, finding, surveyed.texts, subject)
        return msgspec.structs.replace(fact, newly_caught=newly, no_longer_caught=lost)

    scan.judge(surveyed, mutants, hunt, everyone)


def _sum_up(scan: Scan, index: TestIndex, new: Sequence[str]) -> None:
    results = scan.results.values()
    caught = Counter(test for result in results for test in result.caught_by)
    newly = Counter(test for result in results if result.newly_caught for test in result.caught_by)

    def finding(test: str) -> NewTestFinding:
        if test in scan.unsound:
            return _UNSOUND.get(scan.unsound[test], "unstable")
        if not caught[test]:
            return "catches_nothing"
        if index.asserts_nothing(test):
            return "asserts_nothing"
        return "adds_detections" if newly[test] else "redundant"

    scan.new_tests = tuple(NewTest(test, finding(test), caught[test], newly[test]) for test in new)
    if unsound := [test for test in new if test in scan.unsound]:
        scan.findings.append(codes.NEW_TEST_UNSOUND.about(*unsound))
    if lost := [f"{result.path}:{result.line} {result.id}" for result in results if result.no_longer_caught]:
        scan.findings.append(codes.DETECTION_LOST.about(*sorted(lost)))
