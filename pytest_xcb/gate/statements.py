"""Compares two versions of a module by their code. Comments, layout, quotes and annotations do not count."""

import ast
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate
from typing import Any

from pytest_xcb.mutants import Mutant
from pytest_xcb.mutants.source import ModuleText

_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
_SPELLING, _TYPES = ("kind", "str"), ("annotation", "returns", "type_params")
_CHECK = re.compile(r"assert\b|raise AssertionError|[\w.]*\bassert\w*\(|(with )?pytest\.(fail|raises)\(")
_DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


@dataclass(frozen=True, eq=False)
class Statement:
    """A simple statement, or the head of a compound one."""

    function: str
    depth: int
    block: str
    """Which of its parent's blocks holds it, such as `orelse`."""
    code: str
    start: int
    """Its offset in the text."""
    lines: range
    text: str
    node: ast.AST


class CodeChange:
    """What differs between the statements of a module before and after a change."""

    def __init__(self, before: str, after: str) -> None:
        self._texts = before, after
        self._before, self._after = statements_of(before), statements_of(after)

    @cached_property
    def new_lines(self) -> set[int]:
        """Those of each statement that is new to its function, or has changed places with another."""
        earlier = _by_function(self._before)
        changed = (_new_among(now, earlier.get(name, [])) for name, now in _by_function(self._after).items())
        return {line for statements in changed for statement in statements for line in statement.lines}

    @property
    def is_cosmetic(self) -> bool:
        return not self._touched

    @property
    def is_layout(self) -> bool:
        """Even the annotations and the order of the definitions are the same. Either can break an import."""
        before, after = (
            [(s.function, s.depth, s.block, _code(s.node, typed=True)) for s in side]
            for side in (self._before, self._after)
        )
        return before == after

    @property
    def touched_definitions(self) -> set[str]:
        """The top-level functions and classes that are new, gone or different."""
        return {name.partition(".")[0] for name in self._touched}

    @cached_property
    def new_definitions(self) -> set[str]:
        """By their dotted names."""
        return _by_function(self._after).keys() - _by_function(self._before).keys()

    @cached_property
    def lines_in_another_block(self) -> set[int]:
        """An `else:` that is put in or taken out moves statements whose own lines stay as they were."""
        moved = (new for old, new in self.pairs.items() if old.block != new.block and old.depth == new.depth)
        return {line for statement in moved for line in statement.lines} & self.new_lines

    @cached_property
    def _touched(self) -> set[str]:
        """The functions and classes that are new, gone or different. The empty name is the module's."""
        before, after = (
            {name: list(map(_key, statements)) for name, statements in _by_function(side).items()}
            for side in (self._before, self._after)
        )
        return {name for name in before | after if before.get(name) != after.get(name)}

    @property
    def adds_to_module(self) -> bool:
        """Whether a module that was already there has gained a statement that may rebind one of its names."""
        return bool(self._before) and "" in self._touched

    @cached_property
    def touched_lines(self) -> set[int]:
        """All the lines of each function in which a statement was added, edited or removed."""
        return {
            line
            for statement in self._after
            if statement.function in self._touched
            for line in statement.lines
        }

    @cached_property
    def alters_import(self) -> bool:
        """Whether something that ran at import was edited or removed: a constant, a default, a definition."""
        classes = {"", *(s.function for s in self._before if s.code.startswith("ClassDef "))}
        at_import = (s for s in self._before if s.function in classes or s.depth == 0)
        return any(s not in self.pairs and not s.text.startswith("__") for s in at_import)

    def loosened_checks(self, *, is_helper: bool) -> set[int]:
        """The earlier lines of each function that has lost an assertion.

        In a helper of the tests, any edit of a function with one counts.
        """
        checks = [statement for statement in self._before if _CHECK.match(statement.text)]
        functions = {
            s.function for s in checks if s not in self.pairs or (is_helper and s.function in self._touched)
        }
        return {line for s in self._before if s.function in functions and s.depth for line in s.lines}

    @cached_property
    def pairs(self) -> dict[Statement, Statement]:
        """Each statement that is still there, as it was and as it is. It may have moved."""
        then, now = ([statement.code for statement in side] for side in (self._before, self._after))
        blocks = SequenceMatcher(None, then, now, autojunk=False).get_matching_blocks()
        pairs = {self._before[a + n]: self._after[b + n] for a, b, size in blocks for n in range(size)}
        paired, spare = set(pairs.values()), defaultdict(list)
        for statement in self._after:
            if statement not in paired:
                spare[statement.function, statement.code].append(statement)
        for statement in self._before:
            if statement not in pairs and (same := spare[statement.function, statement.code]):
                pairs[statement] = same.pop(0)
        return pairs

    def twins(self, then: Iterable[Mutant], now: Iterable[Mutant]) -> dict[str, Mutant]:
        """By the id that it had, each mutant that is the same edit of the same statement."""
        current = _by_statement(now, self._after)
        twins: dict[str, Mutant] = {}
        for old, mutants in _by_statement(then, self._before).items():
            if new := self.pairs.get(old):
                alike = old.text == new.text
                edits = {_edit(m, new, None if alike else self._texts[1]): m for m in current[new]}
                found = ((m, edits.get(_edit(m, old, None if alike else self._texts[0]))) for m in mutants)
                twins |= {mutant.id: twin for mutant, twin in found if twin}
        return twins


