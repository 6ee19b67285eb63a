"""Collects only the tests that an order will run. Making items is most of what collection costs."""

import os
from collections import defaultdict
from collections.abc import Generator
from pathlib import Path

import pytest
from _pytest.python import importtestmodule

from pytest_xcb.runner.child.failures import Describer
from pytest_xcb.runner.child.order import Events, Order


class Narrowing:
    """A pytest plugin."""

    def __init__(self, config: pytest.Config, order: Order, describer: Describer, events: Events) -> None:
        self._describer, self._events = describer, events
        self._tests = set(order["first"])
        self._holders: dict[Path, set[str]] = defaultdict(set)
        for test in order["first"]:
            path, _, rest = (order["id_prefix"] + test).partition("::")
            self._holders[config.rootpath / path].add(rest.partition("[")[0].partition("::")[0])
        self._modules = [config.rootpath / path for path in order["also_import"] if path.endswith(".py")]
        config.args = [str(path) for path in self._holders]

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.Session):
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
    def pytest_ignore_collect(self) -> bool:
        # pytest lists every folder on the way to a file, and would make a node for each entry.
        return True  # It never asks about the files that were named, or their folders.

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str) -> list[pytest.Item] | None:
        if isinstance(collector, pytest.Module) and name not in self._holders.get(collector.path, ()):
            return []
        return None

    @pytest.hookimpl(wrapper=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> Generator[None, None, None]:
        result = yield
        function = self._describer.name(metafunc.definition.nodeid)
        wanted = [case for case in metafunc._calls if f"{function}[{case.id}]" in self._tests]
        metafunc._calls[:] = wanted or metafunc._calls
        return result
