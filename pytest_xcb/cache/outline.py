"""A module cut into its functions' bodies and the rest, so that an edit can be placed."""

import ast
import warnings
from bisect import bisect_right
from collections.abc import Iterator

import msgspec

from pytest_xcb.cache.host import digest
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.source.text import decode_source

Place = tuple[int, int]
"""The number of a piece and a line within it. No edit to another piece moves it."""
_Function = ast.FunctionDef | ast.AsyncFunctionDef


class Outline(msgspec.Struct, frozen=True):
    """A module in pieces: the odd ones are the bodies of its outermost functions and methods."""

    frame: str
    """A digest of all that an import depends on: everything but the bodies."""
    bodies: tuple[str, ...] = ()
    """A digest of each."""
    headers: tuple[int, ...] = ()
    """The first line of each function, with its decorators."""
    starts: tuple[int, ...] = (1,)
    """The first line of each piece."""

    def function_at(self, line: int) -> int | None:
        number = bisect_right(self.headers, line) - 1
        return number if number >= 0 and line < self.starts[2 * number + 2] else None

    def body(self, number: int | None) -> str | None:
        return self.bodies[number] if number is not None and number < len(self.bodies) else None

    def place_of(self, line: int) -> Place:
        piece = max(bisect_right(self.starts, line) - 1, 0)
        return piece, line - self.starts[piece]

    def line_at(self, place: Place) -> int:
        return self.starts[place[0]] + place[1]


def outline_of(data: bytes) -> Outline:
    """One that cannot be parsed is all frame."""
    try:
        text = decode_source(data, "")
        with warnings.catch_warnings(action="ignore"):
            found = [(node, start) for node in _outermost(ast.parse(text)) if (start := _body_start(node))]
        # A generator is called without being entered.
        may_yield = "yield" in text
        kinds = [(ast.dump(node.args), may_yield and _yields(node)) for node, _ in found]
    except (XcbError, SyntaxError, ValueError, RecursionError):
        return Outline(digest(data))
    lines = text.split("\n")
    starts = (1, *(line for node, start in found for line in (start, (node.end_lineno or start) + 1)))
    pieces = [lines[a - 1 : b - 1] for a, b in zip(starts, (*starts[1:], len(lines) + 1), strict=True)]
    headers = tuple(min(part.lineno for part in (node, *node.decorator_list)) for node, _ in found)
    return Outline(digest(pieces[::2], kinds), tuple(map(digest, pieces[1::2])), headers, starts)


def _outermost(node: ast.AST) -> Iterator[_Function]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _Function):
            yield child
        elif not isinstance(child, ast.expr):
            yield from _outermost(child)


def _body_start(function: _Function) -> int | None:
    """The line after its header and its docstring. `None` unless its statements have lines of their own."""
    documented = ast.get_docstring(function, clean=False) is not None
    statements = function.body[documented:]
    header = [
        function.args,
        function.returns,
        *getattr(function, "type_params", ()),
        *function.body[:documented],
    ]
    ends = (getattr(part, "end_lineno", 0) for node in header if node for part in ast.walk(node))
    start = max(function.lineno, *ends) + 1
    return start if statements and statements[0].lineno >= start else None


def _yields(function: _Function) -> bool:
    waiting: list[ast.AST] = list(function.body)
    while waiting:
        if isinstance(node := waiting.pop(), ast.Yield | ast.YieldFrom):
            return True
        inner = (
            node.body if isinstance(node, _Function) else [node.body] if isinstance(node, ast.Lambda) else []
        )
        waiting += (child for child in ast.iter_child_nodes(node) if child not in inner)
    return False
