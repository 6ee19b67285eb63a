"""Writes statements back as text, among decoys. Blocks are indented by one space."""

import ast
from collections.abc import Iterable, Sequence
from typing import Any

from pytest_xcb.disguise.decoys import Decoy, Decoys
from pytest_xcb.disguise.expressions import Expressions
from pytest_xcb.disguise.scopes import Function, type_parameters

# Python allows 100 levels of indentation. Only simple statements are guarded, which adds one in all.
_GUARDED = (ast.Assign, ast.Expr, ast.Return, ast.Raise, ast.Break, ast.Continue, ast.Delete, ast.Assert)
_GUARD_CHANCE = 0.3


class Statements:
    """Rewrites the statements of one module, with decoys scattered among them."""

    def __init__(self, expressions: Expressions) -> None:
        self._expressions = expressions
        self._write = expressions.write
        self._rng = expressions.rng
        self._scopes = expressions.names.scopes
        self._scope_count = sum(bool(scope.name) for scope in self._scopes.values()) + 1
        self._decoys = Decoys(expressions, self._scope_count)
        self._lines: list[str] = []
        self._indent = ""

    def module(self, tree: ast.Module) -> str:
        start = self._opening(tree.body)
        position = len(self._lines)
        self._scatter(tree.body[start:])
        self._lines[position:position] = self._expressions.preamble()
        return "\n".join(self._lines) + "\n"

    def _opening(self, body: Sequence[ast.stmt]) -> int:
        """Writes the docstring and the `__future__` imports, and says how many statements they were."""
        count = 0
        for node in body:
            future = isinstance(node, ast.ImportFrom) and node.module == "__future__" and not node.level
            if not future and not (count == 0 and _is_text(node)):
                break
            self._statement(node)
            count += 1
        return count

    def _definition(self, node: Function | ast.ClassDef, header: str) -> None:
        decorators = [self._write(decorator) for decorator in node.decorator_list]
        for _ in range(self._rng.randint(1, 4)):
            decorators.insert(self._rng.randint(0, len(decorators)), self._expressions.identity())
        self._lines += (f"{self._indent}@{decorator}" for decorator in decorators)
        self._line(header)
        outer = self._expressions.scope, self._decoys, self._indent
        self._expressions.scope = self._scopes[node]
        self._decoys = Decoys(self._expressions, self._scope_count)
        self._indent += " "
        start = self._opening(node.body)
        if isinstance(node, ast.ClassDef):
            self._lines += (self._indent + line for line in self._expressions.class_preamble())
        self._scatter(node.body[start:])
        self._expressions.scope, self._decoys, self._indent = outer

    def _scatter(self, body: Sequence[ast.stmt]) -> None:
        """Writes a whole scope's statements, with a few dead blocks between them."""
        # Most go before the last statement, since the compiler drops whatever follows a `return`.
        places = [index for index, node in enumerate(body) if not _is_text(node)] or [0]
        places = [places[0], *self._rng.choices(places, k=self._rng.randint(0, 3))]
        blocks: dict[int, list[Decoy]] = {}
        for decoy in self._decoys.every_kind():
            blocks.setdefault(self._rng.choice(places), []).append(decoy)
        for index in range(max(len(body), 1)):
            if index in blocks:
                self._dead(blocks[index])
            if body:
                self._statement(body[index])
        self._dead([self._decoys.simple()])

    def _dead(self, decoys: Iterable[Decoy]) -> None:
        # A bare `raise` gets a flag of its own, or the compiler would drop all that follows it.
        self._line(f"if {self._expressions.flag(False)}:")
        for decoy in decoys:
            if decoy[0].startswith("raise"):
                decoy = [f"if {self._expressions.anything()}:", f" {decoy[0]}"]
            self._lines += [f"{self._indent} {line}" for line in decoy]

    def _line(self, text: str) -> None:
        self._lines.append(self._indent + text)

    def _block(self, header: str, body: Sequence[ast.stmt]) -> None:
        if body:
            self._line(header)
            self._indent += " "
            for node in body:
                self._statement(node)
            self._indent = self._indent[:-1]

    def _statement(self, node: ast.stmt) -> None:
        method = getattr(self, f"_{type(node).__name__}", ast.unparse)
        line: str | None = method(node)
        if line is None:
            return
        if isinstance(node, _GUARDED) and not _is_text(node) and self._rng.random() < _GUARD_CHANCE:
            self._one_of([line, *self._decoys.simple()])
        else:
            self._line(line)

    def _one_of(self, spellings: Sequence[str]) -> None:
        """Runs only the first spelling, wherever the seed puts it."""
        if len(spellings) == 1:
            self._line(spellings[0])
            return
        *tested, last = self._rng.sample(range(len(spellings)), len(spellings))
        for index in tested:
            self._line(f"{'if' if index == tested[0] else 'elif'} {self._expressions.flag(index == 0)}:")
            self._line(f" {spellings[index]}")
        self._line("else:")
        self._line(f" {spellings[last]}")

    # One method for each kind of node. It returns a simple statement's line, and writes anything longer
    # itself. Any other kind is written as it stands.

    def _FunctionDef(self, node: Function) -> None:
        keyword = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
        returns = f" -> {self._expressions.annotation(node.returns)}" if node.returns else ""
        parameters = self._expressions.parameters(node.args)
        self._definition(node, f"{keyword} {node.name}{_generics(node)}({parameters}){returns}:")

    _AsyncFunctionDef = _FunctionDef

    def _ClassDef(self, node: ast.ClassDef) -> None:
        if generics := _generics(node):
            # These bases have a scope of their own, with rules for mangling that vary by version.
            bases = ", ".join(map(ast.unparse, [*node.bases, *node.keywords]))
        else:
            bases = self._expressions.arguments(node.bases, node.keywords)
        self._definition(node, f"class {node.name}{generics}({bases}):")

    def _Expr(self, node: ast.Expr) -> str:
        if _is_text(node) and isinstance(node.value, ast.Constant):
            return ascii(node.value.value)
        return self._write(node.value)

    def _Assign(self, node: ast.Assign) -> str:
        return self._expressions.assignment(node.targets, node.value)

    def _AugAssign(self, node: ast.AugAssign) -> None:
        self._one_of(self._expressions.augmented(node))

    def _AnnAssign(self, node: ast.AnnAssign) -> str:
        if not node.value:
            return ast.unparse(node)
        if self._expressions.scope.kind == "function":  # Where the annotation is never evaluated.
            return self._expressions.assignment([node.target], node.value)
        bare = ast.AnnAssign(node.target, node.annotation, None, node.simple)
        return f"{ast.unparse(bare)} = {self._write(node.value)}"

    def _Return(self, node: ast.Return) -> str:
        scope = self._expressions.scope
        if scope.yields and scope.awaits:
            return "return"
        return f"return {self._write(node.value) if node.value else self._expressions.literal(None)}"

    def _Delete(self, node: ast.Delete) -> str:
        return f"del {', '.join(map(self._write, node.targets))}"

    def _Raise(self, node: ast.Raise) -> str:
        cause = f" from {self._write(node.cause)}" if node.cause else ""
        return f"raise {self._write(node.exc)}{cause}" if node.exc else "raise"

    def _Assert(self, node: ast.Assert) -> str:
        message = f", {self._write(node.msg)}" if node.msg else ""
        return f"assert {self._expressions.condition(node.test)}{message}"

    def _Global(self, node: ast.Global) -> None:
        self._line(ast.unparse(node))
        # Their names stay in the text, so they must still be there when a fault drops an assignment.
        if self._expressions.scope.kind == "function" and not self._declared_twice(node):
            self._dead([self._decoys.stores(node.names)])

    def _declared_twice(self, node: ast.Global) -> bool:
        """Python refuses a declaration that comes after an assignment."""
        return not self._expressions.scope.redeclared.isdisjoint(node.names)

    def _If(self, node: ast.If) -> None:
        self._block(f"if {self._expressions.condition(node.test)}:", node.body)
        while len(node.orelse) == 1 and isinstance(node.orelse[0], ast.If):
            node = node.orelse[0]
            self._block(f"elif {self._expressions.condition(node.test)}:", node.body)
        self._block("else:", node.orelse)

    def _While(self, node: ast.While) -> None:
        self._block(f"while {self._expressions.condition(node.test)}:", node.body)
        self._block("else:", node.orelse)

    def _For(self, node: ast.For | ast.AsyncFor) -> None:
        keyword = "async for" if isinstance(node, ast.AsyncFor) else "for"
        iterable = self._expressions.container(node.iter)
        self._block(f"{keyword} {self._write(node.target)} in {iterable}:", node.body)
        self._block("else:", node.orelse)

    _AsyncFor = _For

    def _With(self, node: ast.With | ast.AsyncWith) -> None:
        keyword = "async with" if isinstance(node, ast.AsyncWith) else "with"
        items = (
            # The parentheses keep a tuple from being read as several items.
            f"({self._write(item.context_expr)})"
            + (f" as {self._write(item.optional_vars)}" if item.optional_vars else "")
            for item in node.items
        )
        self._block(f"{keyword} {', '.join(items)}:", node.body)

    _AsyncWith = _With

    def _Try(self, node: Any) -> None:
        self._block("try:", node.body)
        keyword = "except*" if isinstance(node, ast.TryStar) else "except"
        for handler in node.handlers:
            kind = f" {self._write(handler.type)}" if handler.type else ""
            self._block(f"{keyword}{kind}{f' as {handler.name}' if handler.name else ''}:", handler.body)
        self._block("else:", node.orelse)
        self._block("finally:", node.finalbody)

    _TryStar = _Try

    def _Match(self, node: ast.Match) -> None:
        self._line(f"match {self._write(node.subject)}:")
        self._indent += " "
        for case in node.cases:
            guard = f" if {self._expressions.condition(case.guard)}" if case.guard else ""
            self._block(f"case {self._expressions.pattern(case.pattern)}{guard}:", case.body)
        self._indent = self._indent[:-1]


def _is_text(node: ast.stmt) -> bool:
    """Whether this is a docstring, of a scope or of the attribute above it."""
    return isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str)


def _generics(node: ast.AST) -> str:
    parameters = type_parameters(node)
    return f"[{', '.join(map(ast.unparse, parameters))}]" if parameters else ""
