"""Finds the tests that a source file holds beside its code."""

import ast
from collections.abc import Iterator

from pytest_xcb.mutants.regions import Region, dotted
from pytest_xcb.mutants.sites import name_of

_Function = ast.FunctionDef | ast.AsyncFunctionDef


def inline_test_regions(tree: ast.Module) -> Iterator[Region]:
    """Fixtures count only beside tests. Without any, they are the product, as in a pytest plugin."""
    definitions = [
        *tree.body,
        *(inner for node in tree.body if isinstance(node, ast.If) for inner in node.body),
    ]
    if tests := [node for node in definitions if _is_test(node) or _is_test_class(node)]:
        fixtures = [node for node in definitions if _is_fixture(node)]
        yield from (Region(node, "test") for node in (*tests, *fixtures))


def _is_test(node: ast.stmt) -> bool:
    """The name is not enough: `test_connection()` that returns a result, or asserts nothing, is code."""
    if not (isinstance(node, _Function) and node.name.startswith("test")):
        return False
    if any(isinstance(statement, ast.Return) and statement.value for statement in node.body):
        return False
    return any(
        isinstance(inner, ast.Assert)
        or dotted(inner).startswith("pytest.")
        or name_of(inner).startswith("assert")
        for inner in ast.walk(node)
    )


def _is_test_class(node: ast.stmt) -> bool:
    if not isinstance(node, ast.ClassDef):
        return False
    is_named = node.name.startswith("Test") or any(name_of(base).endswith("TestCase") for base in node.bases)
    return is_named and any(map(_is_test, node.body))


def _is_fixture(node: ast.stmt) -> bool:
    decorators = node.decorator_list if isinstance(node, _Function) else []
    return any(dotted(decorator).rpartition(".")[2] == "fixture" for decorator in decorators)
