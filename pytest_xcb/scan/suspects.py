"""Guesses which tests will catch a mutant. A wrong guess costs time and changes no outcome."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from pytest_xcb.contracts.mutants import Mutant
from pytest_xcb.scan.siting import Site
from pytest_xcb.scan.survey import Reach

_NARROW_HOLDERS = 6
_CLOSEST = 24
_QUOTED = re.compile(r"""["'].*["']""")
_WORD = re.compile(r"[^\W\d_]{3,}")


class Suspects:
    def __init__(self, reach: Reach, tests: Collection[str]) -> None:
        self._reach, self._tests = reach, tests
        self._kills: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        self._cases: dict[str, list[str]] = defaultdict(list)
        for test in reach.tests:
            self._cases[function_of(test)].append(test)
        self._case_names = {test: test.partition("[")[2].lower() for test in reach.tests if "[" in test}

    def learn(self, mutant: Mutant, killers: Iterable[str]) -> None:
        for test in killers:
            self._kills[mutant.edit.path][test].append(mutant.line)

    def reaching(self, mutant: Mutant, site: Site) -> list[str]:
        """The tests that run its statement, or failing that, the code that uses what it defines."""
        reach, path = self._reach, mutant.edit.path
        exact = reach.positions(path, site.needed) if len(site.needed) <= len(site.nearby) else ()
        return reach.named(exact) or reach.named(reach.positions(path, site.nearby))

    def closest(self, mutant: Mutant, line: str) -> list[str]:
        """The killers of the same line's mutants, and cases named with a word from that line's strings."""
        kills = self._kills[mutant.edit.path]
        words = [word for quoted in _QUOTED.findall(line) for word in _WORD.findall(quoted.lower())]
        named = (test for word in words for test, case in self._case_names.items() if word in case)
        guesses = dict.fromkeys([*(test for test in kills if mutant.line in kills[test]), *named])
        return [test for test in guesses if test in self._tests][:_CLOSEST]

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


def spread_out(mutants: Sequence[Mutant]) -> list[Mutant]:
    """One mutant of each line first, so that its killer is known by the time of the line's others."""
    turns: Counter[tuple[str, int]] = Counter()

    def turn(mutant: Mutant) -> int:
        turns[mutant.edit.path, mutant.line] += 1
        return turns[mutant.edit.path, mutant.line]

    return sorted(mutants, key=turn)


def function_of(test: str) -> str:
    return test.partition("[")[0]


def in_batches(tests: list[str]) -> list[list[str]]:
    """Those of the first few functions or classes, then the others: each one costs time to collect."""
    holders = {test: "::".join(function_of(test).split("::")[:2]) for test in tests}
    chosen = list(dict.fromkeys(holders.values()))[:_NARROW_HOLDERS]
    return [[test for test in tests if (holders[test] in chosen) == first] for first in (True, False)]
