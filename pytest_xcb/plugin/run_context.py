"""What the items of one pytest process share: the plan, the runner and the run's ledger."""

import math
import signal
import sys
import threading
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import pytest

from pytest_xcb.diagnostics import Diagnostic
from pytest_xcb.interrupts import OrderlyStop, interrupts_deferred, undisturbed
from pytest_xcb.plugin.planning import RunPlan
from pytest_xcb.plugin.settings import project_settings
from pytest_xcb.qualify.plan import PlannedAttempt
from pytest_xcb.receipts import AnyFact, Expected
from pytest_xcb.verdict.facts import Attempt

if TYPE_CHECKING:
    from pytest_xcb.cache.store import Store
    from pytest_xcb.runner.pool import Runner


class LedgerClient(Protocol):
    """The controller's ledger, in this process or across an xdist channel."""

    def record(self, fact: AnyFact, attempt: str = "") -> None: ...

    def admit(self, attempt: str, most_invocations: int) -> Diagnostic | None: ...

    def kept(self, attempt: str) -> Attempt | None:
        """The attempt, if `--xcb-resume` has carried it over."""


class RunContext:
    """What the items of one pytest process share: the plan, the runner and the ledger."""

    def __init__(self, config: pytest.Config, project: Path, plan: RunPlan, ledger: LedgerClient) -> None:
        self.config, self.project, self.plan, self.ledger = config, project, plan, ledger
        self._runner: Runner | None = None
        self._store: Store | None = None
        self._stop = OrderlyStop()
        self.settings = project_settings(config, project)
        self.deadline = math.inf
        """Of the whole command, by `time.monotonic`."""

    def expect(self, planned_attempts: Iterable[PlannedAttempt]) -> None:
        for planned in planned_attempts:
            self.ledger.record(Expected(planned.contract, planned.arm, planned.repeat), planned.id)

    def runner(self, jobs: int | None = None) -> "Runner":
        if self._runner is None:
            from pytest_xcb.cache.libraries import load_libraries
            from pytest_xcb.plugin.caching import open_store
            from pytest_xcb.runner.pool import Runner

            self._stop.begin()
            setup = self.plan.setup
            self._runner = Runner(
                sandbox=setup.sandbox, mode=setup.runner, jobs=jobs or setup.jobs, limits=setup.limits
            )
            # With no sandbox, a test could rewrite the runner's copy.
            if setup.sandbox != "none" and (store := open_store(self.config)):
                self._store = store
                load_libraries(store, self._runner.libraries)
        return self._runner

    def notify(self, text: str) -> None:
        """A line on stderr, past pytest's capture. A local xdist worker shares the controller's."""
        if self.config.getoption("verbose", 0) >= -1:
            capture = self.config.pluginmanager.get_plugin("capturemanager")
            with capture.global_and_fixture_disabled() if capture else nullcontext():
                print(f"\nxcb: {text}", file=sys.stderr, flush=True)

    def interrupt(self) -> None:
        """From another thread: stop the attempt in hand, and with it any provider that it waits for."""
        if self._runner and self._stop.active:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)

    def _release_runner(self) -> None:
        if runner := self._runner:
            self._runner = None
            try:
                if self._store:
                    from pytest_xcb.cache.libraries import save_libraries

                    save_libraries(self._store, runner.libraries, self.deadline)
            finally:
                runner.close()

    def pytest_runtest_teardown(self, nextitem: pytest.Item | None) -> None:
        # The project's own tests should not find our threads, children or signal handler around.
        if nextitem is None or nextitem.get_closest_marker("xcb") is None:
            with interrupts_deferred():
                self._release_runner()
            self._stop.end()

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        with undisturbed():
            self._release_runner()
        self._stop.end()
