"""Tells whether a test has only gained checks, and so still makes all the ones that it made."""

import ast
from collections.abc import Collection, Sequence
from copy import copy

from pytest_xcb.gate.definitions import Function


def only_gained(old: Function, new: Function) -> bool:
    """Anything may follow its last statement. Elsewhere each addition must end in a check of its own."""
    taken = {getattr(node, "id", None) or getattr(node, "arg", "") for node in ast.walk(old)}
    return _after(old.body, new.body, taken) is not None


def _after(old: Sequence[ast.stmt], new: Sequence[ast.stmt], taken: Collection[str]) -> list[ast.stmt] | None:
    """What follows the old statements in `new`. None unless all are there, with only checks between them."""
    missing, added = list(reversed(old)), []
    for statement in new:
        if not (missing and _keeps(missing[-1], statement, taken)):
            added.append(statement)
        elif _are_checks(added, taken):
            missing.pop()
            added = []
        else:
            return None
    return None if missing else added


def _keeps(old: ast.stmt, new: ast.stmt, taken: Collection[str]) -> bool:
    # In a block that expects an error, an added statement may be the one that raises it.
    if not isinstance(old, ast.Try | ast.With | ast.AsyncWith | ast.For | ast.If) or _expects_an_error(old):
        return ast.dump(old) == ast.dump(new)
    if _without_body(old) != _without_body(new):
        return False
    rest = _after(old.body, getattr(new, "body", ()), taken)
    return rest is not None and _are_checks(rest, taken)


def _without_body(statement: ast.stmt) -> str:
    head = copy(statement)
    vars(head)["body"] = []
    return ast.dump(head)


def _are_checks(added: Sequence[ast.stmt], taken: Collection[str]) -> bool:
    """Calls and new names that lead to an assertion. They can do no more than that assertion could."""
    if not added:
        return True
    nodes = (node for statement in added for node in ast.walk(statement))
    for node in nodes:
        is_plain = isinstance(node, ast.Assert | ast.Expr | ast.Assign) or _expects_an_error(node)
        is_stored = isinstance(getattr(node, "ctx", None), ast.Store)
        rebinds = is_stored and not (isinstance(node, ast.Name) and node.id not in taken)
        if rebinds or (isinstance(node, ast.stmt) and not is_plain):
            return False
    return ast.unparse(added[-1]).startswith(("assert ", "self.assert")) or _expects_an_error(added[-1])


def _expects_an_error(node: ast.AST) -> bool:
    heads = (ast.unparse(item.context_expr).lower() for item in getattr(node, "items", ()))
    return any(word in head for head in heads for word in ("raises", "warns", "suppress"))
