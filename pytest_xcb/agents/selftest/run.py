"""Runs the checks on one executable, and records a pass for its hash."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

import msgspec

from pytest_xcb.accounts import leases, state_folder
from pytest_xcb.agents.common import passes
from pytest_xcb.agents.common.binary import Binary, find_binary
from pytest_xcb.agents.common.builds import Build, require_supported
from pytest_xcb.agents.common.environment import private_environment
from pytest_xcb.agents.common.options import NativeOptions
from pytest_xcb.agents.common.process import Supervisor
from pytest_xcb.agents.registry import ADAPTERS
from pytest_xcb.agents.selftest.checks import CHECKS, BuildCheck
from pytest_xcb.agents.session import NativeSession
from pytest_xcb.agents.standin.server import StandIn
from pytest_xcb.diagnostics import Diagnostic, XcbError, printable
from pytest_xcb.diagnostics import providers as codes
from pytest_xcb.sandbox.launcher import select_sandbox
from pytest_xcb.sandbox.policy import SandboxChoice
from pytest_xcb.vendors import VENDORS

_NO_SERVER = "http://127.0.0.1:9"
"""Never contacted. An endpoint is what gives the version probe no login."""


class CheckResult(msgspec.Struct, frozen=True):
    """How one check ended."""

    name: str
    outcome: Literal["passed", "failed", "not_run"]
    detail: str = ""


class SelfTest(msgspec.Struct, frozen=True):
    """The self-test of one executable."""

    provider: str
    executable: str
    sha256: str
    build: str
    checks: list[CheckResult]

    def problem(self, *, with_tools: bool = True) -> Diagnostic | None:
        """The first check that it did not pass, among those that matter to a use with or without tools."""
        for check, result in zip(CHECKS, self.checks, strict=True):
            if result.outcome != "passed" and (with_tools or not check.with_tools):
                tested = ", ".join(VENDORS[self.provider].tested_builds)
                detail = f"Not shown: {result.name}. {result.detail}\nTested builds: {tested}."
                return codes.SELFTEST_FAILED.about(f"{self.provider} {self.build}", detail=detail)
        return None


_results: dict[tuple[Path, str, str], SelfTest] = {}
"""Of this process. Without them each attempt of a run would repeat a self-test that did not pass."""


def run_selftest(binary: Binary, state: Path | None, timeout_ms: int = 60_000) -> SelfTest:
    """Raises `XcbError` for a CLI that is unusable or too old. `timeout_ms` is for each role."""
    digest, build = _digest(binary), _probe_build(binary, timeout_ms)
    require_supported(binary.provider, build)
    results: list[CheckResult] = []
    with tempfile.TemporaryDirectory(prefix="xcb-selftest-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        options = NativeOptions(
            folder / "project",
            sandbox=_best_sandbox(),
            executable=str(binary.path),
            state=folder / "state",
            timeout_ms=timeout_ms,
        )
        # In the throwaway store only. It opens the command tools, and keeps the exercise from self-testing.
        passes.record_pass(options.state, digest, build.version)
        for check in CHECKS:
            if all(result.outcome == "passed" for result in results):
                results.append(_run_check(check, binary.provider, options))
            else:
                results.append(CheckResult(check.name, "not_run"))
    if _digest(binary) != digest:
        raise codes.EXECUTABLE_DRIFTED.error(binary.provider)
    outcomes = {result.outcome for result in results}
    if outcomes == {"passed"}:
        passes.record_pass(state, digest, build.version)
    elif "failed" in outcomes:
        passes.record_failure(state, digest)
    return SelfTest(binary.provider, printable(str(binary.path)), digest, build.version, results)


def selftest_if_unknown(
    binary: Binary, state: Path | None, timeout_ms: int, notify: Callable[[str], None]
) -> SelfTest | None:
    """`None` for a tested build, and for one that is too old or did not tell its version."""
    try:
        digest, build = _digest(binary), _probe_build(binary, timeout_ms)
        if build.too_old or passes.is_tested(state, binary, build.version):
            return None
    except (XcbError, OSError):
        return None
    key = state_folder(state), digest, build.version
    if key not in _results:
        notify(f"Self-testing {binary.provider} {build.version}, an untested build. It spends no quota.")
        _results[key] = run_selftest(binary, state)
    return _results[key]


def selftested_session(provider: str, options: NativeOptions, notify: Callable[[str], None]) -> NativeSession:
    """A session that spends nothing on a build that has not shown what its roles rely on."""
    session = NativeSession(provider, options)
    binary = find_binary(provider, options.executable, options.project)
    result = selftest_if_unknown(binary, options.state, options.timeout_ms, notify)
    if result is None:
        session.require_tested_build()  # A probe that failed here may well succeed for the first role.
    elif problem := result.problem(with_tools=options.author_files is not None):
        raise XcbError(problem)
    return session


def _run_check(check: BuildCheck, provider: str, options: NativeOptions) -> CheckResult:
    if check.with_tools and options.sandbox == "none":
        return CheckResult(check.name, "not_run", "This machine has no sandbox for commands.")
    try:
        with StandIn() as server:
            problem = check.run(provider, replace(options, endpoint=server.url), server)
    except XcbError as error:
        problem = f"It ended with {error.diagnostic.code}."
    except OSError as error:
        problem = f"It could not be run: {error.strerror}."
    return CheckResult(check.name, "failed" if problem else "passed", problem or "")


def _best_sandbox() -> SandboxChoice:
    """Only our own fixed test runs in the exercise, so that can do without one."""
    try:
        select_sandbox("auto")
    except XcbError:
        return "none"
    return "auto"


def _digest(binary: Binary) -> str:
    try:
        return binary.digest()
    except OSError as error:
        raise codes.CLI_UNUSABLE.error(binary.provider, detail=error.strerror or "") from None


def _probe_build(binary: Binary, timeout_ms: int) -> Build:
    """With a throwaway store, so that it neither waits for the user's account nor shows in its history."""
    try:
        with private_environment(binary, _NO_SERVER) as environment:
            state = environment.root / "state"
            account = leases.resolve_account(state, binary.provider, None, _NO_SERVER)
            ADAPTERS[binary.provider].prepare(environment, account)
            with leases.lease(state, account, purpose="selftest", submits=False) as lease:
                return Supervisor(environment, lease, None, time.monotonic() + timeout_ms / 1000).build
    except OSError as error:
        raise codes.CLI_UNUSABLE.error(binary.provider, detail=error.strerror or "") from None
