"""Removes statements and list items from a LibCST tree, with the comments and blank lines that are theirs."""

from collections.abc import Collection, Iterable, Sequence
from itertools import dropwhile, groupby, islice
from typing import TypeVar

import libcst as cst

Definition = cst.FunctionDef | cst.ClassDef
Display = cst.List | cst.Tuple
_Space = cst.BaseParenthesizableWhitespace
_Block = TypeVar("_Block", cst.Module, cst.IndentedBlock)
_Item = TypeVar("_Item", cst.BaseElement, cst.ImportAlias)
_NO_SPACE = cst.SimpleWhitespace("")


def parse(text: str) -> cst.Module:
    """Gives the comments at the top of the file to its first statement, as any other statement has them."""
    module = cst.parse_module(text)
    if not module.body:
        return module
    first = module.body[0].with_changes(leading_lines=module.header)
    return module.with_changes(header=(), body=(first, *module.body[1:]))


def without_statements(block: _Block, unwanted: Collection[cst.CSTNode]) -> _Block:
    """A definition takes the comment directly above it along. Of the gaps around it, the wider stays."""
    body: list[cst.CSTNode] = []
    orphans: list[cst.EmptyLine] | None = None
    for statement in block.body:
        assert isinstance(statement, cst.SimpleStatementLine | cst.BaseCompoundStatement)
        lines = list(statement.leading_lines)
        if orphans is not None:
            lines = _merged(orphans, lines) if body else _stripped_start(_merged(orphans, lines))
        if statement not in unwanted:
            body.append(statement.with_changes(leading_lines=lines))
            orphans = None
            continue
        while isinstance(statement, Definition) and lines and lines[-1].comment:
            lines.pop()
        orphans = lines
    return block.with_changes(body=body, footer=[*_stripped_end(orphans or []), *block.footer])


def _merged(above: Sequence[cst.EmptyLine], below: Sequence[cst.EmptyLine]) -> list[cst.EmptyLine]:
    top, bottom = _stripped_end(above), _stripped_start(below)
    gap = max(len(above) - len(top), len(below) - len(bottom))
    return [*top, *[cst.EmptyLine(indent=False)] * gap, *bottom]


def without_elements(display: Display, unwanted: Collection[int]) -> Display:
    """`display` must have brackets."""
    if isinstance(display, cst.List):
        inside = display.lbracket.whitespace_after, display.rbracket.whitespace_before
        opening, elements, closing = _without_items(inside, display.elements, unwanted)
        left, right = cst.LeftSquareBracket(opening), cst.RightSquareBracket(closing)
        return display.with_changes(lbracket=left, elements=elements, rbracket=right)
    inside = display.lpar[-1].whitespace_after, display.rpar[0].whitespace_before
    opening, elements, closing = _without_items(inside, display.elements, unwanted)
    return cst.Tuple(elements, [cst.LeftParen(opening)], [cst.RightParen(closing)])


def without_aliases(node: cst.Import | cst.ImportFrom, unwanted: Collection[int]) -> cst.BaseSmallStatement:
    assert not isinstance(node.names, cst.ImportStar)
    if isinstance(node, cst.ImportFrom) and node.lpar and node.rpar:
        inside = node.lpar.whitespace_after, node.rpar.whitespace_before
        opening, names, closing = _without_items(inside, node.names, unwanted)
        return node.with_changes(lpar=cst.LeftParen(opening), names=names, rpar=cst.RightParen(closing))
    return node.with_changes(names=_without_items((_NO_SPACE, _NO_SPACE), node.names, unwanted)[1])


def _without_items(
    inside: tuple[_Space, _Space], items: Sequence[_Item], unwanted: Collection[int]
) -> tuple[_Space, list[_Item], _Space]:
    """Takes and returns the space after the opening bracket, the items, and that before the closing one."""
    after = [
        item.comma.whitespace_after if isinstance(item.comma, cst.Comma) else _NO_SPACE for item in items
    ]
    if after[-1].empty:  # Depending on the node, the last comma or the bracket owns the space between them.
        after[-1] = inside[1]
    kept: list[_Item] = []
    spaces = [inside[0]]
    for index, (item, space) in enumerate(zip(items, after, strict=True)):
        if index in unwanted:
            spaces[-1] = _joined(spaces[-1], space, first=not kept, last=index == len(items) - 1)
        else:
            kept.append(item)
            spaces.append(space)
    commas: list[cst.Comma | cst.MaybeSentinel] = [
        cst.Comma(whitespace_after=space) for space in spaces[1:-1]
    ]
    commas.append(cst.Comma() if isinstance(items[-1].comma, cst.Comma) else cst.MaybeSentinel.DEFAULT)
    return spaces[0], [item.with_changes(comma=c) for item, c in zip(kept, commas, strict=True)], spaces[-1]


def _joined(before: _Space, after: _Space, *, first: bool, last: bool) -> _Space:
    """The one space that is left where an item stood between two. A comment behind the item goes with it."""
    if not isinstance(before, cst.ParenthesizedWhitespace):
        heads_a_group = isinstance(after, cst.ParenthesizedWhitespace) and after.empty_lines
        return after if last or heads_a_group else before
    if not isinstance(after, cst.ParenthesizedWhitespace):
        return after if last and not before.first_line.comment else before
    lines: list[cst.EmptyLine] = []
    for is_comment, run in groupby(
        [*before.empty_lines, *after.empty_lines], lambda line: bool(line.comment)
    ):
        lines += islice(run, None if is_comment else 1)
    lines = _stripped_start(lines) if first else _stripped_end(lines) if last else lines
    return after.with_changes(first_line=before.first_line, empty_lines=lines)


def _stripped_start(lines: Iterable[cst.EmptyLine]) -> list[cst.EmptyLine]:
    return list(dropwhile(lambda line: not line.comment, lines))


def _stripped_end(lines: Sequence[cst.EmptyLine]) -> list[cst.EmptyLine]:
    return _stripped_start(reversed(lines))[::-1]
