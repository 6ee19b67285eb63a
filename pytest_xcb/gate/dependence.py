"""The mutants that some tests depend on: in the code that they run, and in the values that it reads."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.engine.location import Module
from pytest_xcb.engine.reach import Reach
from pytest_xcb.gate.definitions import Function, defined_names
from pytest_xcb.gate.fingerprints import Inventory
from pytest_xcb.mutants import Mutant, generate
from pytest_xcb.runner.child.measuring import BEFORE_TESTS
from pytest_xcb.scan.subject import Subject
from pytest_xcb.verdict.results import function_of


class _Source:
    """A file, and which of its lines are wanted so far."""

    def __init__(self, path: str, text: str, ran: dict[int, list[int]], chosen: set[int]) -> None:
        self.path, self.text, self._tree = path, text, ast.parse(text)
        self._ran = set(ran)
        self._at_import = {line for line, positions in ran.items() if BEFORE_TESTS in positions}
        self.lines = {line for line, positions in ran.items() if not chosen.isdisjoint(positions)}
        nodes = list(ast.walk(self._tree))
        self._imports = {
            alias.asname or alias.name: alias.name
            for node in nodes
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
        }
        self._globals = defined_names(self._tree.body)
        self._members = defined_names(
            m for node in nodes if isinstance(node, ast.ClassDef) for m in node.body
        )
        self._unread = [node for node in nodes if isinstance(node, ast.stmt)]

    def read(self) -> set[str]:
        """Takes in what the wanted lines read from this file, and gives the names that may be elsewhere."""
        elsewhere: set[str] = set()
        while ready := [s for s in self._unread if not self.lines.isdisjoint(_lines_that_need(s))]:
            done = set(ready)
            self._unread = [statement for statement in self._unread if statement not in done]
            for node in (node for statement in ready for node in _own_nodes(statement)):
                if isinstance(node, ast.Attribute):
                    elsewhere.add(node.attr)
                elif isinstance(node, ast.Name) and node.id in self._imports:
                    elsewhere.add(self._imports[node.id])
                elif isinstance(node, ast.Name):
                    self._want(self._globals.get(node.id, ()))
        return elsewhere

    def offer(self, names: Iterable[str]) -> None:
        for name in names:
            self._want([*self._globals.get(name, ()), *self._members.get(name, ())])

    def _want(self, definitions: Iterable[ast.stmt]) -> None:
        """What ran at import to give a name its value."""
        for node in definitions:
            if isinstance(node, Function):
                self.lines |= self._at_import.intersection(range(node.body[0].lineno, _span(node).stop))
            elif not isinstance(node, ast.ClassDef):
                self.lines |= self._ran.intersection(_span(node))


def mutants_under(
    tests: Collection[str], subject: Subject, reach: Reach, inventory: Inventory
) -> Iterator[Mutant]:
    chosen = {position for position, test in enumerate(reach.tests) if test in tests}
    sources = [_Source(path, subject.text(path), ran, chosen) for path, ran in reach.lines.items() if ran]
    names = {getattr(node, "attr", None) or getattr(node, "id", "") for node in _nodes_of(tests, inventory)}
    while True:
        for source in sources:
            source.offer(names)
        if not (names := {name for source in sources for name in source.read()}):
            break
    whole = _named_by_processes(reach.named(chosen.intersection(reach.opaque)), subject, inventory)
    for path, text in whole.items():
        yield from generate(path, text)
    for source in sources:
        if source.lines and source.path not in whole:
            module = Module(source.path, source.text)
            mutants = generate(source.path, source.text)
            yield from (mutant for mutant in mutants if not source.lines.isdisjoint(module.lines_of(mutant)))


def _named_by_processes(tests: Collection[str], subject: Subject, inventory: Inventory) -> dict[str, str]:
    """No line of another process is traced, so take each module or package that such a test names."""
    words: set[str] = set()
    for node in _nodes_of(tests, inventory):
        named = (
            node.value if isinstance(node, ast.Constant) else getattr(node, "id", getattr(node, "attr", ""))
        )
        words.update(re.findall(r"\w+", named) if isinstance(named, str) else ())
    texts = {}
    for path in subject.sources:
        file = PurePosixPath(path)
        if file.stem in words or (file.stem in ("__init__", "__main__") and file.parent.name in words):
            with suppress(XcbError):
                texts[path] = subject.text(path)
    return texts


def _nodes_of(tests: Iterable[str], inventory: Inventory) -> Iterator[ast.AST]:
    parts = {part for function in set(map(function_of, tests)) for part in inventory.code_of(function)}
    return (node for part in parts for node in ast.walk(part))


def _span(statement: ast.stmt) -> range:
    return range(statement.lineno, (statement.end_lineno or statement.lineno) + 1)


def _lines_that_need(statement: ast.stmt) -> range:
    """A function's defaults and decorators matter to whoever runs its body."""
    body = getattr(statement, "body", None)
    if not body or isinstance(statement, Function | ast.ClassDef):
        return _span(statement)
    return range(statement.lineno, max(body[0].lineno, statement.lineno + 1))


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Without the statements inside it."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.stmt):
            yield child
            yield from _own_nodes(child)