def statements_of(text: str) -> list[Statement]:
    """In the order of the text, without docstrings."""
    source, found = ModuleText(text), []
    pending: list[tuple[Any, str, int, str]] = [
        (node, "", 0, "body") for node in reversed(ast.parse(text).body)
    ]
    while pending:
        node, function, depth, block = pending.pop()
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            continue
        if isinstance(node, _DEFINITIONS):
            function, depth = f"{function}.{node.name}".lstrip("."), 0
        inner = [(child, function, depth + 1, name) for name in _BLOCKS for child in getattr(node, name, ())]
        pending += reversed(inner)
        first = _first_part(node)
        # A decorator's position is after its `@`.
        start = source.start(first) - (source.position(source.start(first))[1] if first is not node else 0)
        last = max(first.lineno, _first_part(inner[0][0]).lineno - 1) if inner else node.end_lineno
        lines, own = (
            range(first.lineno, last + 1),
            text[start : source.start(_first_part(inner[0][0])) if inner else source.end(node)],
        )
        found.append(Statement(function, depth, block, _code(node), start, lines, own, node))
    return found


def _first_part(node: Any) -> Any:
    return (
        node.pattern if isinstance(node, ast.match_case) else [*getattr(node, "decorator_list", ()), node][0]
    )


def _code(statement: ast.AST, *, typed: bool = False) -> str:
    """Its syntax tree as text, without its blocks. Unlike `ast.dump`, it takes a tree of any depth."""
    not_code = _SPELLING if typed else (*_SPELLING, *_TYPES)
    if isinstance(statement, ast.AnnAssign) and statement.value and not typed:
        statement = ast.Assign([statement.target], statement.value, type_comment=None)
    words = []
    pending: list[object] = [statement]
    while pending:
        value = pending.pop()
        if isinstance(value, ast.AST):
            skipped = (*not_code, *_BLOCKS) if value is statement else not_code
            pending += [part for name, part in ast.iter_fields(value) if name not in skipped]
            words.append(type(value).__name__)
        elif isinstance(value, list):
            pending += value
            words.append(f"[{len(value)}]")
        else:
            words.append(hex(value) if type(value) is int else repr(value))
    return " ".join(words)


def _by_function(statements: Iterable[Statement]) -> dict[str, list[Statement]]:
    grouped = defaultdict(list)
    for statement in statements:
        grouped[statement.function].append(statement)
    return grouped


def _key(statement: Statement) -> tuple[int, str, str]:
    return statement.depth, statement.block, statement.code


def _new_among(now: Sequence[Statement], then: Sequence[Statement]) -> Iterator[Statement]:
    """Both of two swapped statements, and all copies of a repeated one: Git may show either as new."""
    places = defaultdict(list)
    for place, statement in enumerate(then):
        places[_key(statement)].append(place)
    counts = Counter(map(_key, now))
    kept = [statement for statement in now if counts[_key(statement)] <= len(places[_key(statement)])]
    yield from set(now).difference(kept)
    order = [places[_key(statement)].pop(0) for statement in kept]
    highest, lowest = accumulate(order, max), reversed(list(accumulate(reversed(order), min)))
    yield from (statement for statement, high, low in zip(kept, highest, lowest, strict=True) if high != low)


def _by_statement(
    mutants: Iterable[Mutant], statements: Sequence[Statement]
) -> dict[Statement, list[Mutant]]:
    starts, grouped = [statement.start for statement in statements], defaultdict(list)
    for mutant in mutants:
        grouped[statements[bisect_right(starts, mutant.edit.start) - 1]].append(mutant)
    return grouped


def _edit(mutant: Mutant, statement: Statement, module: str | None) -> object:
    """What identifies a mutant in its statement: its place, or with `module`, the code that it gives."""
    if module is None:
        return mutant.edit.start - statement.start, mutant.edit.end - statement.start, mutant.edit.replacement
    return next(each.code for each in statements_of(mutant.apply(module)) if each.start >= statement.start)
