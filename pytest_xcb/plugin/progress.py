"""Live progress on stderr, from the facts as they reach the ledger."""

import math
import os
import threading
import time
from collections import Counter
from contextlib import suppress

import pytest

from pytest_xcb.diagnostics import printable
from pytest_xcb.qualify.plan import Setup
from pytest_xcb.receipts import AnyFact
from pytest_xcb.reporting.wording import changed_lines, clip, duration
from pytest_xcb.verdict import facts
from pytest_xcb.verdict.scan import MutantJudged
from pytest_xcb.verdict.writing import ArmStarted

_LOG_SECONDS, _TERMINAL_SECONDS = 10.0, 0.1
_LOG_CLOCK_SECONDS, _TERMINAL_CLOCK_SECONDS = 30.0, 1.0
"""How often the time of a running role or phase is shown again."""
_RESULTS_FOR_AN_ESTIMATE = 20
_SURVIVORS_SHOWN = 50
# Written after pytest's own dots with wrapping off, and then the cursor goes back.
_OVERLAY = "\x1b7\x1b[?7l {}\x1b[K\x1b[?7h\x1b8"


class Progress:
    """Shows progress: on a terminal one line that is drawn over, in a log a line for each slow step."""

    def __init__(self, config: pytest.Config, setup: Setup) -> None:
        self._setup = setup
        self._stderr = os.dup(2)  # Taken before pytest captures it for the first item.
        self._terminal = os.isatty(self._stderr) and os.environ.get("TERM") != "dumb"
        self._quiet = config.getoption("verbose", 0) < -1
        self._started: dict[str, facts.Started] = {}
        self._totals: dict[str, int] = {}
        self._counts: Counter[str] = Counter()
        self._last = time.monotonic()
        self._drawn = self._after_dots = False
        self._running: dict[str, tuple[facts.Role, float]] = {}
        """For each attempt that waits for a model: the role, and when it was launched."""
        self.deadline = math.inf
        self._phase: tuple[str, int, int] | None = None
        self._phase_began = 0.0
        self._survivors: set[tuple[str, int]] = set()
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._clock: threading.Thread | None = None

    def on_fact(self, fact: AnyFact, attempt: str) -> None:
        with self._lock:
            self._update(fact, attempt)

    def _update(self, fact: AnyFact, attempt: str) -> None:
        if isinstance(fact, facts.Started):
            self._started[attempt] = fact
        elif isinstance(fact, ArmStarted):
            self._started[attempt] = facts.Started("--xcb-write", fact.arm, 1, "")
        elif isinstance(fact, facts.Inputs):
            self._totals[attempt] = 2 * len(fact.faults)
            self._show(attempt, "demonstrating the faults", step=True)
        elif isinstance(fact, facts.Launched) and self._started[attempt].arm.evidence == "baseline":
            self._show(attempt, f"waiting for the {fact.role}", step=True)
        elif isinstance(fact, facts.Launched):
            self._running[attempt] = fact.role, time.monotonic()
            self._show_role(attempt)
            self._start_clock()
        elif isinstance(fact, facts.Answered | facts.Ended):
            self._running.pop(attempt, None)
        elif isinstance(fact, facts.Ran):
            self._counts[attempt] += fact.run.purpose == "fault"
            self._show(attempt, f"fault runs {self._counts[attempt]}/{self._totals[attempt]}")

    def count_mutants(self, phase: str, done: int, total: int) -> None:
        with self._lock:
            self._phase = phase, done, total
            self._phase_began = self._phase_began if done else time.monotonic()
            self._show_phase(step=not done)
            self._start_clock()

    def _show_phase(self, *, step: bool = False) -> None:
        if self._phase is None:
            return
        (phase, done, total), now = self._phase, time.monotonic()
        text = f"{phase} {done}/{total}" if total else phase
        can_tell = done > min(total // 10, _RESULTS_FOR_AN_ESTIMATE)  # The first also pay for starting up.
        left = (now - self._phase_began) * (total - done) / done if can_tell else math.inf
        if self.deadline - now < left:
            text += f", {_roughly(self.deadline - now)} of the budget left"
        elif left < math.inf:
            text += f", about {_roughly(left)} left"
        elif not step:
            text += f", {_roughly(now - self._phase_began)} so far"
        self._show("", text, step=step)

    def show_survivor(self, result: MutantJudged) -> None:
        """The report has the last word, since the whole suite may yet catch it."""
        with self._lock:
            if (result.path, result.line) not in self._survivors and len(self._survivors) < _SURVIVORS_SHOWN:
                self._survivors.add((result.path, result.line))
                added = [line[1:].strip() for line in changed_lines(result.patch) if line.startswith("+")]
                self.note(clip(f"likely survivor at {result.path}:{result.line}: {' '.join(added)}"))

    def note(self, text: str) -> None:
        """On a line that stays."""
        with self._lock:
            if not self._quiet:
                self._write("\x1b[K" * self._drawn + "\n" * self._after_dots + f"xcb: {printable(text)}\n")
                self._drawn = self._after_dots = False

    def end_scan(self) -> None:
        with self._lock:
            self._phase = None

    def _start_clock(self) -> None:
        if self._clock is None:
            self._clock = threading.Thread(target=self._keep_time, name="xcb-progress", daemon=True)
            self._clock.start()

    def say(self, text: str) -> None:
        self._show("", text)

    def _keep_time(self) -> None:
        while not self._closed.wait(_TERMINAL_CLOCK_SECONDS if self._terminal else _LOG_CLOCK_SECONDS):
            with self._lock:
                # The one progress line shows the role that has waited longest.
                for attempt in list(self._running)[: 1 if self._terminal else None]:
                    self._show_role(attempt)
                self._show_phase()

    def _show_role(self, attempt: str) -> None:
        (role, launched), started = self._running[attempt], self._started[attempt]
        with_tools = started.arm.author_tools and role == "author"
        used = int(time.monotonic() - launched)
        left = max(self._setup.deadline_ms(started.contract, with_tools=with_tools) // 1000 - used, 0)
        self._show(attempt, f"waiting for the {role}, {used} s used, {left} s left", step=True, log=True)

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
        with self._lock:
            self._after_dots = True
            if self._drawn:
                self._drawn = False
                self._write("\x1b[K")

    def _write(self, text: str) -> None:
        with suppress(OSError):
            os.write(self._stderr, text.encode(errors="replace"))

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            self._quiet = True
        os.close(self._stderr)


def _roughly(seconds: float) -> str:
    """An estimate that changed in its decimals would only flicker."""
    return f"{max(round(seconds), 1)} s" if seconds < 10 else duration(seconds)
