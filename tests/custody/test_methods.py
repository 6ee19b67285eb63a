"""provider-methods.json, and the allow-lists that it accounts for."""

import json
from unittest.mock import Mock

import pytest

from pytest_xcb.agents.common.builds import TESTED
from pytest_xcb.agents.control import methods
from pytest_xcb.agents.control.claude_connection import ClaudeConnection
from pytest_xcb.agents.control.codex_connection import CodexConnection
from scripts import provider_methods
from tests.support import vendors
from tests.support.custody import raises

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


def test_the_codex_side_is_what_the_pinned_binary_generates():
    assert provider_methods.codex_side(vendors.binary("codex")) == RECORDED["codex"]


def test_the_claude_side_is_of_the_tested_build_and_agrees_with_the_allow_lists():
    assert RECORDED["claude"]["version"] in TESTED["claude"]
    query = RECORDED["claude"]["query"]
    assert query == {method: provider_methods.query_mark(method) for method in query}
    controls = {provider_methods.QUERY_CONTROLS.get(method) for method in query}
    assert controls - {None} == {*methods.CLAUDE_METADATA, *methods.CLAUDE_TURN}


def test_the_script_reads_only_the_members_of_query():
    assert provider_methods.query_methods(TYPINGS) == ["first", "generic", "optional"]


@pytest.mark.parametrize("controls", [methods.CODEX_METADATA, methods.CODEX_TURN])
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
    codex = CodexConnection(pipes, 0, methods.CODEX_METADATA, Mock())
    claude = ClaudeConnection(pipes, 0, methods.CLAUDE_METADATA, Mock())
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
        connection = ClaudeConnection(pipes, float("inf"), methods.CLAUDE_METADATA, Mock())
        connection.request("get_context_usage", detail="full", subtype="set_model")
    assert json.loads(pipes.send.call_args.args[0])["request"] == {
        "subtype": "get_context_usage",
        "detail": "summary",
    }
