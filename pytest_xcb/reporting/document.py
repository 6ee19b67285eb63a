"""Turns what the receipts say into the shareable report."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import asdict, replace

from pytest_xcb.diagnostics.scans import SCAN_INTERRUPTED
from pytest_xcb.receipts import RunRecord
from pytest_xcb.reporting.caveats import cautions, limits
from pytest_xcb.reporting.comparison import compare_groups
from pytest_xcb.reporting.groups import arm_label, group_attempts, summarize
from pytest_xcb.reporting.model import (
    SCHEMA_VERSION,
    AttemptEntry,
    ControlsEntry,
    FaultEntry,
    MutantEntry,
    Outcomes,
    Report,
    RoleEntry,
    RunEntry,
    ScanEntry,
    UnstartedEntry,
    WritingEntry,
)
from pytest_xcb.reporting.scores import package_scores, sample_interval
from pytest_xcb.reporting.trend import trend_of
from pytest_xcb.reporting.writing import with_advice_for, writing_entries
from pytest_xcb.verdict.attempt import judge
from pytest_xcb.verdict.facts import Answered, Attempt, Role, Verdict
from pytest_xcb.verdict.results import Failure, RunResult
from pytest_xcb.verdict.rules import FaultVerdict
from pytest_xcb.verdict.scan import MutantJudged, Scan, ScannedMutant

_TOKEN_KINDS = ("input", "cached_input", "output", "reasoning")


def build_report(run: RunRecord) -> Report:
    run_id = run.planned.run_id
    unstarted = [
        UnstartedEntry(
            id=id, contract=plan.contract, repeat=plan.repeat, reason=run.withheld.get(id), **asdict(plan.arm)
        )
        for id, plan in run.expected.items()
        if id not in run.attempts
    ]
    mutants = [mutant_entry(run_id, mutant) for mutant in run.scan.mutants] if run.scan else []
    return assemble(
        runs=[_run_entry(run)],
        attempts=map(attempt_entry, run.attempts.values()),
        unstarted=unstarted,
        scans=[with_advice_for(run, _scan_entry(run_id, run.scan, mutants))] if run.scan else [],
        mutants=_mutant_entries(run),
        writing=writing_entries(run, _role_entry),
    )


def _mutant_entries(run: RunRecord) -> list[MutantEntry]:
    run_id = run.planned.run_id
    entries = [mutant_entry(run_id, mutant) for mutant in run.scan.mutants] if run.scan else []
    if not (writing := run.writing):
        return entries
    invented = (
        replace(mutant_entry(run_id, m), invented=True, in_ratio=False) for m in writing.invented_mutants
    )
    return [replace(entry, group=writing.groups.get(entry.id)) for entry in (*entries, *invented)]


def assemble(
    runs: Sequence[RunEntry],
    attempts: Iterable[AttemptEntry],
    unstarted: Iterable[UnstartedEntry],
    scans: Sequence[ScanEntry],
    mutants: Iterable[MutantEntry],
    writing: Sequence[WritingEntry] = (),
) -> Report:
    """Derive every figure. Entries are sorted, so the order in which workers finished leaves no trace."""
    ordered = sorted(attempts, key=lambda a: (a.contract, arm_label(a.arm), a.repeat, a.started_at, a.id))
    grouped = group_attempts(ordered)
    return Report(
        schema_version=SCHEMA_VERSION,
        summary=tuple(summarize(label, members) for label, members in grouped),
        attempts=tuple(ordered),
        mutants=tuple(sorted(mutants, key=lambda m: (m.run, m.path, m.line, m.column, m.id))),
        unstarted=tuple(sorted(unstarted, key=lambda u: (u.contract, arm_label(u.arm), u.repeat, u.id))),
        scans=tuple(scans),
        comparisons=compare_groups(grouped),
        cautions=tuple(cautions(runs, ordered, scans, writing)),
        limits=tuple(limits(ordered, scans, writing)),
        runs=tuple(runs),
        writing=tuple(writing),
        trend=trend_of(runs, ordered, scans),
    )


def verdict_of(attempt: Attempt) -> Verdict:
    """The verdict as first given; only a killed run leaves an attempt without one."""
    return attempt.verdict or judge(attempt)


def fault_results(attempt: Attempt) -> dict[str, RunResult]:
    """The first of each fault's two runs."""
    return {run.variant: run.result for run in reversed(attempt.runs) if run.purpose == "fault"}


def catching_failures(fault: FaultVerdict | FaultEntry, results: dict[str, RunResult]) -> dict[str, Failure]:
    """How each test that caught the fault failed."""
    tests = results[fault.id].tests if fault.id in results else {}
    return {test: failure for test in fault.caught_by if test in tests and (failure := tests[test].failure)}


