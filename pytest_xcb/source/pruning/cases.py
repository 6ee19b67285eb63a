"""Removes single cases from the lists of `pytest.mark.parametrize`."""

import ast
from collections.abc import Sequence, Set
from itertools import product
from math import prod

from pytest_xcb.source.pruning.source import Definition, EditableFile, Splice

Display = ast.List | ast.Tuple


def case_cuts(source: EditableFile, test: Definition, dropped: Sequence[bool]) -> list[Splice] | None:
    """`dropped` has a flag for each case, as collected. `None` if no edit removes exactly those."""
    # The decorator nearest to the function varies slowest.
    axes = [_arguments(mark) for mark in reversed(test.decorator_list) if _is_parametrize(mark)]
    displays = [_display(source, axis.get("argvalues")) for axis in axes]
    sizes = [len(display.elts) if display else 0 for display in displays]
    if prod(sizes) != len(dropped):
        return None
    kept = [case for case, drop in zip(product(*map(range, sizes)), dropped, strict=True) if not drop]
    needed = [set(indexes) for indexes in zip(*kept, strict=True)]
    if prod(map(len, needed)) != len(kept):
        return None
    cuts = [
        _cut(source, listing, size, indexes)
        for axis, size, indexes in zip(axes, sizes, needed, strict=True)
        for listing in (axis["argvalues"], axis.get("ids"))
        if listing and len(indexes) < size and not _is_function(source, listing)
    ]
    return None if None in cuts else [cut for cut in cuts if cut]


def _is_parametrize(mark: ast.expr) -> bool:
    return isinstance(mark, ast.Call) and ast.unparse(mark.func).endswith("parametrize")


def _arguments(mark: ast.expr) -> dict[str, ast.expr]:
    assert isinstance(mark, ast.Call)
    positional = dict(zip(("argnames", "argvalues", "indirect", "ids"), mark.args, strict=False))
    return positional | {keyword.arg or "": keyword.value for keyword in mark.keywords}


def _cut(source: EditableFile, listing: ast.expr, size: int, kept: Set[int]) -> Splice | None:
    """Shortens a list of cases, or of their ids."""
    if ast.unparse(listing) == f"range({size})":
        return Splice(*source.span(listing), f"range({len(kept)})")
    display = _display(source, listing)
    if display is None or len(display.elts) != size:
        return None
    cut = source.without_items(display, set(range(size)) - kept)
    if cut and isinstance(listing, ast.Name) and source.names[listing.id] > 2:
        return Splice(*source.span(listing), cut.text)  # The list is shared, so this test gets its own.
    return cut


def _is_function(source: EditableFile, node: ast.expr) -> bool:
    return isinstance(node, ast.Lambda) or (isinstance(node, ast.Name) and not _assigned(source, node.id))


def _display(source: EditableFile, node: ast.expr | None) -> Display | None:
    """The written-out list that `node` is or names."""
    node = _assigned(source, node.id) if isinstance(node, ast.Name) else node
    if isinstance(node, Display) and not any(isinstance(item, ast.Starred) for item in node.elts):
        return node
    return None


def _assigned(source: EditableFile, name: str) -> ast.expr | None:
    for statement in source.tree.body:
        if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == name:
            return statement.value
        if isinstance(statement, ast.AnnAssign) and ast.unparse(statement.target) == name:
            return statement.value
    return None
