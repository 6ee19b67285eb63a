"""Which detections a change may have lost, and whether the base's tests had them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pytest_xcb.engine.clean_runs import control_step
from pytest_xcb.engine.kill_search import KillSearch
from pytest_xcb.engine.scheduler import NeededRun, Trial
from pytest_xcb.gate.at_risk import indirectly_changed
from pytest_xcb.gate.edits import Edits, text_or_empty
from pytest_xcb.gate.fingerprints import Inventory
from pytest_xcb.gate.sides import Side
from pytest_xcb.gate.statements import CodeChange
from pytest_xcb.mutants import Mutant, generate
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import HASH_SEEDS, Job

_RUNS_OF_A_LOST_KILLER = 6
_OF_TESTS = re.compile(r"(?<![a-z])test(s|ing|utils?)?(?![a-z])")


def unaffected_tests(edits: Edits, now: Side) -> list[str]:
    """Those that need not run at the base: they pass, are as they were, and run no code that has changed."""
    touched = {
        path: change.touched_lines for path, change in edits.modules.items() if path in now.subject.sources
    }
    removed = edits.revision.changed_files - edits.now.files.keys()
    files = {test.partition("::")[0] for test in now.clean.collected}
    reimported = {
        path
        for path, change in edits.modules.items()
        if change.alters_import or (path not in touched and change.adds_to_module)
    }
    if edits.data_files or removed or reimported - files:
        return []
    positions = {position for path, lines in touched.items() for position in now.reach.positions(path, lines)}
    affected = {
        *now.reach.named({*positions, *now.reach.opaque}),
        *indirectly_changed(edits, now.clean.sound),
    }
    earlier = Inventory(edits.then, now.clean.collected)
    return [
        test
        for test in now.clean.sound
        if test not in affected
        and now.inventory.is_same(test, earlier)
        and test.partition("::")[0] not in reimported
    ]


def weakened_tests(edits: Edits, then: Side, now: Side) -> set[str]:
    """The base's tests that were removed or edited, no longer run, or may now be given less to check."""
    gone = {
        test
        for test in then.inventory.unknown_to(now.inventory)
        if not now.inventory.extends(test, then.inventory)
    }
    silenced = then.inventory.equal_to(now.clean.ignored, now.inventory)
    return gone | silenced | indirectly_changed(edits, then.clean.sound) | _checked_by_sources(edits, then)


def _checked_by_sources(edits: Edits, then: Side) -> set[str]:
    """Those that ran an assertion in a source, such as `pkg/testing.py`, which is now gone or edited."""
    positions: set[int] = set()
    for earlier, path in edits.later_paths.items():
        if change := edits.modules.get(path):
            positions |= then.reach.positions(
                earlier, change.loosened_checks(is_helper=bool(_OF_TESTS.search(path)))
            )
    return set(then.reach.named(positions))


@dataclass(frozen=True)
class AtRisk:
    """A mutant that the change may have set free."""

    now: Mutant
    then: Mutant
    tests: Sequence[str]
    """Only these of the base's tests can have lost it. Empty if any can."""


def at_risk(edits: Edits, then: Side, now: Side, weakened: Collection[str]) -> list[AtRisk]:
    tests, unrun = [t for t in then.clean.sound if t in weakened], set(_no_longer_run(edits, then, now))
    by_path: dict[str, dict[str, Mutant]] = defaultdict(dict)
    for mutant in (*then.mutants_under(tests), *unrun):
        by_path[mutant.edit.path][mutant.id] = mutant
    pairs = []
    for earlier, old in by_path.items():
        twins: dict[str, Mutant] = {}
        if (path := edits.later_paths.get(earlier)) and (text := text_or_empty(now.subject, path)):
            current = generate(path, text)
            # Ids depend on the path, so a renamed file's mutants are matched under its old name.
            renamed = current if path == earlier else generate(earlier, text)
            twins = {alias.id: mutant for alias, mutant in zip(renamed, current, strict=True)}
            twins |= edits.modules[path].twins(old.values(), current) if path in edits.modules else {}
        twins |= _in_another_module(edits, earlier, [m for id, m in old.items() if id not in twins])
        pairs += [AtRisk(twins[id], m, () if m in unrun else tests) for id, m in old.items() if id in twins]
    return pairs


