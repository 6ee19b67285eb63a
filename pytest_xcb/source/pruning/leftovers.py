"""Removes the imports, constants and helpers that only dropped tests used."""

import ast
import copy
import re
from collections.abc import Set

from pytest_xcb.source.pruning.source import Definition, EditableFile, Splice

_FOUND_BY_PYTEST = re.compile(r"test|Test|pytest|setup|setUp|teardown|tearDown")


def mentioned(text: str) -> set[str]:
    """The names that code reads. Fixtures are asked for by parameters and in strings, so those count."""
    names = set()
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            names.add(node.value)
    return names


def without_leftovers(text: str, once_used: Set[str]) -> str:
    while True:
        source, unused = EditableFile(text), once_used - mentioned(text)
        statements = [node for node in source.tree.body if source.stands_alone(node)]
        if dead := [node for node in statements if (bound := _binds(node)) and bound <= unused]:
            text = source.spliced(source.cuts(source.tree.body, dead))
            continue
        imports = [node for node in statements if isinstance(node, ast.Import | ast.ImportFrom)]
        return source.spliced(_shortened(source, node, unused) for node in imports if _binds(node) & unused)


def _binds(node: ast.stmt) -> set[str]:
    """The names that a statement defines, if defining them is all that it is for."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        return {_bound_by(alias) for alias in node.names}
    if isinstance(node, ast.Assign) and isinstance(node.targets[-1], ast.Name):
        return {ast.unparse(target) for target in node.targets}
    if isinstance(node, ast.AnnAssign):
        return {ast.unparse(node.target)}
    if isinstance(node, Definition) and not _FOUND_BY_PYTEST.match(node.name):
        has_effect = any("autouse" in ast.unparse(mark) for mark in node.decorator_list)
        may_be_test_case = isinstance(node, ast.ClassDef) and any(
            "TestCase" in ast.unparse(base) for base in node.bases
        )
        return set() if has_effect or may_be_test_case else {node.name}
    return set()


def _bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _shortened(source: EditableFile, node: ast.Import | ast.ImportFrom, unused: Set[str]) -> Splice:
    shorter = copy.copy(node)
    shorter.names = [alias for alias in node.names if _bound_by(alias) not in unused]
    return Splice(*source.span(node), ast.unparse(shorter))
