"""What no server can make a real CLI do. A script plays the CLI."""

import json
import sys

import pytest

from pytest_xcb.agents.common.labels import WITHHELD
from pytest_xcb.sandbox.launcher import Child
from tests.support.accounts import xcb

PROGRAM = """
import json, sys

if "--version" in sys.argv:
    print("2.1.358 (Claude Code)")
elif "auth" in sys.argv:
    print('{"loggedIn": true, "authMethod": "claude.ai"}')
else:
    for line in sys.stdin:
        print(line, end="", file=open(LOG, "a"), flush=True)
        message = json.loads(line)
        for reply in SCRIPT.get(message.get("request", {}).get("subtype", message["type"]), []):
            if "type" not in reply:
                response = {"subtype": "success", "request_id": message["request_id"], "response": reply}
                reply = {"type": "control_response", "response": response}
            print(json.dumps(reply), flush=True)
"""
SERVER = {
    "name": "notes",
    "status": "failed",
    "error": "CANARY",
    "config": {"url": "https://CANARY.invalid"},
    "tools": [{"name": "CANARY", "description": "CANARY"}],
}
HEALTHY = {
    "initialize": [{"models": [{"value": "m"}], "current_permission_mode": "auto"}],
    "get_usage": [{}],
    "get_context_usage": [{"totalTokens": 5, "maxTokens": 9, "memoryFiles": [{"path": "/CANARY"}]}],
    "mcp_status": [{"mcpServers": [SERVER]}],
}


def asks(subtype, **fields):
    return {"type": "control_request", "request_id": "theirs", "request": {"subtype": subtype, **fields}}


def replies(request_id, subtype="success", **fields):
    return {"type": "control_response", "response": {"subtype": subtype, "request_id": request_id, **fields}}


@pytest.fixture
def play(home, tmp_path):
    """Runs a command on the script. `play.received()` is the kind of each message sent to the script."""
    program, log = tmp_path / "scripted", tmp_path / "log"

    def play(*command, **script):
        settings = f"LOG, SCRIPT = {str(log)!r}, {HEALTHY | script!r}"
        program.write_text(f"#!{sys.executable} -IS\n{settings}{PROGRAM}")
        program.chmod(0o700)
        done = xcb(*command, "--executable", program, "--json")
        assert "CANARY" not in done.out + done.err
        return done

    def received():
        messages = map(json.loads, log.read_text().splitlines())
        return [message.get("request", {}).get("subtype", message["type"]) for message in messages]

    play.received = received
    return play


DESCRIBE = ("native", "describe", "--account", "claude-default")
RUN = ("run", "--provider", "claude", "-p", "Hi.")


def test_describe_caps_its_lists_and_withholds_what_is_not_a_name(play):
    names = ["/home/CANARY/key", "sk-CANARY", "CANARY\x1b[2J", "CANARY" * 20, *map(str, range(99))]
    start = {
        "models": [{"value": "m", "description": "CANARY"}],
        "commands": [{"name": name} for name in names],
        "agents": [{"name": "plan", "prompt": "CANARY"}],
        "account": {"email": "xCANARY@example.invalid", "organization": "CANARY", "tokenSource": "CANARY"},
        "user_output_styles_dir": "/CANARY",
    }
    shown = play(
        *DESCRIBE, initialize=[start], get_usage=[{"rate_limits": {"five_hour": {"utilization": None}}}]
    ).json
    assert shown["commands"] == [WITHHELD] * 4 + names[4:50]
    assert (shown["agents"], shown["truncated"], shown["label"]) == (
        ["plan"],
        ["commands"],
        "x***@example.invalid",
    )
    assert shown["usage"]["quota"] == "unknown"


def test_runtime_status_shows_each_servers_state_and_nothing_else(play):
    servers = [SERVER, {"name": "CANARY.invalid:8080", "status": "CANARY"}] + [SERVER] * 99
    shown = play(*DESCRIBE, "--runtime-status", mcp_status=[{"mcpServers": servers}]).json
    assert shown["mcp_servers"][:2] == [
        {"name": "notes", "state": "failed"},
        {"name": WITHHELD, "state": "unknown"},
    ]
    assert (len(shown["mcp_servers"]), shown["truncated"], shown["memory_files"]) == (50, ["mcp_servers"], 1)
    assert play.received() == ["initialize", "get_context_usage", "mcp_status"]


@pytest.mark.parametrize(
    ("messages", "code"),
    [
        ([asks("can_use_tool", tool_name="CANARY")], "CONTROL_REQUEST_REFUSED"),
        ([*HEALTHY["mcp_status"], asks("hook_callback")], "CONTROL_REQUEST_REFUSED"),
        ([{"type": "system", "subtype": "hook_started"}], "CONTROL_REQUEST_REFUSED"),
        ([replies("xcb-3", pending_permission_requests=[{}])], "CONTROL_REQUEST_REFUSED"),
        ([replies("another", response={"mcpServers": []})], "CONTROL_REPLY_INVALID"),
        (HEALTHY["mcp_status"] * 2, "CONTROL_REPLY_INVALID"),
        ([{"mcpServers": "CANARY"}], "CONTROL_REPLY_INVALID"),
        ([replies("xcb-3", "error", error="CANARY")], "CONTROL_FAILED"),
    ],
)
def test_a_probe_fails_on_a_request_or_a_stray_reply_and_answers_none(play, messages, code):
    assert play(*DESCRIBE, "--runtime-status", mcp_status=messages).code == code
    assert "control_response" not in play.received()
    assert xcb("recover", "--json").json["held"] == []


def test_a_missing_reply_is_a_failure_that_stores_no_quota(play):
    assert (
        play("accounts", "refresh", "claude-default", "--timeout-ms", 500, get_usage=[]).code
        == "CONTROL_DEADLINE"
    )
    assert {row["refreshed_at"] for row in xcb("accounts", "list", "--json").json["accounts"]} == {None}


def test_a_probe_that_is_not_proven_gone_keeps_custody_and_shows_nothing(play, monkeypatch):
    join, children = Child.join, []

    def doubt_the_connection(child, grace=2.0):
        children.append(child)
        return (
            join(child, grace) and len(set(children)) < 3
        )  # The first two are the version and login probes.

    monkeypatch.setattr(Child, "join", doubt_the_connection)
    assert list(play(*DESCRIBE).json) == ["diagnostic"]
    assert [run["purpose"] for run in xcb("recover", "--json").json["held"]] == ["describe"]


def test_a_cli_that_does_not_state_its_mode_gets_no_prompt(play):
    assert play(*RUN, initialize=[{}]).code == "PERMISSION_MODE_REFUSED"
    assert play.received() == ["initialize"]


def test_a_request_cannot_bring_a_tool_into_a_session_and_claude_is_stopped_once(play):
    call = asks("mcp_message", server_name="other", message={"id": 1, "method": "tools/call"})
    done = play(*RUN, user=[call], interrupt=[call, {"type": "result"}])
    assert done.code == "CONTROL_REQUEST_REFUSED"
    assert play.received() == ["initialize", "user", "interrupt"]


def test_claude_is_not_asked_to_stop_after_its_result(play):
    assert play(*RUN, user=[{"type": "result"}]).code == "EVENT_OUT_OF_ORDER"
    assert play.received() == ["initialize", "user"]
