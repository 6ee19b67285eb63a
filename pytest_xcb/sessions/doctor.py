"""`xcb doctor`: whether a run would work, found out without submitting a prompt."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import msgspec

from pytest_xcb.accounts import leases, presence, recovery
from pytest_xcb.agents.common.binary import find_binary
from pytest_xcb.agents.common.builds import Login
from pytest_xcb.agents.selftest.run import SelfTest, run_selftest
from pytest_xcb.diagnostics import Diagnostic, XcbError, printable
from pytest_xcb.diagnostics import providers as codes
from pytest_xcb.diagnostics.accounts import ACCOUNT_HELD, STATE_ON_NETWORK
from pytest_xcb.sandbox.launcher import select_sandbox
from pytest_xcb.sessions.cli_session import CliTarget, open_cli, outside_a_role
from pytest_xcb.vendors import VENDORS
from pytest_xcb.workspace.helpers import HelperCheck, check_helpers


class ProviderCheck(msgspec.Struct):
    """What was found of one vendor's CLI, as far as the checks got."""

    provider: str
    executable: str | None = None
    sha256: str | None = None
    build: str | None = None
    support: Literal["tested", "untested", "too_old"] | None = None
    login: Login | None = None
    """The kind of the usual login, as the CLI names it. No server was asked, and no account is attested."""
    diagnostic: Diagnostic | None = None


class SandboxCheck(msgspec.Struct, frozen=True):
    """The back end that passed its self-check, or why none did."""

    backend: str | None
    gaps: tuple[str, ...] = ()
    diagnostic: Diagnostic | None = None


class Checkup(msgspec.Struct, frozen=True):
    """The result of `xcb doctor`."""

    ok: bool
    providers: list[ProviderCheck]
    sandbox: SandboxCheck
    helpers: list[HelperCheck]
    held_runs: list[recovery.HeldRun]
    problems: list[Diagnostic]
    warnings: list[Diagnostic]


class SelfTests(msgspec.Struct, frozen=True):
    """The result of `xcb doctor --selftest`."""

    ok: bool
    selftests: list[SelfTest]
    problems: list[Diagnostic]


def selftest_installed(target: CliTarget, report: Callable[[SelfTest], None]) -> SelfTests:
    """Tests the CLI named, or each one that is installed. `report` gets each result as it is known."""
    names = [target.provider] if target.provider else list(VENDORS)
    results: list[SelfTest] = []
    problems: list[Diagnostic] = []
    missing: list[Diagnostic] = []
    for name in names:
        try:
            result = run_selftest(find_binary(name, target.executable), target.state, target.timeout_ms)
        except XcbError as error:
            found = error.diagnostic.code != codes.CLI_NOT_FOUND.name
            (problems if found else missing).append(outside_a_role(error.diagnostic))
            continue
        report(result)
        results.append(result)
        problems += filter(None, [result.problem()])
    problems = missing if len(missing) == len(names) else problems
    return SelfTests(not problems, results, problems)


def examine(target: CliTarget) -> Checkup:
    """With no provider named, all are checked, and it is enough that one is installed."""
    names = [target.provider] if target.provider else list(VENDORS)
    providers = [_check_provider(name, replace(target, provider=name)) for name in names]
    sandbox = _check_sandbox()
    held = [run for run in recovery.held_runs(target.state) if run.provider in names]
    counted = [check for check in providers if check.executable] or providers
    found = [*(check.diagnostic for check in counted), sandbox.diagnostic]
    problems = [problem for problem in found if problem and problem.code != ACCOUNT_HELD.name]
    problems += [ACCOUNT_HELD.about(run.account, run.id) for run in held]
    mount = presence.network_file_system(target.state)
    warnings = [STATE_ON_NETWORK.about(mount)] if mount else []
    return Checkup(not problems, providers, sandbox, check_helpers(), held, problems, warnings)


def _check_provider(provider: str, target: CliTarget) -> ProviderCheck:
    check = ProviderCheck(provider)
    try:
        binary = find_binary(provider, target.executable)
        check.executable, check.sha256 = printable(str(binary.path)), binary.digest()
        with open_cli(target, "doctor") as cli:
            build = cli.build
        check.build, check.login = build.version, cli.login
        check.support = "too_old" if build.too_old else "tested" if build.tested else "untested"
        cli.require_usable()
        check.diagnostic = leases.blocked(target.state, cli.lease.account)
    except XcbError as error:
        check.diagnostic = error.diagnostic
    except OSError as error:
        check.diagnostic = codes.CLI_UNUSABLE.about(provider, detail=error.strerror or "")
    return check


def _check_sandbox() -> SandboxCheck:
    try:
        sandbox = select_sandbox("auto")
    except XcbError as error:
        return SandboxCheck(None, diagnostic=error.diagnostic)
    return SandboxCheck(sandbox.backend, sandbox.gaps)
