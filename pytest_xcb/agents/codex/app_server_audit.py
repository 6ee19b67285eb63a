"""The audit of one turn's notifications from `codex app-server`. No I/O.

The raw items are the model's own output, so they show the tool attempts that `codex exec` hides.
"""

from collections.abc import Collection, Mapping
from typing import Any

import msgspec

from pytest_xcb.agents.codex.errors import classify_codex
from pytest_xcb.agents.codex.usage import codex_windows
from pytest_xcb.agents.common.audit import Audit, Limits, parse_answer
from pytest_xcb.agents.common.host_errors import unknown_kind
from pytest_xcb.agents.common.lines import Count
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import providers as codes
from pytest_xcb.diagnostics.roles import ANSWER_INVALID

AMBIENT = frozenset(
    {
        "account/updated",
        "account/rateLimits/updated",
        "remoteControl/status/changed",
        "thread/started",
        "thread/status/changed",
        "thread/closed",
    }
)
"""These say nothing of the turn, and may come before or after it."""
_HARMLESS = (
    "item/agentMessage/delta",
    "item/reasoning/summaryPartAdded",
    "item/reasoning/summaryTextDelta",
    "item/reasoning/textDelta",
    "rawResponse/completed",
    "serverRequest/resolved",
)
_NOTED = (
    "turn/moderationMetadata",
    "model/safetyBuffering/updated",
    "model/verification",
    "modelProvider/authRecoveryStarted",
    "modelProvider/authRecoveryCompleted",
)
"""The service's remarks on a turn, and the renewal of a login. None is output, a tool or another model."""
_WARNINGS = ("warning", "configWarning", "deprecationNotice")
_OF_TURN = ("item/started", "item/completed", "rawResponseItem/completed", "thread/tokenUsage/updated")
NOTICES = AMBIENT.union(
    _HARMLESS, _NOTED, _WARNINGS, _OF_TURN, ("error", "model/rerouted", "turn/started", "turn/completed")
)
"""Every notification that is understood. Any other rejects the turn."""

_PLAIN_ITEMS = (
    "userMessage",
    "agentMessage",
    "reasoning",
    "message",
    "function_call_output",
    "configuration_update",
)
_HOST_CALLS = {"dynamicToolCall": "tool", "function_call": "name"}
_TOOL_ITEMS = ("commandExecution", "fileChange", "webSearch", "imageView", "imageGeneration", "plan", "sleep")
_ERROR_INFO = {
    "usageLimitExceeded": codes.HOST_USAGE_LIMIT,
    "rateLimitExceeded": codes.HOST_RATE_LIMIT,
    "contextWindowExceeded": codes.HOST_CONTEXT_LIMIT,
    "unauthorized": codes.HOST_AUTHENTICATION,
    "modelNotFound": codes.MODEL_UNAVAILABLE,
    "cyberPolicy": codes.MODEL_REFUSED,
    "misalignmentPolicyViolation": codes.MODEL_REFUSED,
}


class _Notice(msgspec.Struct):
    method: str
    params: dict[str, Any] = msgspec.field(default_factory=dict)


class _Error(msgspec.Struct, rename="camel"):
    message: str
    codex_error_info: Any = None


class _Turn(msgspec.Struct):
    status: str
    error: _Error | None = None


class _Item(msgspec.Struct):
    type: str
    id: str | None = None


class _Tool(msgspec.Struct):
    name: str = ""
    tools: "list[_Tool] | None" = None


class _Tokens(msgspec.Struct, rename="camel"):
    input_tokens: Count
    output_tokens: Count
    cached_input_tokens: Count = 0
    reasoning_output_tokens: Count = 0


class _TokenUsage(msgspec.Struct):
    total: _Tokens


