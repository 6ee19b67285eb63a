"""One attempt, from the lock check to the verdict."""

import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from pytest_xcb.contracts.demonstration import demonstrate, variants_of
from pytest_xcb.contracts.lock import load_locked
from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.contracts.reference_reads import with_reference_reads
from pytest_xcb.contracts.suites import candidate_suite
from pytest_xcb.diagnostics import Diagnostic, XcbError
from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.diagnostics.judging import INTERRUPTED, REFERENCE_FAILED
from pytest_xcb.engine.blind import blind_trial
from pytest_xcb.engine.explanation import explain
from pytest_xcb.interrupts import interrupts_deferred
from pytest_xcb.project.catalog import REPORTS
from pytest_xcb.project.settings import ProjectSettings
from pytest_xcb.qualify.plan import SUPPLIED, PlannedAttempt, Setup, plan_attempt
from pytest_xcb.qualify.sessions import session_for
from pytest_xcb.qualify.supplied import check_supplied, masked_data, own_data
from pytest_xcb.receipts import Recorder, Withheld
from pytest_xcb.role_calls import RoleCallable, RoleCalls, Unstarted
from pytest_xcb.roles.prompts import Briefing
from pytest_xcb.roles.session import RoleSession
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Job, Suite, TimeLimits
from pytest_xcb.sandbox.git import head_commit, require_clean_commit
from pytest_xcb.vendors import VENDORS
from pytest_xcb.verdict import facts
from pytest_xcb.verdict.attempt import judge
from pytest_xcb.verdict.facts import ROLES, Attempt, AttemptFact, Role


@dataclass(frozen=True)
class AttemptContext:
    """What the attempts of one process share."""

    project: Path
    setup: Setup
    runner: Callable[[], Runner]
    """Called inside the attempt, so that a failed sandbox check is its setup error."""
    recorder: Recorder | None = None
    plugins: Mapping[str, RoleCallable] = field(default_factory=dict)
    outputs: Sequence[Path] = ()
    """What this run and earlier ones wrote: hidden from a provider, and no part of a clean commit."""
    is_retest: Callable[[LoadedContract], bool] = lambda contract: False
    settings: ProjectSettings | None = None
    notify: Callable[[str], None] = lambda text: None
    """Tells the user of a wait that no fact announces."""


