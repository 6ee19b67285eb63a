"""What sort of value a parameter takes, from its annotation or else from how it is used."""

import ast
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class ValueKind:
    """The type of a parameter, as far as it matters for making arguments."""

    name: str
    parts: tuple["ValueKind", ...] = ()
    """A container's items, a union's members or a callable's result."""
    texts: tuple[str, ...] = ()
    """The values of a `choice`, or the class of an `instance`."""


ANY, INT, FLOAT, STR, BOOL, CLOCK = map(ValueKind, ("any", "int", "float", "str", "bool", "clock"))
NONE = ValueKind("choice", texts=("None",))
_LIST = ValueKind("list", (ANY,))

_NAMED = {
    name: kind
    for kind, names in {
        "int": "int SupportsIndex SupportsInt Integral",
        "float": "float Real Number SupportsFloat complex",
        "str": "str AnyStr LiteralString",
        "bytes": "bytes bytearray memoryview ByteString Buffer",
        "bool": "bool",
        "list": "list List Sequence MutableSequence Iterable Collection Reversible Sized deque",
        "iterator": "Iterator Generator",
        "set": "set Set frozenset FrozenSet AbstractSet MutableSet",
        "tuple": "tuple Tuple",
        "dict": "dict Dict Mapping MutableMapping OrderedDict defaultdict Counter",
        "awaitable": "Awaitable Coroutine",
        "callable": "Callable",
        "Decimal": "Decimal",
        "Fraction": "Fraction",
        "date": "date",
        "datetime": "datetime",
        "time": "time",
        "timedelta": "timedelta",
    }.items()
    for name in names.split()
}
_BY_NAME = (
    (r"(.*_)?(text|string|str|word|name|sentence|line|prefix|suffix|sep|separator|s|txt)\d?", STR),
    (r"n|k|i|j|m|(.*_)?(count|index|num|number|width|length|limit|ttl)|.*size", INT),
    (r"(.*_)?(items|values|numbers|nums|list|lst|arr|array|seq|iterable)\d?", _LIST),
    (r"func|fn|function|callback|predicate|pred", ValueKind("callable", (ANY,))),
)
_CLOCK_NAME = re.compile(r"(.*_)?(clock|timer|now|time|monotonic)(_.*)?")


def union(*kinds: ValueKind) -> ValueKind:
    members = tuple(dict.fromkeys(kinds))
    return members[0] if len(members) == 1 else ValueKind("union", members)


def last_name(node: ast.expr) -> str:
    """`c` of `a.b.c`, `c[x]` or `c(x)`."""
    if isinstance(node, ast.Subscript | ast.Call):
        return last_name(node.value if isinstance(node, ast.Subscript) else node.func)
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))


class Annotations:
    """Reads annotations, given the project's classes and its module-level assignments."""

    def __init__(self, classes: Mapping[str, ValueKind], aliases: Mapping[str, ast.expr]) -> None:
        self._classes, self._aliases = classes, aliases

    def read(self, node: ast.expr | None, depth: int = 6) -> ValueKind:
        if node is None or not depth:
            return ANY
        if isinstance(node, ast.Constant):
            return NONE if node.value is None else self.read(_quoted(node.value), depth - 1)
        if isinstance(node, ast.BinOp):
            return union(self.read(node.left, depth), self.read(node.right, depth))
        if isinstance(node, ast.List):
            return ValueKind("list", (self.read(node.elts[0], depth - 1) if node.elts else ANY,))
        name = last_name(node)
        if name in self._classes:
            return self._classes[name]
        if isinstance(node, ast.Name) and name in self._aliases:
            return self.read(self._aliases[name], depth - 1)
        if isinstance(node, ast.Call):
            return self.read(node.args[1], depth - 1) if name == "NewType" and node.args[1:] else ANY
        inner = [node.slice] if isinstance(node, ast.Subscript) else []
        return self._generic(
            name, inner[0].elts if inner and isinstance(inner[0], ast.Tuple) else inner, depth
        )

    def _generic(self, name: str, inner: list[ast.expr], depth: int) -> ValueKind:
        if name == "Literal":
            texts = tuple(repr(each.value) for each in inner if isinstance(each, ast.Constant))
            return ValueKind("choice", texts=texts) if texts else ANY
        parts = tuple(self.read(each, depth - 1) for each in inner)
        if parts and name in ("Optional", "Union"):
            return union(*parts, *([NONE] if name == "Optional" else []))
        if parts and name in ("Annotated", "Final", "InitVar"):
            return parts[0]
        kind = _NAMED.get(name, "any")
        if kind == "tuple" and (not inner or getattr(inner[-1], "value", None) is ...):
            return ValueKind("tuple...", parts[:1] or (ANY,))
        if kind in ("callable", "awaitable"):
            return ValueKind(kind, parts[-1:] or (ANY,))
        if kind in ("list", "set", "iterator"):
            return ValueKind(kind, parts[:1] or (ANY,))
        if kind == "dict":
            return ValueKind(kind, parts if len(parts) == 2 else (STR, ANY))
        return ValueKind(kind, parts if kind == "tuple" else ())


