"""All that may be sent to Claude Code's control protocol. Nothing read from a provider or a file adds to it.

`provider-methods.json` is generated from these tables, and never read by the product.
"""

from types import MappingProxyType

from pytest_xcb.agents.common.connection import Controls

CLAUDE_METADATA: Controls = MappingProxyType(
    {
        "initialize": {},
        # Else it scans the user's transcripts.
        "get_usage": {"skip_behaviors": True},
        "mcp_status": {},
        # The default detail sends the context to the server to be counted.
        "get_context_usage": {"detail": "summary"},
    }
)
CLAUDE_TURN: Controls = MappingProxyType({"initialize": {}, "interrupt": {}})
