"""Takes pytest as far as the fork point, and hands each run to a `Conductor`."""

import gc
import importlib
import os
import socket
import sys
from collections.abc import Generator
from typing import Any

import pytest

from pytest_xcb.runner.child import absent, forks, trimming
from pytest_xcb.runner.child.conductor import Conductor
from pytest_xcb.runner.child.protocol import ABANDONED, Boot, Events, RunRequest


class Startup:
    """A pytest plugin. Each fork point is the outermost wrapper of its hook, so nothing runs ahead of it."""

    def __init__(self, boot: Boot, control: socket.socket) -> None:
        self._boot = boot
        self._control = control
        point = boot["fork_point"]
        self._conductor = Conductor(control if point == "collected" else None, cold=point == "never")
        self._order: RunRequest | None = None

    def main(self) -> int:
        if self._boot["fork_point"] in ("never", "collected"):
            self._begin(*forks.accept(forks.receive(self._control)))
        if self._boot["fork_point"] == "never":
            self._control.close()
        self._fork_at("start")
        status = pytest.main(
            self._boot["arguments"], plugins=[absent, self, self._conductor, self._conductor.narrowing]
        )
        # The conductor exits by itself, so pytest gave up before it ran any test.
        if self._order is not None:
            self._conductor.gave_up(f"pytest stopped with exit status {int(status)} before running tests.")
        return ABANDONED

    def _fork_at(self, point: str) -> bool:
        if self._boot["fork_point"] != point:
            return False
        order, events = forks.serve(self._control)
        forks.start_afresh()
        self._begin(order, events)
        return True

    def _begin(self, order: RunRequest, events: Events) -> None:
        gc.enable()
        self._order = order
        self._conductor.begin(order, events)

    def pytest_addhooks(self, pluginmanager: pytest.PytestPluginManager) -> None:
        # Autoloading would search every installed distribution and rewrite its modules' assertions.
        for name, target in self._boot["plugins"]:
            module, _, attribute = target.partition(":")
            plugin: Any = importlib.import_module(module)
            for part in filter(None, attribute.split(".")):
                plugin = getattr(plugin, part)
            pluginmanager.register(plugin, name)
        if "hypothesis" in sys.modules or pluginmanager.has_plugin("hypothesispytest"):
            trimming.steady_hypothesis()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None, None, None]:
        self._fork_at("conftests")
        if self._order is not None and self._order["tests"]:
            early_config.known_args_namespace.file_or_dir = self._order["tests"]
        try:
            return (yield)
        except Exception as error:
            if self._order is None:
                raise
            self._conductor.conftest_failed(error)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> Generator[None, object, object]:
        config = session.config
        trimming.trim(config)
        if self._boot["fork_point"] != "never":
            trimming.spare_test_case_attributes()
        if self._fork_at("collection"):
            self._load_conftests_late(config)
        assert self._order is not None
        if self._order["tests"]:
            config.args = list(self._order["tests"])
        _discard_errors()
        self._conductor.narrow(config)
        return (yield)

    def _load_conftests_late(self, config: pytest.Config) -> None:
        """The controller chooses this fork point only where no conftest has a hook that is already past."""
        assert self._order is not None
        if not self._order["has_conftest"] and (self._order["tests"] or self._order["only_first"]):
            return
        config.pluginmanager._dirpath2confmods.clear()
        if self._order["tests"]:
            config.known_args_namespace.file_or_dir = self._order["tests"]
        else:
            config.args, config.args_source = config._decide_args(
                args=config.option.file_or_dir,
                pyargs=config.option.pyargs,
                testpaths=config.getini("testpaths"),
                invocation_dir=config.rootpath,
                rootpath=config.rootpath,
                warn=False,
            )
        try:
            config.pytest_load_initial_conftests(config)
        except Exception as error:
            self._conductor.conftest_failed(error)


def _discard_errors() -> None:
    """Up to here stderr went to the controller, to explain a failed start. Tests get no such channel.

    Opened anew, because the flags of an inherited descriptor would carry state from run to run.
    """
    nowhere = os.open(os.devnull, os.O_RDWR)
    for standard in range(3):
        os.dup2(nowhere, standard)
    os.close(nowhere)
