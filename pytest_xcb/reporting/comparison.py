"""Paired comparisons of groups on the locked contracts that they share."""

from collections.abc import Sequence
from itertools import combinations
from math import fsum
from typing import Literal

from pytest_xcb.reporting.groups import Grouped, split_by
from pytest_xcb.reporting.model import AttemptEntry, Comparison, Pair
from pytest_xcb.reporting.statistics import paired_interval, sign_test

_ALIKE_WITHIN = 0.1
_LEVEL = 0.05


def compare_groups(grouped: Grouped) -> tuple[Comparison, ...]:
    if len(grouped) < 2:
        return ()
    ratios = [(label, _ratios_by_lock(attempts)) for label, attempts in grouped]
    found = []
    for (first, ours), (second, theirs) in combinations(ratios, 2):
        # One pair for each name, so that a contract does not gain weight by having several versions.
        shared = split_by((lock for lock in ours if lock in theirs), lambda lock: lock[0])
        pairs = [
            Pair(name, _mean([ours[lock] for lock in locks]), _mean([theirs[lock] for lock in locks]))
            for name, locks in shared.items()
        ]
        if fsum(pair.first - pair.second for pair in pairs) < 0:
            found.append(compare(second, first, [Pair(p.contract, p.second, p.first) for p in pairs]))
        elif pairs:
            found.append(compare(first, second, pairs))
    return tuple(found)


def compare(first: str, second: str, pairs: Sequence[Pair]) -> Comparison:
    differences = [pair.first - pair.second for pair in pairs]
    wins, losses = sum(d > 0 for d in differences), sum(d < 0 for d in differences)
    interval, p_value = paired_interval(differences), sign_test(wins, losses)
    return Comparison(
        first=first,
        second=second,
        conclusion=_conclusion(interval, wins > losses and p_value < _LEVEL),
        difference=_mean(differences),
        interval=interval,
        wins=wins,
        losses=losses,
        sign_test_p=round(p_value, 6),
        pairs=tuple(pairs),
    )


def detection_ratio(attempts: Sequence[AttemptEntry]) -> float:
    total = sum(attempt.fault_opportunities for attempt in attempts)
    return sum(attempt.qualified_detections for attempt in attempts) / total if total else 0.0


def _ratios_by_lock(attempts: Sequence[AttemptEntry]) -> dict[tuple[str, str | None], float]:
    locks = split_by(
        (a for a in attempts if a.fault_opportunities), lambda a: (a.contract, a.contract_digest)
    )
    return {lock: detection_ratio(members) for lock, members in locks.items()}


def _mean(values: Sequence[float]) -> float:
    return round(fsum(values) / len(values), 4)


def _conclusion(
    interval: tuple[float, float] | None, wins_more_often: bool
) -> Literal["first_better", "alike", "too_few_to_tell"]:
    """A winner needs the sign test and the interval to agree."""
    if interval is None:
        return "too_few_to_tell"
    low, high = interval
    if wins_more_often and low > 0:
        return "first_better"
    return "alike" if max(-low, high) <= _ALIKE_WITHIN else "too_few_to_tell"
