"""What the gate objects to, once the team's acceptances are taken into account."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache

import msgspec

from pytest_xcb.diagnostics import Code, XcbError
from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.diagnostics.gate import CHANGE_UNTESTED, FAILED_AT_BASE, GATE_UNDECIDED, IMPORT_NOT_RUN
from pytest_xcb.diagnostics.judging import TEST_FAILS_ON_CONTROL, TEST_FAILS_ON_CORRECT
from pytest_xcb.diagnostics.scans import GATE_SUITE_FAILS
from pytest_xcb.gate.accept import BASE
from pytest_xcb.gate.edits import Edits
from pytest_xcb.gate.plan import GatePlan
from pytest_xcb.gate.weakening import weakened_contracts
from pytest_xcb.mutants import Mutant
from pytest_xcb.project import catalog
from pytest_xcb.reporting.document import mutant_entry
from pytest_xcb.reporting.findings import findings_of
from pytest_xcb.reporting.wording import count, some
from pytest_xcb.runner.suite import Job
from pytest_xcb.scan import acceptances
from pytest_xcb.scan.acceptances import Acceptances, ModulePlaces
from pytest_xcb.scan.pipeline import ScanState
from pytest_xcb.scan.subject import Subject
from pytest_xcb.verdict.results import RunResult, function_of
from pytest_xcb.verdict.scan import MutantJudged, Waiver

_OR_ACCEPT = "or run `xcb accept {} --reason TEXT`."


class Decision:
    """Adds the gate's findings to a scan."""

    def __init__(self, scan: ScanState, edits: Edits, fail_under: float | None) -> None:
        self.fail_under = fail_under
        self._scan, self._edits, diff = scan, edits, edits.revision.diff
        entries = acceptances.read_acceptances(edits.now.root) if acceptances.FILE in diff.paths else []
        earlier = diff.read(acceptances.FILE) if diff.existed(acceptances.FILE) else b""
        self._added = acceptances.added_since(earlier, entries)
        self._reasons = {entry.id: entry.reason for entry in self._added}
        self._added_for_code = Acceptances(self._added, edits.now.text)
        self._places = cache(ModulePlaces)

    def with_acceptance(self, mutant: Mutant, fact: MutantJudged) -> MutantJudged:
        """An older acceptance of a line covers no detection that this change loses, nor a new copy."""
        reason = fact.accepted
        if fact.no_longer_caught or (reason and self._is_added_copy(mutant, fact)):
            reason = self._added_for_code.reason_for(mutant, fact.unrun_function)
        return msgspec.structs.replace(
            fact, accepted="" if fact.caught_by else reason or self._reasons.get(fact.path, "")
        )

    def _is_added_copy(self, mutant: Mutant, fact: MutantJudged) -> bool:
        """Equal lines are told apart by their order, so a new one may take the place of the accepted one."""
        if fact.concern != "changed":
            return False
        texts = self._edits.earlier_text(fact.path), self._edits.now.text(fact.path)
        then, now = (self._places(fact.path, text) for text in texts)
        code = now.code_at(mutant.line)
        return 0 < then.copies(mutant.function, code) < now.copies(mutant.function, code)

    def on_files(self) -> None:
        scan, edits = self._scan, self._edits
        scan.notes += edits.revision.cautions
        scan.waivers += [Waiver("acceptance", entry.id, entry.reason) for entry in self._added]
        scan.waivers += [Waiver("no-mutate", place) for place in edits.added_exemptions()]
        for found in weakened_contracts(edits.now.root, edits.revision.diff):
            if f"{catalog.CONTRACTS}/{found.subjects[0].split('/')[1]}" not in self._reasons:
                scan.findings.append(found)
        imported, others = edits.outside()
        if others:
            scan.notes.append(f"Outside this project, and not checked: {some(others)}.")
        built, unused = edits.never_mutated()
        if unused:
            scan.notes.append(f"In a folder of builds, and not checked: {some(unused)}.")
        self._cannot_check(
            built, "This imported code is in a folder of builds, which is never mutated. Move it,"
        )
        if excluded := edits.excluded():
            scan.notes.append(f"Changed, and not checked because of `xcb_exclude`: {some(excluded)}.")
        self._cannot_check(
            imported,
            "This imported code is outside the root. Run the gate from a folder that holds both,",
        )
        self._cannot_check(
            edits.large_data(), "The file is too large to be compared with the base. Undo its change,"
        )
        self._cannot_check(
            edits.unreadable, "This Python cannot read the file. Mend it, list it in `xcb_exclude`,"
        )
        self._cannot_check(
            edits.revision.diff.uncompared, "Git cannot compare the submodule. Check it out with its history,"
        )

    def _cannot_check(self, paths: Iterable[str], cure: str) -> None:
        if unaccepted := [path for path in paths if path not in self._reasons]:
            self._undecided(*unaccepted, detail=f"{cure} {_OR_ACCEPT.format('PATH')}")

    def _undecided(self, *subjects: str, detail: str) -> None:
        self._scan.findings.append(GATE_UNDECIDED.about(*subjects, detail=detail))

    def on_unusable_suite(self, plain: RunResult) -> None:
        """Names the tests that are to blame, so that this is not taken for an error of the gate's own."""
        findings, failing = self._scan.findings, _failing(plain)
        if plain.ending == "collection_failed":
            base, file = self._run_at_base(only=()), plain.culprit or ""
            if file in self._edits.modules and base.culprit == file:
                findings.append(GATE_SUITE_FAILS.about(file, detail=FAILED_AT_BASE))
            elif file in self._edits.modules:
                findings.append(codes.NEW_TEST_UNSOUND.about(file, detail="It cannot be collected."))
            elif base.ending == "complete":
                detail = f"It can no longer be collected. {plain.error}"
                findings.append(GATE_SUITE_FAILS.about(*filter(None, [file]), detail=detail))
        if failing:
            self._on_failing(failing, _failing(self._run_at_base()))

    def on_newly_broken_tests(self) -> None:
        """For a change with nothing to mutate. What failed before it does not count."""
        now = self._run(self._edits.now)
        if now.passed:
            return
        then = self._run_at_base()
        if now.ending != "complete" and (now.ending, now.culprit) != (then.ending, then.culprit):
            self._scan.findings.append(GATE_SUITE_FAILS.about(*filter(None, [now.culprit]), detail=now.error))
        self._on_failing([test for test in _failing(now) if test not in _failing(then)], ())

    def _run(self, subject: Subject, only: tuple[str, ...] | None = None) -> RunResult:
        return self._scan.runner().run(subject.suite(subject.sources), [Job(only=only, cold=True)])[0]

    def _run_at_base(self, only: tuple[str, ...] | None = None) -> RunResult:
        with suppress(XcbError):
            return self._run(self._edits.then, only)
        return RunResult("crashed")

    def _on_failing(self, tests: Sequence[str], failed_at_base: Collection[str]) -> None:
        for detail, is_old in (("", False), (FAILED_AT_BASE, True)):
            if named := [test for test in tests if (test in failed_at_base) == is_old]:
                self._scan.findings.append(GATE_SUITE_FAILS.about(*named, detail=detail))

    def on_unfinished_runs(self, plan: GatePlan) -> None:
        """What is known by the deadline still fails the gate, and still blocks an agent."""
        self._on_tests(plan)
        if not self._scan.unsound:  # Or a test that was left out may catch them.
            self._on_survivors()

    def on_runs(self, plan: GatePlan, skipped: Collection[str]) -> None:
        scan = self._scan
        has_unsound_tests = self._on_tests(plan)
        self._on_survivors()
        self._on_imports(plan)
        if (plan.base.error or plan.base.uncollected) and BASE not in self._reasons:
            detail = f"The base cannot be collected, so a lost detection may go unseen. {plan.base.error}"
            self._undecided(
                *plan.base.uncollected,
                detail=f"{detail.strip()}\nInstall what the base needs, {_OR_ACCEPT.format(BASE)}",
            )
        if unrun := [m for m in plan.mutants if m.id not in scan.results and m.id not in skipped]:
            left = count(len(unrun), "mutant")
            self._undecided(detail=f"The budget ran out with {left} to go. Raise `--xcb-budget`.")
        decisive = (scan.results.get(m.id) for m in plan.mutants if not plan.is_advice(m))
        unsure = [r for r in decisive if r and r.outcome in ("unstable", "inconclusive") and r.in_ratio]
        if unsure and not has_unsound_tests:  # Or mending those is the cure.
            detail = (
                f"No run settled these mutants: {unsure[0].reason}. Mend that test, {_OR_ACCEPT.format('ID')}"
            )
            self._undecided(*(f"{r.path}:{r.line} {r.id}" for r in unsure), detail=detail)
        if not (plan.mutants or plan.unrun_imports):
            scan.notes.append("The change concerns no code with a mutant, so there is nothing to measure.")
        elif scan.sampled and plan.new_tests:
            scan.notes.append(
                "Each test's figures are of the sample: it may catch mutants that were not run."
            )

    def _on_survivors(self) -> None:
        mutants = [mutant_entry("", result) for result in self._scan.results.values()]
        places: dict[Code, list[str]] = {codes.DETECTION_LOST: [], CHANGE_UNTESTED: []}
        for found in findings_of(mutants):
            if found.kind == "lost" or not (found.is_advice or self.fail_under is not None):
                code = codes.DETECTION_LOST if found.kind == "lost" else CHANGE_UNTESTED
                places[code].append(f"{found.shown.path}:{found.line} {found.id}")
        self._scan.findings += [code.about(*subjects) for code, subjects in places.items() if subjects]
        caught, counted = sum(m.outcome == "caught" for m in mutants), sum(m.in_ratio for m in mutants)
        if caught < Fraction(str(self.fail_under or 0)) * counted:
            detail = f"The gate is {self.fail_under}."
            self._scan.findings.append(codes.GATE_MISSED.about(f"mutants: {caught}/{counted}", detail=detail))

    def _on_imports(self, plan: GatePlan) -> None:
        places = [f"{path}:{line} {path}" for path, line in plan.unrun_imports if path not in self._reasons]
        if places and self.fail_under is None:
            self._scan.findings.append(CHANGE_UNTESTED.about(*places, detail=IMPORT_NOT_RUN))

    def _on_tests(self, plan: GatePlan) -> bool:
        """Whether any is objected to. One that fails cannot be accepted; one that is flaky can."""
        unsound = {
            test: code
            for test, code in self._scan.unsound.items()
            if code == TEST_FAILS_ON_CORRECT.name
            or self._reasons.keys().isdisjoint((function_of(test), test.partition("::")[0]))
        }
        new = [test for test in plan.new_tests if test in unsound and test not in plan.base.failing]
        old = [
            test for test, code in unsound.items() if test not in new and code != TEST_FAILS_ON_CONTROL.name
        ]
        if new:
            self._scan.findings.append(codes.NEW_TEST_UNSOUND.about(*new))
        self._on_failing(old, plan.base.failing)
        return bool(new or old)


def _failing(run: RunResult) -> list[str]:
    return [test for test, case in run.tests.items() if case.failure]
