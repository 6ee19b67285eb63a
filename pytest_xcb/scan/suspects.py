"""Guesses which tests will catch a mutant. A wrong guess costs time and changes no outcome."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from pytest_xcb.contracts.mutants import Mutant
from pytest_xcb.scan.siting import Site
from pytest_xcb.scan.survey import Reach

_NARROW_HOLDERS = 6


class Suspects:
    def __init__(self, reach: Reach, tests: Collection[str]) -> None:
        self._reach, self._tests = reach, tests
        self._kills: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        self._cases: dict[str, list[str]] = defaultdict(list)
        for test in reach.tests:
            self._cases[function_of(test)].append(test)

    def learn(self, mutant: Mutant, killers: Iterable[str]) -> None:
        for test in killers:
            self._kills[mutant.edit.path][test].append(mutant.line)

    def reaching(self, mutant: Mutant, site: Site) -> list[str]:
        """The tests that run its statement, or failing that, the code that uses what it defines."""
        reach, path = self._reach, mutant.edit.path
        exact = reach.positions(path, site.needed) if len(site.needed) <= len(site.nearby) else ()
        return reach.named(exact) or reach.named(reach.positions(path, site.nearby))

    def ranked(self, mutant: Mutant, reaching: list[str]) -> list[str]:
        """Tests that have killed near this line, then one case of each that reaches it, then the rest."""
        kills = self._kills[mutant.edit.path]
        allowed = set(reaching) or self._tests
        distance = {t: min(abs(line - mutant.line) for line in kills[t]) for t in kills if t in allowed}
        word = mutant.function.rpartition(".")[2].strip("_").lower()
        turns: Counter[str] = Counter()

        def rank(test: str) -> tuple[int, bool]:
            turns[function_of(test)] += 1
            return turns[function_of(test)], word not in test.lower()

        proven = sorted(distance, key=lambda test: (distance[test], -len(kills[test])))
        # No test reaches a table built at import, but the other cases of its killers read it too.
        siblings = (
            case for function in dict.fromkeys(map(function_of, proven)) for case in self._cases[function]
        )
        likely = sorted(reaching, key=rank) if reaching else siblings
        ordered = dict.fromkeys([*proven, *likely, *self._reach.named(self._reach.opaque)])
        return [test for test in ordered if test in self._tests]


def function_of(test: str) -> str:
    return test.partition("[")[0]


def in_batches(tests: list[str]) -> list[list[str]]:
    """Those of the first few functions or classes, then the others: each one costs time to collect."""
    holders = {test: "::".join(function_of(test).split("::")[:2]) for test in tests}
    chosen = list(dict.fromkeys(holders.values()))[:_NARROW_HOLDERS]
    return [[test for test in tests if (holders[test] in chosen) == first] for first in (True, False)]
