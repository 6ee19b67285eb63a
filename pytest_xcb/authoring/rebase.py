"""Moving a change onto a source that has itself changed since.

A guess is safe here, because a carried fault must still compile and be demonstrated. A change that fits
two places equally well is given up.
"""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from pytest_xcb.source.patches import Hunk
from pytest_xcb.source.text import split_lines

_TOKEN = re.compile(r"\w+|\s+|[<>=!*/%&|^+-]+|.", re.DOTALL)
_NEIGHBOURS = 8
_ALIKE = 0.6


@dataclass(frozen=True)
class Block:
    """One run of changed lines, with the lines that stood around it."""

    above: Sequence[str]
    old: Sequence[str]
    new: Sequence[str]
    below: Sequence[str]


def blocks_of(hunks: Sequence[Hunk]) -> Iterator[Block]:
    for hunk in hunks:
        base, at = hunk.old, 0
        for is_context, run in groupby(hunk.lines, key=lambda line: line[0] == " "):
            lines = list(run)
            end = at + sum(mark != "+" for mark, _ in lines)
            if not is_context:
                yield Block(
                    base[:at], base[at:end], [text for mark, text in lines if mark == "+"], base[end:]
                )
            at = end


def carry(text: str, blocks: Sequence[Block]) -> str | None:
    """`text` with every block in it, or None if one has no place."""
    lines = split_lines(text if text.endswith("\n") else text + "\n")
    placed = []
    for block in blocks:
        if (found := _place(block, lines) or _place_in_edited_line(block, lines)) is None:
            return None
        placed.append((found[0], found[0] + len(block.old), found[1]))
    limit = len(lines)
    for start, end, new in sorted(placed, reverse=True):
        if end > limit:
            return None
        lines[start:end] = [line if line.endswith("\n") else line + "\n" for line in new]
        limit = start
    return "".join(lines) if text.endswith("\n") else "".join(lines).removesuffix("\n")


def _place(block: Block, lines: Sequence[str]) -> tuple[int, list[str]] | None:
    """Where the block's own lines are still there, moved or indented anew."""
    old = [_essence(line) for line in block.old]
    essences = [_essence(line) for line in lines]
    fits = [at for at in range(len(lines) - len(old) + 1) if essences[at : at + len(old)] == old]
    scores = {at: _agreement(block, essences, at) for at in fits}
    at = _best(scores)
    # A short line such as `return None` may be the only one left without being the one that was meant.
    if at is None or (not scores[at] and len("".join(old)) < 20):
        return None
    anchors = [*zip(block.old, lines[at:], strict=False)]
    anchors += [*zip(reversed(block.above), reversed(lines[:at]), strict=False)][:1]
    anchors += [*zip(block.below, lines[at + len(old) :], strict=False)][:1]
    anchors = [(a, b) for a, b in anchors if a.strip() and _essence(a) == _essence(b)]
    depth = _indent("".join(block.new[:1]))
    was, now = min(anchors, key=lambda pair: _indent(pair[0]) != depth, default=("", ""))
    return at, [_reindented(line, _indent(was), _indent(now)) for line in block.new]


def _place_in_edited_line(block: Block, lines: Sequence[str]) -> tuple[int, list[str]] | None:
    """Where a one-line block's line was edited too, but in other words than the block changes."""
    if len(block.old) != 1 or len(block.new) != 1:
        return None
    essences = [_essence(line) for line in lines]
    alike = set(difflib.get_close_matches(_essence(block.old[0]), essences, len(lines), _ALIKE))
    scores = {at: _agreement(block, essences, at) for at, line in enumerate(essences) if line in alike}
    if (at := _best(scores)) is None or not scores[at]:
        return None
    base, theirs, ours = (_TOKEN.findall(line) for line in (block.old[0], block.new[0], lines[at]))
    kept = difflib.SequenceMatcher(None, base, ours, autojunk=False).get_matching_blocks()
    opcodes = difflib.SequenceMatcher(None, base, theirs, autojunk=False).get_opcodes()
    for tag, start, end, new_start, new_end in reversed(opcodes):
        if tag != "equal":
            shift = next((m.b - m.a for m in kept if m.size and m.a <= start and end <= m.a + m.size), None)
            if shift is None:
                return None
            ours[start + shift : end + shift] = theirs[new_start:new_end]
    return at, ["".join(ours)]


def _agreement(block: Block, essences: Sequence[str], at: int) -> float:
    """How many of the block's neighbours still stand beside `at`. Nearer ones count for more."""
    above = zip(reversed(block.above), reversed(essences[max(0, at - _NEIGHBOURS) : at]), strict=False)
    below = zip(block.below, essences[at + len(block.old) :][:_NEIGHBOURS], strict=False)
    return (
        sum(
            (1 if now else 0.1) / distance
            for side in (above, below)
            for distance, (was, now) in enumerate(side, 1)
            if _essence(was) == now
        )
        // 0.25
    )


def _best(scores: dict[int, float]) -> int | None:
    top = max(scores.values(), default=0)
    winners = [at for at, score in scores.items() if score == top]
    return winners[0] if len(winners) == 1 else None


def _essence(line: str) -> str:
    """What a formatter leaves alone."""
    return "".join(line.split()).replace("'", '"')


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _reindented(line: str, was: str, now: str) -> str:
    if not line.strip():
        return line
    if line.startswith(was):
        return now + line.removeprefix(was)
    return now[: max(0, len(now) - len(was) + len(_indent(line)))] + line.lstrip(" \t")
