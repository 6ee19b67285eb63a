"""Runs the tests of one order through pytest's own protocol, and reports each by name."""

import linecache
import os
import resource
import socket
import sys
import time
from collections.abc import Generator
from typing import Any, NoReturn

import pytest

from pytest_xcb.runner.child import brisk, forks, trimming, warmth
from pytest_xcb.runner.child.collected import Swapper
from pytest_xcb.runner.child.failures import Described, Describer
from pytest_xcb.runner.child.measuring import CoverageMeter
from pytest_xcb.runner.child.narrowing import Narrowing
from pytest_xcb.runner.child.protocol import Events, RunRequest, encode
from pytest_xcb.runner.child.reaching import ReachMeter

_PROPERTY_LIMIT = 1024 * 1024
# Bound now, because tests patch the clock.
_wall, _own_cpu, _usage = time.perf_counter, time.process_time, resource.getrusage


class Conductor:
    """A pytest plugin. Given `control`, it serves forks once it has collected."""

    def __init__(self, control: socket.socket | None, *, cold: bool) -> None:
        self._cold = cold
        self._brisk: brisk.Brisk | None = None
        self._control = control
        self._order: RunRequest | None = None
        self._current = ""
        self._reports: list[brisk.Report] = []
        self.narrowing = Narrowing()

        def describe(node: pytest.Item, excinfo: pytest.ExceptionInfo[Any], style: object = None) -> str:
            return self._describer.describe(node, excinfo.value)

        def describe_collector(node: pytest.Collector, excinfo: pytest.ExceptionInfo[Any]) -> str:
            return self._describer.error(excinfo.value.__cause__ or excinfo.value)

        pytest.Item._repr_failure_py = describe  # type: ignore[method-assign, assignment]
        pytest.Collector.repr_failure = describe_collector  # type: ignore[method-assign, assignment]

    def begin(self, order: RunRequest, events: Events) -> None:
        self._order, self._events = order, events
        self._began = _wall()
        self._describer = Describer(order["id_prefix"], order["tests"])
        self._sources = {os.path.abspath(path): names for path, names in order["sources"].items()}
        self._reach = ReachMeter(list(order["sources"])) if order["measure"] == "reach" else None
        self._coverage = CoverageMeter(list(order["sources"])) if order["measure"] == "coverage" else None
        self._stamps = self._source_stamps()

    def gave_up(self, why: str) -> NoReturn:
        self._events.abandon("collection_failed", self._current, why)

    def conftest_failed(self, error: Exception) -> NoReturn:
        path = self._describer.name(str(getattr(error, "path", "")))
        self._events.abandon("collection_failed", path, self._describer.error(error.__cause__ or error))

    def narrow(self, config: pytest.Config) -> None:
        assert self._order is not None
        if self._order["only_first"]:
            self.narrowing.begin(config, self._order, self._describer, self._events)
        elif self._order["tests"] and not self._cold:
            self.narrowing.only_named_files = all(map(os.path.isfile, self._order["tests"]))

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.File):
            self._current = self._describer.name(collector.nodeid)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            culprit = self._describer.name(report.nodeid) or self._current
            self._events.abandon("collection_failed", culprit, self._describer.brief(str(report.longrepr)))

    def pytest_plugin_registered(self, plugin: object) -> None:
        if self._order is None or not self._order["untrusted"] or not self._current:
            return
        module = plugin if isinstance(plugin, type(sys)) else sys.modules.get(type(plugin).__module__)
        origin = getattr(module, "__file__", None)
        if origin is None or os.path.relpath(origin) in self._order["tests"]:
            self._events.abandon("tampered", self._current, "It registered a pytest plugin.")

    def pytest_assertrepr_compare(self, left: object, right: object) -> None:
        self._describer.compared(left, right)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        assert self._order is not None
        names = _unique([self._describer.name(item.nodeid) for item in session.items])
        if not self._cold:
            self._brisk = brisk.Brisk(session, self._describer) if brisk.applies(session.config) else None
            trimming.remember_lookups(session)
        positions, listed = {name: position for position, name in enumerate(names)}, encode(names)
        if self._control is not None:
            self._serve(self._control, session.items)
        else:
            self._check_sources()
        plan = _plan(positions, self._order)
        self._events.send_line(f'["collected",{listed},{plan},{_wall() - self._began}]')
        try:
            failed = self._run([(names[index], session.items[index]) for index in plan])
        except BaseException as error:
            self._events.abandon("crashed", self._current, self._describer.error(error))
        self._check_imports()
        if self._reach:
            self._events.send("measured", self._reach.finish([names[index] for index in plan]))
        elif self._coverage:
            self._events.send("measured", self._coverage.finish())
        elif self._order["measure"]:
            self._events.send("measured", warmth.observe())
        self._events.finish(failed)
        yield  # Never reached: the loop above replaces pytest's, and the process has exited.

    def _serve(self, control: socket.socket, items: list[pytest.Item]) -> None:
        """Returns only in the children, and does beforehand what each of them would."""
        for item in items:
            linecache.getlines(str(item.path))
            if self._brisk:
                self._brisk.can_run(item)
        assert self._order is not None
        self._swapper = Swapper(dict(zip(self._sources, self._order["sources"], strict=True)), self._events)
        self._order, self._events = forks.serve(control)
        self._swapper.swap(self._order["swap"], self._events)
        self._began, self._stamps = _wall(), self._source_stamps()

    def _run(self, tests: list[tuple[str, pytest.Item]]) -> bool:
        assert self._order is not None
        failed = False
        for position, (name, item) in enumerate(tests):
            self._current = name
            following = tests[position + 1][1] if position + 1 < len(tests) else None
            if self._reach:
                self._reach.switch(position)
            if failure := self._run_one(item, following):
                failed = True
                # After running out of memory the process is suspect; the controller starts another.
                if self._order["stop_at_failure"] or failure["kind"] == "memory":
                    break
        return failed

    def _run_one(self, item: pytest.Item, following: pytest.Item | None) -> dict[str, Any] | None:
        assert self._order is not None
        self._reports.clear()
        self._describer.forget_comparison()
        cpu, wall = (_cpu(), _wall()) if self._order["timed"] else (0.0, 0.0)
        status = None
        if self._brisk and self._brisk.can_run(item):
            status = "passed"
            self._reports += self._brisk.run(item, following)
        else:
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        if self._order["timed"]:
            cpu, wall = _cpu() - cpu, _wall() - wall
        if self._order["untrusted"]:
            self._check_sources()
        status, failure = self._outcome(status)
        if failure is None and not self._order["keep_properties"]:
            self._events.send_line(f'["result","{status}",{cpu:.4f},{wall:.4f},null,{{}}]')
        else:
            kept = item.user_properties if self._order["keep_properties"] else ()
            properties = {str(key): str(value)[:_PROPERTY_LIMIT] for key, value in kept}
            self._events.send("result", status, round(cpu, 4), round(wall, 4), failure, properties)
        return failure

    def _outcome(self, status: str | None) -> tuple[str, dict[str, Any] | None]:
        """One status from the reports of setup, call, subtests and teardown."""
        for report in self._reports:
            if report.outcome == "failed":
                return "failed", self._failure(report)
            if hasattr(report, "context"):
                continue  # A subtest that passed or skipped does not settle its test.
            if report.outcome == "skipped":
                status = "xfailed" if hasattr(report, "wasxfail") else "skipped"
            elif report.when == "call":
                status = status or "passed"
        if status is None:
            self._events.abandon("crashed", self._current, "pytest reported no outcome.")
        return status, None

    def _failure(self, report: brisk.Report) -> dict[str, Any]:
        assert self._order is not None
        described = report.longrepr
        if not isinstance(described, Described):
            return {"kind": "assertion", "message": self._describer.brief(str(described)[-500:])}
        if described.exits and self._order["untrusted"]:
            self._events.abandon("crashed", self._current, described)
        if report.when != "call" and described.fields["kind"] != "memory":
            return described.fields | {"kind": "fixture"}
        return described.fields

    def _source_stamps(self) -> list[tuple[int, int] | None]:
        return [_stamp(path) for path in self._sources]

    def _check_sources(self) -> None:
        """Names the test. The controller makes the same check from outside after every run."""
        if self._source_stamps() != self._stamps:
            self._events.abandon("tampered", self._current, "It changed a source file.")

    def _check_imports(self) -> None:
        for path, names in self._sources.items():
            for name in names:
                loaded = getattr(sys.modules.get(name), "__file__", None)
                if isinstance(loaded, str) and loaded != path and os.path.realpath(loaded) != path:
                    self._events.abandon("wrong_import", self._describer.scrub(path))


def _stamp(path: str, stat: Any = os.stat) -> tuple[int, int] | None:
    try:
        found = stat(path)
    except OSError:
        return None
    return found.st_ino, found.st_ctime_ns


def _cpu() -> float:
    children = _usage(resource.RUSAGE_CHILDREN)
    return _own_cpu() + children.ru_utime + children.ru_stime


def _unique(names: list[str]) -> list[str]:
    if len(set(names)) == len(names):
        return names
    taken: dict[str, None] = {}
    for name in names:
        while name in taken:
            name += "'"
        taken[name] = None
    return list(taken)


def _plan(positions: dict[str, int], order: RunRequest) -> list[int]:
    names = dict.fromkeys(name for name in order["first"] if name in positions)
    if not order["only_first"]:
        names |= dict.fromkeys(reversed(positions) if order["reverse"] else positions)
    skip = set(order["skip"])  # A function's name stands for all its cases, whose ids a mutant may change.
    return [positions[name] for name in names if name not in skip and name.partition("[")[0] not in skip]
