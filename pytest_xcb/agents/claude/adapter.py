"""Claude Code, as the rest of the product calls it."""

from pytest_xcb.agents.claude import metadata, role, setup, turn
from pytest_xcb.agents.common.adapter import Adapter

ADAPTER = Adapter(
    prepare=setup.prepare,
    probe_login=setup.probe_login,
    exchange=role.exchange,
    converse=turn.converse,
    offer=metadata.claude_offer,
    runtime_status=metadata.claude_runtime,
)
