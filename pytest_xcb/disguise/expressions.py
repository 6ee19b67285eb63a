"""Writes expressions back as text with their literals hidden: all that the light level does to them.

Every result can stand as an operand without further parentheses. Writing text directly is several times
quicker than building a second tree for `ast.unparse`.
"""

import ast
import re
from collections.abc import Iterable, Sequence
from random import Random
from typing import Any

from pytest_xcb.disguise.scopes import Names

OPERATORS: dict[type[ast.AST], tuple[str, str]] = {
    ast.Add: ("+", "add"),
    ast.Sub: ("-", "sub"),
    ast.Mult: ("*", "mul"),
    ast.MatMult: ("@", "matmul"),
    ast.Div: ("/", "truediv"),
    ast.FloorDiv: ("//", "floordiv"),
    ast.Mod: ("%", "mod"),
    ast.Pow: ("**", "pow"),
    ast.LShift: ("<<", "lshift"),
    ast.RShift: (">>", "rshift"),
    ast.BitAnd: ("&", "and_"),
    ast.BitOr: ("|", "or_"),
    ast.BitXor: ("^", "xor"),
    ast.UAdd: ("+", "pos"),
    ast.USub: ("-", "neg"),
    ast.Invert: ("~", "invert"),
    ast.Not: ("not ", "not_"),
    ast.Lt: ("<", "lt"),
    ast.LtE: ("<=", "le"),
    ast.Gt: (">", "gt"),
    ast.GtE: (">=", "ge"),
    ast.Eq: ("==", "eq"),
    ast.NotEq: ("!=", "ne"),
    ast.Is: ("is", "is_"),
    ast.IsNot: ("is not", "is_not"),
    ast.In: ("in", ""),
    ast.NotIn: ("not in", ""),
}
"""Each operator's symbol, and its function in the `operator` module."""

# The parser accepts 200 nested parentheses, and one level here can take three.
_MAX_DEPTH = 40
_TRANSLATES = re.compile(r"^[A-Z]{0,2}_$|gettext")
_UNSAFE = re.compile(r"[^\w .,<>=^+#%:-]", re.ASCII)


def symbol(operator: ast.AST) -> str:
    return OPERATORS[type(operator)][0]


def in_place(operator: type[ast.AST]) -> str:
    return f"i{OPERATORS[operator][1].rstrip('_')}"


def callee_of(node: ast.Call) -> str:
    return getattr(node.func, "id", "") or getattr(node.func, "attr", "")


