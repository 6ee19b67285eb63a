"""provider-methods.json, and the allow-lists that it accounts for."""

import json
from unittest.mock import Mock

import pytest

from pytest_xcb.agents.claude.connection import ClaudeConnection
from pytest_xcb.agents.claude.methods import CLAUDE_METADATA, CLAUDE_TURN
from pytest_xcb.agents.codex.connection import CodexConnection
from pytest_xcb.agents.codex.methods import CODEX_METADATA, CODEX_TURN
from pytest_xcb.vendors import VENDORS
from scripts import provider_methods
from tests.support import vendors
from tests.support.accounts import raises

RECORDED = json.loads(provider_methods.FILE.read_text())
TYPINGS = """
export declare interface QueryOptions {
    other(): void;
}
export declare interface Query extends AsyncGenerator<Message, void> {
    /** See also:
    commented(): void;
}
     */
    first(options?: {
        nested: string;
    }): Promise<void>;
    generic<T>(value: T): void;
    optional?(): void;
}
"""


@pytest.mark.skipif(bool(vendors.NEWEST), reason="The file describes the pinned build.")
def test_the_codex_side_is_what_the_pinned_binary_generates():
    assert provider_methods.codex_side(vendors.binary("codex")) == RECORDED["codex"]
    supported = {name for name, mark in RECORDED["codex"]["client_requests"].items() if mark == "supported"}
    assert supported == {
        *("initialize", "account/read", "account/rateLimits/read", "model/list", "thread/start", "turn/start")
    }


def test_the_claude_side_is_of_the_tested_build_and_agrees_with_the_allow_lists():
    assert RECORDED["claude"]["version"] in VENDORS["claude"].tested_builds
    query = RECORDED["claude"]["query"]
    assert {method for method, mark in query.items() if mark == "supported"} == {
        *("accountInfo", "close", "getContextUsage", "initializationResult", "interrupt", "mcpServerStatus"),
        *("supportedAgents", "supportedCommands", "supportedModels"),
        "usage_EXPERIMENTAL_MAY_CHANGE_DO_NOT_RELY_ON_THIS_API_YET",
    }
    assert query["setPermissionMode"] == query["setMcpServers"] == "unsupported"
    sent = {"get_context_usage", "get_usage", "initialize", "interrupt", "mcp_status"}
    assert {*CLAUDE_METADATA, *CLAUDE_TURN} == sent == set(provider_methods.QUERY_CONTROLS.values())


def test_the_script_reads_only_the_members_of_query():
    assert provider_methods.query_methods(TYPINGS) == ["first", "generic", "optional"]


@pytest.mark.parametrize("controls", [CODEX_METADATA, CODEX_TURN])
def test_every_unsupported_codex_method_fails_before_a_byte_is_sent(controls):
    pipes = Mock()
    connection = CodexConnection(pipes, 0, controls, Mock())
    unsupported = [
        name for name, mark in RECORDED["codex"]["client_requests"].items() if mark == "unsupported"
    ]
    assert "account/rateLimitResetCredit/consume" in unsupported
    for method in unsupported:
        with raises("CONTROL_UNSUPPORTED"):
            connection.request(method)
    assert pipes.mock_calls == []


def test_a_metadata_connection_can_start_no_turn_and_change_nothing():
    pipes = Mock()
    codex = CodexConnection(pipes, 0, CODEX_METADATA, Mock())
    claude = ClaudeConnection(pipes, 0, CLAUDE_METADATA, Mock())
    attempts = [(codex.request, method) for method in ("thread/start", "turn/start")]
    attempts += [
        (claude.request, method) for method in ("set_permission_mode", "mcp_set_servers", "get_settings")
    ]
    for attempt, argument in [*attempts, (claude.submit, "A prompt.")]:
        with raises("CONTROL_UNSUPPORTED"):
            attempt(argument)
    claude.interrupt()
    assert pipes.mock_calls == []


def test_a_caller_cannot_change_a_controls_fixed_parameters():
    pipes = Mock(**{"receive.return_value": None})
    with raises("CONTROL_FAILED"):
        connection = ClaudeConnection(pipes, float("inf"), CLAUDE_METADATA, Mock())
        connection.request("get_context_usage", detail="full", subtype="set_model")
    assert json.loads(pipes.send.call_args.args[0])["request"] == {
        "subtype": "get_context_usage",
        "detail": "summary",
    }
