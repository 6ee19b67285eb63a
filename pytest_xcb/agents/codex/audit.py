"""The audit of `codex exec --json`. No I/O.

    thread.started, turn.started, reasoning and agent_message items, turn.completed

Nothing else passes. Codex never checks the answer against its schema, so that is done here.
"""

from collections.abc import Mapping
from typing import Any

import msgspec

from pytest_xcb.agents.codex.errors import classify_codex
from pytest_xcb.agents.common.audit import Audit, Limits, parse_answer
from pytest_xcb.agents.common.host_errors import unknown_kind
from pytest_xcb.agents.common.lines import Count
from pytest_xcb.diagnostics import Diagnostic, XcbError
from pytest_xcb.diagnostics import providers as codes
from pytest_xcb.diagnostics.roles import ANSWER_INVALID

_OPENING = ("thread.started", "turn.started")
_ITEM_EVENTS = ("item.started", "item.updated", "item.completed")
_TOOL_ITEMS = (
    "command_execution",
    "file_change",
    "mcp_tool_call",
    "web_search",
    "todo_list",
    "collab_tool_call",
)
_TOOL_ON_STDERR = b"codex_core::tools::"
"""A call of a tool that Codex does not have leaves no event, only a line from this logger."""


class _Usage(msgspec.Struct):
    input_tokens: Count
    output_tokens: Count
    cached_input_tokens: Count = 0
    reasoning_output_tokens: Count = 0


class _Kind(msgspec.Struct):
    type: str


class _Error(msgspec.Struct):
    message: str


class _Text(msgspec.Struct):
    id: str
    text: str


class CodexAudit(Audit):
    """Checks the events of one `codex exec` turn: no tool, and the answer as its last message."""

    def __init__(self, limits: Limits, schema: Mapping[str, Any]) -> None:
        super().__init__(limits, schema)
        self._opened = 0
        self._unfinished: set[str] = set()
        self._finished: set[str] = set()
        self._last_message: str | None = None

    def compare_response(self, response: bytes | None) -> None:
        """After `finish`: the response file, or `None` if there is none."""
        if self._problem is None and response != (self._last_message or "").encode():
            self._problem = codes.RESPONSE_MISMATCH.about()

    def _read_event(self, event: dict[str, Any]) -> list[Any]:
        kind = msgspec.convert(event, _Kind).type
        if kind in _ITEM_EVENTS:
            return self._read_item(kind, event.get("item"))
        if kind in _OPENING:
            if _OPENING.index(kind) != self._opened:
                raise codes.EVENT_OUT_OF_ORDER.error()
            self._opened += 1
        elif kind == "turn.completed":
            self._complete(msgspec.convert(event.get("usage"), _Usage))
        elif kind == "turn.failed":
            self.ended = True
            self._read_error(event.get("error"))
        elif kind == "error":
            self._read_error(event)
        else:
            raise XcbError(unknown_kind(kind))
        return []

    def _read_item(self, stage: str, item: object) -> list[Any]:
        kind = msgspec.convert(item, _Kind).type
        if kind in _TOOL_ITEMS:
            raise codes.TOOL_ATTEMPTED.error()
        if kind == "error":
            self._read_error(item)
            return []
        if kind not in ("agent_message", "reasoning"):
            raise XcbError(unknown_kind(kind))
        message = msgspec.convert(item, _Text)
        self._track(stage, message.id)
        if kind == "reasoning" or stage != "item.completed":
            return []
        self._last_message = message.text
        # Prose before the answer is commentary. Any object is an answer, whatever its `phase`.
        if (answer := parse_answer(message.text)) is None:
            return []
        self._accept(answer)
        # The compact form, so that padding counts towards the event's size.
        return [msgspec.json.encode(answer).decode()]

    def _track(self, stage: str, item: str) -> None:
        started = item in self._unfinished
        misplaced = {"item.started": started, "item.updated": not started, "item.completed": False}[stage]
        if misplaced or item in self._finished or self._opened < len(_OPENING):
            raise codes.EVENT_OUT_OF_ORDER.error()
        if stage == "item.completed":
            self._unfinished.discard(item)
            self._finished.add(item)
        else:
            self._unfinished.add(item)

    def _read_error(self, error: object) -> None:
        self._observe(classify_codex(msgspec.convert(error, _Error).message))

    def _complete(self, usage: _Usage) -> None:
        if self._opened < len(_OPENING):
            raise codes.EVENT_OUT_OF_ORDER.error()
        self.ended = True
        self.tokens = {
            "input": usage.input_tokens,
            "cached_input": usage.cached_input_tokens,
            "output": usage.output_tokens,
            "reasoning": usage.reasoning_output_tokens,
        }
        if self._unfinished:
            raise codes.EVENT_INCOMPLETE.error()
        if self._last_message is not None and parse_answer(self._last_message) is None:
            raise ANSWER_INVALID.error(detail="The last message is not a JSON object.")
        self._check_answer()

    def _read_stderr(self, seen: int) -> Diagnostic | None:
        found = self.stderr.find(_TOOL_ON_STDERR, max(0, seen - len(_TOOL_ON_STDERR))) >= 0
        return codes.TOOL_ATTEMPTED.about() if found else None
