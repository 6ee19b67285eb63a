"""Runs an attempt for a pytest item, and turns its verdict into the item's outcome."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import pytest

from pytest_xcb import api
from pytest_xcb.contracts.lock import load_locked
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.plugin.arms import plugin_providers
from pytest_xcb.plugin.errors import item_failures
from pytest_xcb.plugin.run_context import RunContext
from pytest_xcb.qualify.pipeline import AttemptContext, Pipeline
from pytest_xcb.qualify.plan import SUPPLIED, PlannedAttempt, Setup, plan_attempt
from pytest_xcb.qualify.supplied import check_names, read_candidate, read_data
from pytest_xcb.reporting.junit import properties
from pytest_xcb.reporting.ratio_gate import gate_decides
from pytest_xcb.role_calls import RoleCallable, RoleCalls, Unstarted
from pytest_xcb.verdict.facts import ROLES, Attempt

Candidate = str | os.PathLike[str] | Mapping[str, str]


@dataclass
class Qualifier:
    """The value of the `xcb_qualify` fixture."""

    item: pytest.Item
    context: RunContext
    contract: str
    role_calls: RoleCalls
    roles: Sequence[RoleCallable]
    calls: int = 0
    _shown: str = ""

    def __call__(self, candidate: Candidate | None = None) -> api.Qualification:
        plan = self.context.plan
        self.calls += 1
        arm = plan.arms[0] if candidate is None else SUPPLIED
        planned = plan_attempt(plan.run_id, self.contract, arm, self.calls, origin=self.item.nodeid)
        with item_failures():
            setup = plan.setup if candidate is None else self._setup_with(candidate)
            attempt = self._attempt(planned, setup)
        self.item.user_properties.extend(properties(attempt))
        return _public(attempt)

    def settle(self, planned: PlannedAttempt) -> None:
        """The body of a collected exercise."""
        with item_failures():
            attempt = self.context.ledger.kept(planned.id) or self._attempt(planned, self.context.plan.setup)
            self.item.user_properties.extend(properties(attempt))
            verdict = attempt.verdict
            assert verdict is not None
            if (problem := verdict.diagnostic) is None:
                return
            if self.item.config.option.xcb_fail_under is not None and gate_decides(
                verdict.setup_error, problem
            ):
                pytest.xfail(f"{problem.code}: {problem.message}")
            raise XcbError(problem).showing(self._shown)

    def _setup_with(self, candidate: Candidate) -> Setup:
        if isinstance(candidate, Mapping):
            files, data = check_names(candidate), {}
        else:
            files = read_candidate(Path(candidate), self.context.project, [self.contract])
            data = read_data(Path(candidate), files)
        setup = self.context.plan.setup
        return msgspec.structs.replace(setup, candidate=files, candidate_data=data, candidate_problem=None)

    def _attempt(self, planned: PlannedAttempt, setup: Setup) -> Attempt:
        context, plan = self.context, self.context.plan
        shared = AttemptContext(
            context.project,
            setup,
            context.runner,
            context.ledger,
            plugin_providers(context.config),
            outputs=list(map(Path, plan.outputs)),
            is_retest=lambda contract: contract.name in plan.tested or contract.digest in plan.tested,
            settings=context.settings,
            notify=context.notify,
        )
        if reason := context.ledger.admit(planned.id, planned.most_invocations):
            raise Unstarted(reason)
        pipeline = Pipeline(
            shared, planned, role_calls=self.role_calls, roles=dict(zip(ROLES, self.roles, strict=True))
        )
        attempt, self._shown = pipeline.run(), pipeline.shown
        return attempt


def public_contract(context: RunContext, name: str) -> api.Contract:
    with item_failures():
        contract = load_locked(context.project, name)
    return api.Contract(name, dict(contract.sources), contract.requirements, contract.min_detection)


def _public(attempt: Attempt) -> api.Qualification:
    verdict, arm = attempt.verdict, attempt.started.arm
    assert verdict is not None
    return api.Qualification(
        contract=attempt.started.contract,
        provider=arm.provider,
        evidence=arm.evidence,
        qualified=verdict.qualified,
        diagnostic=verdict.diagnostic,
        role_invocations=verdict.role_invocations,
        fault_opportunities=verdict.fault_opportunities,
        qualified_detections=verdict.qualified_detections,
        partial_observations=verdict.partial_observations,
        faults=tuple(api.FaultResult(fault.id, fault.outcome, fault.caught_by) for fault in verdict.faults),
    )
