"""One audited turn over a two-way connection, for `xcb run` and for a role that has host tools."""

from collections.abc import Callable

from pytest_xcb.agents.common.exchange import Reply
from pytest_xcb.agents.common.process import Supervisor
from pytest_xcb.agents.control import claude_turn, codex_turn
from pytest_xcb.agents.control.prompting import Prompt

__all__ = ["Prompt", "converse"]


def converse(supervisor: Supervisor, prompt: Prompt, launching: Callable[[], None] = lambda: None) -> Reply:
    """Submit one prompt and serve its host tools, whose time counts towards the supervisor's deadline.

    `launching` is called just before the CLI starts. From then on a failure is the outcome's `rejection`.
    """
    vendor = codex_turn.converse if supervisor.site.binary.provider == "codex" else claude_turn.converse
    return vendor(supervisor, prompt, launching)
