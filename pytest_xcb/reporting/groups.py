"""Summary groups. Arms, evidence kinds and contracts with different bars are never pooled."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from math import fsum
from typing import TypeVar

from msgspec.structs import asdict

from pytest_xcb.reporting.model import AttemptEntry, Group, PassK, Share, Statistics
from pytest_xcb.reporting.statistics import clustered_interval, pass_power
from pytest_xcb.verdict.facts import Arm

Grouped = list[tuple[str, list[AttemptEntry]]]
_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)

_MAX_K = 10


def split_by(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    parts = defaultdict(list)
    for item in items:
        parts[key(item)].append(item)
    return dict(parts)


@lru_cache(maxsize=256)
def arm_label(arm: Arm) -> str:
    """For example `codex [native], model gpt-5, effort high`."""
    settings = {"model": arm.model, "effort": arm.effort, "prompts": arm.prompts}
    parts = [arm.provider if arm.provider == arm.evidence else f"{arm.provider} [{arm.evidence}]"]
    parts += [f"{name} {value}" for name, value in settings.items() if value is not None]
    return ", ".join([*parts, "author tools"] if arm.author_tools else parts)


def group_attempts(attempts: Iterable[AttemptEntry]) -> Grouped:
    """Each group's label and attempts, in the order of `summary`."""
    groups = split_by(attempts, lambda a: (a.arm, a.observed_only, 1 if a.observed_only else a.min_detection))
    return sorted(((_label(members[0]), members) for members in groups.values()), key=lambda group: group[0])


def _label(attempt: AttemptEntry) -> str:
    label = arm_label(attempt.arm)
    if attempt.observed_only:
        return f"{label}, observed only"
    return f"{label}, min_detection {attempt.min_detection}" if attempt.min_detection < 1 else label


def summarize(label: str, attempts: Sequence[AttemptEntry]) -> Group:
    tokens = Counter[str]()
    for attempt in attempts:
        for role in attempt.roles:
            if role.reported_tokens:
                tokens.update(role.reported_tokens)
    first = attempts[0]
    return Group(
        **asdict(first.arm),
        label=label,
        min_detection=first.min_detection,
        observed_only=first.observed_only,
        contracts=len({attempt.contract for attempt in attempts}),
        attempts=len(attempts),
        qualified_attempts=sum(attempt.qualified for attempt in attempts),
        setup_errors=sum(attempt.setup_error for attempt in attempts),
        role_invocations=sum(attempt.role_invocations for attempt in attempts),
        fault_opportunities=sum(attempt.fault_opportunities for attempt in attempts),
        qualified_detections=sum(attempt.qualified_detections for attempt in attempts),
        partial_observations=sum(attempt.partial_observations for attempt in attempts),
        newly_caught=sum(len(attempt.newly_caught) for attempt in attempts),
        seconds=round(fsum(attempt.seconds for attempt in attempts), 3),
        reported_tokens=dict(tokens),
        statistics=_statistics(attempts),
    )


def _statistics(attempts: Sequence[AttemptEntry]) -> Statistics:
    counted = [attempt for attempt in attempts if attempt.fault_opportunities]
    hosted = [a for a in counted if not (a.diagnostic and a.diagnostic.cause == "host")]
    causes = Counter("setup" if a.setup_error else a.diagnostic.cause for a in attempts if a.diagnostic)
    return Statistics(
        detection=_share(counted, lambda a: a.qualified_detections),
        without_host_errors=_share(hosted, lambda a: a.qualified_detections),
        caught_by_sound_tests=_share(counted, lambda a: a.qualified_detections + a.partial_observations),
        failures=dict(sorted(causes.items(), key=lambda item: (-item[1], item[0]))),
        pass_k=_pass_k(counted),
    )


def _share(attempts: Sequence[AttemptEntry], hits: Callable[[AttemptEntry], int]) -> Share:
    # By name: two versions of one contract are no more independent than two attempts on it.
    sizes = Counter[str]()
    for attempt in attempts:
        sizes[attempt.contract] += attempt.fault_opportunities
    count, total = sum(map(hits, attempts)), sizes.total()
    if not total:
        return Share(0, 0, None, None)
    return Share(
        count, total, round(count / total, 4), clustered_interval(count / total, list(sizes.values()))
    )


def _pass_k(attempts: Sequence[AttemptEntry]) -> tuple[PassK, ...]:
    repeats = [
        (sum(attempt.qualified for attempt in members), len(members))
        for members in split_by(attempts, lambda a: (a.contract, a.contract_digest)).values()
    ]
    found = []
    for k in range(1, _MAX_K + 1):
        if chances := [pass_power(qualified, made, k) for qualified, made in repeats if made >= k]:
            found.append(PassK(k, round(fsum(chances) / len(chances), 4), len(chances)))
    return tuple(found)