def _quoted(annotation: object) -> ast.expr | None:
    try:
        return ast.parse(str(annotation), mode="eval").body
    except (SyntaxError, ValueError):
        return None


def of_value(node: ast.expr) -> ValueKind:
    """The kind of an example or a default."""
    if isinstance(node, ast.UnaryOp | ast.BinOp):
        return of_value(node.operand if isinstance(node, ast.UnaryOp) else node.left)
    if isinstance(node, ast.Constant):
        return ValueKind(_NAMED.get(type(node.value).__name__, "any"))
    if isinstance(node, ast.Dict):
        return ValueKind("dict", (_of_items([key for key in node.keys if key]), _of_items(node.values)))
    if isinstance(node, ast.List | ast.Set):
        return ValueKind("list" if isinstance(node, ast.List) else "set", (_of_items(node.elts),))
    if isinstance(node, ast.Tuple):
        return (
            ValueKind("tuple", tuple(map(of_value, node.elts)))
            if node.elts
            else ValueKind("tuple...", (ANY,))
        )
    if isinstance(node, ast.Call):
        return Annotations({}, {}).read(node.func)
    return ValueKind("callable", (ANY,)) if isinstance(node, ast.Lambda) else ANY


def _of_items(items: list[ast.expr]) -> ValueKind:
    return union(*map(of_value, items)) if items else ANY


def vagueness(kind: ValueKind) -> int:
    return (kind == ANY) + sum(map(vagueness, kind.parts))


def is_clock(name: str, kind: ValueKind, default: ast.expr | None) -> bool:
    if isinstance(default, ast.Attribute) and last_name(default.value) == "time":
        return default.attr != "sleep"
    return bool(_CLOCK_NAME.fullmatch(name)) and any(each.name == "callable" for each in (kind, *kind.parts))


def from_usage(name: str, function: ast.AST) -> ValueKind:
    """The likeliest kinds of an unannotated parameter. The search then favours whichever works."""
    votes: Counter[ValueKind] = Counter(kind for pattern, kind in _BY_NAME if re.fullmatch(pattern, name))
    for parent in ast.walk(function):
        for child in ast.iter_child_nodes(parent):
            if isinstance(child, ast.Name) and child.id == name:
                votes.update(_suggested(parent, child))
    votes.pop(ANY, None)
    best = max(votes.values(), default=0)
    return union(*(kind for kind, count in votes.items() if count == best)) if votes else ANY


def _suggested(parent: ast.AST, use: ast.Name) -> list[ValueKind]:
    if isinstance(parent, ast.Attribute):
        mapping = ValueKind("dict", (STR, ANY))
        owners = {str: STR, list: _LIST, dict: mapping, set: ValueKind("set", (ANY,)), int: INT}
        return [kind for owner, kind in owners.items() if hasattr(owner, parent.attr)]
    if isinstance(parent, ast.Call):
        return _suggested_by_call(parent, use)
    if isinstance(parent, ast.For | ast.comprehension):
        return [_LIST, STR]
    if isinstance(parent, ast.Subscript):
        return [_LIST, STR] if parent.value is use else []
    if isinstance(parent, ast.BinOp) and not isinstance(parent.op, ast.Add):
        return [INT]
    if isinstance(parent, ast.BinOp | ast.Compare):
        return [of_value(each) for each in ast.iter_child_nodes(parent) if isinstance(each, ast.Constant)]
    return []


def _suggested_by_call(call: ast.Call, use: ast.Name) -> list[ValueKind]:
    called = last_name(call.func)
    if call.func is use:
        return [ValueKind("callable", (ANY,))] * 3
    if called == "isinstance" and call.args[1:]:
        classes = call.args[1].elts if isinstance(call.args[1], ast.Tuple) else call.args[1:2]
        return [Annotations({}, {}).read(each) for each in classes] * 2
    if called in ("range", "abs", "bin", "chr", "divmod"):
        return [INT]
    if called in ("match", "fullmatch", "search", "sub", "findall", "split"):
        return [STR]
    if called in ("sum", "sorted", "min", "max") and len(call.args) == 1:
        return [_LIST]
    return [_LIST, STR] if called in ("len", "enumerate", "zip", "set", "list", "reversed", "iter") else []
