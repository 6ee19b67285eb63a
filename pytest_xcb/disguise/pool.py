"""The table behind a fully disguised module: its constants, operators, attribute names and global names.

The module's first statement decodes the table and keeps only a bound `dict.__getitem__`, under a dunder
name, which is never mangled and which `import *` and most listings pass over. Each entry is kept as Python
source, so the compiler interns and merges the constants just as it did in the original.
"""

import ast
from random import Random

from pytest_xcb.disguise.expressions import OPERATORS, in_place
from pytest_xcb.disguise.scopes import Names

# Works even in a module that is reloaded after it has defined its own `eval`.
_BUILTINS = "(lambda:0).__builtins__"
# Locals of the `eval` that builds the table. The lambdas in the table cannot see them.
_HELPERS = f"b:={_BUILTINS},o:=b['__import__']('_operator'),a:=o.attrgetter"
_COMMON_VALUES = ("None", "True", "False", "0", "1", "-1", "2", "0.0", "1.0", "''", "b''", "()")
# The same in every module, so they reveal nothing and can sit in a plain tuple, which is quicker to read.
_COMMON = (
    *_COMMON_VALUES,
    "o.truth",
    *(f"o.{function}" for _, function in OPERATORS.values() if function),
    *(f"o.{in_place(kind)}" for kind in OPERATORS if issubclass(kind, ast.operator)),
)

SETATTR = "b['setattr']"
DELATTR = "b['delattr']"
ATTRIBUTE_TARGET = (
    "b['type']('',(p:=b['__import__']('_functools').partial,),"
    "{'__setitem__':p.__call__,'__delitem__':p.__call__})"
)
"""`T(setattr, x)[name] = v` sets an attribute with no Python frame, wherever a target may stand."""
AUGMENTED_TARGET = (
    "b['type']('',(b['tuple'],),{'__getitem__':(g:=b['__import__']('_collections')._tuplegetter)(0,''),"
    "'__setitem__':g(1,'')})",
    "(p:=b['__import__']('_functools').partial)(b['map'],p,(b['getattr'],b['setattr']))",
    "b['__import__']('itertools').repeat",
)
"""`T(M(R(x)))[name] += v` is `x.name += v`: the tuple holds `getattr` and `setattr`, both bound to x."""


class Pool:
    """Collects one module's hidden values, and writes the encoded table and the look-ups in it."""

    def __init__(self, names: Names, rng: Random) -> None:
        self._names = names
        self._rng = rng
        self._name = names.fresh("__k{}__")
        self._common_name = names.fresh("__c{}__")
        self._patterns_name = names.fresh("__m{}__")
        self._first_key = rng.randrange(10_000, 90_000)
        self._step = rng.randrange(3, 40)
        self._entries: list[str] = []
        self._pattern_values: dict[str, str] = {}
        common = [*_COMMON, *["True", "False"] * 6]
        self._common = rng.sample(common, len(common))
        lookups = [(source, f"{self._common_name}[{index}]") for index, source in enumerate(self._common)]
        self._lookups = dict(lookups)
        self._flags = {
            value: [text for source, text in lookups if source == str(value)] for value in (False, True)
        }
        for _ in range(rng.randrange(8, 48)):
            self._append(repr(rng.randbytes(rng.randrange(12)).hex()))

    def entry(self, source: str) -> str:
        """An expression that looks up the value of `source`."""
        if source not in self._lookups:
            self._lookups[source] = self._append(source)
        return self._lookups[source]

    def constant(self, value: object) -> str:
        source = _source(value)
        if source not in self._lookups:
            group = [source, *map(_source, _near_misses(value))]
            for member in self._rng.sample(group, len(group)):
                self.entry(member)
        return self._lookups[source]

    def flag(self, value: bool) -> str:
        return self._rng.choice(self._flags[value])

    def anything(self) -> str:
        index = self._rng.randrange(2 * len(self._entries))
        if index < len(self._entries):
            return self._lookup(index)
        return f"{self._common_name}[{self._rng.randrange(len(self._common))}]"

    def dotted(self, source: str) -> str:
        """A dotted name for a value, which is all that a `case` pattern can look up."""
        name = self._names.fresh()
        self._pattern_values[name] = source
        return f"{self._patterns_name}.{name}"

    def globals(self) -> str:
        return f"{self._name}, {self._common_name}, {self._patterns_name}"

    def definition(self) -> str:
        """The statement that must run before any lookup."""
        keys = f"b['range']({self._first_key},1<<40,{self._step})"
        table = f"b['dict'](b['zip']({keys},({','.join(self._entries)},))).__getitem__"
        tables = {self._name: table, self._common_name: f"({','.join(self._common)})"}
        if self._pattern_values:
            values = ",".join(f"{name}={source}" for name, source in self._pattern_values.items())
            namespace = f"b['__import__']('types').SimpleNamespace({values})"
            tables[self._patterns_name] = f"b['type']('',(),{{'__getattr__':{namespace}.__getattribute__}})()"
        return f"{', '.join(tables)} = {self._encoded(','.join(tables.values()))}"

    def _append(self, source: str) -> str:
        self._entries.append(source)
        return self._lookup(len(self._entries) - 1)

    def _lookup(self, index: int) -> str:
        return f"{self._name}({self._first_key + index * self._step})"

    def _encoded(self, expression: str) -> str:
        key = bytes(self._rng.sample(range(256), 256))
        data = f"({_HELPERS},({expression}))[-1]".encode().translate(bytes.maketrans(key, bytes(range(256))))
        decoded = f"b''.fromhex('{data.hex()}').translate(b''.fromhex('{key.hex()}'))"
        return f"{_BUILTINS}['eval']({decoded}, None, {{}})"


def _source(value: object) -> str:
    if type(value) is int:
        return hex(value) if value.bit_length() > 64 else str(value)  # Python limits decimal digits.
    if isinstance(value, str | bytes):
        return ascii(value)
    return ast.unparse(ast.Constant(value))  # type: ignore[arg-type]


def _near_misses(value: object) -> list[object]:
    """What the value may have been before a small fault, so that finding it in the table proves little."""
    if type(value) is int or type(value) is float:
        return [value - 1, value + 1]
    if isinstance(value, str) and len(value) < 200:
        return [value.removeprefix("XX").removesuffix("XX"), value.lower(), value.upper()]
    return []
