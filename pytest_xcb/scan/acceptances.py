"""`xcb-accepted.jsonl`: the findings that a team has decided need no action, and what each one covers."""

import hashlib
import io
import re
import tokenize
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics.evidence import FORMAT_TOO_NEW
from pytest_xcb.diagnostics.gate import ACCEPTANCES_UNREADABLE
from pytest_xcb.mutants import Mutant, generate
from pytest_xcb.source.text import decode_text, read_file

FILE = "xcb-accepted.jsonl"
FORMAT = 1
_STRING_OR_SPACE = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|\s+""")


class _Versioned(msgspec.Struct, frozen=True, omit_defaults=True):
    format: int


class Acceptance(_Versioned, frozen=True):
    """One line of the file. Each has its own version, so that a merge may keep the lines of both sides."""

    id: str
    reason: str
    at: str = ""
    """The commit on which it was recorded."""
    path: str = ""
    function: str = ""
    code: str = ""
    """A digest of the line's or the function's code. Without one, it holds for the change that adds it."""
    within: str = ""
    """For a line, a digest of its function's code, by which that is known under another name."""


class ModulePlaces:
    """The lines and functions of a module that have mutants, each with a digest of its code."""

    def __init__(self, path: str, text: str) -> None:
        self.mutants = generate(path, text)
        code, seen = _code_of_lines(text), Counter[tuple[str, str]]()
        self._lines: dict[str, dict[int, str]] = {}
        self._code = code
        for function, line in dict.fromkeys((mutant.function, mutant.line) for mutant in self.mutants):
            # Equal lines of one function are told apart by their order.
            seen[function, code[line]] += 1
            self._lines.setdefault(function, {})[line] = _digest(f"{seen[function, code[line]]} {code[line]}")

    def __contains__(self, function: str) -> bool:
        return bool(self._within(function))

    def of_line(self, mutant: Mutant) -> str:
        return self._lines[mutant.function][mutant.line]

    def code_at(self, line: int) -> str:
        return self._code[line]

    def copies(self, function: str, code: str) -> int:
        return sum(self._code[line] == code for line in self._lines.get(function, ()))

    def of_function(self, function: str) -> str:
        return _digest(" ".join(self._within(function)))

    def of_body(self, function: str) -> str:
        """Of its own lines, without the one that holds its name."""
        head = re.compile(rf"(async)?def{function.rpartition('.')[2]}\W")
        lines = (self._code[line] for line in self._lines.get(function, ()))
        return _digest("\n".join(line for line in lines if not head.match(line)))

    def _within(self, function: str) -> list[str]:
        """With the functions nested in it. The empty name stands for the whole module."""
        inside = (name for name in self._lines if not function or f"{name}.".startswith(f"{function}."))
        return [digest for name in inside for digest in self._lines[name].values()]


class Acceptances:
    """Matches entries to the code as it is now. `text_of` raises `KeyError` for a source that is gone."""

    def __init__(self, entries: Sequence[Acceptance], text_of: Callable[[str], str]) -> None:
        self._entries = [entry for entry in entries if entry.code]
        self._places = cache(lambda path: ModulePlaces(path, text_of(path)))

    def reason_for(self, mutant: Mutant, unrun_function: str | None) -> str:
        """Empty unless an entry covers the mutant's line, or the function around it that no test runs."""
        if not self._entries:
            return ""
        path, places = mutant.edit.path, self._places(mutant.edit.path)
        covering = {places.of_line(mutant): mutant.function}
        if unrun_function is not None:
            covering[places.of_function(unrun_function)] = unrun_function
        found = (e for e in self._entries if e.code in covering and self._is_about(e, path, covering[e.code]))
        return next((entry.reason for entry in found), "")

    def _is_about(self, entry: Acceptance, path: str, function: str) -> bool:
        """A function that has left its place is followed to another file, or to another name in its own."""
        if (entry.path, entry.function) == (path, function):
            return True
        same_name = entry.function.rpartition(".")[2] == function.rpartition(".")[2]
        places = self._places(path)
        same_code = entry.code == places.of_function(function) or entry.within == places.of_body(function)
        try:
            return (same_name or (same_code and entry.path == path)) and entry.function not in self._places(
                entry.path
            )
        except (KeyError, XcbError):
            return same_name


def read_bytes(project: Path) -> bytes | None:
    return read_file(project / FILE, FILE) if (project / FILE).exists() else None


def read_acceptances(project: Path) -> list[Acceptance]:
    return decode(read_bytes(project))


def added_since(earlier: bytes, entries: Iterable[Acceptance]) -> list[Acceptance]:
    """A file that was broken has held none, so that the change which mends it can pass."""
    known: list[Acceptance] = []
    with suppress(XcbError):
        known = decode(earlier)
    return [entry for entry in entries if entry not in known]


def decode(data: bytes | None) -> list[Acceptance]:
    entries = []
    for number, line in enumerate(decode_text(data or b"", FILE).split("\n"), 1):
        if not line.strip():
            continue
        try:
            if msgspec.json.decode(line, type=_Versioned).format > FORMAT:
                raise FORMAT_TOO_NEW.error(FILE)
            entries.append(msgspec.json.decode(line, type=Acceptance))
        except (msgspec.MsgspecError, RecursionError):
            raise ACCEPTANCES_UNREADABLE.error(f"{FILE}:{number}") from None
        if not entries[-1].reason.strip():
            raise ACCEPTANCES_UNREADABLE.error(f"{FILE}:{number}", detail="It gives no reason.")
    return entries


def encode(entries: Iterable[Acceptance]) -> bytes:
    """Sorted, so that branches seldom add at the same place."""
    return b"".join(sorted({msgspec.json.encode(entry) + b"\n" for entry in entries}))


def _code_of_lines(text: str) -> dict[int, str]:
    """Each line without its comment, spaces and closing comma, and with one kind of quote."""
    lines = dict(enumerate(text.split("\n"), 1))
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type == tokenize.COMMENT:
            lines[token.start[0]] = lines[token.start[0]][: token.start[1]]
    return {n: _STRING_OR_SPACE.sub(r"\1", line).replace("'", '"').rstrip(",") for n, line in lines.items()}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
