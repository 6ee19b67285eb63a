"""Changed imports that no test runs. An import has no mutant that would show this."""

import ast
import re
import sys
from collections.abc import Collection, Iterator

from pytest_xcb.gate.sides import Side
from pytest_xcb.gate.statements import Statement, statements_of
from pytest_xcb.mutants import generate
from pytest_xcb.mutants.generator import exempt_lines

_GUARD = re.compile(r"(el)?if .*(TYPE_CHECKING|version_info|platform|os\.name)|except\b")


def unrun_imports(path: str, earlier: str, changed: Collection[int], now: Side) -> Iterator[int]:
    """Their lines, unless the code around them is all arid, or is a finding already."""
    if now.clean.reach is None:
        return
    text, ran = now.subject.text(path), now.reach.lines.get(path, {})
    statements = statements_of(text)
    known = {name for statement in statements_of(earlier) for name in _imported(statement)}
    spared = {*ran, *exempt_lines(text), *_guarded_lines(statements)}
    for statement in statements:
        lines = set(statement.lines)
        if _imported(statement) <= known or lines.isdisjoint(changed) or lines & spared:
            continue
        around = generate(path, text, functions=[statement.function] if statement.function else ())
        mutated = {mutant.line for mutant in around if not mutant.arid}
        if mutated and mutated.intersection(changed) <= ran.keys():
            yield statement.lines.start


def _imported(statement: Statement) -> set[tuple[str, str]]:
    """Each dotted name from outside the standard library, with the function that imports it."""
    node = statement.node
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return set()
    start = f"{'.' * node.level}{node.module or ''}." if isinstance(node, ast.ImportFrom) else ""
    names = (start + alias.name for alias in node.names)
    return {(statement.function, name) for name in names if name.split(".")[0] not in sys.stdlib_module_names}


def _guarded_lines(statements: Collection[Statement]) -> Iterator[int]:
    """Those that may be meant only for types, for another platform or for a missing package."""
    for statement in statements:
        if _GUARD.match(statement.text):
            yield from range(statement.lines.start, getattr(statement.node, "end_lineno", 0) + 1)
