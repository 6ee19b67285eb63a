"""Which statements of the sources each test runs.

A mark is compiled in before each statement, as the source is imported. A trace function would do the
same, but makes every other line of the suite and of pytest three times as slow.
"""

import ast
import builtins
import os
import sys
from collections import defaultdict
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

BEFORE_TESTS = -1
_MARK = "__xcb_ran__"
_STARTS_PROCESS = frozenset(
    {"os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn", "os.system", "subprocess.Popen"}
)
_AUDITED = _STARTS_PROCESS | {"exec"}


class ReachMeter:
    def __init__(self, sources: list[str]) -> None:
        self._sources = {os.path.abspath(source): source for source in sources}
        self._marked: dict[str, CodeType] = {}
        self._statements: list[tuple[str, range]] = []
        self._ran: set[int] = set()
        self._positions: dict[int, set[int]] = defaultdict(set)
        self._position = BEFORE_TESTS
        self._opaque: set[int] = set()
        setattr(builtins, _MARK, self._ran.add)
        unmarked = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            path = os.path.realpath(loader.path)
            return self._code(path) if path in self._sources else unmarked(loader, name)

        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if event in _AUDITED:  # It hears of every `id()`.
                self._audit(event, arguments)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
        sys.addaudithook(audit)

    def _code(self, path: str) -> CodeType:
        if path not in self._marked:
            with open(path, "rb") as file:
                tree = ast.parse(file.read(), path)
            for node in list(ast.walk(tree)):
                for field in ("body", "orelse", "finalbody"):
                    if isinstance(block := getattr(node, field, None), list):
                        block[:] = [part for statement in block for part in self._with_mark(statement, path)]
            self._marked[path] = compile(ast.fix_missing_locations(tree), path, "exec", dont_inherit=True)
        return self._marked[path]

    def _with_mark(self, statement: ast.stmt, path: str) -> list[ast.stmt]:
        is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
        if is_text or (isinstance(statement, ast.ImportFrom) and statement.module == "__future__"):
            return [statement]  # These must stay first, and have no mutants.
        first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
        inner = getattr(statement, "body", None) or [case.pattern for case in getattr(statement, "cases", ())]
        last = max(statement.lineno, inner[0].lineno - 1) if inner else statement.end_lineno or first
        call = ast.Call(ast.Name(_MARK, ast.Load()), [ast.Constant(len(self._statements))], [])
        self._statements.append((self._sources[path], range(first, last + 1)))
        return [ast.copy_location(ast.Expr(call), statement), statement]

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _STARTS_PROCESS:
            self._opaque.add(self._position)
        elif event == "exec" and isinstance(code := arguments[0], CodeType) and code.co_filename[:1] != "<":
            path = os.path.realpath(code.co_filename)
            if path in self._sources and code is not self._marked.get(path):
                self._opaque.add(BEFORE_TESTS)  # Loaded without marks: anything may have run at any time.

    def switch(self, position: int) -> None:
        while self._ran:
            self._positions[self._ran.pop()].add(self._position)
        self._position = position

    def finish(self, tests: list[str]) -> dict[str, Any]:
        self.switch(len(tests))
        lines: dict[str, dict[int, list[int]]] = {source: {} for source in self._sources.values()}
        for mark, positions in self._positions.items():
            source, span = self._statements[mark]
            for line in span:
                lines[source][line] = [*lines[source].get(line, ()), *positions]
        return {"tests": tests, "lines": lines, "opaque": sorted(self._opaque)}
