"""Finds the wording of errors and warnings, which a test should leave free to change."""

import ast
import builtins
import re
from collections.abc import Iterator
from itertools import pairwise

from pytest_xcb.mutants.regions import Region, dotted
from pytest_xcb.mutants.sites import FORMATTED_STRINGS, name_of

_KIND = "message"
_REPORTS = r"(warnings\.)?warn|sys\.exit|.*parser\.error|(.*\.)?[A-Z]\w*(Error|Exception|Warning)"
_EXCEPTION_CLASS = r"\w*(Error|Exception|Warning)"


def message_regions(node: ast.AST) -> Iterator[Region]:
    """Those that `node` itself shows to be messages."""
    match node:
        case ast.Raise(exc=ast.Call() as call):
            yield from _in_arguments(call)
        case ast.Call() if re.fullmatch(_REPORTS, dotted(node.func)):
            yield from _in_arguments(node)
        case ast.ClassDef() if any(re.fullmatch(_EXCEPTION_CLASS, name_of(base)) for base in node.bases):
            for inner in ast.walk(node):
                if isinstance(inner, ast.Call) and dotted(inner.func) == "super.__init__":
                    yield from _in_arguments(inner)
    for field in ("body", "orelse"):
        if isinstance(block := getattr(node, field, None), list):
            yield from _named_first(block)


def _in_arguments(call: ast.Call) -> Iterator[Region]:
    # One word given to the project's own exception may be a code that callers compare.
    any_text = hasattr(builtins, dotted(call.func))
    for argument in [*call.args, *call.keywords]:
        value = argument.value if isinstance(argument, ast.keyword) else argument
        if _is_text(value, any_text) or getattr(argument, "arg", None) == "stacklevel":
            yield Region(argument, _KIND)


def _named_first(block: list[ast.stmt]) -> Iterator[Region]:
    """`message = "..."`, and then `raise Error(message)`."""
    for statement, following in pairwise(block):
        match statement, following:
            case (ast.Assign(targets=[ast.Name(id=name)], value=value), ast.Raise(exc=ast.Call() as call)):
                uses = [argument for argument in call.args if name_of(argument) == name]
                if uses and _is_text(value, hasattr(builtins, dotted(call.func))):
                    yield from (Region(node, _KIND) for node in (statement, *uses))


def _is_text(node: ast.AST, any_text: bool) -> bool:
    match node:
        case ast.Constant(value=str(text)):
            return any_text or " " in text
        case ast.BinOp(op=ast.Mod() | ast.Add()):
            return _is_text(node.left, any_text) or _is_text(node.right, any_text)
        case ast.Call(func=ast.Attribute(attr="format" | "join", value=text)):
            return _is_text(text, True)
        case ast.Call(func=ast.Name(id="_" | "gettext"), args=[text]):
            return _is_text(text, True)
    return isinstance(node, FORMATTED_STRINGS)