def attempt_entry(attempt: Attempt) -> AttemptEntry:
    started, inputs, shown = attempt.started, attempt.inputs, attempt.demonstrated
    verdict, results = verdict_of(attempt), fault_results(attempt)
    drifted = verdict.diagnostic is not None and verdict.diagnostic.cause == "drift"
    seconds = attempt.ended.seconds if attempt.ended else sum(answer.seconds for answer in attempt.answers)
    return AttemptEntry(
        **asdict(started.arm),
        id=attempt.id,
        contract=started.contract,
        contract_digest=inputs.digest if inputs else None,
        commit=inputs.commit if inputs else None,
        min_detection=inputs.min_detection if inputs else 1.0,
        observed_only=inputs.observed_only if inputs else False,
        repeat=started.repeat,
        retest=started.retest,
        started_at=started.at,
        seconds=round(seconds, 3),
        qualified=verdict.qualified,
        passed=verdict.passed,
        setup_error=verdict.setup_error,
        diagnostic=verdict.diagnostic,
        role_invocations=verdict.role_invocations,
        fault_opportunities=verdict.fault_opportunities,
        qualified_detections=verdict.qualified_detections,
        partial_observations=verdict.partial_observations,
        faults=tuple(_fault_entry(fault, results) for fault in verdict.faults),
        open_faults=tuple(_fault_entry(fault, results) for fault in verdict.open_faults),
        newly_caught=() if drifted else tuple(f.id for f in verdict.open_faults if f.outcome == "caught"),
        sound_tests=len(verdict.soundness.sound),
        unsound_tests=verdict.soundness.unsound,
        ignored_tests=verdict.soundness.ignored,
        roles=tuple(_role_entry(launch.role, attempt.answers) for launch in attempt.launches),
        reviewer_approved=_approval(attempt),
        controls=ControlsEntry(len(shown.controls), shown.dropped_controls, shown.disguise)
        if shown
        else None,
        sandbox=inputs.confinement if inputs else None,
    )


def _fault_entry(fault: FaultVerdict, results: dict[str, RunResult]) -> FaultEntry:
    kinds = sorted({failure.kind for failure in catching_failures(fault, results).values()})
    return FaultEntry(fault.id, fault.outcome, fault.caught_by, tuple(kinds), fault.suspects, fault.reason)


def _role_entry(role: Role, answers: Sequence[Answered]) -> RoleEntry:
    answer = next((answer for answer in answers if answer.role == role), None)
    if answer is None:
        return RoleEntry(role)
    return RoleEntry(
        role=role,
        seconds=round(answer.seconds, 3),
        rejection=answer.rejection.code if answer.rejection else None,
        reported_tokens={kind: answer.tokens[kind] for kind in _TOKEN_KINDS if kind in answer.tokens},
        build=answer.build,
        build_tested=answer.build_tested,
        isolation=answer.isolation,
    )


def _approval(attempt: Attempt) -> bool | None:
    for answer in attempt.answers:
        if answer.role == "reviewer" and answer.answer and not answer.rejection:
            return answer.answer.get("approved") is True
    return None


def _run_entry(run: RunRecord) -> RunEntry:
    closed = run.closed
    texts = {name: value for name, value in run.planned.settings.items() if isinstance(value, str)}
    return RunEntry(
        id=run.planned.run_id,
        started_at=run.planned.at,
        seconds=round(closed.seconds, 3) if closed else None,
        ending="killed" if closed is None else "interrupted" if closed.interrupted else "complete",
        receipts=run.receipts,
        head=run.head,
        settings=run.planned.settings,
        commit=texts.get("commit"),
        committed_at=texts.get("committed_at"),
    )


def _scan_entry(run_id: str, scan: Scan, mutants: Sequence[MutantEntry]) -> ScanEntry:
    started, ended, interval = scan.started, scan.ended, None
    shard, shard_count = started.shard if started else (1, 1)
    unjudged = started.generated - len(mutants) if started and started.mode == "mutate" else 0
    if unjudged > 0 and ended and ended.cancelled is not None:
        interval = sample_interval(mutants, unjudged, ended.cancelled)
    return ScanEntry(
        run=run_id,
        mode=started.mode if started else None,
        ref=started.ref if started else None,
        generated=started.generated if started else 0,
        judged=len(scan.mutants),
        sampled=bool((ended and ended.sampled) or (started and len(scan.mutants) < started.generated)),
        outcomes=Outcomes(**Counter[str](mutant.outcome for mutant in scan.mutants)),
        newly_caught=sum(bool(mutant.newly_caught) for mutant in scan.mutants),
        no_longer_caught=sum(mutant.no_longer_caught and not mutant.accepted for mutant in scan.mutants),
        sound_tests=started.tests if started else 0,
        unsound_tests=started.unsound if started else {},
        new_tests=ended.new_tests if ended else (),
        findings=ended.findings if ended else (),
        note=ended.note if ended else "",
        diagnostic=ended.stopped if ended else SCAN_INTERRUPTED.about(),
        seconds=round(ended.seconds, 3) if ended else None,
        sandbox=started.confinement if started else None,
        confirmed=sum(mutant.confirmed for mutant in scan.mutants),
        outside_ratio=sum(not mutant.in_ratio for mutant in scan.mutants),
        accepted=sum(bool(mutant.accepted) for mutant in scan.mutants),
        arid=started.arid if started else 0,
        waivers=ended.waivers if ended else (),
        folder=started.folder if started else "",
        cached=sum(mutant.cached for mutant in mutants),
        interval=interval,
        packages=package_scores(mutants),
        shards=(shard,),
        shard_count=shard_count,
        selection=started.selection if started else "",
    )


def mutant_entry(run_id: str, mutant: MutantJudged) -> MutantEntry:
    return MutantEntry(
        **{name: getattr(mutant, name) for name in ScannedMutant.__struct_fields__},
        caught_by=mutant.caught_by,
        failure_kind=mutant.failure.kind if mutant.failure else None,
        reason=mutant.reason,
        reproduce=mutant.reproduce,
        newly_caught=mutant.newly_caught,
        no_longer_caught=mutant.no_longer_caught,
        at_import=mutant.at_import,
        run=run_id,
        confirmed=mutant.confirmed,
        in_ratio=mutant.in_ratio,
    )