def _in_another_module(edits: Edits, earlier: str, mutants: Sequence[Mutant]) -> dict[str, Mutant]:
    """By the ids that they had, the mutants of functions that have moved to another source."""
    twins: dict[str, Mutant] = {}
    functions = {mutant.id: mutant.function for mutant in mutants if mutant.function}
    for path in edits.source_lines:
        arrived = sorted(edits.modules[path].new_definitions.intersection(functions.values()))
        if arrived and path != edits.later_paths.get(earlier):
            text = edits.now.text(path)
            found = CodeChange(edits.then.text(earlier), text).twins(
                mutants, generate(path, text, functions=arrived)
            )
            twins |= {id: twin for id, twin in found.items() if twin.function == functions.get(id)}
    return twins


def _no_longer_run(edits: Edits, then: Side, now: Side) -> Iterator[Mutant]:
    """In statements that no test runs any more, or that a test of a changed file has stopped running."""
    changed = tuple(f"{path}::" for path in edits.modules)
    watched = {test for test in then.clean.sound if test.startswith(changed)}.intersection(now.clean.sound)
    for earlier, ran in then.reach.lines.items():
        if not (ran and (path := edits.later_paths.get(earlier)) and path in now.reach.lines):
            continue
        moves = _moves(edits.modules[path]) if path in edits.modules else {line: line for line in ran}
        lines = set()
        for old, new in moves.items():
            before, after = then.reach.positions(earlier, [old]), now.reach.positions(path, [new])
            if before and (
                not after or watched.intersection(then.reach.named(before)).difference(now.reach.named(after))
            ):
                lines.add(old)
        yield from generate(earlier, then.subject.text(earlier), lines=lines) if lines else ()


def _moves(change: CodeChange) -> dict[int, int]:
    return {line: new.lines[0] for old, new in change.pairs.items() for line in old.lines}


class BaseSearch:
    """Asks the base's tests about a mutant that survives now."""

    def __init__(self, runner: Runner, then: Side, risks: Mapping[str, AtRisk]) -> None:
        self._runner, self._then, self._risks = runner, then, risks
        self._clean = then.for_mutating(risk.then for risk in risks.values())
        self._search = KillSearch(self._clean, runner)
        self._trusted: set[str] = set()
        self._known: dict[str, bool] = {}

    def may_have_caught(self, mutant: Mutant) -> Trial[bool]:
        """False if the weakened tests passed with it. That is one short run, and a survivor takes many."""
        risk, seconds = self._risks[mutant.id], self._then.seconds
        if not risk.tests or 2 * seconds(risk.tests) > seconds(self._clean.sound):
            return True
        result = yield from self._search.run_with(risk.then, risk.tests)
        statuses = (result.tests[test].status if test in result.tests else None for test in risk.tests)
        return result.ending != "complete" or any(status != "passed" for status in statuses)

    def caught(self, mutant: Mutant) -> Trial[bool]:
        if mutant.id not in self._risks:
            return False
        while mutant.id not in self._known:
            killers = (yield from self._search.search(self._risks[mutant.id].then)).caught_by
            if not killers or (yield from self._is_sound(killers[0])):
                self._known[mutant.id] = bool(killers)
        return self._known[mutant.id]

    def _is_sound(self, test: str) -> Trial[bool]:
        """To remove a test that is flaky, or that reads the source, loses nothing, so it is left out."""
        if test not in self._trusted:
            jobs = [Job(seed=number % len(HASH_SEEDS)) for number in range(_RUNS_OF_A_LOST_KILLER)]
            passes = []
            for job in (*jobs, control_step(self._runner, self._clean.texts, light=True).job):
                result = yield NeededRun(self._clean.suite, replace(job, only=(test,)), "if queued")
                passes.append(not any(case.failure for case in result.tests.values()))
            # One that always fails alone needs an earlier test, and was seen to pass in the whole suite.
            if len(set(passes)) > 1:
                self._search.flaky.add(test)
                return False
            self._trusted.add(test)
        return True
