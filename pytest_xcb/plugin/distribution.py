"""Carries facts from xdist workers to the controller, which alone writes. They share no file system.

Each call waits for its answer, so a launch is on the controller's disk before the invocation is spent.
"""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from pytest_xcb.diagnostics import Diagnostic, XcbError
from pytest_xcb.diagnostics.exercise import WORKER_LOST
from pytest_xcb.evidence.receipts import AnyFact
from pytest_xcb.plugin.workplace import Books
from pytest_xcb.verdict.facts import Started, Verdict

PLAN, CHANNEL = "xcb_plan", "xcb_channel"


class RemoteBooks:
    def __init__(self, workerinput: Mapping[str, Any]) -> None:
        self._channel = workerinput[CHANNEL]
        self._calls = 0

    def record(self, fact: AnyFact, attempt: str = "") -> None:
        self._call("record", attempt, msgspec.json.encode(fact))

    def admit(self, attempt: str, most_invocations: int) -> Diagnostic | None:
        return msgspec.json.decode(self._call("admit", attempt, most_invocations), type=Diagnostic | None)

    def kept_verdict(self, attempt: str) -> Verdict | None:
        return msgspec.json.decode(self._call("kept_verdict", attempt, None), type=Verdict | None)

    def _call(self, name: str, attempt: str, argument: object) -> bytes:
        self._calls += 1
        try:
            self._channel.send((self._calls, name, attempt, argument))
            # An interrupted call leaves its answer behind.
            while (answer := self._channel.receive())[0] != self._calls:
                pass
        except (EOFError, OSError):
            raise KeyboardInterrupt from None  # The controller has gone; nothing more may be spent.
        if answer[1] is None:
            raise WORKER_LOST.error(detail="The controller could not write a receipt.")
        reply: bytes = answer[1]
        return reply


def serve_worker(channel: Any, books: Books, on_start: Callable[[str], None]) -> None:
    def handle(message: tuple[int, str, str, Any]) -> None:
        number, name, attempt, argument = message
        reply: object = None
        try:
            if name == "admit":
                reply = books.admit(attempt, argument)
            elif name == "kept_verdict":
                reply = books.kept_verdict(attempt)
            else:
                fact = msgspec.json.decode(argument, type=AnyFact)
                if isinstance(fact, Started):
                    on_start(attempt)
                books.record(fact, attempt)
        except (OSError, XcbError, msgspec.DecodeError):
            channel.send((number, None))
        else:
            channel.send((number, msgspec.json.encode(reply)))

    channel.setcallback(handle)
