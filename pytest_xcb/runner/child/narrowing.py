"""Collects only the tests that an order will run. Making items is most of what collection costs."""

import os
import sys
from collections import defaultdict
from collections.abc import Generator
from pathlib import Path

import pytest
from _pytest.python import importtestmodule
from _pytest.unittest import UnitTestCase

from pytest_xcb.runner.child.failures import Describer
from pytest_xcb.runner.child.protocol import Events, RunRequest


class Narrowing:
    """A pytest plugin, idle until it begins. Registering it in every fork would cost a millisecond."""

    def __init__(self) -> None:
        self._tests: set[str] | None = None
        self.only_named_files = False

    def begin(self, config: pytest.Config, order: RunRequest, describer: Describer, events: Events) -> None:
        self._describer, self._events = describer, events
        self._tests, self.only_named_files = set(order["first"]), True
        names: dict[str, set[str]] = defaultdict(set)
        for test in order["first"]:
            path, _, rest = (order["id_prefix"] + test).partition("::")
            names[path].update(rest.partition("[")[0].split("::"))
        self._names = {config.rootpath / path: wanted for path, wanted in names.items()}
        self._modules = [config.rootpath / path for path in order["also_import"] if path.endswith(".py")]
        config.args = [str(path) for path in self._names]

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if self._tests is not None and isinstance(collector, pytest.Session):
            for path in self._modules:
                self._import(path, collector.config)

    def _import(self, path: Path, config: pytest.Config) -> None:
        try:
            config.pluginmanager._loadconftestmodules(
                path,
                config.getoption("importmode"),
                config.rootpath,
                consider_namespace_packages=config.getini("consider_namespace_packages"),
            )
            importtestmodule(path, config)
        except BaseException as error:
            message = self._describer.error(error.__cause__ or error)
            self._events.abandon("collection_failed", os.path.relpath(path, config.rootpath), message)

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self) -> bool | None:
        # pytest lists every folder on the way to a file, and would make a node for each entry.
        return self.only_named_files or None  # It never asks about named files, or their folders.

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str) -> list[pytest.Item] | None:
        return None if self._tests is None or name in self._names.get(collector.path, ()) else []

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, object, object]:
        if self._tests is None or not isinstance(collector, UnitTestCase):
            return (yield)
        loader = sys.modules["unittest"].TestLoader
        listing, wanted = loader.getTestCaseNames, self._names.get(collector.path, ())
        loader.getTestCaseNames = lambda *arguments: [name for name in listing(*arguments) if name in wanted]
        try:
            return (yield)
        finally:
            loader.getTestCaseNames = listing

    @pytest.hookimpl(wrapper=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> Generator[None, None, None]:
        result = yield
        if self._tests is not None:
            function = self._describer.name(metafunc.definition.nodeid)
            wanted = [case for case in metafunc._calls if f"{function}[{case.id}]" in self._tests]
            metafunc._calls[:] = wanted or metafunc._calls
        return result
