"""Asks Claude Code what it offers, on a connection that can start no turn."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from pytest_xcb.agents.claude import setup as claude_setup
from pytest_xcb.agents.claude.connection import ClaudeConnection
from pytest_xcb.agents.claude.methods import CLAUDE_METADATA
from pytest_xcb.agents.claude.usage import claude_windows
from pytest_xcb.agents.common.connection import shaped
from pytest_xcb.agents.common.labels import safe_name
from pytest_xcb.agents.common.metadata import ContextUsage, LoginDetails, Offer, RefusingListener, ServerState
from pytest_xcb.agents.common.process import Supervisor

_SERVER_STATES = ("connected", "failed", "needs-auth", "pending", "disabled")


class _Named(msgspec.Struct):
    name: str


class _Model(msgspec.Struct, rename="camel"):
    value: str
    resolved_model: str | None = None


class _Start(msgspec.Struct):
    models: list[_Model]
    commands: tuple[_Named, ...] = ()
    agents: tuple[_Named, ...] = ()
    account: LoginDetails | None = None


class _Server(msgspec.Struct):
    name: str
    status: str


class _Servers(msgspec.Struct, rename="camel"):
    mcp_servers: list[_Server]


def claude_offer(supervisor: Supervisor) -> Offer:
    # The CLI counts the usage query as nonessential traffic. Reports to its vendor stay off.
    supervisor.environment.env.pop("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", None)
    supervisor.environment.env.update(DISABLE_TELEMETRY="1", DISABLE_ERROR_REPORTING="1")
    with _claude(supervisor) as connection:
        start = shaped(connection.request("initialize"), _Start)
        windows = claude_windows(connection.try_request("get_usage"))
    return Offer(
        start.account.label() if start.account else None,
        list(dict.fromkeys(safe_name(model.resolved_model or model.value) for model in start.models)),
        [safe_name(command.name) for command in start.commands],
        [safe_name(agent.name) for agent in start.agents],
        windows,
    )


def claude_runtime(supervisor: Supervisor) -> tuple[ContextUsage, list[ServerState]]:
    with _claude(supervisor) as connection:
        connection.request("initialize")
        context = shaped(connection.request("get_context_usage"), ContextUsage)
        servers = shaped(connection.request("mcp_status"), _Servers).mcp_servers
    return context, [
        ServerState(safe_name(server.name), server.status if server.status in _SERVER_STATES else "unknown")
        for server in servers
    ]


@contextmanager
def _claude(supervisor: Supervisor) -> Iterator[ClaudeConnection]:
    # Commands stay on so that they can be listed. None can run, because no prompt is sent.
    args = [word for word in claude_setup.tool_less_arguments() if word != "--disable-slash-commands"]
    with supervisor.start([*args, "--permission-mode", "dontAsk"]) as pipes:
        connection = ClaudeConnection(pipes, supervisor.deadline, CLAUDE_METADATA, RefusingListener())
        yield connection
        connection.close()
