"""Finds who answers an arm's roles."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from pytest_xcb.agents.common.options import NativeOptions
from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.contracts.staging import candidate_files, hidden_paths
from pytest_xcb.contracts.suites import candidate_suite
from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.masking import MASK
from pytest_xcb.project.secret_values import replace_all, scrambled, with_secrets_replaced
from pytest_xcb.qualify.plan import Setup
from pytest_xcb.role_calls import PluginSession, RoleCallable
from pytest_xcb.roles.session import Probe, RoleSession
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Job, Suite, TimeLimit, TimeLimits
from pytest_xcb.vendors import VENDORS
from pytest_xcb.verdict.facts import Arm
from pytest_xcb.verdict.results import RunResult


def session_for(
    arm: Arm,
    contract: LoadedContract,
    setup: Setup,
    runner: Runner,
    plugins: Mapping[str, RoleCallable],
    runs: Sequence[Path],
    notify: Callable[[str], None],
) -> RoleSession:
    def options() -> NativeOptions:
        return replace(
            native_options(arm, setup, contract.project, [*hidden_paths(contract), runner.folder, *runs]),
            timeout_ms=timeout_ms,
            author_files=_author_files(contract) if arm.author_tools else None,
            author_pythonpath=contract.pythonpath,
            author_timeout_ms=setup.deadline_ms(contract.name, with_tools=arm.author_tools),
        )

    timeout_ms = setup.deadline_ms(contract.name)
    return open_session(
        arm, plugins, timeout_ms, probe_on(partial(candidate_suite, contract), runner), options, notify
    )


def open_session(
    arm: Arm,
    plugins: Mapping[str, RoleCallable],
    timeout_ms: int,
    probe: Probe,
    native: Callable[[], NativeOptions],
    notify: Callable[[str], None] = lambda text: None,
) -> RoleSession:
    """The baseline takes the `probe`, and a vendor's CLI the `native` options."""
    if arm.provider == "baseline":
        from pytest_xcb.baseline import BaselineSession

        return BaselineSession(probe)
    if arm.provider in plugins:
        return PluginSession(plugins[arm.provider], timeout_ms)
    if arm.provider not in VENDORS:
        raise codes.OPTIONS_INVALID.error(arm.provider, detail="This process has no provider of that name.")
    from pytest_xcb.agents.selftest.run import selftested_session

    return selftested_session(arm.provider, native(), notify)


def native_options(arm: Arm, setup: Setup, project: Path, hidden: Sequence[Path]) -> NativeOptions:
    return NativeOptions(
        project=project,
        hidden=tuple(hidden),
        sandbox=setup.sandbox,
        executable=setup.executables.get(arm.provider),
        model=arm.model,
        effort=arm.effort,
        account=setup.account,
        endpoint=setup.endpoint,
        state=Path(setup.state) if setup.state else None,
        timeout_ms=setup.timeout_ms,
        max_answer_bytes=setup.max_answer_bytes,
        max_tool_calls=setup.max_tool_calls,
        vm=setup.vm,
    )


def probe_on(suite_of: Callable[[Mapping[str, str]], Suite], runner: Runner) -> Probe:
    def probe(
        files: Mapping[str, str], *, seed: int = 0, cpu_seconds: float = 1.0, other_secrets: bool = False
    ) -> RunResult:
        time_limits = TimeLimits(
            TimeLimits.ceiling(runner.limits).collection, TimeLimit(cpu_seconds, 2 * cpu_seconds)
        )
        job = Job(seed=seed, limits=time_limits, keep_properties=True)
        suite = suite_of(files)
        return runner.run(_with_other_credentials(suite) if other_secrets else suite, [job])[0]

    return probe


def _with_other_credentials(suite: Suite) -> Suite:
    secrets = [
        secret for secret in suite.secrets if secret.is_credential and secret.origin not in suite.sources
    ]
    others = {secret.value: scrambled(secret.value) for secret in secrets}
    access = suite.surroundings.access
    access = replace(access, variables=tuple((name, replace_all(v, others)) for name, v in access.variables))
    return replace(
        suite,
        files=with_secrets_replaced(suite.files, secrets, others),
        surroundings=replace(suite.surroundings, access=access),
        secrets=(*suite.secrets, *(replace(secret, value=others[secret.value]) for secret in secrets)),
    )


def _author_files(contract: LoadedContract) -> dict[str, bytes]:
    """A model reads these, so the ignored files that the code needs have lost their secrets."""
    secrets = [secret for secret in contract.tree.secrets if secret.origin not in contract.sources]
    return with_secrets_replaced(candidate_files(contract), secrets, {s.value: MASK for s in secrets})
