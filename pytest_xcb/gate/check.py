"""The gate, from a revision to its findings."""

import math
from dataclasses import dataclass, replace
from itertools import takewhile

import msgspec

from pytest_xcb.budget import OutOfTime
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics.gate import GATE_UNDECIDED
from pytest_xcb.engine.clean_runs import control_step
from pytest_xcb.engine.kill_search import KillSearch
from pytest_xcb.engine.scheduler import Trial, drive
from pytest_xcb.gate.decision import Decision
from pytest_xcb.gate.edits import Edits
from pytest_xcb.gate.lost import BaseSearch
from pytest_xcb.gate.new_tests import NewTests
from pytest_xcb.gate.plan import GatePlan, plan_for
from pytest_xcb.gate.sides import Side, check_now, run_now
from pytest_xcb.mutants import Mutant
from pytest_xcb.scan.pipeline import ScanState
from pytest_xcb.scan.revision import Revision
from pytest_xcb.scan.subject import Subject
from pytest_xcb.verdict.scan import MutantJudged

_LEAST_SECONDS, _PLAIN_RUNS = 20, 2
"""What cannot change the verdict is done only until the gate has taken the longer of these."""
_FOR_TESTS_ALONE = 5
"""Times as long where no source has changed, since what the tests catch is then all that there is to say."""


def check_change(scan: ScanState, subject: Subject, *, fail_under: float | None = None) -> None:
    """With `fail_under`, that ratio decides on survivors. Without it, each one on a changed line fails."""
    scan.begin(subject)
    # The configuration and the conftests above the project may be part of the change.
    subject = subject.with_files({**subject.invocation.files_above(subject.root), **subject.files})
    try:
        edits = Edits(subject, Revision(subject, scan.ref or ""))
        decision = Decision(scan, edits, fail_under)
        decision.on_files()
    except XcbError as error:
        scan.findings.append(
            GATE_UNDECIDED.about(detail=f"The base cannot be read: see {error.diagnostic.code}.")
        )
        raise
    if not edits.can_affect_tests:
        if not edits.is_layout:
            decision.on_newly_broken_tests()
        scan.notes.append("No code or test has changed, so there is nothing to measure.")
        return
    plain, side = run_now(scan.runner(), subject)
    try:
        side = side or check_now(scan.runner(), subject)
    except XcbError:
        decision.on_unusable_suite(plain)
        raise
    plan = plan_for(scan, edits, side)
    try:
        skipped = _measure(scan, side, plan, decision)
        if not (side.is_checked or _hold_on_a_control(scan, side, plan)):
            scan.results.clear()
            scan.unsound.clear()
            skipped = _measure(scan, check_now(scan.runner(), subject), plan, decision)
    except OutOfTime:
        decision.on_unfinished_runs(plan)
        raise
    decision.on_runs(plan, skipped)


def _measure(scan: ScanState, side: Side, plan: GatePlan, decision: Decision) -> set[str]:
    """Returns the mutants that may go without a result, because they cannot alter the verdict."""
    clean, concerns = side.for_mutating(plan.mutants), plan.concerns
    search = scan.search(clean)
    thorough = decision.fail_under is not None or scan.confirm_all
    is_of_tests_alone = "changed" not in concerns.values()
    seconds = clean.timed.collection_seconds + side.seconds(clean.collected)
    for_advice = max(_LEAST_SECONDS, _PLAIN_RUNS * seconds) * (_FOR_TESTS_ALONE if is_of_tests_alone else 1)
    judge = _Judge(
        scan,
        side,
        plan,
        search,
        NewTests(
            scan.runner(),
            side,
            search,
            plan.new_tests,
            plan.base.side.clean.sound if plan.base.side else (),
            thorough=thorough or is_of_tests_alone,
        ),
        BaseSearch(scan.runner(), plan.base.side, plan.risks) if plan.base.side and plan.risks else None,
        decision,
        math.inf if thorough else for_advice,
        set(),
    )
    # Under a budget the changed lines come first, and failing those, the detections that may be lost.
    changed = {id for id, concern in concerns.items() if concern == "changed"}
    scan.judge(clean, plan.mutants, judge.trial, search, last=concerns.keys() - (changed or plan.risks))
    chances = takewhile(
        lambda _: 2 * scan.elapsed < (scan.budget_seconds or math.inf), judge.new_tests.last_chances()
    )
    list(drive(scan.runner(), chances, ahead=1))
    scan.new_tests = judge.new_tests.summary(scan.results, scan.unsound)
    return judge.skipped | {mutant.id for mutant in plan.mutants if not thorough and plan.is_advice(mutant)}


