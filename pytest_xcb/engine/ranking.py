"""Guesses which tests will catch a mutant. A wrong guess costs time and changes no outcome."""

import re
from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache, lru_cache

from pytest_xcb.engine.clean_runs import CleanRuns
from pytest_xcb.engine.location import Module
from pytest_xcb.engine.reach import Reach
from pytest_xcb.mutants import Mutant
from pytest_xcb.verdict.results import function_of

_FEW_FUNCTIONS, _FEW_CASES = 8, 40
_CLOSEST = 24
_SHARING_A_RUN = 64
_SECONDS_WORTH_SHARING = 10
_QUOTED = re.compile(r"""["'].*["']""")
_WORD = re.compile(r"[^\W\d_]{3,}")


class LikelyKillers:
    """Orders tests for each mutant, by the lines that they run and by what they have caught so far."""

    def __init__(self, clean: CleanRuns, tests: Collection[str]) -> None:
        self._clean, self._tests = clean, tests
        self._reach = clean.reach or Reach(list(clean.collected), {}, list(range(len(clean.collected))))
        self._may_run_anything = not set(self._reach.named(self._reach.opaque)) <= clean.unsound.keys()
        """A test that takes part could not be traced."""
        self.module = cache(lambda path: Module(path, clean.texts[path]))
        self._kills: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        self._cases: dict[str, list[str]] = defaultdict(list)
        for test in self._reach.tests:
            self._cases[function_of(test)].append(test)
        self._in_turns = lru_cache(maxsize=256)(_in_turns)
        self._case_names = {test: test.partition("[")[2].lower() for test in self._reach.tests if "[" in test}
        self._whole_seconds = self._seconds(tests)
        self._groups: dict[str, list[Mutant]] = {}
        self._first: dict[str, str] = {}
        self._learned: set[tuple[str, str]] = set()

    def learn(self, mutant: Mutant, killers: Iterable[str]) -> None:
        for test in killers:
            if (mutant.id, test) not in self._learned:
                self._learned.add((mutant.id, test))
                insort(self._kills[mutant.edit.path][test], mutant.line)

    def try_first(self, mutant: Mutant, test: str) -> None:
        if test in self._tests:
            self._first[mutant.id] = test

    def at_import(self, mutant: Mutant) -> bool:
        return self._reach.at_import(mutant.edit.path, [mutant.line])

    def is_entered_at_import(self, mutant: Mutant) -> bool:
        """Its line, or any other of its function, runs before the first test."""
        return self._reach.at_import(mutant.edit.path, self._body_around(mutant) or [mutant.line])

    def _body_around(self, mutant: Mutant) -> range | None:
        """Of the innermost function. A decorator or a default is no part of its own function's."""
        bodies = [body for _, body in self.module(mutant.edit.path).functions_around(mutant)]
        return next((body for body in reversed(bodies) if mutant.line in body), None)

    def running(self, mutant: Mutant) -> list[str]:
        """The tests that run its line or, if that runs at import, the code that uses what it defines."""
        reach, path = self._reach, mutant.edit.path
        # A module that a fixture imports runs in the first test alone.
        is_definition = self.at_import(mutant) or not self._body_around(mutant)
        lines = self.module(path).nearby(mutant) if is_definition else [mutant.line]
        return reach.named(reach.positions(path, lines))

    def is_reached(self, mutant: Mutant) -> bool:
        return self._may_run_anything or bool(self._reach.positions(mutant.edit.path, [mutant.line]))

    def unrun_function(self, mutant: Mutant) -> str | None:
        """The outermost function around it that nothing runs; empty outside any, in an unimported module."""
        reach, path = self._reach, mutant.edit.path
        if self._may_run_anything:
            return None
        for name, body in self.module(path).functions_around(mutant):
            if not reach.positions(path, body):
                return name
        return None if reach.lines.get(path) else ""

    def could_reach(self, test: str, mutant: Mutant) -> bool:
        """For a test that was left out, and may fail early: it runs code near the mutant, or names it."""
        reach, module = self._reach, self.module(mutant.edit.path)
        near = reach.named({*reach.opaque, *reach.positions(mutant.edit.path, module.nearby(mutant))})
        if function_of(test) in map(function_of, near):
            return True
        path, name = test.partition("::")[0], function_of(test).rpartition("::")[2]
        text = self._clean.suite.files.get(path, b"").decode(errors="replace")
        body = re.search(rf"^( *)(?:async )?def {re.escape(name)}\(.*?(?=^\1[@\w]|\Z)", text, re.M | re.S)
        return not module.names(mutant).isdisjoint(re.findall(r"\w+", body[0] if body else text))

    def batches(self, mutant: Mutant, *, first_is_cheap: bool) -> tuple[list[list[str]], bool]:
        """The runs to make before the whole suite's, and whether they hold every test that reaches it."""
        running = self.running(mutant)
        ranked = self._ranked(mutant, running)
        first, others = _in_batches(ranked)
        first = list(dict.fromkeys([*self._closest(mutant), *first]))
        batches = [[self._first[mutant.id]]] if mutant.id in self._first else []
        for batch in filter(None, (first, others)):
            if 2 * self._seconds(batch) > self._whole_seconds and not (first_is_cheap and batch is first):
                return batches, False
            batches.append(batch)
        return batches, any(test in self._tests for test in running)

    def group_unreached(self, mutants: Iterable[Mutant]) -> None:
        """On a slow suite, mutants of lines that no test runs first meet it together."""
        unreached = [mutant for mutant in mutants if not self.is_reached(mutant)]
        groups: list[list[Mutant]] = []
        for mutant in unreached if len(unreached) * self._whole_seconds > _SECONDS_WORTH_SHARING else ():
            roomy = (group for group in groups if len(group) < _SHARING_A_RUN)
            if (group := next((g for g in roomy if not any(_overlap(mutant, m) for m in g)), None)) is None:
                groups.append(group := [])
            group.append(mutant)
        self._groups = {mutant.id: group for group in groups if len(group) > 1 for mutant in group}

    def sharing_a_run(self, mutant: Mutant) -> list[Mutant]:
        return self._groups.get(mutant.id, [])

    def _seconds(self, tests: Iterable[str]) -> float:
        timed = self._clean.timed
        return timed.collection_seconds + sum(timed.tests[t].wall_seconds for t in tests if t in timed.tests)

    def _closest(self, mutant: Mutant) -> list[str]:
        """The killers of the same line's mutants, and cases named with a word from that line's strings."""
        kills, line = self._kills[mutant.edit.path], self.module(mutant.edit.path).lines[mutant.line - 1]
        words = [word for quoted in _QUOTED.findall(line) for word in _WORD.findall(quoted.lower())]
        named = (test for word in words for test, case in self._case_names.items() if word in case)
        guesses = dict.fromkeys([*(test for test in kills if mutant.line in kills[test]), *named])
        return [test for test in guesses if test in self._tests][:_CLOSEST]

    def _ranked(self, mutant: Mutant, running: list[str]) -> list[str]:
        """Tests that have killed near this line, then one case of each that runs it, then the rest."""
        kills = self._kills[mutant.edit.path]
        allowed = set(running) or (self._tests if self.is_reached(mutant) else ())
        killers = [test for test in kills if test in allowed]
        proven = sorted(killers, key=lambda test: (_distance(mutant.line, kills[test]), -len(kills[test])))
        # No test reaches a table built at import, but the other cases of its killers read it too.
        functions = () if running else dict.fromkeys(map(function_of, proven))
        siblings = [case for function in functions for case in self._cases[function]]
        likely = self._in_turns(tuple(running), mutant.function.rpartition(".")[2].strip("_").lower())
        ordered = dict.fromkeys([*proven, *likely, *siblings, *self._reach.named(self._reach.opaque)])
        return [test for test in ordered if test in self._tests]


def _overlap(one: Mutant, other: Mutant) -> bool:
    a, b = one.edit, other.edit
    return a.path == b.path and a.start <= b.end and b.start <= a.end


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
    """File by file, so that checkpoints stay in use. In a file, one mutant of each line comes first, so that
    its killer is known by the time of the line's others."""
    turns: Counter[tuple[str, int]] = Counter()

    def turn(mutant: Mutant) -> tuple[str, int]:
        turns[mutant.edit.path, mutant.line] += 1
        return mutant.edit.path, turns[mutant.edit.path, mutant.line]

    return sorted(mutants, key=turn)


def _in_batches(tests: list[str]) -> list[list[str]]:
    """The cases of the first few functions, then the others: each one costs time to collect."""
    functions: set[str] = set()
    for size, test in enumerate(tests):
        functions.add(function_of(test))
        if len(functions) > _FEW_FUNCTIONS or size == _FEW_CASES:
            return [tests[:size], tests[size:]]
    return [tests, []]
