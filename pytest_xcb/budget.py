"""A command's time: how much has gone, how much is left, and the deadline that ends it in any step."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pytest_xcb.interrupts import DEADLINE_SIGNAL


class OutOfTime(BaseException):
    """Unwinds a command as Ctrl-C does, so no handler of errors may take it for one."""


class Budget:
    """The seconds that a command may take from now, or `None` for any. `clock` decides what is begun."""

    def __init__(self, seconds: float | None, clock: Callable[[], float] = time.monotonic) -> None:
        self.seconds, self.clock = seconds, clock
        self._began = clock()
        self._deadline = time.monotonic() + (seconds or 0.0)
        self.end = math.inf if seconds is None else self._began + seconds

    @property
    def elapsed(self) -> float:
        return self.clock() - self._began

    def seconds_left(self, reserved: float) -> float | None:
        """Without what is `reserved` for later steps, which may be a quarter of the budget at most."""
        if self.seconds is None:
            return None
        return self._deadline - time.monotonic() - min(reserved, self.seconds / 4)

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """Raises `OutOfTime` in the block at the deadline. Only the main thread can be interrupted so."""
        if self.seconds is None or threading.current_thread() is not threading.main_thread():
            yield
            return
        armed = True

        def expire(number: int, frame: object) -> None:
            if armed:
                raise OutOfTime

        previous = signal.signal(DEADLINE_SIGNAL, expire)
        timer = threading.Timer(
            self._deadline - time.monotonic(), signal.pthread_kill, (threading.get_ident(), DEADLINE_SIGNAL)
        )
        try:
            timer.start()
            yield
        finally:
            armed = False
            timer.cancel()
            if timer.is_alive():
                timer.join()
            signal.signal(DEADLINE_SIGNAL, previous or signal.SIG_DFL)