def _hold_on_a_control(scan: ScanState, side: Side, plan: GatePlan) -> bool:
    """Whether the new tests, and all that caught something, pass on a rewrite of the source."""
    wanted = {*plan.new_tests, *(test for result in scan.results.values() for test in result.caught_by)}
    imported = [path for path, ran in side.reach.lines.items() if ran]
    texts = side.for_mutating(plan.mutants).texts or side.subject.texts(imported)
    if not (only := tuple(test for test in side.clean.sound if test in wanted)):
        return True
    control = control_step(scan.runner(), texts).job
    (result,) = scan.runner().run(side.clean.suite, [replace(control, only=only)])
    return result.ending == "complete" and not any(case.failure for case in result.tests.values())


@dataclass(frozen=True)
class _Judge:
    """Takes one mutant to the new tests, to the whole suite, and if it survives, to the base."""

    scan: ScanState
    side: Side
    plan: GatePlan
    search: KillSearch
    new_tests: NewTests
    at_base: BaseSearch | None
    decision: Decision
    seconds_for_advice: float
    skipped: set[str]

    def trial(self, mutant: Mutant, confirm: bool) -> Trial[MutantJudged | None]:
        is_late = self.scan.elapsed > self.seconds_for_advice
        is_needed = not is_late or self._is_needed(mutant, confirm)
        # Outside the change it only matters now whether any test catches the mutant, and not which ones do.
        is_hurried = is_late and not (is_needed and self.plan.concerns[mutant.id] == "changed")
        if is_hurried and not confirm:
            self.new_tests.passed_over[mutant.id] = mutant
            if is_needed and self.at_base:
                is_needed = yield from self.at_base.may_have_caught(mutant)
        if not is_needed:
            self.skipped.add(mutant.id)
            return None
        finding = None if confirm or is_hurried else (yield from self.new_tests.catchers(mutant))
        if finding is None or not finding.caught_by:
            finding = yield from self.search.search(mutant, confirm=confirm)
        lost = (
            finding.outcome == "missed"
            and self.at_base is not None
            and (yield from self.at_base.caught(mutant))
        )
        if lost and not finding.confirmed:  # The base may have caught it by a test that is still there.
            finding = yield from self.search.search(mutant, confirm=True)
            lost = finding.outcome == "missed"
        fact = msgspec.structs.replace(
            self.scan.as_fact(mutant, finding, self.side.subject),
            concern=self.plan.concerns[mutant.id],
            newly_caught=(yield from self.new_tests.alone_catch(mutant, finding)),
            no_longer_caught=lost,
        )
        return self.decision.with_acceptance(mutant, fact)

    def _is_needed(self, mutant: Mutant, confirm: bool) -> bool:
        """One confirmed survivor is enough for a finding to stand."""
        likely = self.scan.results[mutant.id] if confirm else None
        if self.plan.is_advice(mutant) or (likely and not _fails(likely)):
            return False
        unrun = self.search.ranking.unrun_function(mutant)
        standing = [
            result
            for result in self.scan.results.values()
            if result.confirmed
            and _fails(result)
            and result.path == mutant.edit.path
            and (result.line == mutant.line if unrun is None else result.unrun_function == unrun)
        ]
        # A mutant that may be a lost detection would change the finding's kind.
        return not any(result.no_longer_caught or mutant.id not in self.plan.risks for result in standing)


def _fails(result: MutantJudged) -> bool:
    return not result.accepted and (result.no_longer_caught or result.concern == "changed")
