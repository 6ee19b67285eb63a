"""Unified diffs: written, read and applied.

The reader is our own because unidiff, given a hunk with more lines than its header counts, silently drops the
rest. It also refuses a patch whose last blank lines an editor has trimmed.
"""

import codecs
import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from pytest_xcb.diagnostics import contracts as codes
from pytest_xcb.source.edits import Edit
from pytest_xcb.source.text import split_lines

CONTEXT = 3
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_NOT_AN_EDIT = re.compile(
    r"(similarity index \d+%|(new|deleted) file mode \d+|GIT binary patch|Binary files .* differ)$"
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_NO_NEWLINE = "\n\\ No newline at end of file\n"


@dataclass
class Hunk:
    """One `@@` section of a diff."""

    start: int
    """The index of its first line in the old file."""
    lines: list[tuple[str, str]] = field(default_factory=list)
    """Each line's mark (space, `-` or `+`) and its text."""

    @property
    def old(self) -> list[str]:
        return [text for mark, text in self.lines if mark != "+"]


@dataclass
class FilePatch:
    """The part of a diff that is about one file."""

    old_name: str
    new_name: str
    hunks: list[Hunk] = field(default_factory=list)


def unified_diff(path: str, before: str, after: str) -> str:
    """A diff that `git apply` and `patch -p1` accept; empty if the texts are equal."""
    name = f"{path}\t" if " " in path else path  # `patch` otherwise ends the name at its first space
    old, new = split_lines(before), split_lines(after)
    head, tail = (max(common - CONTEXT, 0) for common in _common_ends(old, new))
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    lines = (
        re.sub(r"(?<=[-+])\d+", lambda start: str(int(start[0]) + head), line) if line[0] == "@" else line
        for line in difflib.unified_diff(old, new, f"a/{name}", f"b/{name}", n=CONTEXT)
    )
    return "".join(line if line.endswith("\n") else line + _NO_NEWLINE for line in lines)


def _common_ends(old: list[str], new: list[str]) -> tuple[int, int]:
    """How many first and last lines are the same. Comparing only the rest makes a small edit cheap."""
    shared = min(len(old), len(new))
    head = next((n for n in range(shared) if old[n] != new[n]), shared)
    return head, next((n for n in range(shared - head) if old[~n] != new[~n]), shared - head)


def edits_between(path: str, before: str, after: str) -> tuple[Edit, ...]:
    """The replacements of whole lines that turn `before` into `after`."""
    old, new = split_lines(before), split_lines(after)
    head, tail = _common_ends(old, new)
    offsets = [0, *accumulate(map(len, old))][head:]
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    return tuple(
        Edit(path, offsets[start], offsets[end], "".join(new[new_start:new_end]))
        for tag, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes()
        if tag != "equal"
    )


def parse_patch(text: str, name: str) -> list[FilePatch]:
    """Reads what `git diff`, `git format-patch` and `diff -u` write. Text around the diff is ignored."""
    lines = split_lines(_COLOUR.sub("", text).removesuffix("\n") + "\n")
    files: list[FilePatch] = []
    at = 0
    while at < len(lines):
        line = lines[at]
        if _starts_file(lines, at):
            files.append(FilePatch(_file_name(line), _file_name(lines[at + 1])))
            at += 2
        elif files and line.startswith("@@"):
            at = _read_hunk(lines, at, files[-1], name)
        elif _NOT_AN_EDIT.match(line):
            detail = f"Line {at + 1} adds, removes or renames a file, or changes a binary one."
            raise codes.FAULT_OUTSIDE_SOURCES.error(name, detail=detail)
        else:
            at += 1
    if not text.strip():
        raise codes.FAULT_CHANGES_NOTHING.error(name, detail="The file is empty.")
    if not files or not all(file.hunks for file in files):
        raise codes.FAULT_MALFORMED.error(name, detail="It has no `---`, `+++` and `@@` lines.")
    return files


def apply_hunks(text: str, hunks: Sequence[Hunk], name: str) -> str:
    """Like `git apply`, it lets a hunk move but not differ, except in white space at line ends."""
    lines = split_lines(text)
    out: list[str] = []
    done = shift = 0
    for number, hunk in enumerate(hunks, 1):
        places = (at for at in places_of(hunk.old, lines, hunk.start + shift) if at >= done)
        if (at := next(places, None)) is None:
            detail = f"Hunk {number}, for line {hunk.start + 1}, matches no lines of the source."
            raise codes.FAULT_DOES_NOT_APPLY.error(name, detail=detail)
        out += lines[done:at]
        done, shift = at, at - hunk.start
        for mark, added in hunk.lines:
            if mark != "-":
                out.append(added if mark == "+" else lines[done])
            done += mark != "+"
    out += lines[done:]
    return "".join([line if line.endswith("\n") else line + "\n" for line in out[:-1]] + out[-1:])


def places_of(wanted: Sequence[str], lines: Sequence[str], near: int) -> Iterator[int]:
    """Each index at which `wanted` stands in `lines`, the nearest to `near` first."""

    def stands_at(at: int) -> bool:
        return all(lines[at + n].rstrip() == line.rstrip() for n, line in enumerate(wanted))

    starts = range(len(lines) - len(wanted) + 1)
    if near in starts and stands_at(near):
        yield near
    if wanted:
        yield from sorted(
            (at for at in starts if at != near and stands_at(at)), key=lambda at: abs(at - near)
        )


def _starts_file(lines: Sequence[str], at: int) -> bool:
    return lines[at].startswith("--- ") and at + 1 < len(lines) and lines[at + 1].startswith("+++ ")


def _file_name(line: str) -> str:
    name = line[4:].split("\t")[0].strip()
    if quoted := re.match(r'"((?:[^"\\]|\\[0-3][0-7]{2}|\\["\\abfnrtv])*)"', name):
        raw = codecs.decode(quoted[1].encode(), "unicode_escape").encode("latin-1")
        return raw.decode(errors="replace").replace("\\", "/")
    return re.sub(r" \d{4}-\d\d-\d\d \d\d:.*", "", name).rstrip().replace("\\", "/")


def _read_hunk(lines: Sequence[str], at: int, file: FilePatch, name: str) -> int:
    """Adds the hunk at `lines[at]` to `file`, and returns the index of the line after it."""
    miscounted = codes.FAULT_MALFORMED.error(
        name, detail=f"The hunk at line {at + 1} does not have the lines that its `@@` line counts."
    )
    if not (header := _HUNK.match(lines[at])):
        raise miscounted
    old, new = int(header[2] or 1), int(header[3] or 1)
    hunk = Hunk(int(header[1]) - (old > 0))
    at += 1
    while at < len(lines) and (old > 0 or new > 0):
        # Editors strip the space from an empty line of context.
        mark, text = (" ", "\n") if lines[at] == "\n" else (lines[at][0], lines[at][1:])
        if mark not in " -+":
            raise miscounted
        at += 1
        if at < len(lines) and lines[at].startswith("\\"):
            text, at = text.removesuffix("\n"), at + 1
        hunk.lines.append((mark, text.removeprefix("\ufeff")))
        old, new = old - (mark != "+"), new - (mark != "-")
    # They also strip empty lines from the end of the file, which leaves both counts equally short.
    if old != new or not 0 <= old <= CONTEXT or _continues_hunk(lines, at):
        raise miscounted
    file.hunks.append(hunk)
    return at


def _continues_hunk(lines: Sequence[str], at: int) -> bool:
    while at < len(lines) and lines[at][0] in " \n":
        at += 1
    if at == len(lines) or _starts_file(lines, at) or lines[at].rstrip() == "--":  # a mail's signature
        return False
    return lines[at][0] in "+-"
