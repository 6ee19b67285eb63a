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
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from pytest_xcb.mutants import calls, flow, literals, operators
from pytest_xcb.mutants.arid import arid_regions
from pytest_xcb.mutants.inline_tests import inline_test_regions
from pytest_xcb.mutants.minor import minor_regions
from pytest_xcb.mutants.regions import Regions
from pytest_xcb.mutants.sites import FORMATTED_STRINGS, STRING_FIELDS, Site, sites
from pytest_xcb.mutants.source import ModuleText, Mutation
from pytest_xcb.source.edits import Edit
from pytest_xcb.source.patches import unified_diff

_OPERATORS: dict[type[ast.AST], Sequence[Callable[[Site], Iterator[Mutation]]]] = {
    ast.Compare: [operators.comparison],
    ast.BoolOp: [operators.boolean],
    ast.BinOp: [operators.arithmetic],
    ast.UnaryOp: [operators.unary],
    ast.AugAssign: [operators.augmented, flow.removal],
    ast.Constant: [literals.constant],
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
    **dict.fromkeys(FORMATTED_STRINGS, (literals.f_string,)),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef), (calls.decorators,)),
    **dict.fromkeys((ast.Assign, ast.AnnAssign), (flow.assignment,)),
    **dict.fromkeys((ast.Expr, ast.Raise, ast.Delete), (flow.removal,)),
    **dict.fromkeys((ast.If, ast.IfExp, ast.While, ast.comprehension), (flow.condition,)),
    **dict.fromkeys((ast.Break, ast.Continue), (flow.jump,)),
}
_EXEMPTION = re.compile(r"#.*?(?:xcb:\s*no-mutate|pragma:.*no mutate)")


@dataclass(frozen=True)
class Mutant:
    """One small edit. Lines count from 1 and columns, in characters, from 0; the end is excluded."""

    id: str
    edit: Edit
    line: int
    column: int
    end_line: int
    end_column: int
    operator: str
    function: str
    """The dotted name of the function or class it is in; empty at module level."""
    arid: str = ""
    """The kind of arid code that it is in, such as `logging`. Such mutants run only when asked for."""
    minor: bool = False
    """Seldom worth a test, so reports list it last."""

    def apply(self, text: str) -> str:
        return text[: self.edit.start] + self.edit.replacement + text[self.edit.end :]

    def patch(self, text: str) -> str:
        return unified_diff(self.edit.path, text, self.apply(text))


def generate(
    path: str, text: str, *, functions: Sequence[str] = (), lines: Container[int] | None = None
) -> list[Mutant]:
    """Every mutant of a module with LF line ends, arid ones too, in the order of the text.

    `functions` keeps those inside the named functions and classes, and `lines` those that touch one of the
    lines. Neither changes an id.
    """
    source = ModuleText(text)
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(text, path)
        found = sorted(_mutations(source, tree), key=lambda pair: pair[0].start)
        exempt = exempt_lines(text)
    tests, arid, minor = (
        Regions(source, find(tree)) for find in (inline_test_regions, arid_regions, minor_regions)
    )
    ids = _Ids(path)
    mutants = []
    for mutation, function in found:
        start, end = source.position(mutation.start), source.position(mutation.end)
        name = ids.of(mutation, function, source.lines[start[0] - 1], start[1])
        touched = range(start[0], end[0] + 1)
        named = not functions or any(f"{function}.".startswith(f"{wanted}.") for wanted in functions)
        wanted = named and (lines is None or any(n in lines for n in touched))
        if wanted and exempt.isdisjoint(touched) and not tests.label(mutation):
            edit = Edit(path, mutation.start, mutation.end, mutation.replacement)
            labels = arid.label(mutation), bool(minor.label(mutation))
            mutants.append(Mutant(name, edit, *start, *end, mutation.operator, function, *labels))
    return mutants


def _mutations(source: ModuleText, tree: ast.Module) -> Iterator[tuple[Mutation, str]]:
    needed = _needed_walruses(source, tree)
    seen: set[tuple[int, int, str]] = set()
    for site in sites(source, tree):
        for operator in _OPERATORS.get(type(site.node), ()):
            for mutation in operator(site):
                key = mutation.start, mutation.end, mutation.replacement
                unbinds = any(mutation.start <= offset < mutation.end for offset in needed)
                if key not in seen and not unbinds and _is_allowed(site, mutation):
                    seen.add(key)
                    yield _labelled(site, mutation), site.scope.name


def _needed_walruses(source: ModuleText, tree: ast.Module) -> list[int]:
    """Where `:=` binds a name that a `nonlocal` may depend on."""
    if "nonlocal" not in source.text or ":=" not in source.text:
        return []
    nodes = list(ast.walk(tree))
    names = {name for node in nodes if isinstance(node, ast.Nonlocal) for name in node.names}
    return [
        source.start(node) for node in nodes if isinstance(node, ast.NamedExpr) and node.target.id in names
    ]


def _is_allowed(site: Site, mutation: Mutation) -> bool:
    """Patterns and the fields of f-strings take less than a whole expression's grammar."""
    for step in site.ancestors():
        if isinstance(step.node, ast.stmt):
            break
        if isinstance(step.holder, ast.pattern) and not isinstance(step.node, ast.pattern):
            plain = (
                step is site and isinstance(step.node, ast.Constant) and "(" not in mutation.replacement[:1]
            )
            return isinstance(step.holder, ast.MatchValue) and plain
        if isinstance(step.node, STRING_FIELDS):
            original = site.source.text[mutation.start : mutation.end]
            return all(mark in original for mark in "'\"\\" if mark in mutation.replacement)
    return True


def _labelled(site: Site, mutation: Mutation) -> Mutation:
    if site.role in ("defaults", "kw_defaults") and isinstance(site.node, ast.Constant):
        return Mutation("default", mutation.start, mutation.end, mutation.replacement)
    return mutation


class _Ids:
    """Made from a line's own text, so that other lines may move and change. Twins differ by their order."""

    def __init__(self, path: str) -> None:
        self._path, self._module = path, id_prefix(path)
        self._twins: Counter[str] = Counter()
        self._taken: set[str] = set()

    def of(self, mutation: Mutation, function: str, line: str, column: int) -> str:
        before, after = line[max(column - 200, 0) : column].lstrip(), line[column : column + 200].strip()
        first_line = mutation.replacement.partition("\n")[0].strip()
        identity = repr((self._path, function, mutation.operator, before, after, first_line))
        prefix = "-".join(filter(None, (self._module, _slug(function), mutation.operator)))
        while True:
            self._twins[identity] += 1
            digest = hashlib.sha256(f"{identity}{self._twins[identity]}".encode()).hexdigest()
            if (name := f"{prefix}-{digest[:8]}") not in self._taken:
                self._taken.add(name)
                return name


def id_prefix(path: str) -> str:
    """How the id of each mutant of this module begins."""
    file = PurePosixPath(path)
    return _slug(file.parent.name if file.stem == "__init__" and file.parent.name else file.stem)


def _slug(name: str) -> str:
    return re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")[-40:]


def exempt_lines(text: str) -> set[int]:
    """Those with a `no-mutate` comment."""
    if not _EXEMPTION.search(text):
        return set()
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    return {t.start[0] for t in tokens if t.type == tokenize.COMMENT and _EXEMPTION.match(t.string)}
