"""The run as a whole, in the process that the user started: its ledger, its gate and its summary."""

import gc
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_xcb.diagnostics import Diagnostic, XcbError, printable
from pytest_xcb.diagnostics.exercise import WORKER_LOST
from pytest_xcb.diagnostics.judging import INTERRUPTED
from pytest_xcb.interrupts import OrderlyStop, interrupts_deferred, undisturbed
from pytest_xcb.plugin import options
from pytest_xcb.plugin.errors import usage_errors
from pytest_xcb.plugin.planning import RunPlan
from pytest_xcb.plugin.progress import Progress
from pytest_xcb.plugin.run_context import RunContext
from pytest_xcb.qualify.history import Resumed
from pytest_xcb.receipts import AnyFact
from pytest_xcb.reporting.model import Report
from pytest_xcb.runner.folder_locks import release
from pytest_xcb.verdict.facts import Attempt

if TYPE_CHECKING:
    from pytest_xcb.ledger import Ledger


class Controller:
    """A pytest plugin that owns the run: its ledger, its exit status and its summary.

    The run's folder is made by its first fact, so a pytest run that attempts nothing writes nothing.
    """

    def __init__(self, config: pytest.Config, project: Path, plan: RunPlan, resumed: Resumed | None) -> None:
        self._config, self._project, self._plan, self._resumed = config, project, plan, resumed
        self.resumed_scan = resumed.run.scan if resumed else None
        self._kept = resumed.kept if resumed else set()
        self._ledger: Ledger | None = None
        self._opening = threading.Lock()
        self._report: Report | None = None
        self.progress = Progress(config, plan.setup)
        self.context = RunContext(config, project, plan, self)
        self._stop = OrderlyStop()
        self._attempts_of: dict[object, list[str]] = defaultdict(list)
        self._hang_ups: list[Callable[[], None]] = []
        self._closed = False
        self._unreported: Diagnostic | None = None

    def record(self, fact: AnyFact, attempt: str = "") -> None:
        self._open_ledger().record(fact, attempt)

    def admit(self, attempt: str, most_invocations: int) -> Diagnostic | None:
        return self._open_ledger().admit(attempt, most_invocations)

    def kept(self, attempt: str) -> Attempt | None:
        return self._open_ledger().journal.run.attempts[attempt] if attempt in self._kept else None

    def _open_ledger(self) -> "Ledger":
        with self._opening:
            if self._ledger is None:
                with interrupts_deferred():
                    self._ledger = self._open()
            return self._ledger

    def _open(self) -> "Ledger":
        from pytest_xcb.ledger import Ledger
        from pytest_xcb.plugin.scan_request import request_of

        option, plan = self._config.option, self._plan
        settings = plan.setup.shareable() | {
            "pytest": pytest.__version__,
            "shard": option.xcb_shard,
            "fail_under": option.xcb_fail_under,
            "max_invocations": option.xcb_max_invocations,
            "resumes": self._resumed.run.planned.run_id if self._resumed else None,
        }
        if options.writes(option):
            settings["write"] = True
        elif options.scans(option):
            settings["scan"] = request_of(self._config, self._project)
        output = Path(plan.output) if plan.output else None
        ledger = Ledger(
            self._project, plan.run_id, output, settings, max_invocations=option.xcb_max_invocations
        )
        if self._resumed:
            self._resumed.copy_into(ledger)
            for attempt in self._kept:
                ledger.abandon(attempt, INTERRUPTED.about(), seconds=0.0)
        ledger.listener = self.progress.on_fact
        return ledger

    def pytest_sessionstart(self) -> None:
        option = self._config.option
        if (options.exercises(option) or options.scans(option)) and not option.collectonly:
            self._stop.begin()
            with usage_errors():
                self._open_ledger()
            if tuple(sys.argv[1:]) == self._config.invocation_params.args:
                # The process ends with this run, so the garbage collector need not walk all that it loaded.
                gc.freeze()

    def serve(self, node: Any) -> None:
        from pytest_xcb.plugin.distribution import serve_worker

        self._hang_ups.append(serve_worker(node, self.context, self._attempts_of[node].append))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: object) -> None:
        for attempt in self._attempts_of.pop(node, ()):
            self._open_ledger().abandon(attempt, WORKER_LOST.about())

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self) -> None:
        self.progress.clear()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        result = yield
        if not self._config.option.collectonly:
            self._close(interrupted=False)
            self._conclude(session)
        return result

    def _conclude(self, session: pytest.Session) -> None:
        option = self._config.option
        if self._unreported:
            _report_failure(session, "xcb::report", str(self._unreported))
        elif option.xcb_fail_under is not None:
            from pytest_xcb.reporting.ratio_gate import gate_problem, inexcusable

            # A test that calls `xcb_qualify` may pass whatever became of its attempt.
            overlooked = None if session.testsfailed else inexcusable(self._report)
            if problem := gate_problem(self._report, option.xcb_fail_under) or overlooked:
                _report_failure(session, "xcb::fail-under", str(problem))
        elif option.xcb_shard and options.exercises(option) and not self._plan.planned_attempts:
            pytest.exit("this shard has no attempts", returncode=0)

    @pytest.hookimpl(tryfirst=True)  # Before xdist waits for its workers.
    def pytest_sessionfinish(self, exitstatus: int) -> None:
        self._close(interrupted=exitstatus not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED))

    def _close(self, *, interrupted: bool) -> None:
        with undisturbed():
            self.progress.clear()
            if self._ledger and not self._closed:
                self._closed = True
                try:
                    self._report = self._ledger.close(interrupted=interrupted)
                except XcbError as error:
                    self._unreported = error.diagnostic
            while interrupted and self._hang_ups:
                self._hang_ups.pop()()

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._ledger is None or self._report is None:
            return
        from pytest_xcb.reporting.annotations import github_annotations
        from pytest_xcb.reporting.terminal import summary_lines

        terminalreporter.section("xcb")
        for text, style in summary_lines(self._report):
            terminalreporter.line(text, **({style: True} if style else {}))
        folder = self._ledger.journal.directory
        start = self._config.invocation_params.dir
        shown = folder.relative_to(start) if folder.is_relative_to(start) else folder
        terminalreporter.line(printable(f"Report: {shown / 'report.html'} (also report.json, report.md)"))
        if os.environ.get("GITHUB_ACTIONS") == "true":
            for line in github_annotations(self._report):
                terminalreporter.line(line)

    def pytest_unconfigure(self) -> None:
        self._close(interrupted=True)
        self.progress.close()
        self._stop.end()
        release(self._resumed.claim if self._resumed else None)


def _report_failure(session: pytest.Session, name: str, message: str) -> None:
    """As a test of its own, so that the exit status, the last line and JUnit all agree."""
    session.testscollected += 1
    location = (name.partition("::")[0], None, name.partition("::")[2])
    session.config.hook.pytest_runtest_logstart(nodeid=name, location=location)
    for report in (
        pytest.TestReport(name, location, {}, "failed", message, "call"),
        pytest.TestReport(name, location, {}, "passed", None, "teardown"),
    ):
        session.config.hook.pytest_runtest_logreport(report=report)
    session.config.hook.pytest_runtest_logfinish(nodeid=name, location=location)
