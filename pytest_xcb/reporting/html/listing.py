"""Numbered listings of the candidate, and of the source with its coverage."""

from collections.abc import Iterator, Mapping

from pytest_xcb.reporting.groups import split_by
from pytest_xcb.reporting.html.parts import fold
from pytest_xcb.reporting.html.tags import Html, tag
from pytest_xcb.reporting.wording import count, fraction
from pytest_xcb.verdict.facts import FileCoverage


def candidate_files(files: Mapping[str, str]) -> Iterator[Html]:
    for path, text in files.items():
        lines = _lines(text)
        listing = tag("pre.listing", tag("code", (tag("span", line) for line in lines)))
        yield fold((tag("code", path), " ", tag("span.note", count(len(lines), "line"))), listing)


def source_files(sources: Mapping[str, str], coverage: Mapping[str, FileCoverage]) -> Iterator[Html]:
    for path, text in sources.items():
        found = coverage.get(path)
        note = _figures(found) if found else "coverage not measured"
        listing = tag("pre.listing", tag("code", _covered(text, found or FileCoverage((), (), (), ()))))
        yield fold((tag("code", path), " ", tag("span.note", note)), listing)


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n")


def _figures(found: FileCoverage) -> str:
    lines, branches = len(found.executed_lines), len(found.executed_branches)
    figures = f"lines {fraction(lines, lines + len(found.missing_lines))}"
    every = branches + len(found.missing_branches)
    return f"{figures}, branches {fraction(branches, every)}" if every else figures


def _covered(text: str, found: FileCoverage) -> Iterator[Html]:
    executed, missing = set(found.executed_lines), set(found.missing_lines)
    untaken = split_by(found.missing_branches, lambda branch: branch[0])
    for number, line in enumerate(_lines(text), 1):
        if number in missing:
            yield tag("span.missing", line, tag("em", "never ran"))
        elif number in untaken:
            targets = " or ".join(f"line {end}" if end > 0 else "the exit" for _, end in untaken[number])
            yield tag("span.partial", line, tag("em", f"never went to {targets}"))
        else:
            yield tag("span.ran" if number in executed else "span", line)
