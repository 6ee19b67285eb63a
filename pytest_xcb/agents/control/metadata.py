"""Connections that only ask. They cannot send a prompt or open a thread, and they answer no request."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec

from pytest_xcb.accounts.login_status import Window
from pytest_xcb.agents.claude import setup as claude_setup
from pytest_xcb.agents.common.lines import Count
from pytest_xcb.agents.common.process import Supervisor
from pytest_xcb.agents.control.claude_connection import ClaudeConnection
from pytest_xcb.agents.control.codex_connection import CodexConnection, app_server_arguments
from pytest_xcb.agents.control.connection import Message, shaped
from pytest_xcb.agents.control.labels import account_label, safe_name
from pytest_xcb.agents.control.methods import CLAUDE_METADATA, CODEX_METADATA
from pytest_xcb.agents.control.usage import claude_windows, codex_windows
from pytest_xcb.diagnostics import custody as codes

_SERVER_STATES = ("connected", "failed", "needs-auth", "pending", "disabled")
_ACTIVITY = (
    *("assistant", "user", "result", "stream_event", "tool_", "system/hook_", "system/task_"),
    *("system/permission_", "system/local_command", "system/plugin_install"),
    *("thread/", "turn/", "item/", "rawResponse", "hook/", "command/", "process/"),
)
"""How the kinds of events begin that show something being run."""


@dataclass(frozen=True)
class Offer:
    """What a CLI says that it has. It authorizes nothing."""

    label: str | None
    models: Sequence[str]
    commands: Sequence[str]
    agents: Sequence[str]
    windows: tuple[Window, ...]
    more_models: bool = False


class ServerState(msgspec.Struct, frozen=True):
    name: str
    state: str


class _Named(msgspec.Struct):
    name: str


class _ClaudeModel(msgspec.Struct, rename="camel"):
    value: str
    resolved_model: str | None = None


class _Account(msgspec.Struct, rename="camel"):
    email: str | None = None
    plan_type: str | None = None
    subscription_type: str | None = None

    def label(self) -> str | None:
        return account_label(self.email, self.plan_type or self.subscription_type)


class _ClaudeStart(msgspec.Struct):
    models: list[_ClaudeModel]
    commands: tuple[_Named, ...] = ()
    agents: tuple[_Named, ...] = ()
    account: _Account | None = None


class _CodexModel(msgspec.Struct):
    id: str


class _CodexModels(msgspec.Struct, rename="camel"):
    data: list[_CodexModel]
    next_cursor: str | None = None


class _Server(msgspec.Struct):
    name: str
    status: str


class _Servers(msgspec.Struct, rename="camel"):
    mcp_servers: list[_Server]


class Context(msgspec.Struct, rename="camel"):
    """Of the lists, only the lengths are shown."""

    total_tokens: Count
    max_tokens: Count
    memory_files: tuple[object, ...] = ()
    mcp_tools: tuple[object, ...] = ()
    agents: tuple[object, ...] = ()


class _Bystander:
    def hear(self, event: Message, size: int) -> None:
        kind = event.get("method") or f"{event.get('type')}/{event.get('subtype')}"
        if str(kind).startswith(_ACTIVITY):
            raise codes.CONTROL_REQUEST_REFUSED.error()

    def hear_bytes(self, stream: str, chunk: bytes) -> None:
        """Nothing is kept."""

    def serve(self, method: str, parameters: Message) -> Message:
        raise codes.CONTROL_REQUEST_REFUSED.error()


def codex_offer(supervisor: Supervisor) -> Offer:
    with supervisor.start(app_server_arguments(supervisor)) as pipes:
        connection = CodexConnection(pipes, supervisor.deadline, CODEX_METADATA, _Bystander())
        connection.initialize()
        account = shaped((connection.try_request("account/read") or {}).get("account") or {}, _Account)
        models = shaped(connection.request("model/list"), _CodexModels)
        windows = codex_windows(connection.try_request("account/rateLimits/read"))
        connection.close()
    names = [safe_name(model.id) for model in models.data]
    return Offer(account.label(), names, (), (), windows, more_models=models.next_cursor is not None)


def claude_offer(supervisor: Supervisor) -> Offer:
    # The CLI counts the usage query as nonessential traffic. Reports to its vendor stay off.
    supervisor.site.env.pop("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", None)
    supervisor.site.env.update(DISABLE_TELEMETRY="1", DISABLE_ERROR_REPORTING="1")
    with _claude(supervisor) as connection:
        start = shaped(connection.request("initialize"), _ClaudeStart)
        windows = claude_windows(connection.try_request("get_usage"))
    return Offer(
        start.account.label() if start.account else None,
        list(dict.fromkeys(safe_name(model.resolved_model or model.value) for model in start.models)),
        [safe_name(command.name) for command in start.commands],
        [safe_name(agent.name) for agent in start.agents],
        windows,
    )


def claude_runtime(supervisor: Supervisor) -> tuple[Context, list[ServerState]]:
    with _claude(supervisor) as connection:
        connection.request("initialize")
        context = shaped(connection.request("get_context_usage"), Context)
        servers = shaped(connection.request("mcp_status"), _Servers).mcp_servers
    return context, [
        ServerState(safe_name(server.name), server.status if server.status in _SERVER_STATES else "unknown")
        for server in servers
    ]


@contextmanager
def _claude(supervisor: Supervisor) -> Iterator[ClaudeConnection]:
    # With no prompt no command can run, so they are left on to be listed.
    args = [word for word in claude_setup.tool_less_arguments() if word != "--disable-slash-commands"]
    with supervisor.start([*args, "--permission-mode", "dontAsk"]) as pipes:
        connection = ClaudeConnection(pipes, supervisor.deadline, CLAUDE_METADATA, _Bystander())
        yield connection
        connection.close()
