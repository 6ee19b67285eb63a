"""One audited turn on `codex app-server`, with host tools as its dynamic tools."""

from collections.abc import Callable
from typing import Any

import msgspec

from pytest_xcb.agents.codex.app_server_audit import AppServerAudit, is_plain
from pytest_xcb.agents.codex.connection import CodexConnection, app_server_arguments
from pytest_xcb.agents.codex.methods import CODEX_TOOL_CALL, CODEX_TURN
from pytest_xcb.agents.common.connection import Message, shaped
from pytest_xcb.agents.common.exchange import TurnResult, conclude
from pytest_xcb.agents.common.process import Supervisor
from pytest_xcb.agents.common.prompting import Prompt, TurnListener
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import providers as codes
from pytest_xcb.diagnostics.accounts import CONTROL_REQUEST_REFUSED


class _Thread(msgspec.Struct):
    id: str


class _Opened(msgspec.Struct, rename="camel"):
    thread: _Thread
    model: str
    approval_policy: Any
    instruction_sources: tuple[Any, ...] = ()


class _Call(msgspec.Struct, rename="camel"):
    call_id: str
    tool: str
    arguments: Any
    namespace: str | None = None


class _Listener(TurnListener):
    _audit: AppServerAudit

    def serve(self, method: str, parameters: Message) -> Message:
        if method != CODEX_TOOL_CALL:
            raise CONTROL_REQUEST_REFUSED.error()
        call = shaped(parameters, _Call)
        if not is_plain(call.namespace):
            raise codes.TOOL_ATTEMPTED.error()
        reply = self._call(call.tool, call.arguments, call.call_id, begun=self._audit.begun)
        return {"success": reply.success, "contentItems": [{"type": "inputText", "text": reply.text}]}


def converse(supervisor: Supervisor, prompt: Prompt, launching: Callable[[], None]) -> TurnResult:
    args = app_server_arguments(supervisor, prompt.model, prompt.effort)
    audit = AppServerAudit(prompt.limits, prompt.schema, [spec.name for spec in prompt.specs])
    listener = _Listener(prompt, audit)
    notes: dict[str, Any] = {"arguments": args, "model": None}
    cut_short = None
    launching()
    try:
        with supervisor.start(args) as pipes:
            connection = CodexConnection(pipes, supervisor.deadline, CODEX_TURN, listener)
            opened = _open_thread(connection, prompt)
            notes["model"] = opened.model
            text = [{"type": "text", "text": prompt.text}]
            connection.request(
                "turn/start", threadId=opened.thread.id, input=text, outputSchema=prompt.schema
            )
            listener.follow(connection)
    except XcbError as error:
        cut_short = error.diagnostic
    if prompt.schema is None:
        audit.answer = {"text": audit.text or ""}
    return conclude(audit, cut_short, notes | {"notices": sorted(audit.notices)}, audit.resets_at)


def _open_thread(connection: CodexConnection, prompt: Prompt) -> _Opened:
    tools = [{"type": "function", **spec.declared()} for spec in prompt.specs]
    connection.initialize()
    reply = connection.request("thread/start", baseInstructions=prompt.instructions, dynamicTools=tools)
    opened = shaped(reply, _Opened)
    if opened.instruction_sources or opened.approval_policy != "never":
        raise codes.SESSION_NOT_ISOLATED.error()
    if prompt.model not in (None, opened.model):
        raise codes.MODEL_SWAPPED.error()
    return opened
