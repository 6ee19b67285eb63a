"""Applies every operator to a module, and names the results.

No mutant is compiled here, which would cost a parse for each. The operators are written so that each result
compiles and differs from all the others, and the tests hold them to that.
"""

import ast
import hashlib
import io
import re
import tokenize
import warnings
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from pytest_xcb.contracts.model import Edit
from pytest_xcb.contracts.mutants import calls, flow, literals, operators
from pytest_xcb.contracts.mutants.sites import Site, sites
from pytest_xcb.contracts.mutants.source import Change, Source
from pytest_xcb.contracts.patches import unified_diff

_OPERATORS: dict[type[ast.AST], Sequence[Callable[[Site], Iterator[Change]]]] = {
    ast.Compare: [operators.comparison],
    ast.BoolOp: [operators.boolean],
    ast.BinOp: [operators.arithmetic],
    ast.UnaryOp: [operators.unary],
    ast.AugAssign: [operators.augmented, flow.removal],
    ast.Constant: [literals.constant],
    ast.JoinedStr: [literals.f_string],
    ast.MatchSingleton: [literals.singleton_pattern],
    ast.Call: [calls.call],
    ast.Return: [flow.returned],
    ast.Lambda: [flow.lambda_body],
    ast.arguments: [flow.defaults],
    ast.Assert: [flow.condition, flow.removal],
    ast.For: [flow.empty_loop],
    ast.ExceptHandler: [flow.handler],
    ast.Match: [flow.cases],
    ast.Slice: [flow.slice_bounds],
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef), (calls.decorators,)),
    **dict.fromkeys((ast.Assign, ast.AnnAssign), (flow.assignment,)),
    **dict.fromkeys((ast.Expr, ast.Raise, ast.Delete), (flow.removal,)),
    **dict.fromkeys((ast.If, ast.IfExp, ast.While, ast.comprehension), (flow.condition,)),
    **dict.fromkeys((ast.Break, ast.Continue), (flow.jump,)),
}
_EXEMPTION = re.compile(r"#.*?(?:xcb:\s*no-mutate|pragma:.*no mutate)")


@dataclass(frozen=True)
class Mutant:
    """Lines count from 1 and columns, in characters, from 0; the end is excluded."""

    id: str
    edit: Edit
    line: int
    column: int
    end_line: int
    end_column: int
    operator: str
    function: str
    """The dotted name of the function or class it is in; empty at module level."""

    def apply(self, text: str) -> str:
        return text[: self.edit.start] + self.edit.replacement + text[self.edit.end :]

    def patch(self, text: str) -> str:
        return unified_diff(self.edit.path, text, self.apply(text))


def generate(
    path: str, text: str, *, functions: Sequence[str] = (), lines: Container[int] | None = None
) -> list[Mutant]:
    """Every mutant of a module with LF line ends, in the order of the text.

    `functions` keeps those inside the named functions and classes, and `lines` those that touch one of the
    lines. Neither changes an id.
    """
    source = Source(text)
    with warnings.catch_warnings(action="ignore"):
        found = sorted(_changes(source, ast.parse(text, path)), key=lambda pair: pair[0].start)
        exempt = _exempt_lines(text)
    ids: set[str] = set()
    mutants = []
    for change, function in found:
        start, end = source.position(change.start), source.position(change.end)
        name = _identify(path, function, change, source.lines[start[0] - 1], start[1], ids)
        touched = range(start[0], end[0] + 1)
        named = not functions or any(f"{function}.".startswith(f"{wanted}.") for wanted in functions)
        if named and exempt.isdisjoint(touched) and (lines is None or any(n in lines for n in touched)):
            edit = Edit(path, change.start, change.end, change.replacement)
            mutants.append(Mutant(name, edit, *start, *end, change.operator, function))
    return mutants


def _changes(source: Source, tree: ast.Module) -> Iterator[tuple[Change, str]]:
    needed = _needed_walruses(source, tree)
    seen: set[tuple[int, int, str]] = set()
    for site in sites(source, tree):
        for operator in _OPERATORS.get(type(site.node), ()):
            for change in operator(site):
                key = change.start, change.end, change.replacement
                unbinds = any(change.start <= offset < change.end for offset in needed)
                if key not in seen and not unbinds and _is_allowed(site, change):
                    seen.add(key)
                    yield _labelled(site, change), site.scope.name


def _needed_walruses(source: Source, tree: ast.Module) -> list[int]:
    """Where `:=` binds a name that a `nonlocal` may depend on."""
    if "nonlocal" not in source.text or ":=" not in source.text:
        return []
    nodes = list(ast.walk(tree))
    names = {name for node in nodes if isinstance(node, ast.Nonlocal) for name in node.names}
    return [
        source.start(node) for node in nodes if isinstance(node, ast.NamedExpr) and node.target.id in names
    ]


def _is_allowed(site: Site, change: Change) -> bool:
    """Patterns and the fields of f-strings take less than a whole expression's grammar."""
    for step in site.ancestors():
        if isinstance(step.node, ast.stmt):
            break
        if isinstance(step.holder, ast.pattern) and not isinstance(step.node, ast.pattern):
            plain = step is site and isinstance(step.node, ast.Constant) and "(" not in change.replacement[:1]
            return isinstance(step.holder, ast.MatchValue) and plain
        if isinstance(step.node, ast.FormattedValue):
            original = site.source.text[change.start : change.end]
            return all(mark in original for mark in "'\"\\" if mark in change.replacement)
    return True


def _labelled(site: Site, change: Change) -> Change:
    if site.role in ("defaults", "kw_defaults") and isinstance(site.node, ast.Constant):
        return Change("default", change.start, change.end, change.replacement)
    return change


def _identify(path: str, function: str, change: Change, line: str, column: int, taken: set[str]) -> str:
    """From the line's own text, so that other lines may move and change. Twins differ by their order."""
    file = PurePosixPath(path)
    module = file.parent.name if file.stem == "__init__" and file.parent.name else file.stem
    words = (re.sub(r"\W+", "_", word, flags=re.ASCII).strip("_")[-40:] for word in (module, function))
    prefix = "-".join([*filter(None, words), change.operator])
    indent = len(line) - len(line.lstrip())
    first_line = change.replacement.partition("\n")[0].strip()
    digest = hashlib.sha256(
        repr((path, function, line.strip(), max(column - indent, 0), first_line)).encode()
    )
    while (name := f"{prefix}-{digest.hexdigest()[:8]}") in taken:
        digest.update(b"+")
    taken.add(name)
    return name


def _exempt_lines(text: str) -> set[int]:
    if not _EXEMPTION.search(text):
        return set()
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    return {t.start[0] for t in tokens if t.type == tokenize.COMMENT and _EXEMPTION.match(t.string)}
