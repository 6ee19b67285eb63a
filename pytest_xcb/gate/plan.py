"""Which mutants a change concerns, and why."""

from dataclasses import dataclass, replace

from pytest_xcb.gate.edits import Edits, counts_only_if_imported
from pytest_xcb.gate.fingerprints import Inventory
from pytest_xcb.gate.imports import unrun_imports
from pytest_xcb.gate.lost import AtRisk, at_risk, unaffected_tests, weakened_tests
from pytest_xcb.gate.sides import BaseSide, Side, run_base
from pytest_xcb.mutants import Mutant, generate
from pytest_xcb.reporting.wording import some
from pytest_xcb.scan.pipeline import ScanState
from pytest_xcb.verdict.scan import Concern


@dataclass(frozen=True)
class GatePlan:
    """The mutants to judge, and the tests and the base to judge them with."""

    mutants: list[Mutant]
    concerns: dict[str, Concern]
    new_tests: list[str]
    base: BaseSide
    risks: dict[str, AtRisk]
    """By their ids now, the mutants that may no longer be caught."""
    unrun_imports: list[tuple[str, int]]
    """The path and line of each."""

    def is_advice(self, mutant: Mutant) -> bool:
        """Whatever becomes of it, the gate decides the same."""
        return self.concerns[mutant.id] == "new_test" and mutant.id not in self.risks


def plan_for(scan: ScanState, edits: Edits, now: Side) -> GatePlan:
    has_tests = bool(edits.then.tests or not edits.now.tests)  # Or all the named files are new.
    base = (
        run_base(scan.runner(), edits.then, now, unaffected_tests(edits, now))
        if has_tests
        else BaseSide(None)
    )
    if base.side and not base.uncollected:
        new_tests = now.inventory.unknown_to(base.side.inventory)
    else:
        new_tests = now.inventory.unknown_to(Inventory(edits.then, now.clean.collected if has_tests else ()))
    weakened = weakened_tests(edits, base.side, now) if base.side else set()
    risks = {risk.now.id: risk for risk in at_risk(edits, base.side, now, weakened)} if base.side else {}
    if unseen := [test for test in base.failing if test in weakened]:
        scan.notes.append(f"These tests failed at the base, so what they caught is unknown: {some(unseen)}.")

    lines = _lines_to_mutate(scan, edits, now)
    groups: dict[Concern, list[Mutant]] = {
        "earlier_test": [risk.now for risk in risks.values()],
        "new_test": list(now.mutants_under(new_tests)),
        "changed": [
            mutant for path in lines for mutant in generate(path, now.subject.text(path), lines=lines[path])
        ],
    }
    # How a file is handled is seldom worth a check, but the line must at least be run.
    groups["changed"] = [
        replace(m, arid="") if m.arid == "file system" and not _is_run(m, now) else m
        for m in groups["changed"]
    ]
    every = {mutant.id: mutant for group in groups.values() for mutant in group}
    ordered = sorted(every.values(), key=lambda m: (m.edit.path, m.edit.start, m.id))
    mutants = scan.without_arid(scan.share_of(ordered))
    concerns = {mutant.id: concern for concern, group in groups.items() for mutant in group}
    return GatePlan(
        mutants,
        {m.id: concerns[m.id] for m in mutants},
        new_tests,
        base,
        {m.id: risks[m.id] for m in mutants if m.id in risks},
        [
            (path, line)
            for path in lines
            for line in unrun_imports(path, edits.earlier_text(path), lines[path], now)
        ],
    )


def _is_run(mutant: Mutant, now: Side) -> bool:
    return bool(now.reach.opaque or now.reach.positions(mutant.edit.path, [mutant.line]))


def _lines_to_mutate(scan: ScanState, edits: Edits, now: Side) -> dict[str, set[int]]:
    unimported = [path for path in edits.source_lines if now.clean.reach and not now.reach.lines.get(path)]
    if others := [path for path in unimported if counts_only_if_imported(path)]:
        scan.notes.append(f"Not mutated, because no test imports them: {some(others)}.")
    return {path: lines for path, lines in edits.source_lines.items() if path not in others}