class Pipeline:
    """Runs one attempt: the lock check, the demonstration, the roles, the trial and the verdict."""

    def __init__(
        self,
        context: AttemptContext,
        planned: PlannedAttempt,
        *,
        role_calls: RoleCalls | None = None,
        roles: Mapping[Role, RoleCallable] | None = None,
    ) -> None:
        self._context, self._entry = context, planned
        self._role_calls = role_calls or RoleCalls()
        self._roles = roles or dict.fromkeys(ROLES, self._role_calls.answer)
        self._session: RoleSession | None = None
        self._commit: str | None = None
        self._native = planned.arm.provider in VENDORS
        arm = planned.arm
        if arm != SUPPLIED and any(role != self._role_calls.answer for role in self._roles.values()):
            arm = msgspec.structs.replace(arm, evidence="plugin")
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        self.attempt = Attempt(planned.id, facts.Started(planned.contract, arm, planned.repeat, now))
        self._announced = False
        self.shown = ""
        """For the terminal only: why tests fail on the correct source."""

    def run(self) -> Attempt:
        """Every way out but `Unstarted` leaves a judged attempt in the receipts, an interruption too."""
        began = time.monotonic()
        try:
            stopped = self._steps()
        except Unstarted as error:
            if self._context.recorder:
                self._context.recorder.record(Withheld(error.diagnostic), self.attempt.id)
            raise
        except XcbError as error:
            stopped, self.shown = error.diagnostic, error.shown
        except BaseException as error:
            unforeseen = codes.INTERNAL_ERROR.about(detail=f"It raised {type(error).__name__}.")
            self._end(began, INTERRUPTED.about() if isinstance(error, KeyboardInterrupt) else unforeseen)
            raise
        self._end(began, stopped)
        return self.attempt

    def _end(self, began: float, stopped: Diagnostic | None) -> None:
        self._record(facts.Ended(round(time.monotonic() - began, 3), stopped))
        self._record(facts.Judged(judge(self.attempt)))

    def _steps(self) -> Diagnostic | None:
        contract = load_locked(self._context.project, self._entry.contract)
        contract = replace(contract, settings=self._context.settings)
        self.attempt.started = msgspec.structs.replace(
            self.attempt.started, retest=self._context.is_retest(contract)
        )
        runner = self._context.runner()
        observed = with_reference_reads(contract, runner)
        contract = observed or contract
        briefing = self._check_for_free(contract, runner)
        self._record(_inputs(contract, runner, self._commit))

        demonstration = demonstrate(contract, runner)
        self._record(demonstration.fact)
        demonstration.require_every_fault()
        if observed is None:  # Only now, since a demonstration that fails says more.
            detail = "They failed in the run that finds the data to hide, and passed in the others."
            raise REFERENCE_FAILED.error(*contract.reference_tests, detail=detail)

        self._record(facts.Opened())
        setup, shown = self._context.setup, demonstration.fact
        data = {} if briefing else own_data(contract, setup.candidate_data)
        files = (
            self._call_roles(briefing) if briefing else check_supplied(contract, setup.candidate or {}, data)
        )
        if files is not None:
            shareable = {name: contract.mask.in_code(text) for name, text in files.items()}
            self._record(facts.Proposed(shareable, masked_data(contract, data)))
            suite = replace(candidate_suite(contract, files, data), cold=shown.cold)
            variants = variants_of(contract, shown.disguise, shown.seed)
            suite = blind_trial(
                runner, suite, variants, lambda run: self._record(facts.Ran(run)), to_end=shown.ends_cleanly
            )
            self._measure_coverage(runner, suite)
            first = self.attempt.runs[0].result
            if first.ending != "complete" or any(case.failure for case in first.tests.values()):
                self.shown = str(explain(runner, suite, [first]))
        return self._drift() or self._contract_drift(contract)

    def _check_for_free(self, contract: LoadedContract, runner: Runner) -> Briefing | None:
        """All that can fail without spending anything."""
        context, arm = self._context, self._entry.arm
        if self._native:
            self._commit = require_clean_commit(context.project, [Path(REPORTS), *context.outputs])
        else:
            self._commit = head_commit(context.project)
        if arm == SUPPLIED:
            if context.setup.candidate_problem:
                raise XcbError(context.setup.candidate_problem)
            return None
        briefing = context.setup.briefing(contract, arm)
        self._session = session_for(
            arm, contract, context.setup, runner, context.plugins, context.outputs, context.notify
        )
        if reason := self._session.unavailable():
            raise Unstarted(reason)
        self._role_calls.use_session(self._session, self._record, context.setup.deadline_ms(contract.name))
        return briefing

    def _call_roles(self, briefing: Briefing) -> dict[str, str] | None:
        """The author's files, if its answer was accepted, whatever the reviewer then did."""
        answers: dict[Role, dict[str, Any]] = {}
        for role in ROLES:
            if drift := self._drift():
                raise XcbError(drift)
            reply = self._role_calls.call(self._roles[role], briefing.request(role, answers), briefing.bounds)
            if reply.rejection or reply.answer is None:
                break
            answers[role] = reply.answer
        return (
            {file["path"]: file["content"] for file in answers["author"]["files"]}
            if "author" in answers
            else None
        )

    def _measure_coverage(self, runner: Runner, suite: Suite) -> None:
        first = self.attempt.runs[0].result
        if first.ending != "complete":
            return
        overran = [
            t for t, case in first.tests.items() if case.failure and case.failure.kind in ("cpu", "wall")
        ]
        job = Job(limits=TimeLimits.ceiling(runner.limits, 3), skip=tuple(overran), measure="coverage")
        try:
            measured = runner.submit(suite, job).result().measured
            self._record(facts.Covered(msgspec.convert(measured, dict[str, facts.FileCoverage])))
        except msgspec.ValidationError:
            return  # Coverage is information; an attempt does not depend on it.

    def _drift(self) -> Diagnostic | None:
        if self._native and head_commit(self._context.project) != self._commit:
            return codes.COMMIT_DRIFTED.about()
        return self._session.drift() if self._session else None

    def _contract_drift(self, contract: LoadedContract) -> Diagnostic | None:
        try:
            unchanged = load_locked(contract.project, contract.name).digest == contract.digest
        except XcbError as error:
            return codes.CONTRACT_DRIFTED.about(*error.diagnostic.subjects)
        return None if unchanged else codes.CONTRACT_DRIFTED.about(contract.name)

    def _record(self, fact: AttemptFact) -> None:
        with interrupts_deferred():  # The verdict must come from exactly the facts in the receipts.
            if recorder := self._context.recorder:
                if not self._announced:
                    recorder.record(self.attempt.started, self.attempt.id)
                    self._announced = True
                recorder.record(fact, self.attempt.id)
            self.attempt.learn(fact)


def _inputs(contract: LoadedContract, runner: Runner, commit: str | None) -> facts.Inputs:
    return facts.Inputs(
        digest=contract.digest,
        sources=dict(contract.sources),
        requirements=contract.requirements,
        faults=tuple(facts.FaultInput(fault.id, fault.patch, fault.open) for fault in contract.faults),
        min_detection=contract.min_detection,
        observed_only=not contract.reference_tests,
        confinement=runner.confinement_with(contract.tree.settings.services),
        commit=commit,
    )


def qualify_supplied(
    project: Path,
    contract_name: str,
    files: Mapping[str, str],
    runner: Runner,
    recorder: Recorder | None = None,
    data: Mapping[str, bytes] | None = None,
) -> Attempt:
    """Judge test files as a new attempt, with no role."""
    context = AttemptContext(
        project,
        Setup(candidate=dict(files), candidate_data=dict(data or {})),
        lambda: runner,
        recorder,
        is_retest=lambda _: True,
    )
    return Pipeline(context, plan_attempt(uuid.uuid4().hex, contract_name, SUPPLIED)).run()
