"""Where a mutant lies: its statement, and the lines whose tests are the likeliest to notice it."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache

from pytest_xcb.mutants import Mutant
from pytest_xcb.source.text import parse_source, split_lines

_Function = ast.FunctionDef | ast.AsyncFunctionDef


class Module:
    """One source file, parsed once for all its mutants."""

    def __init__(self, path: str, text: str) -> None:
        self.lines = split_lines(text)
        self._tree = parse_source(text, path)
        self._inner = cache(_statements_in)
        self._users = cache(self._lines_using)
        self._uses: dict[str, set[int]] = defaultdict(set)
        for node in ast.walk(self._tree):
            if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                self._uses[node.id if isinstance(node, ast.Name) else node.attr].add(node.lineno)

    def statements(self, mutant: Mutant) -> list[ast.stmt]:
        """Those around the mutant, outermost first."""
        around: list[ast.stmt] = []
        holder: ast.AST = self._tree
        while inner := next((s for s in self._inner(holder) if _holds(s, mutant)), None):
            around.append(holder := inner)
        return around

    def lines_of(self, mutant: Mutant) -> range:
        around = self.statements(mutant)
        return span_of(around[-1]) if around else range(1, len(self.lines) + 1)

    def functions_around(self, mutant: Mutant) -> Iterator[tuple[str, range]]:
        """The dotted name of each, outermost first, with the lines of its body."""
        names = []
        for statement in self.statements(mutant):
            if isinstance(statement, _Function | ast.ClassDef):
                names.append(statement.name)
            if isinstance(statement, _Function):
                yield ".".join(names), range(statement.body[0].lineno, span_of(statement).stop)

    def nearby(self, mutant: Mutant) -> Collection[int]:
        """The function around it; for a constant, the lines that use it; failing those, its class."""
        around = self.statements(mutant)
        if functions := [s for s in around if isinstance(s, _Function)]:
            return span_of(functions[-1])
        classes = [s for s in around if isinstance(s, ast.ClassDef)]
        lines = set(span_of(around[-1])) if around else set()
        if around and (uses := self._users(around[-1])):
            return lines | uses
        return span_of(classes[-1]) if classes else lines

    def _lines_using(self, statement: ast.stmt) -> set[int]:
        """What an assignment binds, what later assignments make from that, and what it decorates."""
        lines = {line for name in _stored_names(statement) for line in self._uses[name]}
        for later in self._tree.body:
            if later.lineno > statement.lineno and not lines.isdisjoint(span_of(later)):
                lines |= {line for name in _stored_names(later) for line in self._uses[name]}
            if isinstance(later, _Function) and not lines.isdisjoint(range(span_of(later)[0], later.lineno)):
                lines.update(span_of(later))
        return lines

    def names(self, mutant: Mutant) -> set[str]:
        """Of the classes and functions around it, and of the constant that it helps to define."""
        around = self.statements(mutant)
        defined = {s.name for s in around if isinstance(s, _Function | ast.ClassDef)}
        return defined or {name for statement in around for name in _stored_names(statement)}


def span_of(statement: ast.stmt) -> range:
    decorators = getattr(statement, "decorator_list", None)
    first = decorators[0].lineno if decorators else statement.lineno
    return range(first, (statement.end_lineno or first) + 1)


def _stored_names(statement: ast.stmt) -> list[str]:
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return []
    return [n.id for n in ast.walk(statement) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]


def _statements_in(node: ast.AST) -> list[ast.stmt]:
    found = []
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            found.append(child)
        elif isinstance(child, ast.ExceptHandler | ast.match_case):
            found += child.body
    return found


def _holds(statement: ast.stmt, mutant: Mutant) -> bool:
    span = span_of(statement)
    # `if test: body` on one line holds two statements; the outer is then the safe answer.
    shares_line = statement.lineno == mutant.line and statement.col_offset > mutant.column
    return mutant.line in span and mutant.end_line in span and not shares_line
