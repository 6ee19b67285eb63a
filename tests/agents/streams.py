"""Event streams in the shapes that the CLIs emit, and the audits' verdicts on them."""

import json

from pytest_xcb.agents.claude.audit import ClaudeAudit, LaunchSettings
from pytest_xcb.agents.codex.audit import CodexAudit
from pytest_xcb.agents.common.audit import Limits
from tests.agents.roleplay import GOOD, SCHEMA

MODEL = "claude-sonnet-5-6"


def item(kind, stage="completed", **fields):
    return {"type": f"item.{stage}", "item": {"id": "item_0", "type": kind} | fields}


def codex_events(answer=GOOD):
    return [
        {"type": "thread.started", "thread_id": "t"},
        {"type": "turn.started"},
        item("agent_message", id="item_9", text=json.dumps(answer, ensure_ascii=False)),
        {"type": "turn.completed", "usage": {"input_tokens": 11, "output_tokens": 7}},
    ]


def assistant(*blocks, model=MODEL):
    return {"type": "assistant", "message": {"model": model, "content": blocks}, "parent_tool_use_id": None}


def user(*blocks):
    return {"type": "user", "message": {"content": blocks}}


def system(subtype, **fields):
    return {"type": "system", "subtype": subtype} | fields


def claude_events(answer=GOOD):
    init = {"model": MODEL, "tools": ["StructuredOutput"], "mcp_servers": [], "permissionMode": "dontAsk"}
    copies = {"result": json.dumps(answer, ensure_ascii=False), "structured_output": answer}
    return [
        system("init", apiKeySource="none", **init),
        assistant({"type": "tool_use", "id": "call", "name": "StructuredOutput", "input": answer}),
        user({"type": "tool_result", "tool_use_id": "call"}),
        {"type": "result", "subtype": "success", "is_error": False} | copies,
    ]


HEALTHY = {"codex": codex_events, "claude": claude_events}


def encode(events):
    lines = [e if isinstance(e, bytes) else json.dumps(e, ensure_ascii=False).encode() for e in events]
    return b"".join(line + b"\n" for line in lines)


def new_audit(provider, limits=None, **expected):
    limits = limits or Limits.for_answer()
    if provider == "codex":
        return CodexAudit(limits, SCHEMA)
    return ClaudeAudit(limits, SCHEMA, LaunchSettings(**expected))


def audited(provider, chunks, stderr=(), status=0, **options):
    audit = new_audit(provider, **options)
    for chunk in chunks:
        audit.feed(chunk)
    for chunk in stderr:
        audit.feed_stderr(chunk)
    audit.finish(status)
    return audit


def verdict(provider, events, **options):
    rejection = audited(provider, [encode(events)], **options).rejection
    return rejection and rejection.code
