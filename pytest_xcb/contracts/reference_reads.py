"""Finds, by a run on the correct source, the data among the code that only the reference tests read.

Names cannot tell: the code and the tests may both read `data/{name}.json`, each its own files.
"""

import re
from dataclasses import replace
from pathlib import PurePosixPath

import msgspec

from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.contracts.suites import reference_suite
from pytest_xcb.contracts.visibility import visibility_of
from pytest_xcb.project.catalog import PROJECT_MARKERS, REQUIREMENTS
from pytest_xcb.project.mentions import PathMentions
from pytest_xcb.project.pytest_config import CONFIG_FILES
from pytest_xcb.project.surroundings import Link
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Job, TimeLimits
from pytest_xcb.source.assertions import strings

_NEVER_ANSWERS = {*CONFIG_FILES, *PROJECT_MARKERS, REQUIREMENTS, ".gitignore"}
_CACHING = re.compile(rb"cache|memoi", re.IGNORECASE)

Stack = list[tuple[str, int]]
"""The files and lines that led to one opening."""


class _Reads(msgspec.Struct):
    callers: dict[str, list[Stack]] = {}
    processes: bool = False


def with_reference_reads(contract: LoadedContract, runner: Runner) -> LoadedContract | None:
    """The contract for an attempt. None if the run fails, since it may have ended before some reads."""
    visibility = visibility_of(contract)
    in_place = (path for path, entry in contract.tree.entries.items() if isinstance(entry, Link))
    data = {path for path in (*visibility.shown, *in_place) if not path.endswith(".py")} - _NEVER_ANSWERS
    if not (contract.reference_tests and data):
        return contract
    job = Job(measure="reads", cold=True, limits=TimeLimits.ceiling(runner.limits, 3))
    finished = runner.submit(reference_suite(contract), job).result()
    if finished.measured is None or not finished.result.passed:
        return None
    reads = msgspec.convert(finished.measured, _Reads)
    # The source may read these on a path that the reference does not take, or in another process.
    named = PathMentions.of(visibility.sides.imported_by_public())
    found = frozenset(
        path
        for path in data & reads.callers.keys()
        if all(_is_for_a_test(contract, path, stack) for stack in reads.callers[path])
        and not (named.names(path) or (reads.processes and visibility.claim_of_code(path)))
    )
    return replace(contract, reference_reads=found) if found else contract


def _is_for_a_test(contract: LoadedContract, path: str, stack: Stack) -> bool:
    visibility, files = visibility_of(contract), {file for file, _ in stack}
    if files & contract.sources.keys() or not any(_is_private(contract, *place) for place in stack):
        return False
    if files <= {*contract.reference, *contract.support, *visibility.withheld}:
        return True
    # The project's own loader has read it for a test, which may want it as an input or as an answer.
    sides, names = visibility.sides, (PurePosixPath(path).name, PurePosixPath(path).stem)
    if sides.expected(strings).isdisjoint(names):
        return False
    # A loader that caches would not open it again for the source.
    loaders = (sides.graph.modules[file] for file in files & sides.graph.closure(contract.sources))
    return not any(map(_CACHING.search, loaders)) or sides.strings_for_source.isdisjoint(names)


def _is_private(contract: LoadedContract, file: str, line: int) -> bool:
    """Of a support file, only the lines that are cut from it are."""
    if file not in contract.support:
        return file in contract.reference or file in visibility_of(contract).withheld
    whole = contract.reference.get(file, b"").splitlines()
    return not set(whole[line - 1 : line]) <= set(contract.support[file].splitlines())
