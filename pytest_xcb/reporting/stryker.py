"""Exports in the Stryker mutation-testing-report schema, version 2.

A viewer pools a whole file into one score, so each summary group and each scan gets a file of its own.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any

from pytest_xcb import __version__
from pytest_xcb.receipts import RunRecord
from pytest_xcb.reporting.groups import group_attempts, split_by
from pytest_xcb.reporting.model import AttemptEntry, FaultEntry, Report
from pytest_xcb.verdict.facts import Attempt
from pytest_xcb.verdict.scan import MutantJudged

Json = dict[str, Any]

_OF_SCAN = {
    "caught": "Killed",
    "missed": "Survived",
    "unstable": "Survived",
    "inconclusive": "RuntimeError",
    "not_run": "Pending",
}


def stryker_exports(report: Report, run: RunRecord) -> list[Json]:
    """One for each group, in the order of `summary`, and then the scan's."""
    exports = [_of_group(label, entries, run.attempts) for label, entries in group_attempts(report.attempts)]
    if run.scan and run.scan.started:
        exports.append(_of_scan(run.scan.started.sources, run.scan.mutants))
    return exports


def _export(label: str, files: dict[str, Json]) -> Json:
    tests = dict.fromkeys(
        test for file in files.values() for mutant in file["mutants"] for test in mutant["killedBy"]
    )
    return {
        "schemaVersion": "2",
        "thresholds": {"high": 80, "low": 60},
        "framework": {"name": "pytest-xcb", "version": __version__},
        "config": {"group": label},
        "files": files,
        "testFiles": {
            path: {"tests": [{"id": test, "name": test.partition("::")[2] or test} for test in members]}
            for path, members in split_by(tests, lambda test: test.partition("::")[0]).items()
        },
    }


def _files(
    sources: Mapping[str, str], mutants: Iterable[tuple[str, Json]], folder: str = ""
) -> dict[str, Json]:
    by_path = split_by(mutants, lambda mutant: mutant[0])
    return {
        folder + path: {
            "language": "python",
            "source": text,
            "mutants": [m for _, m in by_path.get(path, [])],
        }
        for path, text in sources.items()
    }


def _location(line: int, column: int, end_line: int, end_column: int) -> Json:
    """Stryker counts columns from 1."""
    return {
        "start": {"line": line, "column": column + 1},
        "end": {"line": end_line, "column": end_column + 1},
    }


def _of_scan(sources: Mapping[str, str], mutants: Sequence[MutantJudged]) -> Json:
    return _export("scan", _files(sources, ((mutant.path, _mutant(mutant)) for mutant in mutants)))


def _mutant(mutant: MutantJudged) -> Json:
    status = _OF_SCAN[mutant.outcome]
    if mutant.outcome == "missed" and not (mutant.sightings and mutant.reached):
        status = "NoCoverage"
    elif mutant.outcome == "inconclusive" and mutant.in_ratio:
        status = "Survived"  # Stryker leaves a RuntimeError out of its score, as we do the others.
    elif status == "Killed" and mutant.failure and mutant.failure.kind in ("cpu", "wall"):
        status = "Timeout"
    return {
        "id": mutant.id,
        "mutatorName": mutant.operator,
        "replacement": mutant.replacement,
        "location": _location(mutant.line, mutant.column, mutant.end_line, mutant.end_column),
        "status": status,
        "statusReason": f"{mutant.outcome}: {mutant.reason}" if mutant.reason else mutant.outcome,
        "killedBy": mutant.caught_by,
        "static": mutant.at_import,
    }


def _of_group(label: str, entries: Sequence[AttemptEntry], facts: Mapping[str, Attempt]) -> Json:
    files: dict[str, Json] = {}
    for entry in entries:
        if (inputs := facts[entry.id].inputs) and not entry.setup_error:
            folder = f"{entry.contract}/{entry.id}/" if len(entries) > 1 else ""
            patches = {fault.id: fault.patch for fault in inputs.faults}
            files |= _files(inputs.sources, _faults(entry, patches, list(inputs.sources), folder), folder)
    return _export(label, files)


def _faults(
    entry: AttemptEntry, patches: Mapping[str, str], paths: Sequence[str], folder: str
) -> Iterator[tuple[str, Json]]:
    for faults, is_open in ((entry.faults, False), (entry.open_faults, True)):
        for fault in faults:
            patch = patches[fault.id]
            status, reason = _status(fault, entry.qualified, is_open)
            killers = [folder + test for test in fault.caught_by] if status == "Killed" else []
            found = {"id": folder + fault.id, "mutatorName": fault.id, "description": patch}
            found |= _first_change(patch)
            yield (
                _patched(patch, paths),
                {**found, "status": status, "statusReason": reason, "killedBy": killers},
            )


def _status(fault: FaultEntry, qualified: bool, is_open: bool) -> tuple[str, str]:
    """Only a qualified detection is a kill, so that a viewer's score is the detection ratio."""
    if is_open:
        return "Ignored", f"An open fault, outside every ratio: {fault.outcome}."
    if fault.outcome != "caught":
        return "NoCoverage" if fault.outcome == "not_run" else "Survived", fault.outcome
    if qualified:
        return "Killed", "A qualified detection."
    return "Survived", "Caught, but by an attempt that did not qualify."


def _patched(patch: str, paths: Sequence[str]) -> str:
    """The first file that the patch changes."""
    header = next((line for line in patch.split("\n") if line.startswith("--- ")), "")
    return next((path for path in paths if header.rstrip("\t") == f"--- a/{path}"), paths[0])


def _first_change(patch: str) -> Json:
    """Stryker has one place for each mutant: the whole lines of the patch's first change."""
    hunk = re.search(r"^@@ -(\d+)(,0)?.*\n", patch, re.MULTILINE)
    if hunk is None:
        return {"location": _location(1, 0, 1, 0)}
    lines = patch[hunk.end() :].split("\n")
    context = len(list(takewhile(lambda line: line.startswith(" "), lines)))
    change = list(takewhile(lambda line: line.startswith(("-", "+", "\\")), lines[context:]))
    # A hunk that removes nothing and has no context names the line before it.
    start = max(1, int(hunk[1]) + context + bool(hunk[2]))
    removed = sum(line.startswith("-") for line in change)
    return {
        "location": _location(start, 0, start + removed, 0),
        "replacement": "".join(f"{line[1:]}\n" for line in change if line.startswith("+")),
    }
