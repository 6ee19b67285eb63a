"""Cuts pieces out of a Python file, leaving the rest as its author wrote it."""

import ast
import io
import re
import tokenize
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import accumulate
from typing import NamedTuple

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_NOT_CODE = (tokenize.NL, tokenize.NEWLINE, tokenize.COMMENT, tokenize.ENDMARKER)


class Splice(NamedTuple):
    start: int
    end: int
    text: str = ""


class EditableFile:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tree = ast.parse(text)
        self._lines = io.StringIO(text, newline="").readlines()
        self._starts = [0, *accumulate(map(len, self._lines))]
        self.names = Counter(node.id for node in ast.walk(self.tree) if isinstance(node, ast.Name))
        """How often each name is read or assigned."""

    def spliced(self, splices: Iterable[Splice]) -> str:
        return _apply(self.text, splices)

    def span(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        assert node.end_lineno is not None and node.end_col_offset is not None
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset)

    def stands_alone(self, node: ast.stmt) -> bool:
        return _whole_lines(self.text, *self.span(node)) is not None

    def cuts(self, body: list[ast.stmt], unwanted: Collection[ast.stmt]) -> list[Splice]:
        """Removes statements with their comments. Of the gaps around each run of them, the wider stays."""
        ranges: list[tuple[int, int]] = []
        for node in (node for node in body if node in unwanted):
            first, last = self._lines_of(node)
            if ranges and self._past_blanks(ranges[-1][1], 1) >= first:
                first = ranges.pop()[0]
            ranges.append((first, last))
        return [self._cut(first, last, body[0]) for first, last in ranges]

    def emptied(self, body: list[ast.stmt]) -> Splice:
        first, last = self._lines_of(body[0])[0], self._lines_of(body[-1])[1]
        return Splice(self._starts[first] + body[0].col_offset, self._starts[last], "pass\n")

    def without_items(self, display: ast.List | ast.Tuple, indexes: Collection[int]) -> Splice | None:
        """The list or tuple without those items; `None` for a tuple that has no brackets."""
        start, end = self.span(display)
        text = self.text[start:end]
        items = _items(text)
        if len(items) != len(display.elts):
            return None
        shorter = _apply(text, [_item_cut(text, *items[index]) for index in indexes])
        shorter = re.sub(r", +([\])])\Z", r"\1", shorter)
        shorter = _without_stray_gaps(shorter)
        if isinstance(display, ast.Tuple) and len(_items(shorter)) == 1:
            item_end = _items(shorter)[0][1]
            shorter = shorter[:item_end].removesuffix(",") + "," + shorter[item_end:]
        return Splice(start, end, shorter)

    def _offset(self, line: int, column: int) -> int:
        return self._starts[line - 1] + len(self._lines[line - 1].encode()[:column].decode())

    def _lines_of(self, node: ast.stmt) -> tuple[int, int]:
        """From 0, the end excluded; with its decorators and the comments above it and at its foot."""
        decorators = node.decorator_list if isinstance(node, Definition) else []
        first, last = (decorators[0] if decorators else node).lineno - 1, node.end_lineno or node.lineno
        margin = self._lines[first][: node.col_offset]
        while isinstance(node, Definition) and first and self._lines[first - 1].startswith(margin + "#"):
            first -= 1
        while last < len(self._lines) and re.match(rf"{re.escape(margin)}[ \t]+#", self._lines[last]):
            last += 1
        return first, last

    def _past_blanks(self, line: int, step: int) -> int:
        while 0 <= line < len(self._lines) and not self._lines[line].strip():
            line += step
        return line

    def _cut(self, first: int, last: int, opening: ast.stmt) -> Splice:
        above, below = self._past_blanks(first - 1, -1) + 1, self._past_blanks(last, 1)
        opens_block = above == 0 or (opening.col_offset > 0 and first == self._lines_of(opening)[0])
        if opens_block or (below < len(self._lines) and first - above >= below - last):
            return Splice(self._starts[first], self._starts[below])
        return Splice(self._starts[above], self._starts[last])


def _apply(text: str, splices: Iterable[Splice]) -> str:
    for start, end, replacement in sorted(splices, reverse=True):
        text = text[:start] + replacement + text[end:]
    return text


def _items(display: str) -> list[tuple[int, int]]:
    """Each item's span with its comma. From tokens, because the tree leaves an item's parentheses out."""
    starts = [0, *accumulate(map(len, io.StringIO(display, newline="")))]
    items: list[tuple[int, int]] = []
    depth, after_comma = 0, True
    for token in tokenize.generate_tokens(io.StringIO(display, newline="").readline):
        if token.type in _NOT_CODE:
            continue
        start, end = (starts[line - 1] + column for line, column in (token.start, token.end))
        operator = token.string if token.type == tokenize.OP else ""
        depth -= operator in (")", "]", "}")
        if depth:
            items.append((start if after_comma else items.pop()[0], end))
            after_comma = depth == 1 and operator == ","
        elif 0 < start < len(display) - 1:
            return []
        depth += operator in ("(", "[", "{")
    return items


def _without_stray_gaps(display: str) -> str:
    """Blank lines that parted groups of items: one stays between two items, and none at either end."""
    items = _items(display)
    edges = [0, *(edge for item in items for edge in item), len(display)]
    splices = []
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        room = "\n" if start == 0 or end == len(display) else "\n\n"
        splices.append(Splice(start, end, re.sub(r"\n(?:[ \t]*\n)+", room, display[start:end])))
    return _apply(display, splices)


def _whole_lines(text: str, start: int, end: int) -> Splice | None:
    line_start = text.rfind("\n", 0, start) + 1
    rest = re.compile(r"[ \t]*(#[^\n]*)?(\r?\n|\Z)").match(text, end)
    return Splice(line_start, rest.end()) if rest and not text[line_start:start].strip() else None


def _item_cut(text: str, start: int, end: int) -> Splice:
    return _whole_lines(text, start, end) or Splice(start, len(text) - len(text[end:].lstrip()))
