"""A seeded choice of mutants that is spread over operators and functions."""

import random
from collections import Counter, deque
from collections.abc import Sequence

from pytest_xcb.mutants.generator import Mutant

_Place = tuple[str, str]


def sample(mutants: Sequence[Mutant], count: int, seed: int = 0) -> list[Mutant]:
    """Up to `count` mutants. A smaller count gives a prefix of a larger one, whatever the input's order.

    The operators take turns, and each takes a mutant from the function that has given the fewest so far.
    """
    shuffled = sorted(mutants, key=lambda mutant: mutant.id)
    random.Random(seed).shuffle(shuffled)
    by_operator: dict[str, dict[_Place, list[Mutant]]] = {}
    for mutant in shuffled:
        place = mutant.edit.path, mutant.function
        by_operator.setdefault(mutant.operator, {}).setdefault(place, []).append(mutant)
    turns = deque(by_operator.values())
    given: Counter[_Place] = Counter()
    chosen: list[Mutant] = []
    while turns and len(chosen) < count:
        places = turns.popleft()
        place = min(places, key=given.__getitem__)
        chosen.append(places[place].pop())
        given[place] += 1
        if not places[place]:
            del places[place]
        if places:
            turns.append(places)
    return chosen
