"""Which lines of the source run, measured by coverage.py."""

import os
import sys
import warnings
from typing import Any

from pytest_xcb.runner.child.order import Measure

LINE_MEASURES = ("coverage", "reach")
BEFORE_TESTS = -1
_UNTRACEABLE = frozenset(
    {"os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn", "os.system", "subprocess.Popen"}
)


class Meter:
    """`coverage` gives lines and branches in all; `reach` gives the lines of each test."""

    def __init__(self, measure: Measure | None, sources: list[str]) -> None:
        import coverage

        self._measure = measure
        self._sources = {source: os.path.abspath(source) for source in sources}
        self._position = BEFORE_TESTS
        self._opaque: set[int] = set()
        self._coverage = coverage.Coverage(data_file=None, config_file=False, branch=measure == "coverage")
        self._coverage.set_option("run:include", [_literal(path) for path in self._sources.values()])
        self._coverage.set_option("run:disable_warnings", ["no-data-collected", "trace-changed"])
        if measure == "reach":
            os.environ["COVERAGE_CORE"] = "ctrace"  # sys.monitoring reports each line only once.
            sys.addaudithook(self._audit)
        self._coverage.start()
        self._tracer = sys.gettrace()

    def _audit(self, event: str, arguments: object) -> None:
        if event in _UNTRACEABLE:
            self._opaque.add(self._position)

    def switch(self, position: int) -> None:
        if self._measure == "reach":
            self._check_tracer()
            self._position = position
            self._coverage.switch_context(str(position))

    def _check_tracer(self) -> None:
        if sys.gettrace() is not self._tracer:
            self._opaque.add(self._position)

    def finish(self, tests: list[str]) -> dict[str, Any]:
        self._check_tracer()
        with warnings.catch_warnings(action="ignore"):
            self._coverage.stop()
            if self._measure == "coverage":
                return {source: self._file_coverage(path) for source, path in self._sources.items()}
            data = self._coverage.get_data()
        lines = {
            source: {
                line: [int(context) if context else BEFORE_TESTS for context in contexts]
                for line, contexts in data.contexts_by_lineno(path).items()
            }
            for source, path in self._sources.items()
        }
        return {"tests": tests, "lines": lines, "opaque": sorted(self._opaque)}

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
