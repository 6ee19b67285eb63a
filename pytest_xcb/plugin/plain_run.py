"""For `xcb doctor --project`: notes how a plain pytest run was started, and how each test ended.

It is loaded with `-p`, and writes to the file that `XCB_PLAIN_RUN` names.
"""

import os
from pathlib import Path

import msgspec
import pytest

from pytest_xcb.plugin.invocation import plain_invocation
from pytest_xcb.project.catalog import find_project
from pytest_xcb.scan.comparison import PLAIN_RUN_FILE, PlainRun

_WORST_FIRST = ("failed", "xfailed", "skipped", "passed")


def pytest_configure(config: pytest.Config) -> None:
    # Taken out, so that no pytest which the tests start writes there too.
    if file := os.environ.pop(PLAIN_RUN_FILE, None):
        config.pluginmanager.register(_Recorder(config, Path(file)))


class _Recorder:
    """A pytest plugin that keeps the worst status of each test."""

    def __init__(self, config: pytest.Config, file: Path) -> None:
        self._config, self._file = config, file
        self._root = find_project(config.invocation_params.dir)
        self._tests, self._invocation = plain_invocation(config, self._root)
        self._statuses: dict[str, str] = {}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.outcome not in _WORST_FIRST or (hasattr(report, "context") and not report.failed):
            return  # A rerun follows, or it is a subtest's.
        file, separator, rest = report.nodeid.partition("::")
        test = os.path.relpath(self._config.rootpath.resolve() / file, self._root) + separator + rest
        status = "xfailed" if report.skipped and hasattr(report, "wasxfail") else report.outcome
        self._statuses[test] = min(status, self._statuses.get(test, status), key=_WORST_FIRST.index)

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        run = PlainRun(int(exitstatus), self._statuses, self._tests, self._invocation)
        self._file.write_bytes(msgspec.json.encode(run))
