"""Every rejection that a server can provoke, from the real binaries against the stand-in."""

import socket

import pytest

from tests.agents.roleplay import GOOD, invoke, play, session_for
from tests.support.standin import Answer, Call, Hang, HttpError, Raw, Reply, Text, Thinking, usage_limit

pytestmark = pytest.mark.usefixtures("home")

CANARY = "CANARY-body-41c9"
ANSWER = Answer(GOOD)

BOTH = {
    "a tool": ([Call(CANARY), ANSWER], "TOOL_ATTEMPTED"),
    "a tool beside the answer": (
        [Reply(ANSWER, Call("Bash", {"command": "true"})), ANSWER],
        "TOOL_ATTEMPTED",
    ),
    "a wrong shape": (Answer({CANARY: 1}), "ANSWER_INVALID"),
    "two answers": (Reply(Answer({"verdict": CANARY}), ANSWER), "ANSWERS_CONFLICT"),
    "a large answer": (Answer({"verdict": "x" * 32 * 1024}), "ANSWER_TOO_LARGE"),
    "a large thought": (Reply(Thinking("x" * 33 * 1024), ANSWER), "EVENT_TOO_LARGE"),
    "endless thoughts": (Reply(*[Thinking("x" * 30_000)] * 150, ANSWER), "STREAM_TOO_LARGE"),
    "another model": (Reply(ANSWER, model="another-model"), "MODEL_SWAPPED"),
    "401": (HttpError(401, CANARY, "authentication_error"), "HOST_AUTHENTICATION"),
    "429": (HttpError(429, CANARY, "rate_limit_error"), "HOST_RATE_LIMIT"),
    "429 for usage": (usage_limit(CANARY), "HOST_USAGE_LIMIT"),
    "500": (HttpError(500, CANARY), "HOST_ERROR"),
    "400": (HttpError(400, CANARY, "invalid_request_error"), "HOST_ERROR"),
    "a cut stream": (Reply(Text(CANARY), cut=True), "HOST_CONNECTIVITY"),
    "the output limit": (Reply(Text(CANARY), stop_reason="max_tokens"), "HOST_OUTPUT_LIMIT"),
}
CODEX = {
    "prose": (Text(CANARY), "ANSWER_INVALID"),
    "prose after the answer": (Reply(ANSWER, Text(CANARY)), "ANSWER_INVALID"),
    "a key twice": (Text('{"verdict": "bad", "verdict": "good"}'), "ANSWER_INVALID"),
    "no message": (Reply(), "ANSWER_MISSING"),
    "a patch": (
        [Raw({"type": "custom_tool_call", "call_id": "c", "name": "apply_patch", "input": CANARY}), ANSWER],
        "TOOL_ATTEMPTED",
    ),
    "a hosted search": (
        Reply(
            Raw({"type": "web_search_call", "id": "w", "action": {"type": "search", "query": CANARY}}), ANSWER
        ),
        "TOOL_ATTEMPTED",
    ),
    "a closed workspace": (HttpError(403, f"The workspace is deactivated. {CANARY}"), "HOST_ORGANIZATION"),
    "no quota": (HttpError(200, CANARY, "insufficient_quota"), "HOST_USAGE_LIMIT"),
    "a full context": (HttpError(200, CANARY, "context_length_exceeded"), "HOST_CONTEXT_LIMIT"),
    "a full context, as 400": (HttpError(400, CANARY, "context_length_exceeded"), "HOST_CONTEXT_LIMIT"),
}
CLAUDE = {
    "prose": (Text(CANARY), "ANSWER_MISSING"),
    "a hosted search": (
        Reply(Raw({"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}), ANSWER),
        "TOOL_ATTEMPTED",
    ),
    "an unknown block": (Reply(Raw({"type": CANARY}), ANSWER), "ITEM_UNKNOWN"),
    "a refusal": (Reply(Text(CANARY), stop_reason="refusal"), "MODEL_REFUSED"),
    "an organization's refusal": (
        HttpError(
            403, "OAuth authentication is currently not allowed for this organization.", "permission_error"
        ),
        "HOST_ORGANIZATION",
    ),
    "a full context": (
        HttpError(400, "prompt is too long: 2000000 tokens > 1000000 maximum", "invalid_request_error"),
        "HOST_CONTEXT_LIMIT",
    ),
    "an unknown model": (HttpError(404, CANARY, "not_found_error"), "MODEL_UNAVAILABLE"),
    "a 401 and then the answer": ([HttpError(401, CANARY), ANSWER], "HOST_AUTHENTICATION"),
}
CASES = [
    pytest.param(provider, script, code, id=f"{provider}-{name}")
    for provider, own in (("codex", CODEX), ("claude", CLAUDE))
    for name, (script, code) in (BOTH | own).items()
]


@pytest.mark.parametrize(("provider", "script", "code"), CASES)
def test_the_role_is_rejected_with_its_own_code_and_none_of_the_servers_words(provider, script, code):
    played = play(provider, script)
    assert (played.code, played.launches) == (code, 1), played.answered.audit
    assert CANARY not in repr(played.answered.rejection)


def test_a_server_error_is_not_retried(provider):
    played = play(provider, [HttpError(503), ANSWER])
    assert (played.code, len(played.requests)) == ("HOST_ERROR", 1)


def test_a_refused_connection_is_a_connectivity_error(provider):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        played = invoke(session_for(provider, endpoint=f"http://127.0.0.1:{closed.getsockname()[1]}"))
    assert played.code == "HOST_CONNECTIVITY"


def test_an_answer_whose_turn_does_not_end_by_the_deadline_is_rejected(provider):
    played = play(provider, Reply(ANSWER, Hang()), timeout_ms=1500)
    assert (played.code, played.answered.rejection.cause) == ("ROLE_DEADLINE", "deadline")


def test_an_output_item_that_codex_drops_without_a_trace_is_beyond_the_audit():
    """docs/audit.md states this limit. If a build starts to show the item, update that page."""
    action = {"type": "exec", "command": ["true"]}
    dropped = Raw({"type": "local_shell_call", "call_id": "c", "status": "completed", "action": action})
    played = play("codex", Reply(dropped, ANSWER))
    assert (played.code, played.answered.audit["stderr"], len(played.requests)) == (None, "", 1)


def test_claudes_silent_second_try_after_a_400_is_beyond_the_audit():
    """docs/audit.md states this limit too."""
    played = play("claude", [HttpError(400), ANSWER])
    assert (played.code, len(played.requests)) == (None, 2)


def test_a_tool_attempt_that_codex_shows_only_on_stderr_is_rejected():
    played = play("codex", [Call("shell"), ANSWER])
    assert played.code == "TOOL_ATTEMPTED"
    assert "shell" in played.answered.audit["stderr"]
    assert "shell" not in played.answered.audit["stdout"]
