"""The audit of Claude Code's stream-JSON output. No I/O.

    system/init, assistant (text, thinking, one StructuredOutput call), user (that call's result), result

Besides these, only the notices named here pass. An error can arrive as `subtype: success`, and a tool
attempt can end in status 0, so every block is read.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from pytest_xcb.agents.claude import events
from pytest_xcb.agents.claude.errors import classify_claude, classify_claude_retry
from pytest_xcb.agents.common.audit import Audit, Limits, parse_answer, same_json
from pytest_xcb.agents.common.host_errors import unknown_kind
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import providers as codes
from pytest_xcb.diagnostics.roles import ANSWER_INVALID

ANSWER_TOOL = "StructuredOutput"

_HARMLESS = (
    "keep_alive",
    "system/ui_invalidate",
    "system/thinking_tokens",
    "system/status",
    "system/session_state_changed",
    "system/informational",
)
_ENCRYPTED_FIELDS = {"thinking": "signature", "redacted_thinking": "data"}
"""Each holds a whole thought, however long, so it counts only against the stream's limit."""
_FORBIDDEN = {
    "tool_progress": codes.TOOL_ATTEMPTED,
    "tool_use_summary": codes.TOOL_ATTEMPTED,
    "control_request": codes.TOOL_ATTEMPTED,
    "system/permission_denied": codes.TOOL_ATTEMPTED,
    "system/task_started": codes.TOOL_ATTEMPTED,
    "system/hook_started": codes.SESSION_NOT_ISOLATED,
    "system/memory_recall": codes.SESSION_NOT_ISOLATED,
    "system/plugin_install": codes.SESSION_NOT_ISOLATED,
    "system/local_command_output": codes.SESSION_NOT_ISOLATED,
    "system/compact_boundary": codes.HOST_CONTEXT_LIMIT,
    "system/model_fallback": codes.MODEL_SWAPPED,
    "system/model_refusal_fallback": codes.MODEL_SWAPPED,
    "system/model_refusal_no_fallback": codes.MODEL_REFUSED,
    "system/mirror_error": codes.HOST_ERROR,
}
_STOP_REASONS = {
    "max_tokens": codes.HOST_OUTPUT_LIMIT,
    "model_context_window_exceeded": codes.HOST_CONTEXT_LIMIT,
    "refusal": codes.MODEL_REFUSED,
}
_FAMILIES = ("haiku", "sonnet", "opus")


@dataclass(frozen=True)
class LaunchSettings:
    """What the CLI was started with."""

    model: str | None = None
    subscription: bool = False
    permission_mode: str = "dontAsk"
    host_tools: frozenset[str] = frozenset()
    """Full names, such as `mcp__xcb__workspace_exec`. A role has none."""


