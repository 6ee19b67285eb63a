"""GitHub Actions workflow commands that mark the lines of surviving mutants."""

from pathlib import PurePosixPath

from pytest_xcb.diagnostics import printable
from pytest_xcb.reporting import wording
from pytest_xcb.reporting.groups import split_by
from pytest_xcb.reporting.model import MutantEntry, Report

_LINES_MARKED = 50
"""GitHub keeps no more annotations than this for one job."""
_MUTANTS_PER_LINE = 3
_IN_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})


def github_annotations(report: Report, folder: str = ".") -> list[str]:
    """One warning for each source line with survivors, mutants that are no longer caught first.

    `folder` is the project's place in its repository, from whose root GitHub reads the paths.
    """
    survivors = [m for m in wording.needing_attention(report.mutants) if m.outcome == "missed"]
    by_line = split_by(survivors, lambda mutant: (mutant.path, mutant.line))
    return [_warning(mutants, folder) for mutants in list(by_line.values())[:_LINES_MARKED]]


def _warning(mutants: list[MutantEntry], folder: str) -> str:
    first = mutants[0]
    survived = "survived" if all(mutant.confirmed for mutant in mutants) else "likely survived"
    title = f"{wording.count(len(mutants), 'mutant')} {survived}"
    if first.no_longer_caught:
        title += " (no longer caught)"
    lines = ["No test fails on this change:"]
    for mutant in mutants[:_MUTANTS_PER_LINE]:
        lines += [*wording.changed_lines(mutant.patch), mutant.reproduce]
    message = "%0A".join(printable(line).replace("%", "%25") for line in lines if line)
    path = printable(str(PurePosixPath(folder, first.path))).translate(_IN_PROPERTY)
    return f"::warning file={path},line={first.line},title={title}::{message}"
