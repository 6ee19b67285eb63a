"""All that may be sent to `codex app-server`. Nothing read from a provider or a file adds to it.

`provider-methods.json` is generated from these tables, and never read by the product.
"""

from types import MappingProxyType

from pytest_xcb.agents.common.connection import Controls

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

CODEX_TOOL_CALL = "item/tool/call"
"""The one request of Codex's that is answered, and only during a turn that has host tools."""
