"""What the vendors' services do in an ordinary turn or refusal, through the real CLIs."""

import pytest

from pytest_xcb.agents.claude.errors import classify_claude
from pytest_xcb.agents.standin.replies import Notices, Pause, RedactedThinking, like_a_service
from tests.agents.roleplay import GOOD, invoke, play, session_for
from tests.support import vendors
from tests.support.standin import Answer, Call, HttpError, Reply, StandIn, Text, Thinking
from tests.support.standin_service import ServiceStandIn

pytestmark = pytest.mark.usefixtures("home")

ANSWER = Answer(GOOD)
CANARY = "CANARY-service-77d0"


def play_with_tools(provider, script):
    """As an author with tools, which on Codex is another transport and another audit."""
    with StandIn(script) as server:
        session = session_for(provider, endpoint=server.url, author_files={"fees.py": b""})
        return invoke(session, "author")


both_transports = pytest.mark.parametrize("run", [play, play_with_tools])


@both_transports
def test_long_signatures_notices_and_a_slow_stream_leave_the_answer_standing(provider, run):
    played = run(provider, like_a_service(Text("Here it is."), Pause(0.3), ANSWER))
    assert (played.code, played.answered.answer) == (None, GOOD), played.answered.audit["stderr"]


@both_transports
def test_a_tool_attempt_among_them_still_rejects(provider, run):
    assert run(provider, [like_a_service(Call(CANARY), ANSWER), ANSWER]).code == "TOOL_ATTEMPTED"


@pytest.mark.parametrize(
    ("thought", "code"),
    [
        (Thinking("x" * 33 * 1024, signature_bytes=100_000), "EVENT_TOO_LARGE"),
        (Thinking("", signature_bytes=5 * 1024 * 1024), "STREAM_TOO_LARGE"),
        (RedactedThinking(5 * 1024 * 1024), "STREAM_TOO_LARGE"),
    ],
)
def test_encrypted_thinking_excuses_nothing_else_and_counts_against_the_stream(thought, code):
    assert play("claude", Reply(thought, ANSWER)).code == code


def test_codexs_receipt_names_the_notices_that_were_let_through():
    played = play_with_tools("codex", Reply(Notices(), ANSWER))
    assert played.code is None
    noted = {"model/verification", "turn/moderationMetadata", "model/safetyBuffering/updated"}
    assert set(played.answered.audit["notices"]) - {"configWarning"} == noted


@both_transports
@pytest.mark.parametrize(
    ("failure", "code"),
    [
        (HttpError(404, f"Model not found {CANARY}", "invalid_request_error"), "MODEL_UNAVAILABLE"),
        (
            HttpError(400, f"The '{CANARY}' model is not supported when using Codex with a ChatGPT account."),
            "MODEL_UNAVAILABLE",
        ),
        (HttpError(200, "", "cyber_policy"), "MODEL_REFUSED"),
        (HttpError(200, "", "bio_policy"), "MODEL_REFUSED"),
        (HttpError(200, "", "misalignment_policy_violation"), "MODEL_REFUSED"),
        (HttpError(404, CANARY), "HOST_ERROR"),
    ],
)
def test_a_lasting_refusal_by_codexs_service_does_not_advise_trying_later(run, failure, code):
    played = run("codex", failure)
    assert played.code == code, played.answered.audit["stdout"][-1500:]
    assert CANARY not in repr(played.answered.rejection)


def test_only_the_app_server_can_name_a_policy_block_in_unknown_words():
    """`codex exec` passes on the service's message and drops its code. docs/audit.md says so."""
    block = HttpError(200, CANARY, "cyber_policy")
    assert [run("codex", block).code for run in (play, play_with_tools)] == ["HOST_ERROR", "MODEL_REFUSED"]


def test_codex_tells_its_service_its_version(home, tmp_path, monkeypatch):
    vendors.sign_in("codex", home / ".codex")
    with ServiceStandIn(tmp_path, ANSWER) as service:
        service.trust(monkeypatch)
        played = invoke(session_for("codex"))
    assert (played.code, service.requests[0].headers.get("version")) == (None, played.answered.build)


def test_an_endpoint_that_ignores_the_schema_is_named_as_the_likely_cause(provider):
    rejection = play(provider, Text("Sure! Here is a plan.")).answered.rejection
    assert rejection.code == {"codex": "ANSWER_INVALID", "claude": "ANSWER_MISSING"}[provider]
    assert "server" in rejection.next_action and "schema" in rejection.next_action


def test_a_stream_on_which_claude_gave_up_waiting_is_a_connectivity_error():
    """The real CLI says this after five minutes of silence, which is too long to wait for here."""
    assert classify_claude({"api_error": "stream_idle_timeout"}).name == "HOST_CONNECTIVITY"
