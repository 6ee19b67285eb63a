"""Survivors as a reader wants them: one finding for a line, or for a function that no test runs."""

import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from pytest_xcb.diagnostics.exercise import GATE_MISSED
from pytest_xcb.reporting.groups import split_by
from pytest_xcb.reporting.model import MutantEntry, ScanEntry
from pytest_xcb.reporting.wording import changed_lines, count
from pytest_xcb.verdict.results import function_of

Kind = Literal["lost", "unchecked", "unrun"]
TITLES: dict[Kind, str] = {
    "lost": "No longer caught",
    "unchecked": "Run but not checked",
    "unrun": "Not run by any test",
}
ADVICE: dict[Kind, str] = {
    "lost": "Restore the test, the case or the assertion that caught it.",
    "unchecked": "Assert what this change breaks, in a test that runs the line.",
    "unrun": "Add a test that runs this code and checks its result.",
}
_TESTS_NAMED = 3
_ADVICE_SHOWN = 5
_EDITS_SHOWN = 3
MODULE_LEVEL = "__module__"
# A line is shown by the survivor that is least likely to behave like the original.
_CLEAREST_FIRST = (
    "comparison",
    "raise",
    "statement",
    "return",
    "arithmetic",
    "assignment",
    "condition",
    "boolean",
    "boundary",
)


@dataclass(frozen=True)
class Finding:
    """The survivors of one line, or of one function that no test runs. The clearest comes first."""

    mutants: Sequence[MutantEntry]

    @property
    def shown(self) -> MutantEntry:
        return self.mutants[0]

    @property
    def examples(self) -> list[MutantEntry]:
        """The clearest survivor of each part of the line. One alone might be its only equivalent one."""
        chosen = [self.shown]
        for mutant in self.mutants if self.shown.reached else ():
            is_alike = mutant.no_longer_caught == self.shown.no_longer_caught
            if is_alike and not any(_overlap(mutant, other) for other in chosen):
                chosen.append(mutant)
        return chosen[:_EDITS_SHOWN]

    @property
    def kind(self) -> Kind:
        return "lost" if self.shown.no_longer_caught else "unchecked" if self.shown.reached else "unrun"

    @property
    def is_function(self) -> bool:
        return self.shown.unrun_function is not None

    @property
    def is_advice(self) -> bool:
        """The gate found it beside the change, in code that a new test runs."""
        return self.shown.concern == "new_test" and not self.shown.no_longer_caught

    @property
    def id(self) -> str:
        """What `xcb accept` takes."""
        return f"{self.shown.path}::{self.function or MODULE_LEVEL}" if self.is_function else self.shown.id

    @property
    def line(self) -> int:
        return min(mutant.line for mutant in self.mutants)

    @property
    def function(self) -> str:
        return self.shown.function if self.shown.unrun_function is None else self.shown.unrun_function

    @property
    def scope(self) -> str:
        return self.function or "module level"

    @property
    def title(self) -> str:
        return TITLES[self.kind]

    @property
    def summary(self) -> str:
        if self.is_function:
            lines = {mutant.line for mutant in self.mutants}
            return f"no test runs {self.function or 'this module'} ({count(len(lines), 'line')})"
        survive = f"{count(len(self.mutants), 'mutant')} {'' if self.shown.confirmed else 'likely '}survived"
        if not self.shown.reached:
            return survive
        if not self.shown.run_by:
            return f"{survive}; it runs {'at import' if self.shown.at_import else 'outside any test'}"
        first, *others = dict.fromkeys(map(function_of, self.shown.run_by))
        more = " and others" if len(others) > _TESTS_NAMED - 1 else ""
        return f"{survive}; run by {', '.join([first, *others][:_TESTS_NAMED])}{more}"


def findings_of(mutants: Iterable[MutantEntry]) -> list[Finding]:
    """In the order of reading: the change before advice, then by kind, file and function."""
    survivors = [m for m in mutants if m.outcome == "missed" and m.in_ratio]
    places = split_by(
        survivors, lambda m: (m.run, m.path, m.line if m.unrun_function is None else m.unrun_function)
    )
    findings = [Finding(sorted(group, key=_clarity)) for group in places.values()]
    return sorted(findings, key=lambda finding: (_weight(finding), finding.shown.path, finding.line))


def worth_listing(findings: Iterable[Finding], scans: Iterable[ScanEntry]) -> list[Finding]:
    """Advice on a line that no test itself runs, such as a constant, would come back with every new test.

    It is listed only where it has helped to miss a ratio.
    """
    missed = {scan.run for scan in scans if any(found.code == GATE_MISSED.name for found in scan.findings)}
    return [
        finding
        for finding in findings
        if not finding.is_advice
        or finding.shown.run in missed
        or (finding.shown.reached and not finding.shown.at_import)
    ]


def most_important(findings: Sequence[Finding], limit: int) -> list[Finding]:
    """Among findings of one weight the functions take turns, so that no single one fills the list."""
    given: Counter[object] = Counter()
    turns = []
    for index, finding in enumerate(findings):
        given[key := (_weight(finding), finding.shown.path, finding.function)] += 1
        turns.append((_weight(finding), given[key], index))
    return [findings[index] for *_, index in sorted(turns)[:limit]]


def sections(findings: Sequence[Finding], limit: int) -> dict[str, list[Finding]]:
    """The most important findings under their headings. Of advice there are only a few."""
    chosen = {finding.id for finding in most_important(findings, limit)}
    advice = [finding.id for finding in most_important([f for f in findings if f.is_advice], limit)]
    shown = [finding for finding in findings if finding.id in chosen.difference(advice[_ADVICE_SHOWN:])]
    return split_by(
        shown, lambda f: f"Advice, outside the change: {f.title.lower()}" if f.is_advice else f.title
    )


def explanation(finding: Finding) -> list[str]:
    """The edits that no test notices, and the finding's id."""
    return [*unnoticed_edits(finding), f"id: {finding.id}"]


def unnoticed_edits(finding: Finding) -> list[str]:
    """As the lines of a diff. None for a function that no test runs."""
    if finding.is_function:
        return []
    first, *others = (changed_lines(mutant.patch) for mutant in finding.examples)
    return [*first, *(line for other in others for line in ("or", *other) if line not in first)]


def accept_command(finding: Finding) -> str:
    return shlex.join(["xcb", "accept", finding.id, "--reason", "..."])


def _clarity(mutant: MutantEntry) -> tuple[object, ...]:
    rank = (
        _CLEAREST_FIRST.index(mutant.operator) if mutant.operator in _CLEAREST_FIRST else len(_CLEAREST_FIRST)
    )
    return (
        not mutant.no_longer_caught,
        mutant.concern == "new_test",
        mutant.minor,
        not mutant.confirmed,
        not mutant.reached,
        rank,
        mutant.line,
        mutant.column,
        mutant.id,
    )


def _overlap(one: MutantEntry, other: MutantEntry) -> bool:
    starts, ends = (
        ((m.line, m.column) for m in (one, other)),
        ((m.end_line, m.end_column) for m in (one, other)),
    )
    return max(starts) <= min(ends)


def _weight(finding: Finding) -> tuple[bool, bool, int]:
    return finding.is_advice, finding.shown.minor, list(TITLES).index(finding.kind)
