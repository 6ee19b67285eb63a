"""Removes the imports, constants and helpers that only dropped tests used."""

import ast
import re
from collections.abc import Set

import libcst as cst

from pytest_xcb.source.pruning.layout import parse, without_aliases, without_statements

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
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
    """One removal can leave more unused, so this repeats until nothing goes."""
    module = parse(text)
    # LibCST edits, and `ast` says what a line means: it tells a name from an attribute or a keyword.
    while True:
        unused = once_used - mentioned(module.code)
        meanings = {line: ast.parse(module.code_for_node(line)).body for line in module.body}
        alone = {line: nodes[0] for line, nodes in meanings.items() if len(nodes) == 1}
        if not (
            dead := {line for line, node in alone.items() if (bound := _binds(node)) and bound <= unused}
        ):
            break
        module = without_statements(module, dead)
    body = [_shortened(line, alone.get(line), unused) for line in module.body]
    return module.with_changes(body=body).code


def _binds(node: ast.stmt) -> set[str]:
    """The names that a statement defines, if defining them is all that it is for."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        return {_bound_by(alias) for alias in node.names}
    if isinstance(node, ast.Assign) and isinstance(node.targets[-1], ast.Name):
        return {ast.unparse(target) for target in node.targets}
    if isinstance(node, ast.AnnAssign):
        return {ast.unparse(node.target)}
    if isinstance(node, _Definition) and not _FOUND_BY_PYTEST.match(node.name):
        has_effect = any("autouse" in ast.unparse(mark) for mark in node.decorator_list)
        may_be_test_case = isinstance(node, ast.ClassDef) and any(
            "TestCase" in ast.unparse(base) for base in node.bases
        )
        return set() if has_effect or may_be_test_case else {node.name}
    return set()


def _bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _shortened(line: cst.BaseStatement, node: ast.stmt | None, unused: Set[str]) -> cst.BaseStatement:
    """An import without its unused names; any other line as it is."""
    if not (isinstance(node, ast.Import | ast.ImportFrom) and _binds(node) & unused):
        return line
    [statement] = cst.ensure_type(line, cst.SimpleStatementLine).body
    assert isinstance(statement, cst.Import | cst.ImportFrom)
    unwanted = {index for index, alias in enumerate(node.names) if _bound_by(alias) in unused}
    return line.with_changes(body=[without_aliases(statement, unwanted)])
