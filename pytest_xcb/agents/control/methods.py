"""All that may be sent on each kind of connection. Nothing read from a provider or a file adds to it.

`provider-methods.json` is generated from these tables, and never read by the product.
"""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

Controls = Mapping[str, Mapping[str, Any]]
"""Each method, with the parameters that it is always sent with, whatever its caller asks."""

CODEX_METADATA: Controls = MappingProxyType(
    {
        "initialize": {"capabilities": {"experimentalApi": False}},
        "initialized": {},
        "account/read": {"refreshToken": False},
        "model/list": {"includeHidden": False},
        "account/rateLimits/read": {},
    }
)
CODEX_TURN: Controls = MappingProxyType(
    {
        # Dynamic tools and raw events, the only sign of some tool attempts, are experimental.
        "initialize": {"capabilities": {"experimentalApi": True}},
        "initialized": {},
        "thread/start": {
            "ephemeral": True,
            "sandbox": "read-only",
            "approvalPolicy": "never",
            "experimentalRawEvents": True,
        },
        "turn/start": {},
    }
)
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

CODEX_TOOL_CALL = "item/tool/call"
"""The one request of Codex's that is answered, and only during a turn that has host tools."""
