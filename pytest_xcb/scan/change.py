"""Which tests a change added, edited or removed, and which mutants that concerns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.engine.clean_runs import CleanRuns, clean_runs, trace
from pytest_xcb.engine.reach import Reach
from pytest_xcb.mutants import Mutant, generate
from pytest_xcb.runner.pool import Runner
from pytest_xcb.scan.dependence import mutants_under
from pytest_xcb.scan.fingerprints import Inventory
from pytest_xcb.scan.revision import Revision
from pytest_xcb.scan.subject import Subject

_CODE_OR_PROSE = (".py", ".md", ".rst")


@dataclass(frozen=True)
class Side:
    """The project before or after the change."""

    subject: Subject
    reach: Reach
    inventory: Inventory

    @classmethod
    def traced(cls, runner: Runner, subject: Subject) -> "Side":
        reach = trace(runner, subject.suite(subject.sources))
        return cls(subject, reach, Inventory(subject, reach.tests))

    def mutants_under(self, tests: Collection[str]) -> dict[str, Mutant]:
        found = mutants_under(set(tests), self.subject, self.reach, self.inventory) if tests else ()
        return {mutant.id: mutant for mutant in found}

    def clean_runs(self, runner: Runner, mutants: Collection[Mutant]) -> CleanRuns:
        """With no mutant, the controls rewrite every source that the tests import."""
        imported = [path for path, ran in self.reach.lines.items() if ran]
        paths = sorted({mutant.edit.path for mutant in mutants}) or imported
        return clean_runs(runner, self.subject.suite(paths, imported), self.subject.texts(paths))


@dataclass(frozen=True)
class Change:
    after: Side
    new: Sequence[str]
    """Added or edited, by their ids now."""
    before: Side | None = None
    gone: Sequence[str] = ()
    """Edited or removed, by their ids then."""
    base_is_broken: bool = False


def may_change_tests(subject: Subject, revision: Revision) -> bool:
    """Not if it touches only source and prose, with no doctest in either. That spares two runs."""
    return any(
        path in side.test_side or not path.endswith(_CODE_OR_PROSE) or b">>>" in side.files.get(path, b"")
        for side in (subject, revision.subject)
        for path in revision.changed_files
    )


def find_change(runner: Runner, subject: Subject, revision: Revision) -> Change:
    after, earlier = Side.traced(runner, subject), revision.subject
    if subject.tests and not earlier.tests:
        return Change(after, after.reach.tests)
    try:
        before = Side.traced(runner, earlier)
    except XcbError:
        new = after.inventory.unknown_to(Inventory(earlier, after.reach.tests))
        return Change(after, new, base_is_broken=True)
    new, gone = after.inventory.unknown_to(before.inventory), before.inventory.unknown_to(after.inventory)
    change = Change(after, new, before, gone)
    # The base ran whole files. Their tests that were not named now are not gone.
    if any("::" in test for test in subject.tests):
        return replace(change, gone=[test for test in gone if test.startswith(subject.tests)])
    return change


def twins(change: Change, revision: Revision) -> list[tuple[Mutant, Mutant]]:
    """Each mutant that a test since edited or removed depended on, as it is now and as it was."""
    old = change.before.mutants_under(change.gone) if change.before else {}
    old_paths = {mutant.edit.path for mutant in old.values()}
    subject, pairs = change.after.subject, []
    for path in subject.sources if old else ():
        if (earlier := revision.earlier_path(path)) and earlier in old_paths:
            # Ids depend on the path, so a renamed file's mutants are matched under its old name.
            text = subject.text(path)
            both = zip(generate(path, text), generate(earlier, text), strict=True)
            pairs += [(now, old[then.id]) for now, then in both if then.id in old]
    return pairs
