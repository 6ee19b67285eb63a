"""Removes single cases from the lists of `pytest.mark.parametrize`."""

import ast
from collections.abc import Sequence
from itertools import product
from math import prod

from pytest_xcb.exercise.pruning.source import Definition, Source, Splice

Display = ast.List | ast.Tuple


def case_cuts(source: Source, test: Definition, dropped: Sequence[bool]) -> list[Splice] | None:
    """`dropped` has a flag for each case, as collected. `None` if no edit removes exactly those."""
    # The decorator nearest to the function varies slowest.
    marks = [mark for mark in reversed(test.decorator_list) if _is_parametrize(mark)]
    axes = [_displays(source, mark) for mark in marks if isinstance(mark, ast.Call)]
    if not all(axes) or prod(len(axis[0].elts) for axis in axes) != len(dropped):
        return None
    cases = product(*(range(len(axis[0].elts)) for axis in axes))
    kept = [case for case, drop in zip(cases, dropped, strict=True) if not drop]
    needed = [set(indexes) for indexes in zip(*kept, strict=True)]
    if prod(map(len, needed)) != len(kept):
        return None
    cuts = [
        source.without_items(display, set(range(len(display.elts))) - indexes)
        for axis, indexes in zip(axes, needed, strict=True)
        for display in axis
    ]
    return None if None in cuts else [cut for cut in cuts if cut]


def _is_parametrize(mark: ast.expr) -> bool:
    return isinstance(mark, ast.Call) and ast.unparse(mark.func).endswith("parametrize")


def _displays(source: Source, mark: ast.Call) -> list[Display]:
    """The written-out list of cases, and that of their ids; nothing if either is computed."""
    arguments = dict(zip(("argnames", "argvalues", "indirect", "ids"), mark.args, strict=False))
    arguments |= {keyword.arg or "": keyword.value for keyword in mark.keywords}
    values = _display(source, arguments.get("argvalues"))
    if values is None:
        return []
    ids = arguments.get("ids")
    if ids is None or _is_function(source, ids):
        return [values]
    names = _display(source, ids)
    return [values, names] if names and len(names.elts) == len(values.elts) else []


def _is_function(source: Source, node: ast.expr) -> bool:
    return isinstance(node, ast.Lambda) or (isinstance(node, ast.Name) and not _assigned(source, node.id))


def _display(source: Source, node: ast.expr | None) -> Display | None:
    if isinstance(node, ast.Name):
        mentions = sum(isinstance(other, ast.Name) and other.id == node.id for other in ast.walk(source.tree))
        node = _assigned(source, node.id) if mentions == 2 else None  # A shared list is not ours to edit.
    if isinstance(node, Display) and not any(isinstance(item, ast.Starred) for item in node.elts):
        return node
    return None


def _assigned(source: Source, name: str) -> ast.expr | None:
    for statement in source.tree.body:
        if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == name:
            return statement.value
        if isinstance(statement, ast.AnnAssign) and ast.unparse(statement.target) == name:
            return statement.value
    return None
