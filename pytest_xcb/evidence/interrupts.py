"""Steps that Ctrl-C and SIGTERM must not cut in half."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def undisturbed() -> Iterator[list[int]]:
    """Drops the signals, and lists them: a second Ctrl-C must not end the clean-up that the first began."""
    missed: list[int] = []
    if threading.current_thread() is not threading.main_thread():
        yield missed
        return
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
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
