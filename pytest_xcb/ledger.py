"""A run's folder, from its first receipt to its reports."""

import os
import platform
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from pytest_xcb import __version__
from pytest_xcb.diagnostics import Diagnostic
from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.diagnostics.judging import INTERRUPTED
from pytest_xcb.interrupts import undisturbed
from pytest_xcb.project.catalog import REPORTS
from pytest_xcb.receipts import FOLDER, AnyFact, Closed, Expected, Journal, Planned, Withheld
from pytest_xcb.reporting.model import Report
from pytest_xcb.runner.folder_locks import claim, release
from pytest_xcb.sandbox.git import dated_head
from pytest_xcb.verdict.attempt import judge
from pytest_xcb.verdict.facts import Ended, Judged, Launched


def new_run_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.urandom(3).hex()}"


class Ledger:
    """The one writer of a run. Workers reach it from other threads."""

    def __init__(
        self,
        project: Path,
        run_id: str,
        output: Path | None,
        settings: Mapping[str, object],
        *,
        max_invocations: int | None = None,
    ) -> None:
        environment = {
            "version": __version__,
            "python": platform.python_version(),
            "system": platform.system(),
        }
        if head := dated_head(project):
            committed_at = datetime.fromtimestamp(head[1], UTC).isoformat()
            environment |= {"commit": head[0], "committed_at": committed_at}
        planned = Planned(
            run_id, datetime.now(UTC).isoformat(timespec="seconds"), {**environment, **settings}
        )
        self.journal = Journal(output or project / REPORTS / run_id, planned)
        # A run is no part of a clean commit, wherever it is written. `git add -f` still takes a report.
        (self.journal.directory / ".gitignore").write_text("*\n")
        self._claim = claim(self.journal.directory / FOLDER)  # Keeps it from being resumed meanwhile.
        self._began = time.monotonic()
        self.listener: Callable[[AnyFact, str], None] = lambda fact, attempt: None
        self._lock = threading.RLock()
        self._unspent = max_invocations
        self._reserved: dict[str, int] = {}

    def admit(self, attempt: str, most_invocations: int) -> Diagnostic | None:
        """Reserve an attempt's invocations, or say why it may not start."""
        with self._lock:
            if attempt in self._reserved or attempt in self.journal.run.attempts:
                return codes.ALREADY_STARTED.about()
            if self._unspent is not None and self._unspent - sum(self._reserved.values()) < most_invocations:
                self.record(Withheld(capped := codes.INVOCATIONS_CAPPED.about()), attempt)
                return capped
            self._reserved[attempt] = most_invocations
            return None

    def record(self, fact: AnyFact, attempt: str = "") -> None:
        with self._lock:
            run = self.journal.run
            judged = attempt in run.attempts and run.attempts[attempt].verdict is not None
            if isinstance(fact, Launched) and (run.closed or judged):
                raise INTERRUPTED.error()  # What cannot be recorded must not be spent.
            if run.closed or judged or (isinstance(fact, Expected) and attempt in run.expected):
                return
            self.journal.record(fact, attempt)
            if isinstance(fact, Launched) and self._unspent is not None and attempt in self._reserved:
                self._unspent -= 1
                self._reserved[attempt] -= 1
            elif isinstance(fact, Judged | Withheld) and attempt in self._reserved:
                self._reserved[attempt] = 0
            self.listener(fact, attempt)

    def abandon(self, attempt: str, why: Diagnostic, seconds: float | None = None) -> None:
        """Judge an attempt whose process will never do so."""
        with self._lock:
            if attempt in self._reserved:
                self._reserved[attempt] = 0
            known = self.journal.run.attempts.get(attempt)
            if known is None or known.verdict is not None:
                return
            if seconds is None:
                seconds = (datetime.now(UTC) - datetime.fromisoformat(known.started.at)).total_seconds()
            if known.ended is None:
                self.record(Ended(round(max(seconds, 0.0), 3), why), attempt)
            self.record(Judged(judge(known)), attempt)

    def close(self, *, interrupted: bool) -> Report:
        with undisturbed(), self._lock:
            from pytest_xcb.reporting.files import write_reports  # A plain pytest run has no report.

            try:
                for attempt in list(self.journal.run.attempts):
                    self.abandon(attempt, (INTERRUPTED if interrupted else codes.WORKER_LOST).about())
                self.record(Closed(round(time.monotonic() - self._began, 3), interrupted))
                return write_reports(self.journal.directory, self.journal.run)
            finally:
                release(self._claim)


@contextmanager
def new_run(
    project: Path, output: Path | None = None, settings: Mapping[str, object] | None = None
) -> Iterator[Journal]:
    """A run outside pytest. Its reports are written however the block ends."""
    ledger = Ledger(project, new_run_id(), output, settings or {})
    interrupted = True
    try:
        yield ledger.journal
        interrupted = False
    finally:
        ledger.close(interrupted=interrupted)
