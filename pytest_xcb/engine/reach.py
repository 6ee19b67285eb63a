"""Which lines of the sources each test runs. It orders a search, and never decides a verdict.

A mark before each statement sets a byte of a shared file. Being in the source's own text, marks work in
subprocesses and under import hooks, and cost far less than a trace function.
"""

import ast
import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import msgspec

from pytest_xcb.runner.child.measuring import BEFORE_TESTS, MARKS_FILE, MOST_MARKS
from pytest_xcb.runner.lane import Finished
from pytest_xcb.source.recursion import deep_recursion

_MARKS = "__xcb_ran__"
_PROLOGUE = f"""
def {_MARKS}():
    import os, sys
    folder = os.path.abspath(globals().get("__file__") or "_")
    while not hasattr(sys, "{_MARKS}") and folder != (folder := os.path.dirname(folder)):
        if os.path.exists(folder + "/{MARKS_FILE}"):
            import mmap
            with open(folder + "/{MARKS_FILE}", "r+b") as file:
                sys.{_MARKS} = mmap.mmap(file.fileno(), 0)
    return getattr(sys, "{_MARKS}", None) or bytearray({MOST_MARKS})
{_MARKS} = {_MARKS}()
"""


@dataclass(frozen=True)
class Reach:
    """For each line, the positions in `tests` of those that ran it."""

    tests: list[str]
    lines: dict[str, dict[int, list[int]]]
    opaque: list[int]
    """Tests that the marks disturb, which may have run anything."""
    slow_setup: str | None = None
    """The test whose fixtures took longest, if that was long. They may serve the whole session."""

    def positions(self, path: str, lines: Iterable[int]) -> set[int]:
        ran = self.lines.get(path, {})
        return {position for line in lines for position in ran.get(line, ())}

    def at_import(self, path: str, lines: Iterable[int]) -> bool:
        return BEFORE_TESTS in self.positions(path, lines)

    def named(self, positions: Iterable[int]) -> list[str]:
        return [self.tests[position] for position in sorted(positions) if 0 <= position < len(self.tests)]


class _Measured(msgspec.Struct):
    tests: list[str]
    marks: dict[int, list[int]]
    slow_setup: str | None


class MarkedSources:
    """Sources with their marks, and the way back from a mark to its lines."""

    def __init__(self, sources: Mapping[str, bytes]) -> None:
        self._statements: list[tuple[str, range]] = []
        self._unmarked: dict[str, int] = {}
        self.overlay: dict[str, bytes] = {}
        for path, data in sources.items():
            try:
                with deep_recursion(), warnings.catch_warnings(action="ignore"):
                    tree = ast.parse(data)
                    self._mark(tree, path)
                    self.overlay[path] = ast.unparse(tree).encode()
            except SyntaxError:
                continue  # Nothing can import it.
            except (ValueError, RecursionError):
                self._unmarked[path] = data.count(b"\n") + 1

    def reach(self, finished: Finished, disturbed: Collection[str]) -> Reach:
        measured = msgspec.convert(finished.measured, _Measured, strict=False)
        lines: dict[str, dict[int, list[int]]] = {path: {} for path in self.overlay}
        for mark, (path, span) in enumerate(self._statements):
            for line in span if mark in measured.marks and path in lines else ():
                lines[path][line] = [*lines[path].get(line, ()), *measured.marks[mark]]
        everyone = list(range(BEFORE_TESTS, len(measured.tests)))
        lines |= {path: dict.fromkeys(range(1, last + 1), everyone) for path, last in self._unmarked.items()}
        opaque = [n for n, test in enumerate(measured.tests) if test in disturbed]
        return Reach(measured.tests, lines, opaque, measured.slow_setup)

    def _mark(self, tree: ast.Module, path: str) -> None:
        opening = next((n for n, s in enumerate(tree.body) if not _stays_first(s)), len(tree.body))
        for node in list(ast.walk(tree)):
            head = _head_lines(node)
            for field in ("body", "orelse", "finalbody"):
                block = getattr(node, field, None)
                if not isinstance(block, list):
                    continue
                if isinstance(node, ast.If) and block is node.orelse and list(map(type, block)) == [ast.If]:
                    # A statement before an `elif` would nest the rest of its chain.
                    block[0].test = ast.BoolOp(ast.Or(), [self._new_mark(block[0], path), block[0].test])
                else:
                    block[:] = [part for statement in block for part in self._with_mark(statement, path)]
                    block[:0] = [ast.Expr(self._mark_of(head, path))] if head else []
        tree.body[opening:opening] = ast.parse(_PROLOGUE).body

    def _with_mark(self, statement: ast.stmt, path: str) -> list[ast.stmt]:
        return (
            [statement] if _stays_first(statement) else [ast.Expr(self._new_mark(statement, path)), statement]
        )

    def _new_mark(self, statement: ast.stmt, path: str) -> ast.expr:
        first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
        inner = getattr(statement, "body", None) or [case.pattern for case in getattr(statement, "cases", ())]
        body = next((node.lineno for node in inner if hasattr(node, "lineno")), None)
        last = max(statement.lineno, body - 1) if body else statement.end_lineno or first
        return self._mark_of(range(first, last + 1), path)

    def _mark_of(self, lines: range, path: str) -> ast.expr:
        number = ast.Constant(len(self._statements) % MOST_MARKS)
        self._statements.append((path, lines))
        return ast.Call(ast.Attribute(ast.Name(_MARKS), "__setitem__"), [number, ast.Constant(1)], [])


def _head_lines(node: ast.AST) -> range:
    """Those of an `except` or a `case`. It is no statement, and counts as run once its block is entered."""
    if not isinstance(node, ast.ExceptHandler | ast.match_case):
        return range(0)
    first = node.lineno if isinstance(node, ast.ExceptHandler) else node.pattern.lineno
    return range(first, max(node.body[0].lineno, first + 1))


def _stays_first(statement: ast.stmt) -> bool:
    """A docstring or a future import. Neither has mutants."""
    is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_text or (isinstance(statement, ast.ImportFrom) and statement.module == "__future__")