class ClaudeAudit(Audit):
    """Checks the events of one Claude turn.

    With no schema the answer is `text`, and `StructuredOutput` is a tool like any other.
    """

    def __init__(self, limits: Limits, schema: Mapping[str, Any] | None, expected: LaunchSettings) -> None:
        super().__init__(limits, schema)
        self.text = ""
        self.model: str | None = None
        """The model that the CLI chose at its start."""
        self.rate_limit: events.RateLimit | None = None
        self._expected = expected
        self._tools = expected.host_tools | ({ANSWER_TOOL} if schema is not None else set())
        self._calls: dict[str, str] = {}
        self._model_spoke = False

    def _read_event(self, event: dict[str, Any]) -> list[Any]:
        head = msgspec.convert(event, events.EventKind)
        kind = f"system/{head.subtype}" if head.type == "system" else head.type
        if (
            kind == "tool_progress"
            and self._calls.get(head.parent_tool_use_id or "") in self._expected.host_tools
        ):
            return []  # A heartbeat, sent every 30 seconds while one of the host's own tools runs.
        if kind in _FORBIDDEN:
            raise _FORBIDDEN[kind].error()
        if head.parent_tool_use_id is not None:
            raise codes.TOOL_ATTEMPTED.error()
        if kind in ("assistant", "user", "result"):
            return self._read_turn(kind, event)
        if kind == "system/init":
            self._read_init(msgspec.convert(event, events.Init))
        elif kind == "rate_limit_event":
            self._read_rate_limit(msgspec.convert(event.get("rate_limit_info"), events.RateLimit))
        elif kind == "system/api_retry":
            self._observe(classify_claude(event))
        elif kind not in _HARMLESS:
            raise XcbError(unknown_kind(kind))
        return []

    def _read_init(self, init: events.Init) -> None:
        if self.model is not None:
            raise codes.EVENT_OUT_OF_ORDER.error()
        self.model, expected = init.model, self._expected
        if init.api_key_source != "none":
            raise codes.LOGIN_IS_API_KEY.error("claude")
        servers = {tool.split("__")[1] for tool in expected.host_tools}
        if (
            set(init.tools) != self._tools
            or {server.name for server in init.mcp_servers} != servers
            or init.skills
            or init.permission_mode != expected.permission_mode
            or (expected.subscription and init.served_by_anthropic is False)
        ):
            raise codes.SESSION_NOT_ISOLATED.error()
        if expected.model and not _resolves_to(expected.model, init.model):
            raise codes.MODEL_SWAPPED.error()

    def _read_rate_limit(self, limit: events.RateLimit) -> None:
        self.rate_limit = limit
        # With extra usage switched on, the plan's limit is `rejected` and the request is served.
        if limit.status == "rejected" and not limit.is_using_overage:
            self._observe(codes.HOST_USAGE_LIMIT if limit.resets_at else codes.HOST_RATE_LIMIT)

    def _read_turn(self, kind: str, event: dict[str, Any]) -> list[Any]:
        if kind == "assistant" and (event.get("error") or event.get("is_api_error_message")):
            self._observe(classify_claude(event))
            return []
        if self.model is None:
            raise codes.EVENT_OUT_OF_ORDER.error()
        if kind == "result":
            return self._read_result(msgspec.convert(event, events.ResultEvent), event)
        if event.get("aborted"):
            raise codes.NO_TERMINAL_SUCCESS.error()
        message = msgspec.convert(event.get("message"), events.Message)
        if kind == "user":
            for block in message.content:
                self._read_reply(block, event)
            return []
        if _release(message.model) != _release(self.model):
            raise codes.MODEL_SWAPPED.error()
        self._model_spoke = True
        return [exempt for block in message.content for exempt in self._read_block(block)]

    def _read_block(self, block: dict[str, Any]) -> list[Any]:
        kind = msgspec.convert(block, events.EventKind).type
        if kind == "text":
            return []
        if kind in _ENCRYPTED_FIELDS:
            return [msgspec.convert(block.get(_ENCRYPTED_FIELDS[kind]) or "", str)]
        if kind != "tool_use":
            raise codes.TOOL_ATTEMPTED.error() if "tool" in kind else XcbError(unknown_kind(kind))
        call = msgspec.convert(block, events.ToolUse)
        if call.name not in self._tools:
            raise codes.TOOL_ATTEMPTED.error()
        self._calls[call.id] = call.name
        if call.name != ANSWER_TOOL:
            return []
        self._accept(call.input)
        return [call.input]

    def _read_reply(self, block: dict[str, Any], event: dict[str, Any]) -> None:
        """What the CLI tells the model: a tool's result, or words that ask it to try again."""
        kind = msgspec.convert(block, events.EventKind).type
        if kind == "text":
            raise classify_claude_retry(event, str(block.get("text"))).error()
        if kind != "tool_result":
            raise XcbError(unknown_kind(kind))
        result = msgspec.convert(block, events.ToolResult)
        if result.tool_use_id not in self._calls:
            raise codes.EVENT_OUT_OF_ORDER.error()
        if self._calls.pop(result.tool_use_id) == ANSWER_TOOL and result.is_error:
            raise ANSWER_INVALID.error()

    def _read_result(self, result: events.ResultEvent, event: dict[str, Any]) -> list[Any]:
        self.ended = True
        self.tokens = result.usage.tokens() if result.usage else {}
        self._require_success(result, event)
        if self._calls:
            raise codes.EVENT_INCOMPLETE.error()
        if not self._model_spoke:
            raise codes.ANSWER_MISSING.error()
        if self.schema is None:
            self._check_size(result.result.encode())
            self.text = result.result
            return [result.result]
        self._check_answer()
        if not same_json(result.structured_output, self.answer):
            raise codes.RESPONSE_MISMATCH.error()
        # `result` usually repeats the answer. If it is prose instead, it counts towards the event's size.
        if (copy := parse_answer(result.result)) is None:
            return [result.structured_output]
        if not same_json(copy, self.answer):
            raise codes.RESPONSE_MISMATCH.error()
        return [result.structured_output, result.result]

    def _require_success(self, result: events.ResultEvent, event: dict[str, Any]) -> None:
        served = result.usage.server_tool_use if result.usage else None
        if result.permission_denials or any((served or {}).values()):
            raise codes.TOOL_ATTEMPTED.error()
        if result.stop_reason in _STOP_REASONS:
            raise _STOP_REASONS[result.stop_reason].error()
        if result.is_error and result.subtype == "success":
            self._observe(classify_claude(event))
        if result.is_error or (result.subtype, result.terminal_reason) != ("success", "completed"):
            raise codes.NO_TERMINAL_SUCCESS.error()


def _resolves_to(asked: str, chosen: str) -> bool:
    """The CLI maps an alias to a model, and also quietly maps a retired model to its successor."""
    asked = _release(asked)
    if asked.startswith("claude-"):
        return asked == _release(chosen)
    return asked not in _FAMILIES or asked in chosen


def _release(model: str) -> str:
    """A model's name without the spellings that mean the same one: a date, `-latest`, `-0`, `[1m]`."""
    return re.sub(r"(-\d{8}|-latest|-0)?(\[\w+\])?$", "", model.lower(), count=1)
