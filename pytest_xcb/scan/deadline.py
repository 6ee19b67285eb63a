"""Ends a scan at its budget, whatever it is doing."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pytest_xcb.interrupts import DEADLINE_SIGNAL


class OutOfTime(BaseException):
    """Unwinds a scan as Ctrl-C does, so no handler of errors may take it for one."""


@contextmanager
def deadline(seconds: float | None) -> Iterator[None]:
    """Raises `OutOfTime` in the block after that time. Only the main thread can be interrupted so."""
    if seconds is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    armed = True

    def expire(number: int, frame: object) -> None:
        if armed:
            raise OutOfTime

    previous = signal.signal(DEADLINE_SIGNAL, expire)
    timer = threading.Timer(seconds, signal.pthread_kill, (threading.get_ident(), DEADLINE_SIGNAL))
    try:
        timer.start()
        yield
    finally:
        armed = False
        timer.cancel()
        if timer.is_alive():
            timer.join()
        signal.signal(DEADLINE_SIGNAL, previous or signal.SIG_DFL)
