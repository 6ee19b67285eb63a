"""`xcb native describe` and `xcb accounts refresh`: probes that submit no prompt."""

import time
from collections.abc import Sized
from datetime import datetime

import msgspec

from pytest_xcb.accounts import login_status, writing
from pytest_xcb.accounts.leases import blocked
from pytest_xcb.accounts.views import moment
from pytest_xcb.agents.common import metadata
from pytest_xcb.agents.common.builds import require_supported
from pytest_xcb.agents.registry import ADAPTERS
from pytest_xcb.diagnostics import Diagnostic
from pytest_xcb.diagnostics.accounts import CONTROL_UNSUPPORTED
from pytest_xcb.sessions.cli_session import CliSession, CliTarget, open_cli, provider_of

SHOWN = 50
"""The cap of every list."""


class Limit(msgspec.Struct, frozen=True):
    """One of a subscription's limits, as it is shown."""

    name: str
    used_percent: float | None
    resets_at: datetime | None


class QuotaUsage(msgspec.Struct, frozen=True):
    """A subscription's limits, and whether they leave room."""

    quota: login_status.QuotaState
    limits: list[Limit]


class Description(msgspec.Struct, frozen=True):
    """The result of `xcb native describe`."""

    account: str
    provider: str
    build: str
    login: str | None
    label: str | None
    models: list[str]
    commands: list[str]
    agents: list[str]
    usage: QuotaUsage
    truncated: list[str]


class Refreshed(msgspec.Struct, frozen=True):
    """The result of `xcb accounts refresh`."""

    account: str
    provider: str
    build: str
    models: list[str]
    usage: QuotaUsage
    stop: Diagnostic | None
    """What still stops the account."""


class RuntimeStatus(msgspec.Struct, frozen=True):
    """The result of `xcb native describe --runtime-status`."""

    account: str
    context_tokens: int
    context_limit: int
    memory_files: int
    mcp_tools: int
    agents: int
    mcp_servers: list[metadata.ServerState]
    truncated: list[str]


def describe(target: CliTarget) -> Description:
    with open_cli(target, "describe") as cli:
        offer = _offer(cli)
    cut = _too_long(models=offer.models, commands=offer.commands, agents=offer.agents)
    return Description(
        cli.lease.account.id,
        cli.provider,
        cli.build.version,
        cli.login,
        offer.label,
        list(offer.models[:SHOWN]),
        list(offer.commands[:SHOWN]),
        list(offer.agents[:SHOWN]),
        _usage(offer),
        cut or (["models"] if offer.more_models else []),
    )


def refresh(target: CliTarget) -> Refreshed:
    """The only writer of stored quota."""
    with open_cli(target, "refresh") as cli:
        cli.require_usable()
        offer, account = _offer(cli), cli.lease.account
        with writing(target.state) as database:
            login_status.store_quota(database, account, offer.windows)
    models, stop = list(offer.models[:SHOWN]), blocked(target.state, account)
    return Refreshed(account.id, account.provider, cli.build.version, models, _usage(offer), stop)


def runtime_status(target: CliTarget) -> RuntimeStatus:
    """Asks a connection of its own, never a running session."""
    ask = ADAPTERS[provider_of(target)].runtime_status
    if ask is None:
        able = " and ".join(name.title() for name, adapter in ADAPTERS.items() if adapter.runtime_status)
        raise CONTROL_UNSUPPORTED.error(detail=f"--runtime-status is for {able} accounts only.")
    with open_cli(target, "describe") as cli:
        require_supported(cli.provider, cli.build)
        context, servers = ask(cli.supervisor)
    return RuntimeStatus(
        cli.lease.account.id,
        context.total_tokens,
        context.max_tokens,
        len(context.memory_files),
        len(context.mcp_tools),
        len(context.agents),
        servers[:SHOWN],
        _too_long(mcp_servers=servers),
    )


def _offer(cli: CliSession) -> metadata.Offer:
    require_supported(cli.provider, cli.build)
    return ADAPTERS[cli.provider].offer(cli.supervisor)


def _usage(offer: metadata.Offer) -> QuotaUsage:
    limits = [Limit(window.name, window.used_percent, moment(window.resets_at)) for window in offer.windows]
    return QuotaUsage(login_status.judge_quota(offer.windows, time.time()).state, limits)


def _too_long(**lists: Sized) -> list[str]:
    return [name for name, values in lists.items() if len(values) > SHOWN]
