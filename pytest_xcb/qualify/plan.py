"""What a run will attempt. It is plain data, so that a worker on another machine can be sent all of it."""

import hashlib
from collections.abc import Sequence

import msgspec

from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.diagnostics import Diagnostic
from pytest_xcb.roles.prompts import Briefing, UserPrompts
from pytest_xcb.runner.suite import DEFAULT_MODE, Mode, RunLimits
from pytest_xcb.sandbox.policy import SandboxChoice
from pytest_xcb.verdict.facts import ROLES, Arm

SUPPLIED = Arm("supplied", "supplied")


class Setup(msgspec.Struct, frozen=True):
    """The settings that all the attempts of a run share."""

    sandbox: SandboxChoice = "auto"
    runner: Mode = DEFAULT_MODE
    jobs: int | None = None
    limits: RunLimits = RunLimits()
    timeout_ms: int = 60_000
    contract_timeouts_ms: dict[str, int] = msgspec.field(default_factory=dict)
    """The contracts whose own deadline replaces `timeout_ms`: none, where a flag or setting gave that."""
    author_timeout_ms: int | None = None
    """The least deadline of an author with tools."""
    max_answer_bytes: int = 32 * 1024
    max_prompt_bytes: int = 200_000
    max_tool_calls: int = 20
    vm: str | None = None
    account: str | None = None
    endpoint: str | None = None
    state: str | None = None
    executables: dict[str, str] = msgspec.field(default_factory=dict)
    prompts: dict[str, UserPrompts] = msgspec.field(default_factory=dict)
    candidate: dict[str, str] | None = None
    candidate_data: dict[str, bytes] = msgspec.field(default_factory=dict)
    candidate_problem: Diagnostic | None = None
    """Why the supplied candidate could not be read. Its attempts report this."""

    def deadline_ms(self, contract: str, *, with_tools: bool = False) -> int:
        usual = self.contract_timeouts_ms.get(contract, self.timeout_ms)
        return max(usual, self.author_timeout_ms or 0) if with_tools else usual

    def briefing(self, contract: LoadedContract, arm: Arm) -> Briefing:
        prompts = self.prompts.get(arm.prompts or "")
        briefing = Briefing(
            contract,
            arm,
            prompts,
            self.max_answer_bytes,
            self.max_tool_calls,
            self.deadline_ms(contract.name),
        )
        briefing.require_fit(self.max_prompt_bytes)
        return briefing

    def shareable(self) -> dict[str, object]:
        private = ("account", "endpoint", "state", "executables", "prompts", "candidate")
        return {key: value for key, value in msgspec.to_builtins(self).items() if not key.startswith(private)}


class PlannedAttempt(msgspec.Struct, frozen=True):
    """One attempt to make."""

    id: str
    contract: str
    arm: Arm
    repeat: int

    @property
    def most_invocations(self) -> int:
        return 0 if self.arm.evidence == "supplied" else len(ROLES)

    @property
    def name(self) -> str:
        arm = self.arm
        parts = [arm.provider, arm.model, arm.effort, arm.prompts, "tools" if arm.author_tools else None]
        return "-".join(filter(None, parts)) + (f"#{self.repeat}" if self.repeat > 1 else "")


def plan_attempt(run_id: str, contract: str, arm: Arm, repeat: int = 1, origin: str = "") -> PlannedAttempt:
    key = msgspec.json.encode([run_id, contract, arm, repeat, origin])
    return PlannedAttempt(hashlib.sha256(key).hexdigest()[:16], contract, arm, repeat)


def interleave(
    run_id: str, contracts: Sequence[str], arms: Sequence[Arm], repeats: int
) -> list[PlannedAttempt]:
    """Arms take turns, so that an outage or an early stop falls on all of them alike."""
    return [
        plan_attempt(run_id, contract, arm, repeat)
        for repeat in range(1, repeats + 1)
        for contract in contracts
        for arm in arms
    ]


def shard(
    planned_attempts: Sequence[PlannedAttempt], arms: Sequence[Arm], number: int, count: int
) -> list[PlannedAttempt]:
    """Dealt out arm by arm, so that no arm is left to one machine."""
    dealt = set(sorted(planned_attempts, key=lambda planned: arms.index(planned.arm))[number - 1 :: count])
    return [planned for planned in planned_attempts if planned in dealt]
