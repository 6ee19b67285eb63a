"""Steps that Ctrl-C and SIGTERM must not cut in half."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
DEADLINE_SIGNAL = getattr(signal, "SIGUSR2", signal.SIGTERM)
"""By which a scan's budget ends it. Windows has none, and no scans."""
_CLEAN_UP_SECONDS = 5.0


class OrderlyStop:
    """Makes SIGTERM unwind as Ctrl-C does, and gives the unwinding time to join children before the next."""

    def __init__(self) -> None:
        self._previous: dict[int, Any] = {}
        self._deaf_until = 0.0

    @property
    def active(self) -> bool:
        return bool(self._previous)

    def begin(self) -> None:
        if not self.active and threading.current_thread() is threading.main_thread():
            heard = [n for n in _SIGNALS if n == signal.SIGTERM or signal.getsignal(n) is not signal.SIG_IGN]
            self._previous = {number: signal.signal(number, self._interrupt) for number in heard}

    def end(self) -> None:
        previous, self._previous = self._previous, {}
        for number, handler in previous.items():
            signal.signal(number, handler or signal.SIG_DFL)

    def _interrupt(self, number: int, frame: object) -> None:
        if time.monotonic() >= self._deaf_until:
            self._deaf_until = time.monotonic() + _CLEAN_UP_SECONDS
            raise KeyboardInterrupt


@contextmanager
def undisturbed() -> Iterator[list[int]]:
    """Drops the signals, and lists them: a second Ctrl-C must not end the clean-up that the first began."""
    missed: list[int] = []
    if threading.current_thread() is not threading.main_thread():
        yield missed
        return
    handlers = {number: signal.getsignal(number) for number in (*_SIGNALS, DEADLINE_SIGNAL)}
    try:
        for number in handlers:
            signal.signal(number, lambda received, frame: missed.append(received))
        yield missed
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler or signal.SIG_DFL)


@contextmanager
def interrupts_deferred() -> Iterator[None]:
    """A signal takes effect when the block has ended."""
    with undisturbed() as missed:
        yield
    if missed:
        signal.raise_signal(missed[0])
