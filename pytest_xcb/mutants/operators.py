"""Changes to comparisons, arithmetic and boolean logic."""

import ast
from collections.abc import Iterator
from itertools import pairwise

from pytest_xcb.mutants.sites import Site
from pytest_xcb.mutants.source import Mutation

_OPPOSITES: dict[type[ast.AST], str] = {
    ast.Eq: "!=",
    ast.NotEq: "==",
    ast.Lt: ">=",
    ast.LtE: ">",
    ast.Gt: "<=",
    ast.GtE: "<",
    ast.Is: "is not",
    ast.IsNot: "is",
    ast.In: "not in",
    ast.NotIn: "in",
}
_BOUNDARIES: dict[type[ast.AST], str] = {ast.Lt: "<=", ast.LtE: "<", ast.Gt: ">=", ast.GtE: ">"}
_ARITHMETIC = {
    "+": "-",
    "-": "+",
    "*": "/",
    "/": "*",
    "//": "/",
    "%": "/",
    "**": "*",
    "@": "*",
    "<<": ">>",
    ">>": "<<",
    "&": "|",
    "|": "&",
    "^": "&",
}
_LOOSEST_FIRST = (("|",), ("^",), ("&",), ("<<", ">>"), ("+", "-"), ("*", "/", "//", "%", "@"), ("**",))
_PRECEDENCE = {sign: rank for rank, signs in enumerate(_LOOSEST_FIRST) for sign in signs}


def comparison(site: Site) -> Iterator[Mutation]:
    node, source = site.node, site.source
    for operator, operands in zip(node.ops, pairwise([node.left, *node.comparators]), strict=True):
        start, end = source.operator_between(*operands)
        padding = " \\\n" * source.lost_lines(start, end)  # `is not` may be split over lines.
        if type(operator) in _BOUNDARIES:
            yield Mutation("boundary", start, end, _BOUNDARIES[type(operator)])
        yield source.change("comparison", start, end, _OPPOSITES[type(operator)] + padding)


def boolean(site: Site) -> Iterator[Mutation]:
    other = "or" if isinstance(site.node.op, ast.And) else "and"
    for operands in pairwise(site.node.values):
        yield site.source.change("boolean", *site.source.operator_between(*operands), other)


def unary(site: Site) -> Iterator[Mutation]:
    node, source = site.node, site.source
    start = source.start(node)
    if isinstance(node.op, ast.Not) and isinstance(node.operand, ast.Constant):
        return  # Other operators put the same constant here.
    if isinstance(node.op, ast.UAdd):
        yield Mutation("arithmetic", start, start + 1, "-")
    elif not isinstance(node.op, type(getattr(node.operand, "op", None))):  # Or the inner one does the same.
        word = "not" if isinstance(node.op, ast.Not) else "-"
        rest = source.text[start + len(word) : source.end(node)]
        end = source.end(node) - len(rest.lstrip(" \t"))
        yield source.change("boolean" if word == "not" else "arithmetic", start, end, "")


def augmented(site: Site) -> Iterator[Mutation]:
    start, end = site.source.operator_between(site.node.target, site.node.value)
    yield Mutation("arithmetic", start, end, _ARITHMETIC[site.source.text[start : end - 1]] + "=")
    yield Mutation("assignment", start, end, "=")


def arithmetic(site: Site) -> Iterator[Mutation]:
    """Keeps the operands grouped as they were, with parentheses where the new operator needs them."""
    node, source, text = site.node, site.source, site.source.text
    start, end = source.operator_between(node.left, node.right)
    sign = _ARITHMETIC[text[start:end]]
    rank, was = _PRECEDENCE[sign], _PRECEDENCE[text[start:end]]
    whole = source.start(node), source.end(node)
    left, right = text[whole[0] : start], text[end : whole[1]]
    if rank < was and isinstance(site.holder, ast.BinOp | ast.UnaryOp) and not source.is_parenthesised(node):
        yield Mutation("arithmetic", *whole, f"({left}{sign}{right})")
    elif rank > was and (_is_looser(site, node.left, rank) or _is_looser(site, node.right, rank + 1)):
        left = _grouped(site, node.left, whole[0], start) if _is_looser(site, node.left, rank) else left
        right = _grouped(site, node.right, end, whole[1]) if _is_looser(site, node.right, rank + 1) else right
        yield Mutation("arithmetic", *whole, f"{left}{sign}{right}")
    else:
        yield Mutation("arithmetic", start, end, sign)


def _is_looser(site: Site, operand: ast.expr, rank: int) -> bool:
    if not isinstance(operand, ast.BinOp) or site.source.is_parenthesised(operand):
        return False
    start, end = site.source.operator_between(operand.left, operand.right)
    return _PRECEDENCE[site.source.text[start:end]] < rank


def _grouped(site: Site, operand: ast.expr, start: int, end: int) -> str:
    source = site.source
    before, after = source.text[start : source.start(operand)], source.text[source.end(operand) : end]
    return f"{before}({source.segment(operand)}){after}"
