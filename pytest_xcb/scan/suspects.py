"""Guesses which tests will catch a mutant. A wrong guess costs time and changes no outcome."""

import re
from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from pytest_xcb.mutants import Mutant
from pytest_xcb.scan.location import Location
from pytest_xcb.scan.survey import Reach

_FEW_FUNCTIONS, _FEW_CASES = 8, 40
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
        self._in_turns = lru_cache(maxsize=256)(_in_turns)
        # A doctest, known by the dots in its name, costs a fork twice what a function does.
        self._doctests = {test for test in reach.tests if "." in function_of(test).rpartition("::")[2]}
        self._case_names = {test: test.partition("[")[2].lower() for test in reach.tests if "[" in test}

    def learn(self, mutant: Mutant, killers: Iterable[str]) -> None:
        for test in killers:
            insort(self._kills[mutant.edit.path][test], mutant.line)

    def reaching(self, mutant: Mutant, site: Location) -> list[str]:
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
        killers = [test for test in kills if test in allowed]
        proven = sorted(killers, key=lambda test: (_distance(mutant.line, kills[test]), -len(kills[test])))
        # No test reaches a table built at import, but the other cases of its killers read it too.
        functions = () if reaching else dict.fromkeys(map(function_of, proven))
        siblings = [case for function in functions for case in self._cases[function]]
        likely = self._in_turns(tuple(reaching), mutant.function.rpartition(".")[2].strip("_").lower())
        ordered = dict.fromkeys([*proven, *likely, *siblings, *self._reach.named(self._reach.opaque)])
        return sorted(filter(self._tests.__contains__, ordered), key=self._doctests.__contains__)


def _distance(line: int, lines: list[int]) -> int:
    after = bisect_left(lines, line)
    return min(abs(near - line) for near in lines[max(after - 1, 0) : after + 1])


def _in_turns(tests: tuple[str, ...], word: str) -> list[str]:
    turns: Counter[str] = Counter()

    def rank(test: str) -> tuple[int, bool]:
        turns[function_of(test)] += 1
        return turns[function_of(test)], word not in test.lower()

    return sorted(tests, key=rank)


def spread_out(mutants: Sequence[Mutant]) -> list[Mutant]:
    """One mutant of each line first, so that its killer is known by the time of the line's others."""
    turns: Counter[tuple[str, int]] = Counter()

    def turn(mutant: Mutant) -> int:
        turns[mutant.edit.path, mutant.line] += 1
        return turns[mutant.edit.path, mutant.line]

    return sorted(mutants, key=turn)


def function_of(test: str) -> str:
    return test.partition("[")[0]


def files_of(tests: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(test.partition("::")[0] for test in tests))


def in_batches(tests: list[str]) -> list[list[str]]:
    """The cases of the first few functions, then the others: each one costs time to collect."""
    functions: set[str] = set()
    for size, test in enumerate(tests):
        functions.add(function_of(test))
        if len(functions) > _FEW_FUNCTIONS or size == _FEW_CASES:
            return [tests[:size], tests[size:]]
    return [tests, []]
