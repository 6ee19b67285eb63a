"""Runs an attempt for a pytest item, and turns its verdict into the item's outcome."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import msgspec
import pytest

from pytest_xcb import api
from pytest_xcb.contracts.lock import load_locked
from pytest_xcb.diagnostics import Diagnostic, XcbError
from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.evidence.receipts import Withheld
from pytest_xcb.exercise.panel import Panel, RoleCallable
from pytest_xcb.exercise.pipeline import Bench, Pipeline, Unstarted
from pytest_xcb.exercise.plan import SUPPLIED, Entry, entry_for
from pytest_xcb.exercise.supplied import read_candidate
from pytest_xcb.plugin.planning import plugin_providers
from pytest_xcb.plugin.workplace import WORKPLACE, Workplace
from pytest_xcb.reporting.junit import properties
from pytest_xcb.verdict.facts import ROLES, Attempt, Verdict

ENTRY = pytest.StashKey[Entry]()


@dataclass
class Qualifier:
    """The value of the `xcb_qualify` fixture."""

    item: pytest.Item
    panel: Panel
    roles: Sequence[RoleCallable]
    calls: int = 0

    def __call__(
        self, candidate: str | os.PathLike[str] | Mapping[str, str] | None = None
    ) -> api.Qualification:
        workplace, name = _marked(self.item)
        self.calls += 1
        arm = workplace.plan.arms[0] if candidate is None else SUPPLIED
        entry = entry_for(workplace.plan.run_id, name, arm, self.calls, origin=self.item.nodeid)
        try:
            if candidate is not None and not isinstance(candidate, Mapping):
                candidate = read_candidate(Path(candidate))
        except XcbError as error:
            _fail(error.diagnostic)
        return _public(self.attempt(entry, candidate))

    def attempt(self, entry: Entry, candidate: Mapping[str, str] | None = None) -> Attempt:
        workplace = self.item.config.stash[WORKPLACE]
        plan, books = workplace.plan, workplace.books
        setup = (
            plan.setup
            if candidate is None
            else msgspec.structs.replace(plan.setup, candidate=dict(candidate))
        )
        output = Path(plan.output) if plan.output else None
        bench = Bench(
            workplace.project, setup, workplace.runner, books, plugin_providers(workplace.config), output
        )
        roles = dict(zip(ROLES, self.roles, strict=True))
        try:
            if reason := books.admit(entry.id, entry.most_invocations):
                raise Unstarted(reason)
            attempt = Pipeline(
                bench, entry, retest=entry.contract in plan.retests, panel=self.panel, roles=roles
            ).run()
        except Unstarted as error:
            books.record(Withheld(error.diagnostic), entry.id)
            _fail(error.diagnostic)
        except XcbError as error:
            _fail(error.diagnostic)
        self.item.user_properties.extend(properties(attempt))
        return attempt


def settle(item: pytest.Item, qualifier: Qualifier) -> None:
    """The body of a collected exercise."""
    entry = item.stash[ENTRY]
    verdict = item.config.stash[WORKPLACE].books.kept_verdict(entry.id) or qualifier.attempt(entry).verdict
    assert verdict is not None
    if verdict.passed or verdict.diagnostic is None:
        return
    if item.config.option.xcb_fail_under is not None and _gate_decides(verdict, verdict.diagnostic):
        pytest.xfail(f"{verdict.diagnostic.code}: {verdict.diagnostic.message}")
    _fail(verdict.diagnostic)


def _gate_decides(verdict: Verdict, diagnostic: Diagnostic) -> bool:
    return not verdict.setup_error and diagnostic.cause not in ("setup", "drift", "interrupted")


def public_contract(item: pytest.Item) -> api.Contract:
    workplace, name = _marked(item)
    try:
        contract = load_locked(workplace.project, name)
    except XcbError as error:
        _fail(error.diagnostic)
    return api.Contract(name, dict(contract.sources), contract.requirements, contract.min_detection)


def _marked(item: pytest.Item) -> tuple[Workplace, str]:
    marker = item.get_closest_marker("xcb")
    names = [*marker.args, *marker.kwargs.values()] if marker else []
    if len(names) != 1 or not isinstance(names[0], str):
        _fail(codes.MARKER_MISSING.about(item.nodeid))
    if WORKPLACE not in item.config.stash:
        _fail(codes.NO_CONTRACTS.about())
    return item.config.stash[WORKPLACE], names[0]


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


def _fail(diagnostic: Diagnostic) -> NoReturn:
    raise pytest.fail.Exception(str(diagnostic), pytrace=False) from None
