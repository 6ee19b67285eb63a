"""One audited turn on Claude Code, with host tools as an MCP server inside the control protocol."""

from collections.abc import Callable
from typing import Any

import msgspec

from pytest_xcb import __version__
from pytest_xcb.agents.claude import setup
from pytest_xcb.agents.claude.audit import ClaudeAudit, LaunchSettings
from pytest_xcb.agents.claude.connection import ClaudeConnection
from pytest_xcb.agents.claude.methods import CLAUDE_TURN
from pytest_xcb.agents.claude.role import reply_of
from pytest_xcb.agents.common.connection import Message, shaped
from pytest_xcb.agents.common.exchange import TurnResult
from pytest_xcb.agents.common.labels import safe_name
from pytest_xcb.agents.common.process import Supervisor
from pytest_xcb.agents.common.prompting import Prompt, TurnListener
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import accounts as codes

SERVER = "xcb"
_MODELS_NAMED = 12


class _Model(msgspec.Struct, rename="camel"):
    value: str
    resolved_model: str | None = None
    supports_auto_mode: bool = False


class _Started(msgspec.Struct):
    models: tuple[_Model, ...] = ()
    current_permission_mode: str | None = None


class _Rpc(msgspec.Struct):
    method: str
    id: int | str | None = None
    params: dict[str, Any] = msgspec.field(default_factory=dict)


class _Call(msgspec.Struct):
    name: str
    arguments: Any = msgspec.field(default_factory=dict)
    meta: dict[str, Any] = msgspec.field(default_factory=dict, name="_meta")


class _Listener(TurnListener):
    _audit: ClaudeAudit

    def serve(self, method: str, parameters: Message) -> Message:
        if method != "mcp_message" or parameters.get("server_name") != SERVER or not self._prompt.specs:
            raise codes.CONTROL_REQUEST_REFUSED.error()
        rpc = shaped(parameters.get("message"), _Rpc)
        # The CLI waits for an answer to a notification too.
        answer = {"result": {}} if rpc.id is None else {"id": rpc.id, "result": self._result(rpc)}
        return {"mcp_response": {"jsonrpc": "2.0", **answer}}

    def _result(self, rpc: _Rpc) -> Message:
        match rpc.method:
            case "initialize":
                return {
                    "protocolVersion": rpc.params.get("protocolVersion"),
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": SERVER, "version": __version__},
                }
            case "ping":
                return {}
            case "tools/list":
                return {"tools": [spec.declared() for spec in self._prompt.specs]}
            case "tools/call":
                call = shaped(rpc.params, _Call)
                call_id = str(call.meta.get("claudecode/toolUseId", rpc.id))
                reply = self._call(call.name, call.arguments, call_id, begun=self._audit.model is not None)
                return {"content": [{"type": "text", "text": reply.text}], "isError": not reply.success}
        raise codes.CONTROL_REQUEST_REFUSED.error()


def converse(supervisor: Supervisor, prompt: Prompt, launching: Callable[[], None]) -> TurnResult:
    tools = [f"mcp__{SERVER}__{spec.name}" for spec in prompt.specs]
    args = _arguments(supervisor, prompt, tools)
    expected = LaunchSettings(
        prompt.model, supervisor.environment.endpoint is None, prompt.permission_mode, frozenset(tools)
    )
    audit = ClaudeAudit(prompt.limits, prompt.schema, expected)
    listener = _Listener(prompt, audit)
    cut_short = None
    launching()
    try:
        with supervisor.start(args) as pipes:
            connection = ClaudeConnection(pipes, supervisor.deadline, CLAUDE_TURN, listener)
            started = connection.request("initialize", sdkMcpServers=[SERVER] if tools else [])
            if prompt.permission_mode == "auto":
                _require_auto_mode(shaped(started, _Started))
            try:
                connection.submit(prompt.text)
                listener.follow(connection)
            finally:
                connection.interrupt()
    except XcbError as error:
        cut_short = error.diagnostic
    if prompt.schema is None:
        audit.answer = {"text": audit.text}
    return reply_of(audit, cut_short, args)


def _arguments(supervisor: Supervisor, prompt: Prompt, tools: list[str]) -> list[str]:
    args = setup.tool_less_arguments(model=prompt.model, effort=prompt.effort)
    args += ["--permission-mode", prompt.permission_mode]
    args += ["--allowedTools", ",".join(tools)] if tools else ["--max-turns", "1"]
    return args + setup.prompt_arguments(supervisor.environment, prompt.instructions, prompt.schema)


def _require_auto_mode(started: _Started) -> None:
    """With some models the CLI quietly falls back to another mode."""
    if started.current_permission_mode == "auto":
        return
    able = [model.resolved_model or model.value for model in started.models if model.supports_auto_mode]
    names = ", ".join(list(dict.fromkeys(map(safe_name, able)))[:_MODELS_NAMED]) or "none"
    detail = f"No prompt was sent. Models that this CLI lists with Auto mode: {names}."
    raise codes.PERMISSION_MODE_REFUSED.error(detail=detail)