class AppServerAudit(Audit):
    """Checks the events of one `codex app-server` turn.

    Allows calls of `tools` and of no other. With no schema the answer is `text`.
    """

    def __init__(self, limits: Limits, schema: Mapping[str, Any] | None, tools: Collection[str]) -> None:
        super().__init__(limits, schema)
        self.text: str | None = None
        self.begun = False
        self.resets_at: float | None = None
        self.notices: set[str] = set()
        """The notices that were let through and that the receipt names."""
        self._tools = tuple(tools)
        self._unfinished: set[str | None] = set()

    def _take(self, event: dict[str, Any], size: int) -> None:
        notice = msgspec.convert(event, _Notice)
        if notice.method == "account/rateLimits/updated":
            full = [window for window in codex_windows(notice.params) if window.is_full]
            self.resets_at = max((window.resets_at or 0 for window in full), default=self.resets_at)
        elif notice.method not in AMBIENT:
            super()._take(event, size)

    def _read_event(self, event: dict[str, Any]) -> list[Any]:
        method, params = msgspec.structs.astuple(msgspec.convert(event, _Notice))
        if method not in NOTICES:
            raise XcbError(unknown_kind(method))
        if method == "model/rerouted":
            raise codes.MODEL_SWAPPED.error()
        if method == "error":
            self._read_error(msgspec.convert(params.get("error"), _Error))
        elif method in _WARNINGS:
            self._read_warning(method, params)
        elif (method == "turn/started") == self.begun:
            raise codes.EVENT_OUT_OF_ORDER.error()
        else:
            self.begun = True
            self._read_turn(method, params)
        return []

    def _read_warning(self, method: str, params: dict[str, Any]) -> None:
        # At start-up Codex warns if its own command sandbox cannot work. Here it has no command to run.
        if (
            method == "configWarning"
            and not self.begun
            and "bubblewrap" in str(params.get("summary")).lower()
        ):
            self.notices.add(method)
        else:
            self._observe(classify_codex(str(params.get("message"))))

    def _read_turn(self, method: str, params: dict[str, Any]) -> None:
        if method in _NOTED:
            self.notices.add(method)
        elif method == "turn/completed":
            self._complete(msgspec.convert(params.get("turn"), _Turn))
        elif method == "thread/tokenUsage/updated":
            total = msgspec.convert(params.get("tokenUsage"), _TokenUsage).total
            names = ("input", "output", "cached_input", "reasoning")
            self.tokens = dict(zip(names, msgspec.structs.astuple(total), strict=True))
        elif method in _OF_TURN:
            self._read_item(method, msgspec.convert(params.get("item"), dict[str, Any]))

    def _read_item(self, method: str, fields: dict[str, Any]) -> None:
        item = msgspec.convert(fields, _Item)
        self._require_allowed(item.type, fields)
        if method == "item/started":
            self._unfinished.add(item.id)
        elif method == "item/completed":
            self._unfinished.discard(item.id)
            if item.type == "agentMessage":
                self._read_message(msgspec.convert(fields.get("text"), str))

    def _require_allowed(self, kind: str, fields: dict[str, Any]) -> None:
        if kind in _HOST_CALLS:
            if fields.get(_HOST_CALLS[kind]) not in self._tools or not is_plain(fields.get("namespace")):
                raise codes.TOOL_ATTEMPTED.error()
        elif kind == "additional_tools":
            groups = msgspec.convert(fields.get("tools"), list[_Tool])
            offered = [tool for group in groups for tool in ([group] if group.tools is None else group.tools)]
            if any(tool.name not in self._tools for tool in offered):
                raise codes.SESSION_NOT_ISOLATED.error()
        elif kind in _TOOL_ITEMS or kind.endswith(("_call", "ToolCall")):
            raise codes.TOOL_ATTEMPTED.error()
        elif kind not in _PLAIN_ITEMS:
            raise XcbError(unknown_kind(kind))

    def _read_message(self, text: str) -> None:
        self.text = text
        if self.schema is None:
            self._check_size(text.encode())
        elif (answer := parse_answer(text)) is not None:
            self._accept(answer)

    def _read_error(self, error: _Error) -> None:
        code = classify_codex(error.message)
        self._observe(
            _ERROR_INFO.get(str(error.codex_error_info), code) if code is codes.HOST_ERROR else code
        )

    def _complete(self, turn: _Turn) -> None:
        self.ended = True
        if turn.error:
            self._read_error(turn.error)
        if turn.status != "completed":
            raise codes.NO_TERMINAL_SUCCESS.error()
        if self._unfinished:
            raise codes.EVENT_INCOMPLETE.error()
        if not self.text:
            raise codes.ANSWER_MISSING.error()
        if self.schema is not None:
            if parse_answer(self.text) is None:
                raise ANSWER_INVALID.error(detail="The last message is not a JSON object.")
            self._check_answer()


def is_plain(namespace: object) -> bool:
    """Whether a call is in the namespace of dynamic tools, which newer models know as `functions`."""
    return namespace in (None, "", "functions")
