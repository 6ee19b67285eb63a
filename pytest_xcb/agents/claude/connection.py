"""Claude Code's control protocol, which shares its stream with the events of a turn."""

import time
from contextlib import suppress
from typing import Any

import msgspec

from pytest_xcb.agents.claude import setup
from pytest_xcb.agents.common.connection import LINGER_SECONDS, Connection, Message, shaped
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import accounts as codes


class _Reply(msgspec.Struct):
    subtype: str
    request_id: str
    response: dict[str, Any] = msgspec.field(default_factory=dict)
    pending_permission_requests: tuple[Any, ...] = ()
    pending_user_dialog_requests: tuple[Any, ...] = ()


class _Request(msgspec.Struct):
    request_id: str
    request: dict[str, Any]


class ClaudeConnection(Connection):
    """A connection to `claude -p` with stream-JSON on both sides."""

    _mid_turn = False

    def submit(self, prompt: str) -> None:
        # Only a connection that can stop a turn may start one.
        self._allowed("interrupt", {})
        self._pipes.send(setup.user_message(prompt))
        self._mid_turn = True

    def interrupt(self) -> None:
        """If a turn is under way, ask once that it stop, and wait a little. Nothing is served meanwhile."""
        under_way = self._mid_turn and all(message.get("type") != "result" for message, _ in self._unread)
        self._mid_turn = False
        if not under_way:
            return
        self._post("interrupt", {})
        deadline = time.monotonic() + LINGER_SECONDS
        with suppress(TimeoutError, XcbError):
            while (found := self._next(deadline)) and found[0].get("type") != "result":
                pass

    def _frame(self, request_id: str, method: str, parameters: Message) -> Message:
        return {
            "type": "control_request",
            "request_id": request_id,
            "request": parameters | {"subtype": method},
        }

    def _route(self, message: Message, size: int) -> None:
        kind = message.get("type")
        if kind == "control_response":
            reply = shaped(message.get("response"), _Reply)
            if reply.pending_permission_requests or reply.pending_user_dialog_requests:
                raise codes.CONTROL_REQUEST_REFUSED.error()
            self._settle(reply.request_id, reply.response if reply.subtype == "success" else None)
        elif kind == "control_request":
            asked = shaped(message, _Request)
            result = self._listener.serve(shaped(asked.request.get("subtype"), str), asked.request)
            response = {"subtype": "success", "request_id": asked.request_id, "response": result}
            self._send({"type": "control_response", "response": response})
        else:
            self._mid_turn &= kind != "result"
            self._listener.on_event(message, size)
