"""Looks for cases that make the code do different things: first by rule, then guided by coverage."""

import random
from collections.abc import Hashable, Iterator

from pytest_xcb.baseline.cases import Case, Origin, Seen, Step, Target
from pytest_xcb.baseline.probing import observe
from pytest_xcb.baseline.selection import behaviours
from pytest_xcb.baseline.surface import Surface
from pytest_xcb.baseline.values import WRONG_TYPES, Values
from pytest_xcb.baseline.variation import sequence, vary
from pytest_xcb.roles.session import Probe

_ROUNDS = 7
_CASES_A_ROUND = 900
_CASES_A_TARGET_AND_ROUND = 200
_BOUNDARIES = 3000


def search(probe: Probe, surface: Surface) -> dict[Case, Seen]:
    learned: dict[str, list[str]] = {}
    explorers = {target: _Explorer(surface, target, learned) for target in surface.targets}
    # A sequence of calls costs about as much as three single calls.
    load = sum(3 if target.members else 1 for target in explorers) or 1
    share = max(8, min(_CASES_A_TARGET_AND_ROUND, _CASES_A_ROUND // load))
    tried: set[str] = set()
    found: dict[Case, Seen] = {}
    for number in range(_ROUNDS):
        cases = []
        for explorer in explorers.values():
            proposed = [*explorer.examples()] if number == 0 else []
            if number == 1:  # Round 0 found calls that work. Change one of their arguments at a time.
                proposed += explorer.edges(_BOUNDARIES // load)
            for case in [*proposed, *(explorer.invent() for _ in range(share))]:
                if case.code not in tried:
                    tried.add(case.code)
                    cases.append(case)
        for case, seen in observe(probe, surface, cases, gauged=True).items():
            found[case] = seen
            explorers[case.target].learn(case, seen)
    return found


class _Explorer:
    """The search for one target: proposes cases, and varies those that showed something new."""

    def __init__(self, surface: Surface, target: Target, learned: dict[str, list[str]]) -> None:
        self._surface, self._target, self._learned = surface, target, learned
        self._rng = random.Random(target.name)
        self._values = Values(surface, surface.hints[target], learned, self._rng)
        self._known: set[Hashable] = set()
        self._parents: list[Case] = []
        self._working: dict[object, tuple[int, Case, int]] = {}
        """For each operation, its farthest-reaching call that raised nothing: reach, case and step."""

    def examples(self) -> Iterator[Case]:
        for entry in self._target.entries:
            for arguments in self._surface.examples(entry):
                yield Case(self._target, sequence(self._target, Step(entry, arguments)), "example")

    def edges(self, most: int) -> list[Case]:
        cases = []
        for operation in dict.fromkeys((*self._target.entries, *self._target.members)):
            if operation in self._working:
                _, case, index = self._working[operation]
                before, step = case.steps[:index], case.steps[index]
            elif operation in self._target.entries:
                before, step = (), self._values.step(operation)
            else:
                continue
            for position, parameter in enumerate(operation.parameters):
                if parameter.kind.name in ("clock", "duration"):
                    continue
                edges = self._values.boundaries(parameter.kind)[: 24 if self._target.members else None]
                groups: dict[Origin, list[str]] = {"boundary": edges, "wrong_type": list(WRONG_TYPES)}
                for origin, texts in groups.items():
                    for rank, text in enumerate(texts):
                        steps = sequence(self._target, *before, step.replacing(position, text))
                        cases.append((rank, Case(self._target, steps, origin)))
        return [case for _, case in sorted(cases, key=lambda ranked: ranked[0])[:most]]

    def invent(self) -> Case:
        rng, target, values = self._rng, self._target, self._values
        if self._parents and rng.random() < 0.7:
            return vary(rng.choice(self._parents[rng.choice([0, -30]) :]), values)
        values.begin_case()
        made = self._learned.get(target.name) and self._parents and rng.random() < 0.6
        first = rng.choice(self._parents).steps[0] if made else values.step(rng.choice(target.entries))
        values.begin_case(first)
        length = rng.choice([1, 3, 6, 10, 15]) if target.members else 0
        calls = [values.step(rng.choice(target.members)) for _ in range(length)]
        return Case(target, sequence(target, first, *calls))

    def learn(self, case: Case, seen: Seen) -> None:
        if (
            any(outcome.accidental for outcome in seen.outcomes)
            and self._parents
            and case.origin != "example"
        ):
            return
        if case.origin == "wrong_type":
            return
        novel = set(behaviours(case, seen)) - self._known
        self._known |= novel
        if novel or case.origin == "example":
            self._parents += [case] * (1 if seen.outcomes[0].error else 3)
        for index, (step, outcome) in enumerate(zip(case.steps, seen.outcomes, strict=False)):
            if outcome.error:
                continue
            reach = 100 * len(outcome.arcs) - len(case.code) + 10_000 * (case.origin == "example")
            if step.operation not in self._working or reach > self._working[step.operation][0]:
                self._working[step.operation] = reach, case, index
            # What one call makes or returns is often what another expects.
            if step.operation.binds:
                self._learned.setdefault(self._target.name, []).append(step.code())
            elif novel and outcome.value and outcome.value[0] in "'b" and len(outcome.value) < 60:
                self._learned.setdefault("str" if outcome.value[0] == "'" else "bytes", []).append(
                    outcome.value
                )
