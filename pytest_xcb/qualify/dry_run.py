"""What a run would send and could spend. Nothing is started."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pytest_xcb.contracts.lock import load_locked
from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.qualify.plan import PlannedAttempt, Setup
from pytest_xcb.roles import budget
from pytest_xcb.verdict.facts import ROLES, Role

_PLACEHOLDERS: Mapping[Role, Mapping[str, Any]] = {
    "architect": {"plan": "<the architect's answer>"},
    "author": {"files": [{"path": "<file name>", "content": "<the author's answer>"}]},
}


def describe(
    project: Path, setup: Setup, planned_attempts: Sequence[PlannedAttempt], cap: int | None
) -> Iterator[str]:
    shown = set()
    costs: list[str] = []
    for planned in planned_attempts:
        if not planned.most_invocations or (planned.contract, planned.arm) in shown:
            continue
        shown.add((planned.contract, planned.arm))
        contract = load_locked(project, planned.contract)
        briefing, sent = setup.briefing(contract, planned.arm), 0
        for turn, role in enumerate(ROLES):
            request = briefing.request(role, {earlier: _PLACEHOLDERS[earlier] for earlier in ROLES[:turn]})
            sent += len((request.instructions + request.prompt).encode())
            title = f"{planned.contract}, {planned.name}, {role}"
            yield f"===== {title}: instructions =====\n{request.instructions}\n"
            yield f"===== {title}: prompt =====\n{request.prompt}"
        if planned.arm.evidence != "baseline":
            costs += _cost(contract, setup, planned, sent)
    yield from dict.fromkeys(costs)
    most = sum(planned.most_invocations for planned in planned_attempts)
    attempts = f"{len(planned_attempts)} attempt{'' if len(planned_attempts) == 1 else 's'}"
    most = most if cap is None else min(most, cap)
    yield f"Dry run: {attempts}, at most {most} role invocations. Nothing was started."


def _cost(
    contract: LoadedContract, setup: Setup, planned: PlannedAttempt, prompt_bytes: int
) -> Iterator[str]:
    deadline, suggested = setup.deadline_ms(contract.name), budget.suggested_timeout_ms(contract)
    plan, tests, review = (
        budget.target_answer_bytes(role, deadline, setup.max_answer_bytes) for role in ROLES
    )
    # The author reads the plan, and the reviewer reads the plan and the tests.
    sizes = prompt_bytes + 2 * plan + tests, plan + tests + review
    read, written = (max(round(size // budget.BYTES_PER_TOKEN, -2), 100) for size in sizes)
    besides = "thinking and tool calls" if planned.arm.author_tools else "thinking"
    yield (
        f"{contract.name}: {deadline / 1000:g} s for each role. An attempt reads about {read:,} tokens "
        f"and writes about {written:,}, not counting {besides}."
    )
    if deadline < suggested:
        yield (
            f"Warning: that deadline is probably too short for {contract.name}, and a late role still spends "
            f"quota. Pass --xcb-timeout-ms {suggested}."
        )
