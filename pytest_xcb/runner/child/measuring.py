"""What a run executes of the sources: for a report, by coverage.py; for each test, by marks."""

import os
import warnings
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

MARKS_FILE = ".xcb-marks"
"""In the stage: a byte for each statement, which a marked source sets in whatever process runs it."""
MOST_MARKS = 1024 * 1024
BEFORE_TESTS = -1
_SLOW_SETUP_SECONDS = 0.3


class ReachMeter:
    """Notes, test by test, which marks were set, and which test took longest to set up."""

    def __init__(self, stage: str) -> None:
        import mmap

        with open(os.path.join(stage, MARKS_FILE), "w+b") as file:
            file.truncate(MOST_MARKS)
            self._marks = mmap.mmap(file.fileno(), 0)
        self._tests: list[str] = []
        self._positions: dict[int, list[int]] = defaultdict(list)
        self._longest, self._slow_setup = _SLOW_SETUP_SECONDS, ""

    def next_test(self, test: str) -> None:
        self._gather()
        self._tests.append(test)

    def was_set_up(self, seconds: float) -> None:
        if seconds > self._longest:
            self._longest, self._slow_setup = seconds, self._tests[-1]

    def finish(self) -> dict[str, Any]:
        self._gather()
        return {"tests": self._tests, "marks": self._positions, "slow_setup": self._slow_setup or None}

    def _gather(self) -> None:
        position, mark = BEFORE_TESTS + len(self._tests), -1
        while (mark := self._marks.find(b"\x01", mark + 1)) >= 0:
            self._marks[mark] = 0
            self._positions[mark].append(position)


class CoverageMeter:
    """The lines and branches that a whole run executes."""

    def __init__(self, root: str, sources: Iterable[str]) -> None:
        import coverage

        self._sources = {source: os.path.normpath(os.path.join(root, source)) for source in sources}
        self._coverage = coverage.Coverage(data_file=None, config_file=False, branch=True)
        self._coverage.set_option("run:include", [_literal(path) for path in self._sources.values()])
        self._coverage.set_option("run:disable_warnings", ["no-data-collected", "trace-changed"])
        # The project's other settings would change what is measured, and where it is written.
        with suppress(coverage.CoverageException), warnings.catch_warnings(action="ignore"):
            theirs = coverage.Coverage(data_file=None)
            for option in ("report:exclude_lines", "report:partial_branches"):
                self._coverage.set_option(option, theirs.get_option(option))
        self._coverage.start()

    def finish(self) -> dict[str, Any]:
        with warnings.catch_warnings(action="ignore"):
            self._coverage.stop()
            return {source: self._file_coverage(path) for source, path in self._sources.items()}

    def _file_coverage(self, path: str) -> dict[str, Any]:
        analysis = self._coverage._analyze(path)

        def pairs(arcs: dict[int, list[int]]) -> list[tuple[int, int]]:
            return sorted((start, end) for start, ends in arcs.items() for end in ends)

        return {
            "executed_lines": sorted(analysis.statements - analysis.missing),
            "missing_lines": sorted(analysis.missing),
            "executed_branches": pairs(analysis.executed_branch_arcs()),
            "missing_branches": pairs(analysis.missing_branch_arcs()),
        }


def _literal(path: str) -> str:
    return "".join("?" if character in "[]*?" else character for character in path)
