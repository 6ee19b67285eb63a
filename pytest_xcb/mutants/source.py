"""A module's text, addressed by syntax node, and the changes that can be made to it."""

import ast
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from pytest_xcb.source.text import split_lines

# Between two nodes there is never a string, so a `#` there always starts a comment.
_TOKEN = re.compile(r"#[^\n]*|([(),:@]|\w+|[^\s\w\\(),:#]+)")
_ENDS_LINE = re.compile(r"[ \t\f]*(?:[#\n]|\Z)")


@dataclass(frozen=True)
class Mutation:
    """New text for the characters from `start` up to `end`, and the operator that made it."""

    operator: str
    start: int
    end: int
    replacement: str


class ModuleText:
    """Converts between the positions of syntax nodes and offsets in the text."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = [*split_lines(text), ""]
        self._starts = [0, *accumulate(map(len, self.lines[:-1]))]
        if not text.endswith("\n") and text:
            self._starts.pop()

    def position(self, offset: int) -> tuple[int, int]:
        """The line, counted from 1, and the column, in characters from 0."""
        line = bisect_right(self._starts, offset)
        return line, offset - self._starts[line - 1]

    def start(self, node: Any) -> int:
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: Any) -> int:
        return self._offset(node.end_lineno, node.end_col_offset)

    def segment(self, node: ast.AST) -> str:
        return self.text[self.start(node) : self.end(node)]

    def tokens(self, start: int, end: int) -> Iterator[re.Match[str]]:
        """The punctuation and keywords in a gap between nodes."""
        return (found for found in _TOKEN.finditer(self.text, start, end) if found[1])

    def operator_between(self, left: ast.AST, right: ast.AST) -> tuple[int, int]:
        found = [t for t in self.tokens(self.end(left), self.start(right)) if t[0] not in "()"]
        return found[0].start(), found[-1].end()

    def is_parenthesised(self, node: ast.AST) -> bool:
        """True only where it is certain; a comment before the node can hide its parenthesis."""
        start = self.start(node)
        before = self.text[max(start - 200, 0) : start].rstrip()
        after = next(self.tokens(self.end(node), len(self.text)), None)
        opened = before.endswith("(") and "#" not in before.rpartition("\n")[2]
        return opened and after is not None and after[0] == ")"

    def ends_line(self, offset: int) -> bool:
        return bool(_ENDS_LINE.match(self.text, offset))

    def lost_lines(self, start: int, end: int, replacement: str = "") -> int:
        return self.text.count("\n", start, end) - replacement.count("\n")

    def change(self, operator: str, start: int, end: int, replacement: str) -> Mutation:
        """Keeps the new text from running into a neighbouring word, as in `return"a"`."""
        if start and _joins(self.text[start - 1], replacement[:1] or self.text[end : end + 1]):
            replacement = " " + replacement
        if _joins(replacement[-1:], self.text[end : end + 1]):
            replacement += " "
        return Mutation(operator, start, end, replacement)

    def _offset(self, line: int, byte_column: int) -> int:
        text = self.lines[line - 1]
        column = byte_column if text.isascii() else len(text.encode()[:byte_column].decode(errors="ignore"))
        return self._starts[line - 1] + column


def _joins(left: str, right: str) -> bool:
    return (left.isalnum() or left == "_") and (right.isalnum() or right == "_")
