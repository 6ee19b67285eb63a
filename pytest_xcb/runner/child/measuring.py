"""Which lines and branches of the sources a whole run executes, measured by coverage.py."""

import os
import sys
import warnings
from types import ModuleType
from typing import Any

_UNUSED = ("annotate", "html", "jsonreport", "lcovreport", "multiproc", "report", "xmlreport")


class CoverageMeter:
    def __init__(self, sources: list[str]) -> None:
        coverage = _lean_coverage()
        self._sources = {source: os.path.abspath(source) for source in sources}
        self._coverage = coverage.Coverage(data_file=None, config_file=False, branch=True)
        self._coverage.set_option("run:include", [_literal(path) for path in self._sources.values()])
        self._coverage.set_option("run:disable_warnings", ["no-data-collected", "trace-changed"])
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


def _lean_coverage() -> Any:
    """Without its reporters, and its note of the caller's stack for debugging. Each costs a whole run."""
    absent = ModuleType("absent")
    vars(absent)["__getattr__"] = lambda name: None
    unused = [f"coverage.{name}" for name in _UNUSED if f"coverage.{name}" not in sys.modules]
    sys.modules.update(dict.fromkeys(unused, absent))
    try:
        import coverage.collector
    finally:
        for name in unused:
            del sys.modules[name]
    vars(coverage.collector)["short_stack"] = lambda *_, **__: ""
    return coverage


def _literal(path: str) -> str:
    return "".join("?" if character in "[]*?" else character for character in path)
