"""Starts the engine, and only when it is needed: a project's own tests should not pay for it."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_xcb.plugin import options
from pytest_xcb.plugin.errors import usage_errors

if TYPE_CHECKING:
    from pytest_xcb.plugin.controller import Controller
    from pytest_xcb.plugin.run_context import RunContext


class Activation:
    """A pytest plugin that makes the run's context when an item first needs it."""

    def __init__(self, config: pytest.Config, project: Path) -> None:
        self.config, self.project = config, project
        self._run_context: RunContext | None = None
        self._controller: Controller | None = None

    def context(self) -> "RunContext":
        """Raises `XcbError` if the options or the platform will not do."""
        if self._run_context is None:
            _require_supported_platform()
            self._run_context = self._join() if hasattr(self.config, "workerinput") else self._lead()
            self.config.pluginmanager.register(self._run_context, "xcb-run-context")
        return self._run_context

    def _lead(self) -> "RunContext":
        option = self.config.option
        runs_tests = (options.exercises(option) or options.scans(option)) and not option.collectonly
        if runs_tests and option.xcb_sandbox != "none":
            from pytest_xcb.sandbox.launcher import check_ahead

            check_ahead()  # While the engine is imported.
        from pytest_xcb.diagnostics.evidence import OUTPUT_EXISTS
        from pytest_xcb.plugin.controller import Controller
        from pytest_xcb.plugin.planning import make_plan

        plan, resumed = make_plan(self.config, self.project)
        if plan.output and os.path.lexists(plan.output):
            raise OUTPUT_EXISTS.error(option.xcb_output)
        self._controller = Controller(self.config, self.project, plan, resumed)
        self.config.pluginmanager.register(self._controller, "xcb-controller")
        return self._controller.context

    def _join(self) -> "RunContext":
        from pytest_xcb.plugin.distribution import join_controller

        return join_controller(self.config, self.project)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        if sys.platform != "win32":
            with usage_errors():
                self.context()
        if self._controller:
            self._controller.serve(node)

    def scan(self) -> None:
        with usage_errors():
            context = self.context()
            from pytest_xcb.plugin.scanning import Scanning

            kind = Scanning
            if options.writes(self.config.option):
                from pytest_xcb.plugin.writing import WritingTests

                kind = WritingTests
            assert self._controller is not None
            scanning = kind(context, self._controller.progress)
            scanning.resumed = self._controller.resumed_scan
            self.config.pluginmanager.register(scanning, "xcb-scanning")
            if getattr(self.config.option, "tx", None) and not self.config.option.collectonly:
                from pytest_xcb.plugin.scan_workers import ScanController

                controller = ScanController(self.config, scanning.workers)
                self.config.pluginmanager.register(controller, "xcb-scan-controller")

    def dry_run(self) -> int:
        with usage_errors():
            _require_supported_platform()
            from pytest_xcb.diagnostics import printable
            from pytest_xcb.plugin.planning import make_plan
            from pytest_xcb.qualify.dry_run import describe

            plan, resumed = make_plan(self.config, self.project)
            planned_attempts = resumed.remaining if resumed else plan.planned_attempts
            if options.writes(self.config.option):
                from pytest_xcb.plugin.writing import dry_run

                blocks = dry_run(self.config, self.project, plan)
            else:
                cap = self.config.option.xcb_max_invocations
                blocks = list(describe(self.project, plan.setup, planned_attempts, cap))
        for line in "\n".join(blocks).split("\n"):
            print("\t".join(map(printable, line.split("\t"))))
        return 0


ACTIVATION = pytest.StashKey[Activation]()


def _require_supported_platform() -> None:
    """Before the engine is imported, which Windows cannot do."""
    if sys.platform == "win32":
        from pytest_xcb.diagnostics.sandbox import PLATFORM_UNSUPPORTED

        raise PLATFORM_UNSUPPORTED.error()
