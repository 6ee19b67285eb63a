"""The adapter of each vendor in `vendors.py`."""

from pytest_xcb.agents.claude.adapter import ADAPTER as CLAUDE
from pytest_xcb.agents.codex.adapter import ADAPTER as CODEX

ADAPTERS = {"codex": CODEX, "claude": CLAUDE}
