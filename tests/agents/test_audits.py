"""The audits' rules, on streams that no server can make a real CLI write."""

import hashlib

import pytest

from pytest_xcb.agents.common.audit import Limits
from tests.agents.roleplay import GOOD
from tests.agents.streams import (
    HEALTHY,
    MODEL,
    assistant,
    audited,
    claude_events,
    codex_events,
    encode,
    item,
    system,
    user,
    verdict,
)

THREAD, TURN, MESSAGE, DONE = codex_events()
INIT, CALL, REPLY, RESULT = claude_events()


def rate_limit(**info):
    return {"type": "rate_limit_event", "rate_limit_info": info}


def test_a_healthy_stream_gives_its_answer(provider):
    audit = audited(provider, [encode(HEALTHY[provider]())])
    assert (audit.rejection, audit.answer) == (None, GOOD)


@pytest.mark.parametrize(
    "line",
    [b"", b"text", b"[]", b"{}", b'{"type": 1}', b'{"type": "\xff"}', b'{"type": NaN}', b'{"a":' * 100_000],
    ids=lambda line: repr(line[:16]),
)
def test_a_line_that_is_no_event_is_malformed(provider, line):
    first, *rest = HEALTHY[provider]()
    assert verdict(provider, [first, line, *rest]) == "EVENT_MALFORMED"


def test_an_unknown_kind_is_named_by_its_hash_only(provider):
    rejection = audited(provider, [encode([{"type": "secret-kind"}])]).rejection
    assert rejection.code == "ITEM_UNKNOWN"
    assert hashlib.sha256(b"secret-kind").hexdigest()[:16] in rejection.detail
    assert "secret-kind" not in repr(rejection)


def test_nothing_may_follow_the_last_event(provider):
    events = HEALTHY[provider]()
    assert verdict(provider, [*events, events[-1]]) == "EVENT_AFTER_TERMINAL"
    assert audited(provider, [encode(events), b"{"]).rejection.code == "STREAM_TRUNCATED"


def test_the_last_event_is_required(provider):
    assert verdict(provider, HEALTHY[provider]()[:-1]) == "NO_TERMINAL_SUCCESS"


@pytest.mark.parametrize("status", [1, -9])
def test_a_failure_status_outweighs_a_healthy_stream(provider, status):
    assert verdict(provider, HEALTHY[provider](), status=status) == "CLI_FAILED"


def test_the_answer_limit_is_exact_and_counts_bytes(provider):
    limits = Limits.for_answer(len('{"verdict":"éé"}'.encode()))
    assert verdict(provider, HEALTHY[provider]({"verdict": "éé"}), limits=limits) is None
    assert verdict(provider, HEALTHY[provider]({"verdict": "éé."}), limits=limits) == "ANSWER_TOO_LARGE"


def test_an_event_may_carry_the_answer_but_no_large_extra(provider):
    *events, last = HEALTHY[provider]({"verdict": '"' * 16_000})
    assert verdict(provider, [*events, last | {"extra": "x" * 30_000}]) is None
    assert verdict(provider, [*events, last | {"extra": "x" * 33_000}]) == "EVENT_TOO_LARGE"


def test_floods_are_cut_at_their_caps(provider):
    limits = Limits.for_answer()
    audit = audited(provider, [b"x" * 1_000_000] * 5)
    assert (audit.rejection.code, len(audit.stdout)) == ("STREAM_TOO_LARGE", limits.stream_bytes)
    audit = audited(provider, [encode(HEALTHY[provider]())], stderr=[b"x" * 100_000] * 3)
    assert (audit.rejection.code, len(audit.stderr)) == ("STDERR_TOO_LARGE", limits.stderr_bytes)


