"""Argument values as source text: boundaries, wrong types and random draws."""

import random
from collections.abc import Callable

from pytest_xcb.baseline.cases import Operation, Parameter, Step
from pytest_xcb.baseline.hints import Hints
from pytest_xcb.baseline.kinds import ANY, FLOAT, INT, NONE, STR, ValueKind
from pytest_xcb.baseline.surface import Surface

WRONG_TYPES = ("None", "True", "1.5", "1.0", "1", "'1'", "b'1'", "[1]")

_WORDS = ("a", "b", "c", "abc", "Hello World", "", " ", "A", "aB", "x y z", " a ", "0", "12", "-1", "1.5")
_ODD_WORDS = (
    "a_b",
    "a-b",
    "a,b",
    "aa",
    "abba",
    "AEIOU aeiou",
    "One. Two? Three!",
    "\n",
    "a\tb",
    "é",
    "\u0663",
)
_DAYS = (
    *("2024, 1, 31", "2024, 2, 29", "2024, 2, 28", "2023, 2, 28", "2023, 12, 31", "2024, 1, 1", "2024, 3, 1"),
    *(
        "2024, 3, 31",
        "2024, 4, 30",
        "2024, 6, 14",
        "2024, 6, 15",
        "2024, 6, 16",
        "2000, 2, 29",
        "2100, 2, 28",
    ),
)
_FIXED = {
    "bool": ("False", "True"),
    "clock": ("clock",),
    "Fraction": tuple(f"Fraction({each})" for each in ("0", "1", "1, 2", "-1, 3", "7, 4")),
    "Decimal": tuple(
        f"Decimal('{each}')"
        for each in (
            "0",
            "1",
            "-1",
            "0.01",
            "0.005",
            "0.015",
            "0.025",
            "2.5",
            "-2.5",
            "10.00",
            "99.99",
            "NaN",
        )
    ),
    "date": tuple(f"date({day})" for day in _DAYS),
    "time": ("time(0, 0)", "time(9, 30)", "time(12, 0)", "time(23, 59, 59)"),
    "datetime": (
        *(
            f"datetime({day}, {at})"
            for day, at in zip(_DAYS, ("0, 0", "12, 30", "23, 59, 59") * 5, strict=False)
        ),
        "datetime(2024, 1, 1, 0, 0, tzinfo=UTC)",
        "datetime(2024, 6, 15, 23, 0, tzinfo=timezone(timedelta(hours=2)))",
    ),
    "timedelta": tuple(
        f"timedelta({unit}={count})"
        for unit in ("seconds", "minutes", "hours", "days", "microseconds")
        for count in (1, 0, -1, 30, 400)
    ),
}
_FEW = {"int": ("0", "1", "2", "3", "4"), "float": ("1.0", "2.0", "3.0"), "str": ("'a'", "'b'", "'c'", "'d'")}
"""A world so small that equal keys, ties and touching bounds are common."""
_FUNCTIONS = ("str", "bool", "len", "abs", "lambda *args: args[0]", "lambda *args: 1", "lambda x: x * 2")
_WRAPPED = {"list": "[{}]", "iterator": "iter([{}])", "set": "{{{}}}", "tuple...": "({},)", "dict": "{{{}}}"}
_EMPTY = {"list": "[]", "iterator": "iter([])", "set": "set()", "tuple...": "()", "dict": "{}"}
_SCALARS = (INT, INT, STR)
_ANYTHING = (*_SCALARS, STR, FLOAT, ValueKind("list", (INT,)), ValueKind("list", (STR,)))
_DEEPEST = 4


