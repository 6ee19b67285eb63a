"""Ranks cases by new behaviour per byte, so that the list can be cut anywhere to fit the answer."""

import heapq
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping

from pytest_xcb.baseline.cases import Case, Seen, Step, Target

_MOST_A_TARGET = 200
"""Every test costs time on every fault."""
_WORTH_AGAIN = (1.0, 0.25, 0.1, 0.0)
"""What a trait is worth when it has been shown 0, 1, 2 and 3 times."""
_WEIGHTS = {
    "example": 30.0,
    "arc": 20.0,
    "margin": 10.0,
    "path": 4.0,
    "repeat": 2.0,
    "refusal": 4.0,
    "boundary": 2.0,
    "margins": 1.5,
    "move": 4.0,
    "chain": 1.5,
    "succession": 0.7,
    "effort": 1.0,
    "result": 0.6,
    "shape": 0.5,
    "input": 0.3,
}


def behaviours(case: Case, seen: Seen) -> Iterator[tuple[str, Hashable]]:
    """The ways in which a case moved through the code."""
    history: list[Hashable] = []
    for step, outcome in zip(case.steps, seen.outcomes, strict=False):
        path = step.operation, outcome.arcs, outcome.error
        yield from (("arc", (case.target, arc)) for arc in outcome.arcs)
        yield from (("margin", (case.target, margin)) for margin in outcome.margins)
        yield from (("repeat", (case.target, repeat)) for repeat in outcome.repeats)
        yield "path", path
        if not outcome.error:
            yield "margins", (path, outcome.margins)
        if not case.target.members or step.operation.binds:
            continue
        # A wrong change of state shows only in a later step, and often only after another change.
        yield "move", (path, outcome.moves)
        yield from (("succession", (earlier, path)) for earlier in history[-3:])
        yield "chain", (*history[-2:], path)
        if outcome.moves or step.operation.statement:
            history.append((path, outcome.moves))


def _traits(case: Case, seen: Seen) -> Iterator[tuple[str, Hashable]]:
    steps = zip(case.steps, seen.outcomes, strict=False)
    if not any(outcome.error or (outcome.value and not step.operation.statement) for step, outcome in steps):
        return  # Its test would assert nothing.
    if case.origin == "example":
        yield "example", case.code
    if any(outcome.accidental for outcome in seen.outcomes):
        # An error that the code does not raise itself is seldom intended, so one of each will do.
        yield from (("result", (case.target, each.error)) for each in seen.outcomes if each.accidental)
        yield from (
            ("arc", (case.target, arc)) for each in seen.outcomes if not each.error for arc in each.arcs
        )
        return
    yield from behaviours(case, seen)
    for step, outcome in zip(case.steps, seen.outcomes, strict=False):
        if outcome.error and case.origin == "wrong_type":
            yield "refusal", step
        elif outcome.error:
            yield "shape", (step.operation, outcome.effort, _shape(step))
        if not outcome.error and case.origin != "wrong_type":
            yield "effort", (step.operation, outcome.effort)
            yield "result", (step.operation, outcome.value)
            yield "input", step
    yield from (("result", (case.target, value)) for _, _, value in seen.changed)
    if case.origin == "boundary" and not case.target.members:
        yield "input" if seen.outcomes[0].error else "boundary", case.code


def _shape(step: Step) -> str:
    """The arguments with each run of letters or of digits cut to one, so that refusals differ in form."""
    return re.sub(r"[0-9]+", "0", re.sub(r"[A-Za-z]+", "a", " ".join(step.passed.values())))


def rank(found: Mapping[Case, Seen], room: int) -> list[Case]:
    """The most telling cases first, until their text would fill `room` bytes."""
    cases = list(found)
    numbers: dict[tuple[str, Hashable], int] = {}
    traits = [
        sorted({numbers.setdefault(each, len(numbers)) for each in _traits(*item)}) for item in found.items()
    ]
    weights = [_WEIGHTS[sort] for sort, _ in numbers]
    shown = [0] * len(weights)
    sizes = [_size(*item) for item in found.items()]

    def priority(index: int) -> tuple[float, int]:
        gain = sum(weights[trait] * _WORTH_AGAIN[shown[trait]] for trait in traits[index])
        return -gain / (sizes[index] + 60), index

    queue = sorted(map(priority, range(len(cases))))
    taken: Counter[Target] = Counter()
    ranking = []
    while queue and room > 0:
        index = heapq.heappop(queue)[1]
        current = priority(index)
        if not current[0] or taken[cases[index].target] >= _MOST_A_TARGET:
            continue
        if queue and current > queue[0]:  # A gain can only fall, so only the best is recomputed.
            heapq.heappush(queue, current)
            continue
        ranking.append(cases[index])
        taken[cases[index].target] += 1
        room -= sizes[index]
        for trait in traits[index]:
            shown[trait] = min(shown[trait] + 1, len(_WORTH_AGAIN) - 1)
    return ranking


def _size(case: Case, seen: Seen) -> int:
    """Roughly the bytes that a case takes in a test file."""
    results = sum(len(each.value or each.error or "") + 14 for each in seen.outcomes)
    if len(case.steps) == 1:
        return results + sum(map(len, case.steps[0].passed.values()))
    return results + sum(len(step.code()) for step in case.steps[: len(seen.outcomes)])