THOUGHT = item("reasoning", text="...")
CODEX_STREAMS = {
    "commentary": ([THREAD, TURN, item("agent_message", text="Let me see."), MESSAGE, DONE], None),
    "the same answer twice": (
        [THREAD, TURN, codex_events()[2] | {"item": MESSAGE["item"] | {"id": "a"}}, MESSAGE, DONE],
        None,
    ),
    "an item in stages": (
        [
            THREAD,
            TURN,
            THOUGHT | {"type": "item.started"},
            THOUGHT | {"type": "item.updated"},
            THOUGHT,
            MESSAGE,
            DONE,
        ],
        None,
    ),
    "no thread": ([TURN, MESSAGE, DONE], "EVENT_OUT_OF_ORDER"),
    "no turn": ([THREAD, MESSAGE, DONE], "EVENT_OUT_OF_ORDER"),
    "a second turn": ([THREAD, TURN, TURN, MESSAGE, DONE], "EVENT_OUT_OF_ORDER"),
    "the end first": ([DONE], "EVENT_OUT_OF_ORDER"),
    "an item completed twice": ([THREAD, TURN, MESSAGE, MESSAGE, DONE], "EVENT_OUT_OF_ORDER"),
    "an update of nothing": ([THREAD, TURN, THOUGHT | {"type": "item.updated"}], "EVENT_OUT_OF_ORDER"),
    "an unfinished item": (
        [THREAD, TURN, THOUGHT | {"type": "item.started"}, MESSAGE, DONE],
        "EVENT_INCOMPLETE",
    ),
    "a message without text": ([THREAD, TURN, item("agent_message"), DONE], "EVENT_MALFORMED"),
    "an end without usage": ([THREAD, TURN, MESSAGE, {"type": "turn.completed"}], "EVENT_MALFORMED"),
    "an unknown item": ([THREAD, TURN, item("new_thing"), MESSAGE, DONE], "ITEM_UNKNOWN"),
    "a padded answer": ([THREAD, TURN, item("agent_message", text=" " * 40_000 + "{}")], "EVENT_TOO_LARGE"),
    "an error item before a good answer": (
        [THREAD, item("error", message="stream lagged; dropped 3 events"), TURN, MESSAGE, DONE],
        "HOST_ERROR",
    ),
    "a retry that worked": (
        [THREAD, TURN, {"type": "error", "message": "Reconnecting... 1/2"}, MESSAGE, DONE],
        "HOST_CONNECTIVITY",
    ),
    "a usage limit after another error": (
        [THREAD, item("error", message="Reconnecting"), item("error", message="Quota exceeded.")],
        "HOST_USAGE_LIMIT",
    ),
    "a server's text that imitates a limit": (
        [THREAD, {"type": "turn.failed", "error": {"message": "unexpected status 418: Quota exceeded"}}],
        "HOST_ERROR",
    ),
} | {
    kind: ([THREAD, TURN, MESSAGE, item(kind, "started"), DONE], "TOOL_ATTEMPTED")
    for kind in ("command_execution", "file_change", "mcp_tool_call", "todo_list", "collab_tool_call")
}
CLAUDE_STREAMS = {
    "notices": ([system("ui_invalidate"), INIT, system("thinking_tokens"), CALL, REPLY, RESULT], None),
    "a warning of the limit": ([INIT, rate_limit(status="allowed_warning"), CALL, REPLY, RESULT], None),
    "extra usage": (
        [INIT, CALL, REPLY, rate_limit(status="rejected", resetsAt=1, isUsingOverage=True), RESULT],
        None,
    ),
    "a dated name of the model": (
        [INIT, assistant(*CALL["message"]["content"], model=f"{MODEL}-20261001"), REPLY, RESULT],
        None,
    ),
    "no init": ([CALL, REPLY, RESULT], "EVENT_OUT_OF_ORDER"),
    "a second init": ([INIT, INIT], "EVENT_OUT_OF_ORDER"),
    "a result before its call": ([INIT, REPLY, CALL, RESULT], "EVENT_OUT_OF_ORDER"),
    "a call without a result": ([INIT, CALL, RESULT], "EVENT_INCOMPLETE"),
    "an answer only in the last event": ([INIT, assistant(), RESULT], "ANSWER_MISSING"),
    "no turn of the model": ([INIT, RESULT], "ANSWER_MISSING"),
    "another structured copy": ([INIT, CALL, REPLY, RESULT | {"structured_output": {}}], "RESPONSE_MISMATCH"),
    "another text copy": ([INIT, CALL, REPLY, RESULT | {"result": "{}"}], "RESPONSE_MISMATCH"),
    "an error called success": ([INIT, CALL, REPLY, RESULT | {"is_error": True}], "HOST_ERROR"),
    "a failed turn": ([INIT, CALL, REPLY, RESULT | {"subtype": "error_max_turns"}], "NO_TERMINAL_SUCCESS"),
    "an aborted message": ([INIT, CALL | {"aborted": True}], "NO_TERMINAL_SUCCESS"),
    "a denial": ([INIT, CALL, REPLY, RESULT | {"permission_denials": [{}]}], "TOOL_ATTEMPTED"),
    "a counted search": (
        [INIT, CALL, REPLY, RESULT | {"usage": {"server_tool_use": {"web_search_requests": 1}}}],
        "TOOL_ATTEMPTED",
    ),
    "a subagent": ([INIT, CALL | {"parent_tool_use_id": "x"}], "TOOL_ATTEMPTED"),
    "a request to the host": ([INIT, {"type": "control_request"}], "TOOL_ATTEMPTED"),
    "a tool on offer": ([INIT | {"tools": ["StructuredOutput", "Bash"]}], "SESSION_NOT_ISOLATED"),
    "an MCP server": ([INIT | {"mcp_servers": [{"name": "x"}]}], "SESSION_NOT_ISOLATED"),
    "a skill": ([INIT | {"skills": ["x"]}], "SESSION_NOT_ISOLATED"),
    "another mode": ([INIT | {"permissionMode": "default"}], "SESSION_NOT_ISOLATED"),
    "a hook": ([system("hook_started"), INIT], "SESSION_NOT_ISOLATED"),
    "an API key": ([INIT | {"apiKeySource": "apiKeyHelper"}], "LOGIN_IS_API_KEY"),
    "a fallback": ([INIT, system("model_fallback"), CALL, REPLY, RESULT], "MODEL_SWAPPED"),
    "a retry that worked": (
        [INIT, system("api_retry", error="overloaded"), CALL, REPLY, RESULT],
        "HOST_ERROR",
    ),
    "a new way to ask again": ([INIT, user({"type": "text", "text": "Again."}), CALL], "CLI_RETRIED"),
    "an unknown notice": ([INIT, system("new_thing"), CALL, REPLY, RESULT], "ITEM_UNKNOWN"),
}


