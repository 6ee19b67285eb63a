"""Healthy roles on the real binaries, and what their requests hold."""

import hashlib
import os
import subprocess
import tempfile

import pytest

from tests.agents.roleplay import GOOD, SCHEMA, invoke, play, session_for
from tests.support import vendors
from tests.support.standin import Answer, Reply, StandIn, Text, Thinking, usage_limit

pytestmark = pytest.mark.usefixtures("home")

ONLY_TOOLS = {"codex": [], "claude": ["StructuredOutput"]}


def test_a_role_is_one_request_with_no_tools_and_leaves_a_full_receipt(provider):
    played = play(provider, Reply(Thinking("Hm."), Text("Here it is."), Answer(GOOD)), timeout_ms=50_000)
    answered, [request] = played.answered, played.requests
    assert (played.code, played.launches, answered.answer) == (None, 1, GOOD)
    assert (request.role, request.tools) == ("architect", ONLY_TOOLS[provider])
    body = request.body
    assert (
        body["text"]["format"]["schema"] if provider == "codex" else body["tools"][0]["input_schema"]
    ) == SCHEMA
    assert answered.build_tested is True
    assert [answered.tokens[name] for name in ("input", "cached_input", "output")] == [11, 2, 7]
    receipt = answered.audit
    assert (receipt["timeout_ms"], receipt["limits"]["answer_bytes"]) == (50_000, 32 * 1024)
    assert receipt["stdout_sha256"] == hashlib.sha256(receipt["stdout"].encode()).hexdigest()
    assert "Here it is." in receipt["stdout"]


def test_an_answer_of_30_kib_passes_however_it_is_escaped(provider):
    answer = {"verdict": '"é\u2028\\\n😀' * 2048}
    played = play(provider, Answer(answer))
    assert (played.code, played.answered.answer) == (None, answer)


def test_the_answer_limit_is_a_setting(provider):
    played = play(provider, Answer({"verdict": "x" * 100_000}), max_answer_bytes=128 * 1024)
    assert played.code is None


@pytest.mark.parametrize(
    ("provider", "model"),
    [
        ("codex", "gpt-5.5"),
        ("codex", "local/qwen3:8b"),
        ("claude", "claude-opus-5-6"),
        ("claude", "local/qwen3:8b"),
    ],
)
def test_the_model_and_effort_reach_the_server_and_bring_no_tools(provider, model):
    played = play(provider, Answer(GOOD), model=model, effort="high")
    [request] = played.requests
    effort = request.body["reasoning" if provider == "codex" else "output_config"]["effort"]
    assert (played.code, request.body["model"], effort) == (None, model, "high")
    assert request.tools == ONLY_TOOLS[provider]


def test_a_retired_model_that_claude_replaces_with_its_successor_is_a_swap():
    assert play("claude", Answer(GOOD), model="claude-opus-4-1").code == "MODEL_SWAPPED"


def test_an_effort_that_the_codex_model_lacks_costs_no_invocation():
    played = play("codex", Answer(GOOD), model="gpt-5.5", effort="ultra")
    assert (played.code, played.launches, played.requests) == ("MODEL_UNAVAILABLE", 0, [])


def test_an_endpoint_gets_none_of_the_users_credentials(provider, home, monkeypatch):
    vendors.sign_in(provider, home / f".{provider}")
    for name in ("CODEX_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"):
        monkeypatch.setenv(name, vendors.SECRET)
    with StandIn(Answer(GOOD)) as server:
        monkeypatch.setenv("HTTP_PROXY", server.url.replace("//", f"//user:{vendors.SECRET}@"))
        assert invoke(session_for(provider, endpoint=server.url)).code is None
    [request] = server.everything
    assert vendors.SECRET not in request.text
    assert "proxy-authorization" not in request.headers
    assert (
        request.headers.get("authorization") == {"codex": None, "claude": "Bearer xcb-placeholder"}[provider]
    )


def test_a_repository_around_the_temporary_folder_is_not_described(provider, tmp_path, monkeypatch):
    repository = tmp_path / "CANARY-repository"
    subprocess.run(["git", "init", "-q", repository], check=True)
    monkeypatch.setattr(tempfile, "tempdir", str(repository))
    [request] = play(provider, Answer(GOOD)).requests
    assert "CANARY-repository" not in request.text


def test_a_long_prompt_arrives_whole(provider):
    prompt = "A line of source, with an é.\n" * 10_000 + "The end."
    played = play(provider, Answer(GOOD), prompt)
    assert played.code is None
    assert prompt in played.requests[0].text


def test_a_prompt_that_codex_would_refuse_costs_no_invocation():
    played = play("codex", Answer(GOOD), "x" * (1024 * 1024 + 1))
    assert (played.code, played.launches) == ("SOURCE_TOO_LARGE", 0)


def test_a_usage_limit_stops_that_endpoint_and_no_other(provider):
    with StandIn(usage_limit()) as server, StandIn() as other:
        first, second = (session_for(provider, endpoint=server.url) for _ in range(2))
        assert second.unavailable() is None
        assert invoke(first).code == "HOST_USAGE_LIMIT"
        assert second.unavailable().code == "ACCOUNT_USAGE_STOP"
        refused = invoke(second)
        assert (refused.code, refused.launches, len(server.requests)) == ("ACCOUNT_USAGE_STOP", 0, 1)
        assert session_for(provider, endpoint=other.url).unavailable() is None
        assert session_for(provider).unavailable() is None


def test_the_private_folder_is_removed(provider, tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    played = play(provider, Answer(GOOD))
    assert any(str(folder) in word for word in played.answered.audit["arguments"])
    assert os.listdir(folder) == []
