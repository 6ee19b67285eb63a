"""Connections that only ask. They cannot send a prompt or open a thread, and they answer no request."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import msgspec

from pytest_xcb.accounts.login_status import Window
from pytest_xcb.agents.common.connection import Message
from pytest_xcb.agents.common.labels import account_label
from pytest_xcb.agents.common.lines import Count
from pytest_xcb.diagnostics import accounts as codes

Percent = Annotated[float, msgspec.Meta(ge=0, le=10_000)]
LATEST_TIME = 2**33
"""A reset time, in seconds since 1970, is believed only below this."""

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
    """An MCP server that the CLI knows, and whether it is connected."""

    name: str
    state: str


class LoginDetails(msgspec.Struct, rename="camel"):
    """Whose login a CLI says that it has."""

    email: str | None = None
    plan_type: str | None = None
    subscription_type: str | None = None

    def label(self) -> str | None:
        return account_label(self.email, self.plan_type or self.subscription_type)


class ContextUsage(msgspec.Struct, rename="camel"):
    """What fills a new session's context. Of the lists, only the lengths are shown."""

    total_tokens: Count
    max_tokens: Count
    memory_files: tuple[object, ...] = ()
    mcp_tools: tuple[object, ...] = ()
    agents: tuple[object, ...] = ()


class RefusingListener:
    """A `Listener` that ends the connection at any request, and at any sign of something being run."""

    def on_event(self, event: Message, size: int) -> None:
        kind = event.get("method") or f"{event.get('type')}/{event.get('subtype')}"
        if str(kind).startswith(_ACTIVITY):
            raise codes.CONTROL_REQUEST_REFUSED.error()

    def on_bytes(self, stream: str, chunk: bytes) -> None:
        """Nothing is kept."""

    def serve(self, method: str, parameters: Message) -> Message:
        raise codes.CONTROL_REQUEST_REFUSED.error()