@pytest.mark.parametrize("name", CODEX_STREAMS)
def test_codex_streams(name):
    events, code = CODEX_STREAMS[name]
    assert verdict("codex", events) == code


@pytest.mark.parametrize("name", CLAUDE_STREAMS)
def test_claude_streams(name):
    events, code = CLAUDE_STREAMS[name]
    assert verdict("claude", events) == code


@pytest.mark.parametrize(
    ("asked", "code"),
    [
        *((same, None) for same in ("sonnet", "default", MODEL, f"{MODEL}[1m]")),
        *((other, "MODEL_SWAPPED") for other in ("opus", "claude-sonnet-5", "claude-sonnet-4-6")),
    ],
)
def test_claude_must_start_with_the_model_asked_for(asked, code):
    assert verdict("claude", claude_events(), model=asked) == code


def test_a_subscription_run_that_another_server_serves_is_rejected():
    events = [INIT | {"served_by_anthropic": False}, CALL, REPLY, RESULT]
    assert verdict("claude", events, subscription=False) is None
    assert verdict("claude", events, subscription=True) == "SESSION_NOT_ISOLATED"


@pytest.mark.parametrize(("parent", "code"), [("command", None), ("other", "TOOL_ATTEMPTED")])
def test_claude_may_report_progress_only_of_a_running_host_tool(parent, code):
    tool = "mcp__xcb__workspace_exec"
    init, *rest = claude_events()
    events = [
        init | {"tools": [*init["tools"], tool], "mcp_servers": [{"name": "xcb", "status": "connected"}]},
        assistant({"type": "tool_use", "id": "command", "name": tool, "input": {}}),
        {"type": "tool_progress", "tool_name": tool, "parent_tool_use_id": parent, "heartbeat": True},
        user({"type": "tool_result", "tool_use_id": "command"}),
        *rest,
    ]
    assert verdict("claude", events, host_tools=frozenset([tool])) == code
