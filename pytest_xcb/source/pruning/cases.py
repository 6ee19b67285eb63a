"""Removes single cases from the lists of `pytest.mark.parametrize`."""

from collections.abc import Mapping, Sequence, Set
from itertools import product
from math import prod

import libcst as cst
from libcst.helpers import get_full_name_for_node

from pytest_xcb.source.pruning.layout import Display, without_elements

Replacements = dict[cst.CSTNode, cst.CSTNode]


def shortened_lists(
    module: cst.Module, uses: Mapping[str, int], test: cst.FunctionDef, dropped: Sequence[bool]
) -> Replacements | None:
    """`dropped` has a flag for each case, as collected. `None` if no edit removes exactly those.

    `uses` counts how often the module reads or assigns each name.
    """
    # The decorator nearest to the function varies slowest.
    marks = [mark.decorator for mark in reversed(test.decorators)]
    axes = [_arguments(mark) for mark in marks if isinstance(mark, cst.Call) and _is_parametrize(mark)]
    displays = [_display(module, axis.get("argvalues")) for axis in axes]
    sizes = [len(display.elements) if display else 0 for display in displays]
    if prod(sizes) != len(dropped):
        return None
    kept = [case for case, drop in zip(product(*map(range, sizes)), dropped, strict=True) if not drop]
    needed = [set(indexes) for indexes in zip(*kept, strict=True)]
    if prod(map(len, needed)) != len(kept):
        return None
    edits = [
        _shortened(module, uses, listing, size, indexes)
        for axis, size, indexes in zip(axes, sizes, needed, strict=True)
        for listing in (axis["argvalues"], axis.get("ids"))
        if listing and len(indexes) < size and not _is_function(module, listing)
    ]
    return None if None in edits else dict(filter(None, edits))


def _is_parametrize(mark: cst.Call) -> bool:
    return (get_full_name_for_node(mark.func) or "").endswith("parametrize")


def _arguments(mark: cst.Call) -> dict[str, cst.BaseExpression]:
    positional = [argument.value for argument in mark.args if not argument.keyword]
    named = {argument.keyword.value: argument.value for argument in mark.args if argument.keyword}
    return dict(zip(("argnames", "argvalues", "indirect", "ids"), positional, strict=False)) | named


def _shortened(
    module: cst.Module, uses: Mapping[str, int], listing: cst.BaseExpression, size: int, kept: Set[int]
) -> tuple[cst.CSTNode, cst.CSTNode] | None:
    """The node to replace in order to shorten a list of cases or of their ids, and its replacement."""
    if module.code_for_node(listing) == f"range({size})":
        return listing, cst.parse_expression(f"range({len(kept)})")
    display = _display(module, listing)
    if display is None or len(display.elements) != size:
        return None
    # One use assigns the list and one is this test's. If there are more, this test gets a list of its own.
    shared = isinstance(listing, cst.Name) and uses[listing.value] > 2
    return listing if shared else display, without_elements(display, set(range(size)) - kept)


def _is_function(module: cst.Module, node: cst.BaseExpression) -> bool:
    return isinstance(node, cst.Lambda) or (isinstance(node, cst.Name) and not _assigned(module, node))


def _display(module: cst.Module, node: cst.BaseExpression | None) -> Display | None:
    """The written-out list, in brackets, that `node` is or names."""
    node = _assigned(module, node) if isinstance(node, cst.Name) else node
    if isinstance(node, cst.List) or (isinstance(node, cst.Tuple) and node.lpar):
        return None if any(isinstance(item, cst.StarredElement) for item in node.elements) else node
    return None


def _assigned(module: cst.Module, name: cst.Name) -> cst.BaseExpression | None:
    lines = (line for line in module.body if isinstance(line, cst.SimpleStatementLine))
    for statement in (statement for line in lines for statement in line.body):
        if isinstance(statement, cst.Assign | cst.AnnAssign):
            target = statement.targets[0].target if isinstance(statement, cst.Assign) else statement.target
            if isinstance(target, cst.Name) and target.value == name.value:
                return statement.value
    return None
