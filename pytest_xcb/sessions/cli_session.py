"""What every command that starts a provider does first: find it, lease the account, probe the build."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pytest_xcb.accounts import accounts, leases, reading
from pytest_xcb.agents.common.binary import find_binary
from pytest_xcb.agents.common.builds import (
    Build,
    Login,
    require_subscription,
    require_supported,
)
from pytest_xcb.agents.common.environment import private_environment
from pytest_xcb.agents.common.options import check_endpoint
from pytest_xcb.agents.common.process import Supervisor
from pytest_xcb.agents.registry import ADAPTERS
from pytest_xcb.diagnostics import Diagnostic, XcbError
from pytest_xcb.diagnostics import providers as codes
from pytest_xcb.diagnostics.accounts import CONTROL_DEADLINE


@dataclass(frozen=True)
class CliTarget:
    """Which CLI to start, and as whom. One of `provider` and `account` is enough."""

    state: Path | None = None
    provider: str | None = None
    account: str | None = None
    endpoint: str | None = None
    executable: str | None = None
    timeout_ms: int = 60_000
    waiting: Callable[[], None] | None = None
    """Called once if the account is busy."""


@dataclass(frozen=True)
class CliSession:
    """A CLI whose account is leased and whose build and login have been probed."""

    provider: str
    supervisor: Supervisor
    build: Build
    login: Login | None
    """`None` with an endpoint, which is given no login."""

    @property
    def lease(self) -> leases.Lease:
        return self.supervisor.lease

    def require_usable(self) -> None:
        require_supported(self.provider, self.build)
        if self.login is not None:
            require_subscription(self.provider, self.login)


@contextmanager
def open_cli(
    target: CliTarget, purpose: str, *, submits: bool = False, task: str | None = None
) -> Iterator[CliSession]:
    """One run under the account's lease. The deadline starts once the lease is held."""
    provider = provider_of(target)
    endpoint = None if target.endpoint is None else check_endpoint(target.endpoint)
    account = leases.resolve_account(target.state, provider, target.account, endpoint)
    binary = find_binary(provider, target.executable)
    with leases.lease(
        target.state, account, purpose=purpose, task=task, submits=submits, waiting=target.waiting
    ) as lease:
        try:
            with private_environment(binary, endpoint) as environment:
                ADAPTERS[provider].prepare(environment, account)
                supervisor = Supervisor(environment, lease, None, time.monotonic() + target.timeout_ms / 1000)
                build = supervisor.build
                login = None if endpoint else ADAPTERS[provider].probe_login(supervisor)
                yield CliSession(provider, supervisor, build, login)
        except OSError as error:
            raise codes.CLI_UNUSABLE.error(provider, detail=error.strerror or "") from None
        except XcbError as error:
            raise XcbError(outside_a_role(error.diagnostic)) from None


def provider_of(target: CliTarget) -> str:
    if target.provider:
        return target.provider
    with reading(target.state) as database:
        return accounts.find_account(database, target.account or "").provider


def outside_a_role(diagnostic: Diagnostic) -> Diagnostic:
    """These commands have their own deadline, under another flag."""
    return CONTROL_DEADLINE.about() if diagnostic.code == codes.ROLE_DEADLINE.name else diagnostic