class Values:
    """Makes arguments for one target. A case often reuses a value, so as to hit a key or a bound."""

    def __init__(
        self, surface: Surface, hints: Hints, learned: dict[str, list[str]], rng: random.Random
    ) -> None:
        self.rng, self.hints = rng, hints
        self._surface, self._learned = surface, learned
        self.marks = ["1", " ", *(word for word in hints.words if 0 < len(word) < 3)]
        """The shortest constants, which are what a scanner looks for."""
        near = [int(each) + step for each in hints.numbers for step in (0, -1, 1)]
        floats = [float(each) + step for each in hints.numbers for step in (0, -0.5, 0.01)]
        self._edges = {
            **_FIXED,
            "int": _texts(0, 1, -1, 2, *near, 3, 10, 100, 255, 256, 258, 1000, -7, 12345),
            "float": _texts(0.0, 1.0, -1.0, 0.5, 1.5, 2.5, -2.5, 0.1, *(round(each, 9) for each in floats)),
            "str": _texts(*_WORDS, *hints.words, *_ODD_WORDS),
            "bytes": _texts(b"", b"\x00", b"\x01\x02", b"\x7f", b"\x80\x01", b"\xff", b"abc", *hints.blobs),
        }
        self._used: dict[object, list[str]] = {}
        self._small = False
        self._draws: dict[str, Callable[[], str]] = {
            "int": lambda: repr(rng.randint(*rng.choice([(0, 5), (1, 5), (1, 12), (-10, 10), (0, 200)]))),
            "float": lambda: repr(
                round(rng.uniform(*rng.choice([(0, 6), (-20, 20)])), rng.choice([0, 0, 1, 3]))
            ),
            "str": lambda: repr(self._phrase()),
            "bytes": lambda: repr(bytes(self._byte() for _ in range(rng.randint(1, 6)))),
            "Decimal": lambda: f"Decimal('{rng.randint(-500, 5000) / 10 ** rng.randint(1, 3)}')",
            "date": lambda: f"date({rng.randint(2023, 2025)}, {rng.randint(1, 12)}, {rng.randint(1, 28)})",
        }

    def begin_case(self, *steps: Step) -> None:
        """Forget the last case's values, and take up those of `steps`."""
        self._used, self._small = {}, self.rng.random() < 0.35
        for step in steps:
            for parameter, text in step.passed.items():
                self._used.setdefault(parameter.name, []).append(text)
                self._used.setdefault(parameter.kind, []).append(text)

    def boundaries(self, kind: ValueKind) -> list[str]:
        if kind.name == "union":
            return [text for part in kind.parts for text in self.boundaries(part)]
        if kind.name in _EMPTY:
            return [_EMPTY[kind.name], *(self._collection(kind, size, 1) for size in (1, 1, 2, 2, 3))]
        if kind.name == "choice":
            return list(kind.texts)
        if kind == ANY:
            return [text for each in (INT, STR) for text in self._edges[each.name][:12]]
        extremes = ["float('inf')", "float('-inf')", "float('nan')"] if kind == FLOAT else []
        return [*extremes, *self._edges.get(kind.name, ())]

    def step(self, operation: Operation, depth: int = 0) -> Step:
        return Step(operation, tuple(self.argument(each, depth) for each in operation.parameters))

    def argument(self, parameter: Parameter, depth: int = 0) -> str | None:
        if parameter.optional and self.rng.random() < (0.85 if parameter.kind == ANY else 0.5):
            return None
        used = self._used.setdefault(parameter.name, [])
        if used and not depth and self.rng.random() < 0.5:
            return self.rng.choice(used)
        used.append(self.draw(parameter.kind, depth))
        return used[-1]

    def draw(self, kind: ValueKind, depth: int = 0) -> str:
        used = self._used.setdefault(kind, [])
        if used and self.rng.random() < 0.15:
            return self.rng.choice(used)
        used.append(self._fresh(kind, depth))
        return used[-1]

    def _fresh(self, kind: ValueKind, depth: int) -> str:
        rng = self.rng
        if kind.name == "choice":
            return rng.choice(kind.texts)
        if kind.name == "duration":
            spans = [text for each in (INT, FLOAT) for text in self._used.get(each, ()) if text[0].isdigit()]
            return rng.choice([*spans[:3] * 2, "1", "1", "2", "0.5"])
        if kind.name in ("union", "any", "awaitable"):
            return self.draw(rng.choice(kind.parts or (_SCALARS if depth else _ANYTHING)), depth)
        if kind.name in _EMPTY:
            return self._collection(kind, rng.choice([0, 1, 2, 2, 3, 3, 4, 5, 7]) // (depth + 1), depth + 1)
        if kind.name == "tuple":
            items = [self.draw(part, depth + 1) for part in kind.parts]
            return f"({', '.join(items)}{',' * (len(items) == 1)})"
        if kind.name == "callable":
            return self._callable(kind.parts[0], depth + 1)
        return self._scalar(kind, depth)

    def _scalar(self, kind: ValueKind, depth: int) -> str:
        rng = self.rng
        if self._small and kind.name in _FEW and rng.random() < 0.9:
            return rng.choice(_FEW[kind.name])
        learned = self._learned.get(kind.texts[0] if kind.texts else kind.name)
        if learned and rng.random() < (0.7 if kind.texts else 0.15):
            return rng.choice(learned)
        if kind.name == "instance":
            makers = self._surface.makers.get(kind.texts[0])
            return self.step(rng.choice(makers), depth + 1).code() if makers and depth < _DEEPEST else "None"
        if kind.name in self._draws and rng.random() < (0.7 if kind.name in ("int", "float") else 0.5):
            return self._draws[kind.name]()
        return rng.choice(self._edges[kind.name])

    def _collection(self, kind: ValueKind, size: int, depth: int) -> str:
        # Items of one sort, mostly: a mixed list seldom gets past the first comparison.
        parts = [self.rng.choice(_SCALARS) if part == ANY else part for part in kind.parts]
        items = [[self.draw(part, depth) for part in parts] for _ in range(size)]
        if kind.name in ("set", "dict"):
            items = list({item[0]: item for item in items}.values())
        listed = ", ".join(": ".join(item) for item in items)
        return _WRAPPED[kind.name].format(listed) if items else _EMPTY[kind.name]

    def _callable(self, result: ValueKind, depth: int) -> str:
        rng, awaited = self.rng, result.name == "awaitable"
        if not awaited and rng.random() < 0.4:
            return rng.choice(_FUNCTIONS)
        errors = [*self._surface.errors, *self.hints.errors, "ValueError"]
        failing = rng.choice([0, 0, 0.6]) if result.parts[:1] != (NONE,) and result != NONE else 0
        replies = [
            f"{rng.choice(errors)}()" if rng.random() < failing else self.draw(result, depth)
            for _ in range(rng.randint(1, 4))
        ]
        listed = "" if set(replies) == {"None"} else ", ".join(replies)
        return f"{'AsyncStub' if awaited else 'Stub'}({listed})"

    def word(self) -> str:
        return self.rng.choice(self.rng.choice([self.hints.words or _WORDS] * 2 + [_WORDS, _ODD_WORDS]))

    def _phrase(self) -> str:
        rng = self.rng
        if rng.random() < 0.5:
            alphabet = rng.choices(self.marks, k=3) if rng.random() < 0.6 else self.word() + self.word()
            return "".join(rng.choices([*alphabet, "a"], k=rng.randint(1, 8)))
        return rng.choice(["", "", " "]).join(self.word() for _ in range(rng.randint(2, 3)))[:60]

    def _byte(self) -> int:
        known = [each for each in self.hints.numbers if isinstance(each, int) and 0 <= each < 256]
        return self.rng.choice([self.rng.randrange(256), self.rng.randrange(4), *known[:6]])


def _texts(*values: object) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(repr, values)))
