"""Asks Codex what it offers, on a connection that can start no turn."""

import msgspec

from pytest_xcb.agents.codex.connection import CodexConnection, app_server_arguments
from pytest_xcb.agents.codex.methods import CODEX_METADATA
from pytest_xcb.agents.codex.usage import codex_windows
from pytest_xcb.agents.common.connection import shaped
from pytest_xcb.agents.common.labels import safe_name
from pytest_xcb.agents.common.metadata import LoginDetails, Offer, RefusingListener
from pytest_xcb.agents.common.process import Supervisor


class _Model(msgspec.Struct):
    id: str


class _Models(msgspec.Struct, rename="camel"):
    data: list[_Model]
    next_cursor: str | None = None


def codex_offer(supervisor: Supervisor) -> Offer:
    with supervisor.start(app_server_arguments(supervisor)) as pipes:
        connection = CodexConnection(pipes, supervisor.deadline, CODEX_METADATA, RefusingListener())
        connection.initialize()
        account = shaped((connection.try_request("account/read") or {}).get("account") or {}, LoginDetails)
        models = shaped(connection.request("model/list"), _Models)
        windows = codex_windows(connection.try_request("account/rateLimits/read"))
        connection.close()
    names = [safe_name(model.id) for model in models.data]
    return Offer(account.label(), names, (), (), windows, more_models=models.next_cursor is not None)
