"""Code whose mutants are seldom worth a test, but sometimes are. They run, and reports list them last."""

import ast
import re
from collections.abc import Iterator

from pytest_xcb.mutants.regions import Region, dotted
from pytest_xcb.mutants.sites import name_of

_BOILERPLATE = ("__repr__", "__hash__", "__del__", "__dir__")
_PROGRAMMER_ERRORS = ("NotImplementedError", "AssertionError", "TypeError")
_HOUSEKEEPING = r"print|.*\.(flush|close)"
_SWITCHES = r"sys\.(version_info|platform)|os\.name|(.*\.)?\w*(?i:feature|cache|memo)\w*(\..*)?"


def minor_regions(tree: ast.Module) -> Iterator[Region]:
    for node in ast.walk(tree):
        for part in _minor_parts(node):
            yield Region(part, "minor")
        if isinstance(node, ast.Call) and dotted(node.func) in ("min", "max") and len(node.args) == 2:
            yield Region(node, "minor", ["number", "argument"])


def _minor_parts(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            yield from [node] if node.name in _BOILERPLATE else _minor_in_function(node)
        case ast.Expr(value=ast.Call()) if re.fullmatch(_HOUSEKEEPING, dotted(node.value)):
            yield node
        case ast.Raise(exc=ast.expr() as error) if dotted(error) in _PROGRAMMER_ERRORS:
            yield node
        case ast.If(test=ast.UnaryOp(op=ast.Not(), operand=ast.Name()), body=[ast.Return()], orelse=[]):
            yield node  # An early return on empty input.
        case ast.If() if any(re.fullmatch(_SWITCHES, dotted(part)) for part in ast.walk(node.test)):
            yield node.test


def _minor_in_function(node: ast.FunctionDef | ast.AsyncFunctionDef) -> Iterator[ast.AST]:
    for decorator in node.decorator_list:
        if "cache" in name_of(getattr(decorator, "func", decorator)):
            yield decorator
    match node.body[-1]:
        case ast.Return(value=ast.Constant(value=None)):
            yield node.body[-1]
