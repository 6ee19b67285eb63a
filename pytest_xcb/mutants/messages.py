"""Finds the wording of errors and warnings, which a test should leave free to change."""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from pytest_xcb.mutants.regions import Region, dotted
from pytest_xcb.mutants.sites import FORMATTED_STRINGS, name_of

_KIND = "message"
_REPORTS = (
    r"(warnings\.)?warn|(.*\.)?deprecated|sys\.exit|.*parser\.error|(flask\.)?abort"
    r"|(.*\.)?[A-Z]\w*(Error|Exception|Warning)"
)
_EXCEPTION_CLASS = r"\w*(Error|Exception|Warning)"


def message_regions(node: ast.AST) -> Iterator[Region]:
    """Those that `node` itself shows to be messages."""
    match node:
        case ast.Raise(exc=ast.Call() as call):
            yield from _in_arguments(call)
        case ast.Call() if re.fullmatch(_REPORTS, dotted(node.func)) or _prints_an_error(node):
            yield from _in_arguments(node)
        case ast.ClassDef() if any(re.fullmatch(_EXCEPTION_CLASS, name_of(base)) for base in node.bases):
            for inner in ast.walk(node):
                if isinstance(inner, ast.Call) and dotted(inner.func) == "super.__init__":
                    yield from _in_arguments(inner)
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            yield from _built_in_steps(node)
    for field in ("body", "orelse"):
        if isinstance(block := getattr(node, field, None), list):
            yield from _named_first(block)


def _prints_an_error(call: ast.Call) -> bool:
    is_printing = name_of(call.func) in ("print", "echo", "secho")
    return is_printing and not {"file=sys.stderr", "err=True"}.isdisjoint(map(ast.unparse, call.keywords))


def _in_arguments(call: ast.Call) -> Iterator[Region]:
    # One word given to the project's own exception may be a code that callers compare.
    any_text = _takes_any_text(call)
    for argument in [*call.args, *call.keywords]:
        value = argument.value if isinstance(argument, ast.keyword) else argument
        if _is_text(value, any_text) or getattr(argument, "arg", None) == "stacklevel":
            yield Region(argument, _KIND)


def _takes_any_text(call: ast.Call) -> bool:
    return hasattr(builtins, dotted(call.func)) or name_of(call.func) in ("warn", "deprecated")


def _built_in_steps(function: ast.FunctionDef | ast.AsyncFunctionDef) -> Iterator[Region]:
    """The statements that put together a local text which only ever goes into a message."""
    nodes = list(ast.walk(function))
    raised = [node.exc for node in nodes if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call)]
    warned = [node for node in nodes if isinstance(node, ast.Call) and name_of(node.func) == "warn"]
    texts: list[ast.AST] = [call.args[0] for call in (*raised, *warned) if call.args]
    if not texts:
        return
    steps = defaultdict(list)
    for node in nodes:
        if step := _step(node):
            steps[step].append(node)
    for node in nodes:
        for name in node.names if isinstance(node, ast.Global | ast.Nonlocal) else ():
            steps.pop(name, None)
    names = [node for node in nodes if isinstance(node, ast.Name)]
    found: set[ast.AST] = set()
    while True:
        inside = {node for text in texts for node in ast.walk(text)}
        for name in steps.keys() & {node.id for node in names if node in inside}:
            own = {node for step in steps[name] for node in ast.walk(step)}
            if all(node in inside or node in own for node in names if node.id == name):
                found.update(steps[name])
                texts += steps.pop(name)
                break
        else:
            break
    yield from (Region(node, _KIND) for node in found)
    for node in nodes:
        if isinstance(node, ast.If) and found.issuperset([*node.body, *node.orelse]):
            yield Region(node.test, _KIND)


def _step(node: ast.AST) -> str:
    """The name to which this statement gives or adds some prose; else empty."""
    match node:
        case ast.Assign(targets=[ast.Name(id=name)], value=ast.List(elts=[_, *_] as texts)):
            pass
        case ast.Assign(targets=[ast.Name(id=name)], value=text) | ast.AugAssign(
            ast.Name(id=name), value=text
        ):
            texts = [text]
        case ast.Expr(value=ast.Call(func=ast.Attribute(ast.Name(id=name), "append"), args=texts)):
            pass
        case _:
            return ""
    return name if all(_is_text(text, False) for text in texts) else ""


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
        case ast.Name() | ast.Attribute():
            return name_of(node).lower().endswith(("_message", "_msg"))
        case ast.BinOp(op=ast.Mod() | ast.Add()):
            return _is_text(node.left, any_text) or _is_text(node.right, any_text)
        case ast.Call(func=ast.Attribute(attr="format" | "join", value=text)):
            return _is_text(text, True)
        case ast.Call(func=ast.Name(id="_" | "gettext"), args=[text]):
            return _is_text(text, True)
    return isinstance(node, FORMATTED_STRINGS)
