"""Where a mutant lies: which lines must run for it to matter, and which code object holds it."""

import ast
import marshal
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache
from types import CodeType

from pytest_xcb.mutants import Mutant
from pytest_xcb.runner.bytecode import cached
from pytest_xcb.runner.child.protocol import Swap
from pytest_xcb.scan.compiling import Compiler, span_of
from pytest_xcb.source.text import encode_source, parse_source, split_lines

_Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Location:
    overlay: dict[str, bytes]
    needed: range
    """Unless one of these lines runs, the mutant behaves as the original."""
    nearby: Collection[int]
    """Tests that run these lines are the likeliest to notice it."""
    swap: Swap | None
    """The one code object that differs, if it can be swapped in."""
    in_header: bool = False
    """It is in a function's decorators or defaults."""


class Module:
    """One source file, parsed and compiled once for all its mutants."""

    def __init__(self, path: str, text: str) -> None:
        self._path, self._text = path, text
        self.lines = split_lines(text)
        self._tree = parse_source(text, path)
        self._compiler = Compiler(path, text, self._tree)
        self._code = self._compiler.original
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
        return span_of(around[-1]) if around else range(1, self._text.count("\n") + 2)

    def _nearby(self, around: list[ast.stmt]) -> Collection[int]:
        """The function around it; for a constant, the lines that use it; failing those, its class."""
        if functions := [s for s in around if isinstance(s, _Function)]:
            return span_of(functions[-1])
        classes = [s for s in around if isinstance(s, ast.ClassDef)]
        lines = set(span_of(around[-1])) if around else set()
        if around and (uses := self._users(around[-1])):
            return lines | uses
        return span_of(classes[-1]) if classes else lines

    def _lines_using(self, statement: ast.stmt) -> set[int]:
        """What an assignment binds, or what later assignments of the module make from that."""
        lines = {line for name in _stored_names(statement) for line in self._uses[name]}
        for later in self._tree.body:
            if later.lineno > statement.lineno and not lines.isdisjoint(span_of(later)):
                lines |= {line for name in _stored_names(later) for line in self._uses[name]}
        return lines

    def site(self, mutant: Mutant) -> Location:
        around = self.statements(mutant)
        return replace(
            self._site(mutant, around), in_header=bool(around) and isinstance(around[-1], _Function)
        )

    def _site(self, mutant: Mutant, around: list[ast.stmt]) -> Location:
        text = mutant.apply(self._text)
        source = encode_source(text)
        code = self._compiler.compiled(text)
        overlay = {self._path: source} | (cached(self._path, source, code) if code else {})
        everything = range(1, self._text.count("\n") + 2)
        nearby = self._nearby(around)
        if code is None or self._code is None or text.count("\n") != self._text.count("\n"):
            return Location(overlay, everything, nearby, None)
        chain, old, new = _difference(self._code, code)
        functions = [s for s in around if isinstance(s, _Function)]
        in_body = bool(functions) and around[-1] is not functions[-1]
        if in_body and old.co_firstlineno < span_of(functions[-1]).start:
            # The code around it differs too, as when a closure loses a variable. One made earlier would stay.
            return Location(overlay, everything, nearby, None)
        swap = Swap(path=self._path, chain=chain, code=marshal.dumps(new) if chain else b"")
        if _layout(old) == _layout(new):
            return Location(overlay, self.lines_of(mutant), nearby, swap)
        # A name has changed its scope, or a generator is none any more: that shows in the whole function.
        if not in_body or _closure(old) != _closure(new):
            return Location(overlay, everything, nearby, None)
        return Location(
            overlay, range(functions[-1].body[0].lineno, span_of(functions[-1]).stop), nearby, swap
        )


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


def _difference(old: CodeType, new: CodeType) -> tuple[list[int], CodeType, CodeType]:
    """The innermost code that holds every change, and the indices into `co_consts` that lead to it."""
    chain: list[int] = []
    while _own(old) == _own(new):
        pairs = enumerate(zip(old.co_consts, new.co_consts, strict=True))
        changed = [index for index, (a, b) in pairs if isinstance(a, CodeType) and a is not b and a != b]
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
