"""Turns the flags and settings into a plan, refusing what cannot work before anything starts."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import pytest

from pytest_xcb.contracts.settings import contract_timeouts
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.diagnostics.contracts import CONTRACT_NOT_FOUND
from pytest_xcb.diagnostics.roles import CANDIDATE_MISSING
from pytest_xcb.ledger import new_run_id
from pytest_xcb.plugin import options
from pytest_xcb.plugin.arms import arms_of, evidence_of
from pytest_xcb.plugin.consent import require_consent
from pytest_xcb.project.catalog import contract_names
from pytest_xcb.qualify.history import Resumed, is_run, runs_in, tested_contracts
from pytest_xcb.qualify.plan import SUPPLIED, PlannedAttempt, Setup, interleave, shard
from pytest_xcb.qualify.supplied import read_candidate, read_data
from pytest_xcb.roles.prompts import UserPrompts
from pytest_xcb.runner.suite import DEFAULT_MODE, RunLimits
from pytest_xcb.vendors import VENDORS
from pytest_xcb.verdict.facts import Arm

_DEADLINE_WITH_TOOLS_MS = _WRITING_DEADLINE_MS = 300_000


class RunPlan(msgspec.Struct, frozen=True):
    """What a run is to do. The controller makes it, and sends it to each xdist worker."""

    run_id: str
    setup: Setup
    contracts: tuple[str, ...]
    arms: tuple[Arm, ...]
    planned_attempts: tuple[PlannedAttempt, ...]
    tested: tuple[str, ...]
    """The names or digests of the contracts that earlier runs attempted."""
    output: str | None
    outputs: tuple[str, ...]
    """What this run and earlier ones write outside `reports/`."""


def make_plan(config: pytest.Config, project: Path) -> tuple[RunPlan, Resumed | None]:
    option = config.option
    _require_one_kind_of_run(config)
    require_consent(config)
    run_id, setup = new_run_id(), _setup(config)
    contracts = _contracts(config, project)
    arms = arms_of(config, setup)
    output = path_of(config, option.xcb_output) if option.xcb_output else None
    resumed, planned_attempts = None, []
    if option.xcb_resume is not None:
        resumed = Resumed.read(project, path_of(config, option.xcb_resume), output)
        if "write" in resumed.run.planned.settings:
            raise codes.OPTIONS_INVALID.error("--xcb-resume", detail="Run `--xcb-write` again instead.")
        if ("scan" in resumed.run.planned.settings) != options.scans(option):
            raise codes.RESUME_MISMATCH.error(detail="A scan and an exercise are separate runs.")
        planned_attempts = resumed.planned_attempts
        contracts = _existing(project, [planned.contract for planned in planned_attempts])
    setup = msgspec.structs.replace(setup, **_candidate(config, project, contracts))
    if _setting(config, "timeout_ms") is None:
        setup = msgspec.structs.replace(setup, contract_timeouts_ms=contract_timeouts(project, contracts))
    if resumed:
        _require_resumable(config, setup, resumed)
    elif options.exercises(option):
        planned_attempts = interleave(run_id, contracts, arms, option.xcb_attempts or 1)
        index, _, count = (option.xcb_shard or "1/1").partition("/")
        planned_attempts = shard(planned_attempts, arms, int(index), int(count))
    tested = () if options.scans(option) else tuple(tested_contracts(project, output))
    outputs = tuple(map(str, _outputs(config, project, output, resumed)))
    plan = RunPlan(
        run_id,
        setup,
        contracts,
        arms,
        tuple(planned_attempts),
        tested,
        str(output) if output else None,
        outputs,
    )
    return plan, resumed


def _require_one_kind_of_run(config: pytest.Config) -> None:
    exercising, scanning = options.exercises(config.option), options.scans(config.option)
    if options.writes(config.option):
        _refuse_what_writing_cannot_use(config)
    if exercising and scanning:
        raise codes.OPTIONS_INVALID.error(detail="A scan and an exercise are separate runs.")
    if exercising and getattr(config.option, "dist", None) == "each":
        raise codes.OPTIONS_INVALID.error("--dist each", detail="An attempt is made once, by one worker.")
    typed = {str(word).partition("=")[0] for word in config.invocation_params.args}
    for applies, flags, kind in (
        (
            options.writes(config.option),
            {"--xcb-concern", "--xcb-invent", "--xcb-rounds"},
            "`--xcb-write PATH`",
        ),
        (exercising, {"--xcb-attempts"}, "an exercise, such as `--xcb-provider baseline`"),
        (
            (exercising or scanning) and not options.writes(config.option),
            {"--xcb-resume", "--xcb-shard"},
            "a scan or an exercise, such as `--xcb-provider baseline`",
        ),
        (
            scanning,
            {"--xcb-all-mutants", "--xcb-budget", "--xcb-confirm", "--xcb-mutant"},
            "a scan, such as `--xcb-mutate PATH`",
        ),
    ):
        if not applies and (idle := sorted(typed & flags)):
            raise codes.OPTIONS_INVALID.error(*idle, detail=f"It is for {kind}.")


def _refuse_what_writing_cannot_use(config: pytest.Config) -> None:
    for names, why in (
        ("candidate contract resume attempts shard", "It is for an exercise on contracts."),
        ("mutate since fail-under", "It is for a scan, which is a separate run."),
        ("author-tools", "An author with commands could generate the sealed faults itself."),
    ):
        for flag in (f"--xcb-{name}" for name in names.split()):
            if (value := config.getoption(flag)) is not None and value is not False:
                raise codes.OPTIONS_INVALID.error(flag, detail=f"Not with --xcb-write. {why}")


def _outputs(
    config: pytest.Config, project: Path, output: Path | None, resumed: Resumed | None
) -> list[Path]:
    found = [output, *filter(is_run, runs_in(output.parent))] if output else []
    if resumed:
        found.append(resumed.directory)
    junit = getattr(config.option, "xmlpath", None)
    if junit and path_of(config, junit).resolve().is_relative_to(project):
        found.append(path_of(config, junit))
    return found


def path_of(config: pytest.Config, text: str) -> Path:
    return Path(os.path.abspath(config.invocation_params.dir / os.path.expanduser(text)))


def _setting(config: pytest.Config, name: str) -> Any:
    """A positive number, or `None` where neither a flag nor a setting gives one."""
    try:
        value = getattr(config.option, f"xcb_{name}", None) or config.getini(f"xcb_{name}")
    except (TypeError, ValueError, pytest.UsageError):
        value = 0
    if value is not None and not 0 < value < 1e12:
        raise codes.OPTIONS_INVALID.error(f"xcb_{name}", detail="It must be a number above 0.")
    return value


def _given(config: pytest.Config, **settings: str) -> dict[str, Any]:
    return {field: value for field, name in settings.items() if (value := _setting(config, name)) is not None}


def _setup(config: pytest.Config) -> Setup:
    option = config.option
    names = ("jobs", "timeout_ms", "max_answer_bytes", "max_prompt_bytes", "max_tool_calls")
    numbers = _given(config, **{name: name for name in names})
    if options.writes(option):
        numbers.setdefault("timeout_ms", _WRITING_DEADLINE_MS)
    if option.xcb_author_tools:
        numbers["author_timeout_ms"] = numbers.get("timeout_ms", _DEADLINE_WITH_TOOLS_MS)
    limits = _given(
        config, cpu_seconds="test_cpu_seconds", wall_seconds="test_wall_seconds", memory_mb="memory_mb"
    )
    prompts = [UserPrompts.read(path_of(config, folder)) for folder in option.xcb_prompts or ()]
    return Setup(
        sandbox=option.xcb_sandbox or "auto",
        runner=option.xcb_runner or DEFAULT_MODE,
        limits=RunLimits(**limits),
        vm=option.xcb_vm,
        account=option.xcb_account,
        endpoint=option.xcb_endpoint,
        prompts={found.label: found for found in prompts},
        **local_paths(config),
        **numbers,
    )


def local_paths(config: pytest.Config) -> dict[str, Any]:
    """The fields of `Setup` that each machine works out for itself."""
    executables = {name: config.getini(f"xcb_{name}") for name in VENDORS}
    return {
        "state": config.option.xcb_state and str(path_of(config, config.option.xcb_state)),
        "executables": {
            name: str(config.rootpath / os.path.expanduser(path)) if os.sep in path else path
            for name, path in executables.items()
            if path
        },
    }


def _candidate(config: pytest.Config, project: Path, contracts: Sequence[str]) -> dict[str, Any]:
    """A mistyped path is a usage error. What is wrong with a candidate that exists belongs in a report."""
    if config.option.xcb_candidate is None:
        return {}
    text, *others = dict.fromkeys(config.option.xcb_candidate)
    if others:
        raise codes.OPTIONS_INVALID.error("--xcb-candidate", detail="Give it once: a file, or a folder.")
    if not text or not os.path.lexists(path := path_of(config, text)):
        raise CANDIDATE_MISSING.error(text)
    try:
        files = read_candidate(path, project, contracts)
        return {"candidate": files, "candidate_data": read_data(path, files)}
    except XcbError as error:
        return {"candidate_problem": error.diagnostic}


def _contracts(config: pytest.Config, project: Path) -> tuple[str, ...]:
    chosen = _existing(project, config.option.xcb_contract or contract_names(project))
    if not chosen and options.exercises(config.option):
        raise codes.NO_CONTRACTS.error()
    return chosen


def _existing(project: Path, names: Sequence[str]) -> tuple[str, ...]:
    known = contract_names(project)
    if unknown := sorted(set(names) - set(known)):
        detail = f"This project has: {', '.join(known[:20]) or 'none'}."
        raise CONTRACT_NOT_FOUND.error(*unknown, detail=detail)
    return tuple(name for name in known if name in names)


def _require_resumable(config: pytest.Config, setup: Setup, resumed: Resumed) -> None:
    """Receipts hold no endpoint and grant no consent, so those options must be given again."""

    def refuse(option: str) -> XcbError:
        return codes.RESUME_MISMATCH.error(option)

    earlier = [
        a.candidate for a in resumed.run.attempts.values() if a.started.arm == SUPPLIED and a.candidate
    ]
    for arm in {planned.arm for planned in resumed.remaining}:
        if arm.provider in VENDORS and not (config.option.xcb_execute or config.option.xcb_dry_run):
            raise refuse("--xcb-execute")
        if arm.provider in VENDORS and arm.evidence != evidence_of(arm.provider, setup):
            raise refuse("--xcb-endpoint")
        if arm.author_tools and not config.option.xcb_author_tools:
            raise refuse("--xcb-author-tools")
        if arm.prompts and arm.prompts not in setup.prompts:
            raise refuse("--xcb-prompts")
        if arm == SUPPLIED and (not setup.candidate or (earlier and setup.candidate not in earlier)):
            raise refuse("--xcb-candidate")
