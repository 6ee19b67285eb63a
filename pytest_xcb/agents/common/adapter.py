"""What a vendor's package must provide."""

from collections.abc import Callable
from dataclasses import dataclass

from pytest_xcb.accounts.accounts import Account
from pytest_xcb.agents.common.builds import Login
from pytest_xcb.agents.common.environment import CliEnvironment
from pytest_xcb.agents.common.exchange import Exchange, TurnResult
from pytest_xcb.agents.common.metadata import ContextUsage, Offer, ServerState
from pytest_xcb.agents.common.process import Supervisor
from pytest_xcb.agents.common.prompting import Prompt


@dataclass(frozen=True)
class Adapter:
    """The functions that drive one vendor's CLI. `agents/registry.py` lists the adapters."""

    prepare: Callable[[CliEnvironment, Account], None]
    """Points the CLI at the account's login, or at the environment's endpoint."""
    probe_login: Callable[[Supervisor], Login]
    exchange: Exchange
    """Plays one role without tools."""
    converse: Callable[[Supervisor, Prompt, Callable[[], None]], TurnResult]
    """Submits one prompt and serves its host tools, whose time counts towards the supervisor's deadline.

    The callback is called just before the CLI starts. From then on a failure is the reply's `rejection`.
    """
    offer: Callable[[Supervisor], Offer]
    """Asks for the models and the quota, and submits no prompt."""
    runtime_status: Callable[[Supervisor], tuple[ContextUsage, list[ServerState]]] | None = None
