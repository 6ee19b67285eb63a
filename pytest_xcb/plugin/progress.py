"""Live progress on stderr, from the facts as they reach the ledger."""

import os
import time
from collections import Counter
from contextlib import suppress

import pytest

from pytest_xcb.diagnostics import printable
from pytest_xcb.receipts import AnyFact
from pytest_xcb.verdict import facts

_LOG_SECONDS, _TERMINAL_SECONDS = 10.0, 0.1
# Written after pytest's own dots with wrapping off, and then the cursor goes back.
_OVERLAY = "\x1b7\x1b[?7l {}\x1b[K\x1b[?7h\x1b8"


class Progress:
    """On a terminal, one line that is drawn over. In a log, a line for each slow step."""

    def __init__(self, config: pytest.Config) -> None:
        self._stderr = os.dup(2)  # Taken before pytest captures it for the first item.
        self._terminal = os.isatty(self._stderr) and os.environ.get("TERM") != "dumb"
        self._quiet = config.getoption("verbose", 0) < -1
        self._started: dict[str, facts.Started] = {}
        self._totals: dict[str, int] = {}
        self._counts: Counter[str] = Counter()
        self._last = time.monotonic()
        self._drawn = self._after_dots = False

    def hear(self, fact: AnyFact, attempt: str) -> None:
        if isinstance(fact, facts.Started):
            self._started[attempt] = fact
        elif isinstance(fact, facts.Inputs):
            self._totals[attempt] = 2 * len(fact.faults)
            self._show(attempt, "demonstrating the faults", step=True)
        elif isinstance(fact, facts.Launched):
            slow = self._started[attempt].arm.evidence != "baseline"
            self._show(attempt, f"waiting for the {fact.role}", step=True, log=slow)
        elif isinstance(fact, facts.Ran):
            self._counts[attempt] += fact.run.purpose == "fault"
            self._show(attempt, f"fault runs {self._counts[attempt]}/{self._totals[attempt]}")

    def count_mutants(self, done: int, total: int) -> None:
        self._show("", f"mutants {done}/{total}")

    def _show(self, attempt: str, text: str, *, step: bool = False, log: bool = False) -> None:
        waited = time.monotonic() - self._last
        due = (step or waited > _TERMINAL_SECONDS) if self._terminal else (log or waited > _LOG_SECONDS)
        if self._quiet or not due:
            return
        started = self._started.get(attempt)
        line = printable(
            f"xcb: {started.contract}, {started.arm.provider}: {text}" if started else f"xcb: {text}"
        )
        self._write(_OVERLAY.format(line) if self._terminal else "\n" * self._after_dots + f"{line}\n")
        self._last, self._drawn, self._after_dots = time.monotonic(), self._terminal, False

    def clear(self) -> None:
        """pytest is about to print an outcome, with no line end."""
        self._after_dots = True
        if self._drawn:
            self._drawn = False
            self._write("\x1b[K")

    def _write(self, text: str) -> None:
        with suppress(OSError):
            os.write(self._stderr, text.encode(errors="replace"))

    def close(self) -> None:
        self._quiet = True
        os.close(self._stderr)
