"""What the items of one pytest process share: the plan, the runner and the way to the run's books."""

import signal
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import pytest

from pytest_xcb.diagnostics import Diagnostic
from pytest_xcb.evidence.receipts import AnyFact
from pytest_xcb.exercise.run import undisturbed
from pytest_xcb.plugin.planning import Plan
from pytest_xcb.runner.pool import Runner
from pytest_xcb.verdict.facts import Verdict


class Books(Protocol):
    """The controller's ledger, in this process or across an xdist channel."""

    def record(self, fact: AnyFact, attempt: str = "") -> None: ...

    def admit(self, attempt: str, most_invocations: int) -> Diagnostic | None: ...

    def kept_verdict(self, attempt: str) -> Verdict | None:
        """The verdict of an attempt that `--xcb-resume` has carried over."""


class Workplace:
    def __init__(self, config: pytest.Config, project: Path, plan: Plan, books: Books) -> None:
        self.config, self.project, self.plan, self.books = config, project, plan, books
        self._runner: Runner | None = None
        self._restore_signal: Callable[[], object] | None = None

    def runner(self) -> Runner:
        if self._runner is None:
            self.treat_termination_as_interrupt()
            setup = self.plan.setup
            self._runner = Runner(
                sandbox=setup.sandbox, mode=setup.runner, jobs=setup.jobs, limits=setup.limits
            )
        return self._runner

    def treat_termination_as_interrupt(self) -> None:
        if self._restore_signal is None and threading.current_thread() is threading.main_thread():
            previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
            self._restore_signal = lambda: signal.signal(signal.SIGTERM, previous or signal.SIG_DFL)

    def release_runner(self) -> None:
        if runner := self._runner:
            self._runner = None
            with undisturbed():
                runner.close()

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self.release_runner()

    def pytest_unconfigure(self) -> None:
        self.release_runner()
        if self._restore_signal:
            self._restore_signal()


WORKPLACE = pytest.StashKey[Workplace]()
