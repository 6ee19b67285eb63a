"""The fields of Claude Code's events that the audit reads. A missing or mistyped one is a malformed event."""

from typing import Any

import msgspec

from pytest_xcb.agents.common.lines import Count


class EventKind(msgspec.Struct):
    """The fields that say what an event or a content block is."""

    type: str
    subtype: str | None = None
    parent_tool_use_id: str | None = None


class Server(msgspec.Struct):
    """An MCP server that the CLI has loaded."""

    name: str


class Init(msgspec.Struct):
    """The `system/init` event: what the CLI really started with."""

    model: str
    tools: list[str]
    mcp_servers: list[Server]
    permission_mode: str = msgspec.field(name="permissionMode")
    api_key_source: str = msgspec.field(name="apiKeySource")
    skills: list[Any] = msgspec.field(default_factory=list)
    served_by_anthropic: bool | None = None


class Message(msgspec.Struct):
    """The message of an `assistant` or `user` event."""

    content: list[dict[str, Any]]
    model: str = ""


class ToolUse(msgspec.Struct):
    """A block in which the model calls a tool."""

    id: str
    name: str
    input: Any


class ToolResult(msgspec.Struct):
    """A block in which the CLI answers a tool call."""

    tool_use_id: str
    is_error: bool = False


class RateLimit(msgspec.Struct, rename="camel"):
    """The subscription's limit, from a `rate_limit_event`."""

    status: str
    resets_at: Count | None = None
    is_using_overage: bool = False


class OutputDetails(msgspec.Struct):
    """The part of the output that was thinking."""

    thinking_tokens: Count = 0


class TokenUsage(msgspec.Struct):
    """The tokens of a whole turn, as the CLI counts them."""

    input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    output_tokens: Count = 0
    output_tokens_details: OutputDetails | None = None
    server_tool_use: dict[str, Any] | None = None

    def tokens(self) -> dict[str, int]:
        """`input` includes the cached tokens, as it does with Codex."""
        return {
            "input": self.input_tokens + self.cache_creation_input_tokens + self.cache_read_input_tokens,
            "cached_input": self.cache_read_input_tokens,
            "output": self.output_tokens,
            "reasoning": (self.output_tokens_details or OutputDetails()).thinking_tokens,
        }


class ResultEvent(msgspec.Struct):
    """The last event of a turn."""

    subtype: str
    is_error: bool
    usage: TokenUsage | None = None
    result: str = ""
    structured_output: Any = None
    stop_reason: str | None = None
    terminal_reason: str = "completed"
    permission_denials: list[Any] = msgspec.field(default_factory=list)
