"""Compiles a mutant without compiling again the functions and classes that it leaves alone."""

import ast
from types import CodeType

from pytest_xcb.runner.bytecode import quietly_compiled
from pytest_xcb.source.text import split_lines

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class Compiler:
    def __init__(self, path: str, text: str, tree: ast.Module) -> None:
        self._path, self._lines = path, split_lines(text)
        self.original = quietly_compiled(text, path)
        self._bodies = {
            span_of(node): (span_of(node.body[0]).start, self._lines[node.body[0].lineno - 1][:indent])
            for node in tree.body
            # A `global` changes how the module's own code is compiled.
            if isinstance(node, _Definition) and not any(isinstance(n, ast.Global) for n in ast.walk(node))
            if self._lines[node.body[0].lineno - 1][: (indent := node.body[0].col_offset)].isspace()
        }

    def compiled(self, text: str) -> CodeType | None:
        """`None` if it warns: the project's own filters must decide whether it imports."""
        lines = split_lines(text)
        if self.original is None or len(lines) != len(self._lines):
            return quietly_compiled(text, self._path)
        emptied: set[int] = set()
        for span, (first, indent) in self._bodies.items():
            whole = slice(span.start - 1, span.stop - 1)
            if lines[whole] == self._lines[whole]:
                lines[first - 1 : whole.stop] = [*["\n"] * (whole.stop - first), f"{indent}pass\n"]
                emptied.update(span)
        code = quietly_compiled("".join(lines), self._path)
        if code is None:
            return quietly_compiled(text, self._path)
        stubs, wholes = (_indices(each, emptied) for each in (code, self.original))
        if len(stubs) != len(wholes):  # The mutant has made some of them dead code, or brought them to life.
            return quietly_compiled(text, self._path)
        constants = list(code.co_consts)
        for stub, whole_code in zip(stubs, wholes, strict=True):
            constants[stub] = self.original.co_consts[whole_code]
        return code.replace(co_consts=tuple(constants))


def span_of(statement: ast.stmt) -> range:
    decorators = getattr(statement, "decorator_list", None)
    first = decorators[0].lineno if decorators else statement.lineno
    return range(first, (statement.end_lineno or first) + 1)


def _indices(code: CodeType, lines: set[int]) -> list[int]:
    constants = enumerate(code.co_consts)
    return [
        index for index, inner in constants if isinstance(inner, CodeType) and inner.co_firstlineno in lines
    ]
