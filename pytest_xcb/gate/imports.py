"""Changed imports that no test runs. An import has no mutant that would show this."""

import ast
import sys
from collections.abc import Collection, Iterator

from pytest_xcb.gate.sides import Side
from pytest_xcb.gate.statements import Statement, statements_of
from pytest_xcb.mutants import generate
from pytest_xcb.mutants.generator import exempt_lines


def unrun_imports(path: str, changed: Collection[int], now: Side) -> Iterator[int]:
    """Their lines, unless the code around them is all arid, or is a finding already."""
    text = now.subject.text(path)
    for statement in statements_of(text):
        lines = set(statement.lines)
        if not _may_break(statement) or lines.isdisjoint(changed) or now.may_run(path, lines):
            continue
        around = generate(path, text, functions=[statement.function] if statement.function else ())
        mutated = {mutant.line for mutant in around if not mutant.arid}
        is_found = any(not now.may_run(path, [line]) for line in mutated.intersection(changed))
        if mutated and not is_found and lines.isdisjoint(exempt_lines(text)):
            yield statement.lines.start


def _may_break(statement: Statement) -> bool:
    """Not of the standard library, nor under a module's `if` or `try`, as for types or a platform."""
    node = statement.node
    if not isinstance(node, ast.Import | ast.ImportFrom) or (statement.depth and not statement.function):
        return False
    names = [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        names = ["." * node.level + (node.module or "")]
    return any(name.partition(".")[0] not in sys.stdlib_module_names for name in names)
