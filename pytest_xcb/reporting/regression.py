"""What `xcb report --against` objects to."""

from collections.abc import Iterator, Sequence

from pytest_xcb.diagnostics import Diagnostic
from pytest_xcb.diagnostics import reports as codes
from pytest_xcb.reporting import wording
from pytest_xcb.reporting.comparison import compare, detection_ratio
from pytest_xcb.reporting.groups import arm_label, split_by
from pytest_xcb.reporting.model import AttemptEntry, Pair, Report

Contracts = dict[str, list[AttemptEntry]]

_REPEATABLE = ("baseline", "supplied")
"""No model is involved, so a loss on any one contract is real."""


def find_regressions(current: Report, earlier: Report) -> tuple[Diagnostic, ...]:
    """Raises if the two have nothing in common: a gate that compared nothing must not pass."""
    arms = list(_paired_arms(current, earlier))
    outcomes = {mutant.id: mutant for mutant in current.mutants}
    shared = [(outcomes[before.id], before) for before in earlier.mutants if before.id in outcomes]
    if not arms and not shared:
        raise codes.NOTHING_TO_COMPARE.error()
    found = [regression for now, before in arms for regression in _of_arm(now, before)]
    lost = [
        now
        for now, before in shared
        if before.outcome == "caught" and now.outcome != "caught" and now.in_ratio
    ]
    if lost:
        subjects = dict.fromkeys(f"{mutant.path}:{mutant.line} {mutant.id}" for mutant in lost)
        found.append(codes.REGRESSION.about(*subjects, detail="These mutants are no longer caught."))
    return tuple(found)


def _paired_arms(current: Report, earlier: Report) -> Iterator[tuple[Contracts, Contracts]]:
    ours, theirs = (split_by(report.attempts, lambda a: a.arm) for report in (current, earlier))
    pairs = [(arm, arm) for arm in ours if arm in theirs]
    if len(ours) == len(theirs) == 1:
        # One arm on each side: a new model or prompt against the one that it replaces.
        pairs = [(new, old) for new in ours for old in theirs if new.evidence == old.evidence]
    for new, old in pairs:
        now = split_by(ours[new], lambda a: a.contract)
        before = split_by((a for a in theirs[old] if not a.setup_error), lambda a: a.contract)
        if now.keys() & before.keys():
            yield now, before


def _of_arm(now: Contracts, before: Contracts) -> Iterator[Diagnostic]:
    arm = next(iter(now.values()))[0].arm
    label, shared = arm_label(arm), [name for name in before if name in now]
    pairs = [Pair(name, detection_ratio(before[name]), detection_ratio(now[name])) for name in shared]
    comparison = compare("the earlier run", "this run", pairs)
    falls = [
        _fall(pair, now[pair.contract], before[pair.contract]) for pair in pairs if pair.second < pair.first
    ]
    if arm.evidence in _REPEATABLE:
        falls += [loss for name in shared for loss in _lost_faults(name, now[name], before[name])]
        if falls:
            yield codes.REGRESSION.about(*falls, detail=f"{label} does worse than before.")
    elif comparison.difference > 0:
        beyond = (
            "more than chance explains" if comparison.conclusion == "first_better" else "perhaps by chance"
        )
        detail = f"{label} fell, {beyond}. The earlier run: {wording.comparison_figures(comparison)}."
        yield codes.REGRESSION.about(*falls, detail=detail)
    if gone := [name for name in before if name not in now and detection_ratio(before[name])]:
        yield codes.REGRESSION.about(
            *gone, detail=f"{label} qualified on these before, and has no attempt now."
        )


def _fall(pair: Pair, now: Sequence[AttemptEntry], before: Sequence[AttemptEntry]) -> str:
    locks = {attempt.contract_digest for attempt in (*now, *before)} - {None}
    changed = " (the contract changed)" if len(locks) > 1 else ""
    return f"{pair.contract}: from {wording.percent(pair.first)} to {wording.percent(pair.second)}{changed}"


def _lost_faults(name: str, now: Sequence[AttemptEntry], before: Sequence[AttemptEntry]) -> Iterator[str]:
    present = dict.fromkeys(fault.id for a in now for fault in (*a.faults, *a.open_faults))
    lost = _caught(before) - _caught(now)
    if names := [fault for fault in present if fault in lost]:
        yield f"{name}: no longer catches {wording.some(names)}"


def _caught(attempts: Sequence[AttemptEntry]) -> set[str]:
    return {fault.id for a in attempts for fault in (*a.faults, *a.open_faults) if fault.outcome == "caught"}
