"""The full level: constants, operators, attribute names and global names all come from the pool.

Only functions written in C ever stand between the module and the code it calls, so tracebacks, `stacklevel`
and `sys._getframe` see the frames they saw before.
"""

import ast
import copy
import warnings
from collections.abc import Sequence
from itertools import groupby, pairwise
from random import Random

from pytest_xcb.disguise.expressions import OPERATORS, Expressions, callee_of, in_place, symbol
from pytest_xcb.disguise.pool import ATTRIBUTE_TARGET, AUGMENTED_TARGET, DELATTR, SETATTR, Pool
from pytest_xcb.disguise.scopes import Names

_FAMILIES = (
    ("+", "-"),
    ("*", "/", "//", "%", "**", "@"),
    ("&", "|", "^"),
    ("<<", ">>"),
    ("<", "<=", ">", ">="),
    ("==", "!="),
    ("is", "is not"),
    ("in", "not in"),
)
_SIBLINGS = {sign: [other for other in family if other != sign] for family in _FAMILIES for sign in family}
_METHODS = {f"__{function.rstrip('_')}__": kind for kind, (_, function) in OPERATORS.items() if function}
# Spelling an expression twice doubles it at each level of nesting.
_MAX_REPEATED = 1000
_MAX_NESTED = 50


class IndirectExpressions(Expressions):
    """Rewrites expressions at the full level, as look-ups in the module's `Pool`."""

    def __init__(self, names: Names, rng: Random) -> None:
        super().__init__(names, rng)
        self._pool = Pool(names, rng)

    def preamble(self) -> list[str]:
        return [self._pool.definition()]

    def class_preamble(self) -> list[str]:
        # Without this, the pool's name would be looked up in a metaclass's namespace first.
        return [f"global {self._pool.globals()}"]

    def shows_operators(self) -> bool:
        return self.scope.name in _METHODS

    def flag(self, value: bool) -> str:
        return self._pool.flag(value)

    def anything(self) -> str:
        return self._pool.anything()

    def identity(self) -> str:
        return self._pool.entry("lambda x:x")

    def literal(self, value: object) -> str:
        return self._pool.constant(value)

    def condition(self, node: ast.expr) -> str:
        return self.write(node) if isinstance(node, ast.Compare | ast.Constant) else self._truth(node, True)

    def container(self, node: ast.expr) -> str:
        if isinstance(node, ast.List | ast.Set) and all(map(_is_folded, node.elts)):
            return self._frozen(node)
        return self.write(node)

    def assignment(self, targets: Sequence[ast.expr], value: ast.expr) -> str:
        match targets:
            # Reading a parameter has no effect and cannot fail, so it may come before the value.
            case [ast.Attribute(value=ast.Name(id=name) as owner) as target] if (
                owner in self.names.steady and name in self.scope.parameters
            ):
                return f"{self._pool.entry(SETATTR)}({name}, {self._name_of(target)}, {self.write(value)})"
        return super().assignment(targets, value)

    def augmented(self, node: ast.AugAssign) -> list[str]:
        target, value, sign = node.target, self.write(node.value), symbol(node.op)
        function = self._pool.entry(f"o.{in_place(type(node.op))}")
        if isinstance(target, ast.Name):
            # Only a real `+=` extends a string in place, and a loop may depend on that for its speed.
            spellings = [f"{target.id} += {value}", f"{target.id} = {function}({target.id}, {value})"]
            return spellings if sign == "+" else spellings[::-1]
        if isinstance(target, ast.Attribute):
            owner = self.write(target.value)
            if target.value in self.names.steady:
                result = f"{function}({self._getter(target)}({owner}), {value})"
                return [f"{self._pool.entry(SETATTR)}({owner}, {self._name_of(target)}, {result})"]
            holder, binder, repeater = map(self._pool.entry, AUGMENTED_TARGET)
            place = f"{holder}({binder}({repeater}({owner})))[{self._name_of(target)}]"
        else:
            place = self.write(target)
        return [f"{place} {other}= {value}" for other in (sign, *_SIBLINGS[sign])]

    def pattern(self, node: ast.pattern) -> str:
        node = copy.deepcopy(node)
        for part in list(ast.walk(node)):
            if isinstance(part, ast.MatchValue):
                part.value = self._pattern_value(part.value)
            elif isinstance(part, ast.MatchMapping):
                part.keys = [self._pattern_value(key) for key in part.keys]
        return ast.unparse(node)

    def _pattern_value(self, node: ast.expr) -> ast.expr:
        return node if isinstance(node, ast.Attribute) else ast.Name(self._pool.dotted(ast.unparse(node)))

    def _operator(self, operator: ast.AST) -> str:
        return self._pool.entry(f"o.{OPERATORS[type(operator)][1]}")

    def _recurses(self, operator: ast.AST) -> bool:
        """Whether it may recurse, as `==` in `__eq__` does. Calls through C would hit the limit sooner."""
        return _METHODS.get(self.scope.name) is type(operator)

    def _name_of(self, node: ast.Attribute) -> str:
        return self._pool.entry(repr(self.scope.mangle(node.attr)))

    def _getter(self, node: ast.Attribute) -> str:
        return self._pool.entry(f"a({self.scope.mangle(node.attr)!r})")

    def _frozen(self, node: ast.List | ast.Set | ast.Tuple) -> str:
        if isinstance(node, ast.Set):
            # Made by the compiler, as the original's was, so that its items come in the same order.
            return self._pool.entry(f"(lambda x:x in {ast.unparse(node)}).__code__.co_consts[-1]")
        return self._pool.entry(ast.unparse(ast.Tuple(node.elts)))

    def _truth(self, node: ast.expr, wanted: bool) -> str:
        """Whether the truth of `node` is `wanted`. Asks each operand for its truth once, as a jump does."""
        while isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            node, wanted = node.operand, not wanted
        if isinstance(node, ast.BoolOp) and len(node.values) <= _MAX_NESTED:
            goes_on = isinstance(node.op, ast.And)
            *first, last = node.values
            stops = (f"{self.flag(goes_on != wanted)} if {self._truth(v, not goes_on)} else " for v in first)
            return f"({''.join(stops)}{self._truth(last, wanted)})"
        if isinstance(node, ast.IfExp):
            body, orelse = self._truth(node.body, wanted), self._truth(node.orelse, wanted)
            return f"({body} if {self.condition(node.test)} else {orelse})"
        if isinstance(node, ast.BoolOp) or (isinstance(node, ast.Compare) and len(node.ops) > 1):
            return f"({self.flag(wanted)} if {self.write(node)} else {self.flag(not wanted)})"
        return f"{self._pool.entry('o.truth' if wanted else 'o.not_')}({self.write(node)})"

    def _Name(self, node: ast.Name) -> str:
        if node in self.names.globals and isinstance(node.ctx, ast.Load):
            # A real global read each time, so patched globals and builtins and NameError all work.
            return f"{self._pool.entry(f'lambda:{node.id}')}()"
        return node.id

    def _Attribute(self, node: ast.Attribute) -> str:
        owner = self.write(node.value)
        if isinstance(node.ctx, ast.Load):
            # A property that reads itself on another object recurses; see `_recurses`.
            return (
                f"{owner}.{node.attr}" if node.attr == self.scope.name else f"{self._getter(node)}({owner})"
            )
        action = self._pool.entry(SETATTR if isinstance(node.ctx, ast.Store) else DELATTR)
        return f"{self._pool.entry(ATTRIBUTE_TARGET)}({action}, {owner})[{self._name_of(node)}]"

    def _Call(self, node: ast.Call) -> str:
        # A call with `**` goes through C, which a recursive function cannot afford; see `_recurses`.
        if not node.keywords or (self.scope.name and callee_of(node) == self.scope.name):
            return self._plain_call(node)
        parts = [self.write(argument) for argument in node.args]
        for named, group in groupby(node.keywords, key=lambda keyword: keyword.arg is not None):
            if named:
                items = (f"{self._pool.entry(repr(k.arg))}: {self.write(k.value)}" for k in group)
                parts.append(f"**{{{', '.join(items)}}}")
            else:
                parts += (f"**{self.write(keyword.value)}" for keyword in group)
        return f"{self.write(node.func)}({', '.join(parts)})"

    def _Tuple(self, node: ast.Tuple) -> str:
        return self._frozen(node) if _is_folded(node) else super()._Tuple(node)

    def _List(self, node: ast.List) -> str:
        if isinstance(node.ctx, ast.Load) and all(map(_is_folded, node.elts)):
            return f"[*{self._frozen(node)}]"
        return super()._List(node)

    def _Set(self, node: ast.Set) -> str:
        # The compiler, too, starts from a frozenset only for three items or more.
        if len(node.elts) > 2 and all(map(_is_folded, node.elts)):
            return f"{{*{self._frozen(node)}}}"
        return f"{{{self._each(node.elts)}}}"

    def _UnaryOp(self, node: ast.UnaryOp) -> str:
        if _is_folded(node):
            return self._pool.entry(ast.unparse(node))
        if self._recurses(node.op):
            return super()._UnaryOp(node)
        return f"{self._operator(node.op)}({self.write(node.operand)})"

    def _BinOp(self, node: ast.BinOp) -> str:
        if _is_folded(node):
            return self._pool.entry(ast.unparse(node))
        if self._recurses(node.op):
            return super()._BinOp(node)
        return f"{self._operator(node.op)}({self.write(node.left)}, {self.write(node.right)})"

    def _BoolOp(self, node: ast.BoolOp) -> str:
        operands = [self.write(value) for value in node.values]
        spellings = [f"({word.join(operands)})" for word in (" and ", " or ")]
        if isinstance(node.op, ast.Or):
            spellings.reverse()
        return self._one_of(spellings) if len(spellings[0]) < _MAX_REPEATED else spellings[0]

    def _Compare(self, node: ast.Compare) -> str:
        *middle, last = node.comparators
        searched = isinstance(node.ops[-1], ast.In | ast.NotIn)
        operands = [
            *map(self.write, (node.left, *middle)),
            (self.container if searched else self.write)(last),
        ]
        if all(operand in self.names.steady or _is_folded(operand) for operand in middle):
            links = [self._link(op, *pair) for op, pair in zip(node.ops, pairwise(operands), strict=True)]
            return f"({' and '.join(links)})" if middle else links[0]
        # An operand in the middle must be evaluated once, so the chain stays, among its near misses.
        signs = [symbol(operator) for operator in node.ops]
        variants = [signs]
        if sum(map(len, operands)) < _MAX_REPEATED:
            variants += ([*signs[:i], x, *signs[i + 1 :]] for i, s in enumerate(signs) for x in _SIBLINGS[s])
        return self._one_of([self._chain(operands, variant) for variant in variants])

    def _link(self, operator: ast.cmpop, left: str, right: str) -> str:
        if isinstance(operator, ast.In | ast.NotIn):
            # `operator.contains` would evaluate the operands in the other order.
            wanted = self._pool.entry("o.truth" if isinstance(operator, ast.In) else "o.not_")
            return f"{wanted}({left} in {right})"
        if self._recurses(operator):
            return f"({left} {symbol(operator)} {right})"
        return f"{self._operator(operator)}({left}, {right})"


def _is_folded(node: ast.expr, depth: int = 0) -> bool:
    """Whether the compiler makes one constant of the expression, so that it cannot fail or take long."""
    if isinstance(node, ast.Constant):
        return True
    if isinstance(node, ast.Tuple):
        return isinstance(node.ctx, ast.Load) and all(_is_folded(item, depth + 1) for item in node.elts)
    if depth > 20 or not isinstance(node, ast.UnaryOp | ast.BinOp):
        return False
    operands = [node.operand] if isinstance(node, ast.UnaryOp) else [node.right, node.left]
    if not all(_is_folded(operand, depth + 1) for operand in operands):
        return False
    with warnings.catch_warnings(action="ignore"):
        return len(compile(ast.Expression(node), "", "eval").co_code) <= _CONSTANT_CODE_SIZE


_CONSTANT_CODE_SIZE = len(compile("0.5", "", "eval").co_code)
