"""Checks that text from a docstring or a probe is plain data before it is written into a test."""

import ast
import copy
import math
from collections.abc import Container

STANDARD_NAMES = {
    "Decimal": ("decimal", "Decimal"),
    "Fraction": ("fractions", "Fraction"),
    **{name: ("datetime", name) for name in ("UTC", "date", "datetime", "time", "timedelta", "timezone")},
}
_BUILTINS = ("float", "set", "frozenset", "bytes", "bytearray", "range")
_STRUCTURE = (ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.UnaryOp, ast.BinOp, ast.Call)
_LONGEST = 400


def literal(text: str) -> str:
    """`text` spelled afresh from its value. Raises `ValueError` unless it is a short, finite literal."""
    if len(text) > _LONGEST:
        raise ValueError("too long")
    try:
        value = ast.literal_eval(text)
    except (SyntaxError, TypeError, MemoryError, RecursionError) as error:
        raise ValueError("not a literal") from error
    if not _is_plain(value):
        raise ValueError("not plain data")
    return repr(value)


def _is_plain(value: object) -> bool:
    if isinstance(value, dict):
        return all(map(_is_plain, value.items()))
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or isinstance(value, int | str | bytes)


def safe_text(node: ast.expr, names: Container[str]) -> str | None:
    """An example's argument as source text, if it is built of literals and the given names only."""
    node = _Unqualify().visit(copy.deepcopy(node))
    for each in ast.walk(node):
        if isinstance(each, ast.Name):
            allowed = each.id in names or each.id in _BUILTINS
        elif isinstance(each, ast.Attribute):
            allowed = not each.attr.startswith("_")
        else:
            allowed = not isinstance(each, ast.expr) or isinstance(each, _STRUCTURE)
        if not allowed or getattr(each, "value", None) is ...:
            return None
    text = ast.unparse(node)
    return text if len(text) <= _LONGEST else None


class _Unqualify(ast.NodeTransformer):
    """Spells `dt.date(...)` and the like as `date(...)`."""

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        qualified = getattr(node.value, "id", "") in ("datetime", "dt", "decimal", "fractions")
        return ast.Name(node.attr) if qualified and node.attr in STANDARD_NAMES else self.generic_visit(node)
