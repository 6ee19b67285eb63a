"""What both protocols share: one JSON object a line, an allow-list, and replies matched by id."""

import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Protocol, TypeVar

import msgspec

from pytest_xcb.agents.common.lines import JsonLines
from pytest_xcb.agents.common.process import Pipes
from pytest_xcb.diagnostics import accounts as codes

STREAM_BYTES = 32 * 1024 * 1024
LINGER_SECONDS = 3.0
"""How long a CLI gets to end by itself once it has been asked to."""

Message = dict[str, Any]
Controls = Mapping[str, Mapping[str, Any]]
"""Each method, with the parameters that it is always sent with, whatever its caller asks."""
_Shape = TypeVar("_Shape")


class Listener(Protocol):
    """Handles a CLI's messages other than replies. Any method may raise `XcbError` to end the connection."""

    def on_event(self, event: Message, size: int) -> None: ...

    def on_bytes(self, stream: str, chunk: bytes) -> None: ...

    def serve(self, method: str, parameters: Message) -> Message:
        """Answer a request of the CLI's."""


class Connection(ABC):
    """A two-way connection to a running CLI, which sends only what `controls` allows."""

    def __init__(self, pipes: Pipes, deadline: float, controls: Controls, listener: Listener) -> None:
        self._pipes, self._deadline, self._controls, self._listener = pipes, deadline, controls, listener
        self._lines = JsonLines(STREAM_BYTES)
        self._unread: deque[tuple[Message, int]] = deque()
        self._requests = 0
        self._awaited: set[str] = set()
        self._replies: dict[str, Message | None] = {}

    def request(self, method: str, **parameters: object) -> Message:
        """Send a control and wait for its reply."""
        reply = self.try_request(method, **parameters)
        if reply is None:
            raise codes.CONTROL_FAILED.error(method)
        return reply

    def try_request(self, method: str, **parameters: object) -> Message | None:
        """As `request`, but `None` if the CLI replies with an error, whose words are dropped."""
        request_id = self._post(method, parameters)
        while request_id not in self._replies:
            if not self.step():
                raise codes.CONTROL_FAILED.error(method)
        return self._replies.pop(request_id)

    def step(self) -> bool:
        """Handle one message. False once the CLI has exited; `TimeoutError` at the deadline."""
        if time.monotonic() >= self._deadline:  # A slow tool may have spent it, with more calls queued.
            raise TimeoutError
        message = self._next(self._deadline)
        if message:
            self._route(*message)
        return message is not None

    def close(self) -> int | None:
        """End the input and handle what is left. The CLI's status, or `None` if it lingers."""
        self._pipes.send(b"", last=True)
        self._deadline = min(self._deadline, time.monotonic() + LINGER_SECONDS)
        with suppress(TimeoutError):
            while self.step():
                pass
        return self._pipes.child.poll()

    @abstractmethod
    def _frame(self, request_id: str, method: str, parameters: Message) -> Message: ...

    @abstractmethod
    def _route(self, message: Message, size: int) -> None:
        """Pass a message to `_settle`, or to the listener."""

    def _allowed(self, method: str, parameters: Mapping[str, object]) -> Message:
        if method not in self._controls:
            raise codes.CONTROL_UNSUPPORTED.error()
        return {**parameters, **self._controls[method]}

    def _post(self, method: str, parameters: Mapping[str, object]) -> str:
        allowed = self._allowed(method, parameters)
        self._requests += 1
        request_id = f"xcb-{self._requests}"
        self._awaited.add(request_id)
        self._send(self._frame(request_id, method, allowed))
        return request_id

    def _settle(self, request_id: object, reply: Message | None) -> None:
        if not isinstance(request_id, str) or request_id not in self._awaited:
            raise codes.CONTROL_REPLY_INVALID.error(detail="It answers no open request.")
        self._awaited.remove(request_id)
        self._replies[request_id] = reply

    def _send(self, message: Message) -> None:
        self._pipes.send(msgspec.json.encode(message) + b"\n")

    def _next(self, deadline: float) -> tuple[Message, int] | None:
        while not self._unread:
            received = self._pipes.receive(deadline)
            if received is None:
                self._lines.close()
                return None
            self._listener.on_bytes(*received)
            if received[0] == "stdout":
                self._unread.extend(self._lines.feed(received[1]))
        return self._unread.popleft()


def shaped(value: object, shape: type[_Shape]) -> _Shape:
    """Only the fields that `shape` names. The rest of a reply is never looked at."""
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError:
        raise codes.CONTROL_REPLY_INVALID.error() from None
