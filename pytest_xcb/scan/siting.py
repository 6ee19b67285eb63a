"""Where a mutant lies: which lines must run for it to matter, and which code object holds it."""

import ast
import warnings
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from types import CodeType

from pytest_xcb.contracts.mutants import Mutant
from pytest_xcb.contracts.text import encode_source, parse_source, split_lines
from pytest_xcb.runner.bytecode import cached

_Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Site:
    overlay: dict[str, bytes]
    needed: range
    """Unless one of these lines runs, the mutant behaves as the original."""
    nearby: Collection[int]
    """Tests that run these lines are the likeliest to notice it."""
    chain: list[int] | None
    """The way to the one code object that differs, if it can be swapped in."""


class Module:
    """One source file, parsed and compiled once for all its mutants."""

    def __init__(self, path: str, text: str) -> None:
        self._path, self._text = path, text
        self.lines = split_lines(text)
        self._tree = parse_source(text, path)
        self._code = _compiled(text, path)
        self._uses: dict[str, set[int]] = defaultdict(set)
        for node in ast.walk(self._tree):
            if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                self._uses[node.id if isinstance(node, ast.Name) else node.attr].add(node.lineno)

    def statements(self, mutant: Mutant) -> list[ast.stmt]:
        """Those around the mutant, outermost first."""
        around: list[ast.stmt] = []
        holder: ast.AST = self._tree
        while inner := next((s for s in _statements_in(holder) if _holds(s, mutant)), None):
            around.append(holder := inner)
        return around

    def lines_of(self, mutant: Mutant) -> range:
        around = self.statements(mutant)
        return _span(around[-1]) if around else range(1, self._text.count("\n") + 2)

    def _nearby(self, around: list[ast.stmt]) -> Collection[int]:
        """The function around it; for a constant, the lines that use it; failing those, its class."""
        if functions := [s for s in around if isinstance(s, _Function)]:
            return _span(functions[-1])
        classes = [s for s in around if isinstance(s, ast.ClassDef)]
        lines = set(_span(around[-1])) if around else set()
        if around and isinstance(around[-1], ast.Assign | ast.AnnAssign):
            names = [
                n.id for n in ast.walk(around[-1]) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
            ]
            if uses := {line for name in names for line in self._uses[name]}:
                return lines | uses
        return _span(classes[-1]) if classes else lines

    def site(self, mutant: Mutant) -> Site:
        text = mutant.apply(self._text)
        source = encode_source(text)
        code = _compiled(text, self._path)
        overlay = {self._path: source} | (cached(self._path, source, code) if code else {})
        everything = range(1, self._text.count("\n") + 2)
        around = self.statements(mutant)
        nearby = self._nearby(around)
        if code is None or self._code is None or text.count("\n") != self._text.count("\n"):
            return Site(overlay, everything, nearby, None)
        chain, old, new = _difference(self._code, code)
        functions = [s for s in around if isinstance(s, _Function)]
        in_body = bool(functions) and around[-1] is not functions[-1]
        if in_body and old.co_firstlineno < _span(functions[-1]).start:
            # The code around it differs too, as when a closure loses a variable. One made earlier would stay.
            return Site(overlay, everything, nearby, None)
        if _layout(old) == _layout(new):
            return Site(overlay, self.lines_of(mutant), nearby, chain)
        # A name has changed its scope, or a generator is none any more: that shows in the whole function.
        if not in_body or _closure(old) != _closure(new):
            return Site(overlay, everything, nearby, None)
        return Site(overlay, range(functions[-1].body[0].lineno, _span(functions[-1]).stop), nearby, chain)


def _compiled(text: str, path: str) -> CodeType | None:
    """`None` if it warns: the project's own filters must decide whether it imports."""
    try:
        with warnings.catch_warnings(action="error"):
            return compile(text, path, "exec", dont_inherit=True, optimize=0)
    except (SyntaxError, Warning):
        return None


def _statements_in(node: ast.AST) -> list[ast.stmt]:
    found = []
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            found.append(child)
        elif isinstance(child, ast.ExceptHandler | ast.match_case):
            found += child.body
    return found


def _span(statement: ast.stmt) -> range:
    first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
    return range(first, (statement.end_lineno or first) + 1)


def _holds(statement: ast.stmt, mutant: Mutant) -> bool:
    span = _span(statement)
    # `if test: body` on one line holds two statements; the outer is then the safe answer.
    shares_line = statement.lineno == mutant.line and statement.col_offset > mutant.column
    return mutant.line in span and mutant.end_line in span and not shares_line


def _difference(old: CodeType, new: CodeType) -> tuple[list[int], CodeType, CodeType]:
    """The innermost code that holds every change, and the indices into `co_consts` that lead to it."""
    chain: list[int] = []
    while _own(old) == _own(new):
        pairs = enumerate(zip(old.co_consts, new.co_consts, strict=True))
        changed = [index for index, (a, b) in pairs if isinstance(a, CodeType) and a != b]
        if len(changed) != 1:
            break
        chain.append(changed[0])
        old, new = old.co_consts[changed[0]], new.co_consts[changed[0]]
    return chain, old, new


def _own(code: CodeType) -> object:
    # By `repr`, because 1, 1.0 and True are equal.
    constants = [None if isinstance(value, CodeType) else (repr(value),) for value in code.co_consts]
    return code.co_code, code.co_names, code.co_varnames, code.co_exceptiontable, constants, _layout(code)


def _layout(code: CodeType) -> object:
    return frozenset(code.co_varnames), code.co_cellvars, _closure(code)


def _closure(code: CodeType) -> object:
    """What an existing function object has fixed about its code."""
    arguments = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
    return code.co_freevars, code.co_flags, code.co_qualname, arguments