class Expressions:
    """Rewrites the expressions of one module at the light level. `IndirectExpressions` goes further."""

    def __init__(self, names: Names, rng: Random) -> None:
        self.names = names
        self.rng = rng
        self.scope = names.module
        """The module, class or `def` whose statements are being written."""
        self._depth = 0
        self._in_fstring = 0

    # What the statements and the decoys ask for.

    def preamble(self) -> list[str]:
        """Statements that must run first. Call this after all else is written, as they depend on it."""
        return []

    def class_preamble(self) -> list[str]:
        return []

    def shows_operators(self) -> bool:
        """Whether the current scope's operators stay in the text."""
        return True

    def flag(self, value: bool) -> str:
        """True or False, in a form that the compiler cannot see through."""
        low, high = sorted(self.rng.sample(range(1000, 100_000), 2))
        return f"({low}).__lt__({high})" if value else f"({high}).__lt__({low})"

    def anything(self) -> str:
        """An operand for dead code."""
        return self.literal(self.rng.randrange(1000))

    def identity(self) -> str:
        """A decorator that changes nothing."""
        return "lambda x: x"

    def literal(self, value: object) -> str:
        # No quotes in here: before Python 3.12 an f-string cannot always hold them.
        if isinstance(value, bool):
            return self.flag(value)
        if isinstance(value, int):
            mask = self.rng.getrandbits(value.bit_length() + 16)
            return f"({mask:#x}).__xor__({value ^ mask:#x})"
        if isinstance(value, float) and value != float("inf"):
            numerator, denominator = value.as_integer_ratio()
            return f"{self.literal(numerator)}.__truediv__({denominator:#x})"
        if isinstance(value, bytes):
            return f"{self.literal(int.from_bytes(value))}.to_bytes({len(value)})"
        if isinstance(value, str) and not any("\ud800" <= character <= "\udfff" for character in value):
            return f"{self.literal(value.encode())}.decode()"
        return ast.unparse(ast.Constant(value))  # type: ignore[arg-type]

    def write(self, node: ast.expr) -> str:
        method = getattr(self, f"_{type(node).__name__}", None)
        if method is None or (self._depth > _MAX_DEPTH and not isinstance(node, ast.Starred | ast.Slice)):
            return self._verbatim(node)
        self._depth += 1
        text: str = method(node)
        self._depth -= 1
        return text

    def condition(self, node: ast.expr) -> str:
        """An expression of which only the truth is used."""
        return self.write(node)

    def container(self, node: ast.expr) -> str:
        """An expression that is only iterated or searched."""
        return self.write(node)

    def assignment(self, targets: Sequence[ast.expr], value: ast.expr) -> str:
        return " = ".join(map(self.write, [*targets, value]))

    def augmented(self, node: ast.AugAssign) -> list[str]:
        """Spellings of the statement: the real one first, then any that must never run."""
        return [f"{self.write(node.target)} {symbol(node.op)}= {self.write(node.value)}"]

    def pattern(self, node: ast.pattern) -> str:
        return ast.unparse(node)

    def arguments(self, positional: Sequence[ast.expr], keywords: Sequence[ast.keyword]) -> str:
        named = (f"{k.arg}={self.write(k.value)}" if k.arg else f"**{self.write(k.value)}" for k in keywords)
        return ", ".join([*map(self.write, positional), *named])

    def parameters(self, node: ast.arguments) -> str:
        def one(parameter: ast.arg, default: ast.expr | None = None) -> str:
            annotation = f": {self.annotation(parameter.annotation)}" if parameter.annotation else ""
            return parameter.arg + annotation + (f"={self.write(default)}" if default else "")

        positional = [*node.posonlyargs, *node.args]
        defaults = [*[None] * (len(positional) - len(node.defaults)), *node.defaults]
        parts = list(map(one, positional, defaults))
        if node.posonlyargs:
            parts.insert(len(node.posonlyargs), "/")
        if node.vararg or node.kwonlyargs:
            parts.append("*" + (one(node.vararg) if node.vararg else ""))
        parts += map(one, node.kwonlyargs, node.kw_defaults)
        if node.kwarg:
            parts.append("**" + one(node.kwarg))
        return ", ".join(parts)

    @staticmethod
    def annotation(node: ast.expr) -> str:
        """Unchanged, since it may be kept as text."""
        return node.id if isinstance(node, ast.Name) else ast.unparse(node)

    # One method for each kind of node. Any other kind is written as it stands.

    def _verbatim(self, node: ast.expr) -> str:
        # A long sum leans left, and would take `ast.unparse` past the recursion limit.
        terms = []
        first = type(node.op) if isinstance(node, ast.BinOp) else ast.Pow
        chained = (ast.Add, ast.Sub) if first in (ast.Add, ast.Sub) else () if first is ast.Pow else first
        while isinstance(node, ast.BinOp) and isinstance(node.op, chained):
            terms.append(f"{symbol(node.op)} ({ast.unparse(node.right)})")
            node = node.left
        return " ".join([f"(({ast.unparse(node)})", *reversed(terms)]) + ")"

    def _each(self, nodes: Iterable[ast.expr]) -> str:
        return "".join([f"{self.write(node)}, " for node in nodes])

    def _padded(self, node: ast.expr, variables: Sequence[str] = ()) -> str:
        """With dead code beside it, for the code objects that cannot hold statements."""
        text = self.write(node)
        operands = ", ".join([self.anything(), *variables])
        decoys = [f"[{operands}][{self.anything()}:] in ({operands},)" for _ in range(self.rng.randint(1, 3))]
        return self._one_of([text, f"{self.anything()}({', '.join(decoys)})"])

    def _one_of(self, spellings: Sequence[str]) -> str:
        """Evaluates only the first spelling, wherever the seed puts it."""
        *tested, last = self.rng.sample(range(len(spellings)), len(spellings))
        arms = "".join(f"{spellings[index]} if {self.flag(index == 0)} else " for index in tested)
        return f"({arms}{spellings[last]})"

    def _Name(self, node: ast.Name) -> str:
        return node.id

    def _Constant(self, node: ast.Constant) -> str:
        return self.literal(node.value)

    def _Attribute(self, node: ast.Attribute) -> str:
        return f"{self.write(node.value)}.{node.attr}"

    def _Subscript(self, node: ast.Subscript) -> str:
        index = node.slice
        sliced = isinstance(index, ast.Tuple) and any(isinstance(part, ast.Slice) for part in index.elts)
        inside = self._each(index.elts) if isinstance(index, ast.Tuple) and sliced else self.write(index)
        return f"{self.write(node.value)}[{inside}]"

    def _Slice(self, node: ast.Slice) -> str:
        parts = (node.lower, node.upper, node.step)
        return ":".join(self.write(part) if part else self.literal(None) for part in parts)

    def _Call(self, node: ast.Call) -> str:
        # Some projects test that xgettext still finds their messages in the source.
        if _TRANSLATES.search(callee_of(node)) and not node.keywords and not self._in_fstring:
            texts = (ast.unparse(a) if isinstance(a, ast.Constant) else self.write(a) for a in node.args)
            return f"{self.write(node.func)}({', '.join(texts)})"
        return self._plain_call(node)

    def _plain_call(self, node: ast.Call) -> str:
        return f"{self.write(node.func)}({self.arguments(node.args, node.keywords)})"

    def _Starred(self, node: ast.Starred) -> str:
        return f"*{self.write(node.value)}"

    def _Tuple(self, node: ast.Tuple) -> str:
        return f"({self._each(node.elts)})"

    def _List(self, node: ast.List) -> str:
        return f"[{self._each(node.elts)}]"

    def _Set(self, node: ast.Set) -> str:
        # The compiler builds a set of constants in its own way, which shows in the order of the items.
        if all(isinstance(item, ast.Constant) and not isinstance(item.value, str) for item in node.elts):
            return self._verbatim(node)
        return f"{{{self._each(node.elts)}}}"

    def _Dict(self, node: ast.Dict) -> str:
        pairs = zip(node.keys, node.values, strict=True)
        items = (f"{self.write(k)}: {self.write(v)}" if k else f"**{self.write(v)}" for k, v in pairs)
        return f"{{{', '.join(items)}}}"

    def _UnaryOp(self, node: ast.UnaryOp) -> str:
        return f"({symbol(node.op)}{self.write(node.operand)})"

    def _BinOp(self, node: ast.BinOp) -> str:
        return f"({self.write(node.left)} {symbol(node.op)} {self.write(node.right)})"

    def _BoolOp(self, node: ast.BoolOp) -> str:
        return f"({(' and ' if isinstance(node.op, ast.And) else ' or ').join(map(self.write, node.values))})"

    def _Compare(self, node: ast.Compare) -> str:
        operands = [self.write(operand) for operand in (node.left, *node.comparators)]
        return self._chain(operands, [symbol(operator) for operator in node.ops])

    @staticmethod
    def _chain(operands: Sequence[str], symbols: Sequence[str]) -> str:
        rest = "".join(f" {sign} {operand}" for sign, operand in zip(symbols, operands[1:], strict=True))
        return f"({operands[0]}{rest})"

    def _IfExp(self, node: ast.IfExp) -> str:
        return f"({self.write(node.body)} if {self.condition(node.test)} else {self.write(node.orelse)})"

    def _NamedExpr(self, node: ast.NamedExpr) -> str:
        return f"({node.target.id} := {self.write(node.value)})"

    def _Lambda(self, node: ast.Lambda) -> str:
        body = self._padded(node.body, self.names.scopes[node].parameters)
        return f"(lambda {self.parameters(node.args)}: {body})"

    def _Await(self, node: ast.Await) -> str:
        return f"(await {self.write(node.value)})"

    def _Yield(self, node: ast.Yield) -> str:
        return f"(yield {self.write(node.value) if node.value else self.literal(None)})"

    def _YieldFrom(self, node: ast.YieldFrom) -> str:
        return f"(yield from {self.write(node.value)})"

    def _clauses(self, clauses: Sequence[ast.comprehension]) -> str:
        return "".join(
            f" {'async ' * clause.is_async}for {self.write(clause.target)} in {self.container(clause.iter)}"
            + "".join(f" if {self.condition(test)}" for test in clause.ifs)
            for clause in clauses
        )

    def _GeneratorExp(self, node: Any) -> str:
        brackets = {ast.ListComp: "[]", ast.SetComp: "{}"}.get(type(node), "()")
        return f"{brackets[0]}{self._padded(node.elt)}{self._clauses(node.generators)}{brackets[1]}"

    _ListComp = _SetComp = _GeneratorExp

    def _DictComp(self, node: ast.DictComp) -> str:
        return f"{{{self.write(node.key)}: {self._padded(node.value)}{self._clauses(node.generators)}}}"

    def _JoinedStr(self, node: ast.JoinedStr) -> str:
        # Python 3.11 needs another kind of quote at each level, and the grammar has only four.
        quote = ("'''", '"""', "'", '"')[self._in_fstring % 4]
        self._in_fstring += 1
        text = self._fields(node, 0)
        self._in_fstring -= 1
        return f"f{quote}{text}{quote}"

    def _fields(self, node: ast.JoinedStr, nesting: int) -> str:
        parts = []
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                conversion = f"!{chr(part.conversion)}" if part.conversion != -1 else ""
                spec = part.format_spec
                tail = f":{self._fields(spec, nesting + 1)}" if isinstance(spec, ast.JoinedStr) else ""
                parts.append(f"{{ {self.write(part.value)}{conversion}{tail}}}")
            elif isinstance(part, ast.Constant) and isinstance(part.value, str):
                # Fields nest only so deep, and a lone surrogate has no spelling without quotes.
                hidden = self.literal(part.value)
                escaped = _UNSAFE.sub(lambda found: f"\\U{ord(found[0]):08x}", part.value)
                parts.append(f"{{ {hidden}}}" if nesting < 2 and hidden.endswith(")") else escaped)
        return "".join(parts)
