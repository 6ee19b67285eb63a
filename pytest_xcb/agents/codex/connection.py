"""`codex app-server`: JSON-RPC without its version field."""

from pytest_xcb import __version__
from pytest_xcb.agents.codex import setup
from pytest_xcb.agents.common.connection import Connection, Message, shaped
from pytest_xcb.agents.common.process import Supervisor


def app_server_arguments(
    supervisor: Supervisor, model: str | None = None, effort: str | None = None
) -> list[str]:
    """It cannot be told to ignore the user's configuration, but its private home has none."""
    return ["app-server", "--strict-config", *setup.tool_less_config(supervisor, model, effort)]


class CodexConnection(Connection):
    """A connection to `codex app-server`."""

    def initialize(self) -> None:
        self.request("initialize", clientInfo={"name": "pytest-xcb", "version": __version__})
        self._send({"method": "initialized", "params": self._allowed("initialized", {})})

    def _frame(self, request_id: str, method: str, parameters: Message) -> Message:
        return {"id": request_id, "method": method} | ({"params": parameters} if parameters else {})

    def _route(self, message: Message, size: int) -> None:
        if "method" not in message:
            self._settle(
                message.get("id"), None if "error" in message else shaped(message.get("result"), dict)
            )
        elif "id" in message:
            result = self._listener.serve(
                shaped(message["method"], str), shaped(message.get("params", {}), dict)
            )
            self._send({"id": message["id"], "result": result})
        else:
            self._listener.on_event(message, size)
