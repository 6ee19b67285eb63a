"""Follows pytest's own loop through one run, and reports each test by name."""

import atexit
import os
import resource
import signal
import sys
import time
from collections.abc import Generator
from typing import Any

import pytest

from pytest_xcb.runner.child import switches
from pytest_xcb.runner.child.broken_cases import BrokenCases
from pytest_xcb.runner.child.failures import Describer
from pytest_xcb.runner.child.integrity import Integrity
from pytest_xcb.runner.child.libraries import load_libraries_from
from pytest_xcb.runner.child.measuring import CoverageMeter, ReachMeter
from pytest_xcb.runner.child.observing import Observer
from pytest_xcb.runner.child.output import OutputMeter
from pytest_xcb.runner.child.protocol import ACCOUNT_SIGNAL, Events, RunRequest
from pytest_xcb.runner.child.reads import ReadsMeter
from pytest_xcb.runner.child.selection import Selection

_PROPERTY_LIMIT = 1024 * 1024
_LONGEST_SECONDS = 86_400


class RunLoop:
    """A pytest plugin that only watches. pytest and the project's plugins run the tests."""

    def __init__(self, request: RunRequest, events: Events, root: str, stage: str) -> None:
        self.request, self._events = request, events
        # Kept on the instance, where libraries that freeze the clock do not look for them.
        self._wall, self._own_cpu, self._usage = time.perf_counter, time.process_time, resource.getrusage
        self._began = self._wall()
        self._describer = Describer(root, stage, request)
        self.selection = Selection(request, self._describer)
        self._integrity = Integrity(request, events, self._describer, stage)
        self._reach = ReachMeter(stage) if request["measure"] == "reach" else None
        self._coverage = CoverageMeter(root, request["sources"]) if request["measure"] == "coverage" else None
        self._output = (
            OutputMeter(self._describer, self._integrity) if request["measure"] == "output" else None
        )
        self._reads = ReadsMeter(root) if request["measure"] == "reads" else None
        self._reports: list[pytest.TestReport] = []
        self._waiting: list[pytest.Item] = []
        self._failed = self._cut = self._done = False
        self._loop_began = self._resumed = False
        places = (test.partition("::") for test in request["tests"])
        self.test_arguments = [os.path.relpath(f"{root}/{path}") + "".join(rest) for path, *rest in places]
        sys.argv += [] if request["strict"] else [*request["typed"], *self.test_arguments]
        self._compiled = load_libraries_from(request["libraries"], stage) if request["libraries"] else []
        if request["observe"]:
            events.account = Observer(stage).account
            atexit.register(events.send_account)  # Registered first, so it runs last.
            if sys.platform == "linux":
                signal.signal(ACCOUNT_SIGNAL, events.end_with_account)

    def resume(self, request: RunRequest, events: Events) -> None:
        """In a checkpoint's fork. The request differs from the server's only in which tests are to run."""
        self.request, self._began, self._resumed = request, self._wall(), True
        self._events.redirect(events)
        self._compiled.clear()
        self.selection.narrow(request)

    def with_test_arguments(self, given: list[str]) -> list[str]:
        """A contract runs its own tests alone, whatever paths the project's `addopts` has."""
        return self.test_arguments if self.request["strict"] else [*given, *self.test_arguments]

    def register(self, config: pytest.Config) -> None:
        if self.request["strict"]:
            config.args = list(self.test_arguments) or config.args
            switches.switch_off_reruns(config)
            config.pluginmanager.register(BrokenCases())
        self._describer.rootdir = str(config.rootpath)
        for plugin in filter(None, (self.selection, self._integrity, self, self._output)):
            config.pluginmanager.register(plugin)
        if self.request["lookups"]:
            from pytest_xcb.runner.child.steps import Steps

            config.pluginmanager.register(Steps(self._describer.name_of, self.selection.name))

    def failed_to_start(self, error: BaseException) -> None:
        if not self._loop_began:
            conftest = self._describer.relative(str(getattr(error, "path", None) or ""))
            culprit = conftest or self._integrity.current
            if self._output:
                self._output.failed_to_start(culprit, error.__cause__ or error)
                self._events.send("measured", self._output.finish())
            self._events.abandon(
                "collection_failed", culprit, self._describer.error(error.__cause__ or error)
            )

    def finish(self, status: int) -> int:
        """pytest has returned. Returns the exit status if Python is to end as it would under plain pytest."""
        if not self._done:
            error = f"pytest stopped with exit status {status} before running tests."
            self._events.abandon("collection_failed", self._integrity.current, error)
        if self._failed or not self.request["to_end"]:
            self._events.send_account()
            self._events.exit(int(self._failed))
        return status

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.failed_to_start(excinfo.value)

    def pytest_collection(self, session: pytest.Session) -> None:
        switches.forget_results(session.config)

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.File):
            self._integrity.current = self._describer.name_of(collector)

    def pytest_exception_interact(self, call: pytest.CallInfo[Any], report: object) -> None:
        if isinstance(report, pytest.CollectReport) and call.excinfo:
            self.failed_to_start(call.excinfo.value)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            error = self._describer.brief(self._describer.scrub(str(report.longrepr))[-500:])
            self._events.abandon("collection_failed", self._integrity.current, error)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        self._loop_began, self._waiting = True, session.items[::-1]
        plan = [self.selection.name(item) for item in session.items]
        collected = self.selection.chosen if self._resumed else self.selection.names.values()
        positions = {name: position for position, name in enumerate(collected)}
        self._integrity.check_sources()
        seconds = _seconds(self._wall() - self._began)
        self._events.send("collected", list(positions), [positions[name] for name in plan], seconds)
        try:
            return (yield)
        except BaseException as error:
            if not self._cut:
                self._events.abandon("crashed", self._integrity.current, self._describer.error(error))
            raise
        finally:
            if self._waiting and not self._cut:
                self._events.abandon("crashed", self._integrity.current, "pytest left tests out.")
            self._integrity.check_imports()
            if meter := self._reach or self._coverage or self._output or self._reads:
                self._events.send("measured", meter.finish())
            if self._compiled:
                self._events.send("compiled", self._compiled)
            self._done = True
            self._events.send("done")
            if self._resumed:  # No service is open, so the end of the session has nothing to undo.
                self.finish(0)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        if self.request["warm_up"] and not self._loop_began:
            return (yield)
        self._integrity.current = self.selection.name(item)
        if not self._waiting or self._waiting.pop() is not item:
            self._events.abandon("crashed", self._integrity.current, "A plugin ran tests out of their order.")
        self._reports.clear()
        self._describer.forget_comparison()
        if self._reach:
            self._reach.next_test(self._integrity.current)
        cpu, wall = self._cpu(), self._wall()
        result = yield
        cpu, wall = (self._cpu() - cpu, self._wall() - wall) if self.request["timed"] else (0.0, 0.0)
        self._integrity.check_sources()
        status, failure = self._outcome()
        kept = item.user_properties if self.request["keep_properties"] else ()
        masked = self._describer.secrets.in_output
        properties = {str(key): masked(str(value))[:_PROPERTY_LIMIT] for key, value in kept}
        self._events.send("result", status, _seconds(cpu), _seconds(wall), failure, properties)
        if failure:
            self._failed = True
            # After running out of memory the process is suspect, so the controller starts another.
            if self.request["stop_at_failure"] or failure["kind"] == "memory":
                self._cut, item.session.shouldfail = True, "stopping after a failure"
        return result

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if "_xcb_marked" in getattr(item, "fixturenames", ()):
            pytest.skip("Contracts are hidden from this run.")

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self, settings: Any) -> None:
        self._events.send("timeout", _seconds(settings.timeout))

    def pytest_assertrepr_compare(self, left: object, right: object) -> None:
        self._describer.compared(left, right)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[Any]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if call.excinfo and not report.skipped:
            self._integrity.check_exit(call.excinfo.value)
            vars(report)["xcb_failure"] = self._describer.describe(item, call.excinfo.value, call.when)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._reach and report.when == "setup":
            self._reach.was_set_up(report.duration)
        if report.outcome in ("passed", "failed", "skipped") or self.request["strict"]:
            self._reports.append(report)
        else:
            self._reports.clear()  # A plugin runs the test again, and its last run decides.

    def _outcome(self) -> tuple[str, dict[str, Any] | None]:
        """One status from the reports of setup, call, subtests and teardown."""
        status = None
        for report in self._reports:
            if report.outcome not in ("passed", "skipped"):
                unraised = {
                    "kind": "assertion",
                    "message": self._describer.brief(str(report.longrepr)[-500:]),
                }
                return "failed", getattr(report, "xcb_failure", unraised)
            if hasattr(report, "context"):
                continue  # A subtest that passed or skipped does not settle its test.
            if report.skipped:
                status = "xfailed" if hasattr(report, "wasxfail") else "skipped"
            elif report.when == "call":
                status = status or "passed"
        if status is None:
            self._events.abandon("crashed", self._integrity.current, "pytest reported no outcome.")
        return status, None

    def _cpu(self) -> float:
        children = self._usage(resource.RUSAGE_CHILDREN)
        return self._own_cpu() + children.ru_utime + children.ru_stime


def _seconds(measured: float) -> float:
    return round(min(max(measured, 0.0), _LONGEST_SECONDS), 4)
