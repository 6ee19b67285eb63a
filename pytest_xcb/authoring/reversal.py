"""Finds the commits that look like fixes, and reverses each on today's sources."""

import ast
import builtins
import difflib
import os
import re
import symtable
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile

from pytest_xcb.authoring.rebase import Block, carry
from pytest_xcb.contracts.faults import fault_between
from pytest_xcb.contracts.load import definitions
from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import contracts as codes
from pytest_xcb.project.classify import folder_of_tests, is_named_as_test
from pytest_xcb.sandbox.git import git, head_commit
from pytest_xcb.source.text import decode_source, parse_source, split_lines

_FIX = re.compile(r"fix|\bbugs?\b|regression|crash|incorrect|wrong|broken|\b(?:closes|resolves) #", re.I)
_LOG = ("log", "--no-show-signature", "--no-color")
_SHAPES: dict[tuple[str, int], str] = {}
"""Of top-level statements, by their lines and column. Most are the same from commit to commit."""


class PassedOver(Exception):
    """Its argument is the reason."""


@dataclass(frozen=True)
class Commit:
    """One that changed a source, with its first parent."""

    sha: str
    parent: str
    subject: str

    @property
    def fault(self) -> str:
        return f"git-{self.sha[:10]}"


class History:
    """The history of a contract's sources, across renames."""

    def __init__(self, contract: LoadedContract) -> None:
        self._contract = contract
        if head_commit(contract.root) is None:
            git(contract.root, "--version")
            raise codes.REVISION_UNKNOWN.error(
                "HEAD", detail="The project is in no repository with a commit."
            )
        self._names = {source: self._former_names(source) for source in contract.sources}

    def recent(self, depth: int) -> list[Commit]:
        paths = [f":(top,literal){name}" for names in self._names.values() for name in names]
        return self._commits("--no-merges", f"--max-count={depth}", "HEAD", "--", *paths) if paths else []

    def named(self, revisions: Sequence[str]) -> list[Commit]:
        commits = []
        for revision in revisions:
            # A range is walked whatever `--no-walk` says.
            if not (found := self._commits("--no-walk", "--end-of-options", revision, "--")):
                raise codes.REVISION_UNKNOWN.error(revision)
            commits += found
        return list(dict.fromkeys(commits))

    def reversal(self, commit: Commit, *, chosen: bool) -> str:
        """The patch that takes the commit's change out of the current sources."""
        if not commit.parent:
            raise PassedOver("it has no parent here: it is the first commit, or the clone is shallow")
        sources = self._contract.sources
        changes = {path: pair for path in sources if (pair := self._change(commit, path))}
        if not changes:
            raise PassedOver("it changes no code of the sources")
        if not chosen and not _FIX.search(commit.subject):
            if any(_interface(after) - _interface(before) for after, before in changes.values()):
                raise PassedOver("it adds a function or a parameter, and does not say that it is a fix")
            if not self._changes_tests(commit):
                raise PassedOver("it changes no test, and does not say that it is a fix")
        faulted = dict(sources)
        for path, (after, before) in changes.items():
            if (text := carry(sources[path], list(_code_blocks(after, before)))) is None:
                raise PassedOver("its lines have been rewritten since")
            # That would be a new and trivial bug, not the old one.
            if gone := _unbound(text) - _unbound(sources[path]) - _unbound(before):
                raise PassedOver(f"the old code uses `{min(gone)}`, which is gone")
            faulted[path] = text
        if not _touches_functions(self._contract, faulted):
            raise PassedOver("it changes none of the contract's `functions`")
        return fault_between("", sources, faulted).patch

    def _git(self, *args: str) -> bytes | None:
        done = git(self._contract.root, *args, check=False)
        return None if done.returncode else done.stdout

    def _commits(self, *selection: str) -> list[Commit]:
        listing = self._git(*_LOG, "-z", "--format=%H%n%P%n%s", *selection) or b""
        records = (record.split("\n", 2) for record in listing.decode(errors="replace").split("\0") if record)
        return [Commit(sha, parents.partition(" ")[0], subject) for sha, parents, subject in records]

    def _former_names(self, source: str) -> list[str]:
        """From the top of the repository, the newest first."""
        options = ("--follow", "--name-only", "--no-relative", "--format=", "-z")
        listing = self._git(*_LOG, *options, "--", f":(literal){source}") or b""
        return list(dict.fromkeys(filter(None, os.fsdecode(listing).split("\0"))))

    def _change(self, commit: Commit, source: str) -> tuple[str, str] | None:
        """The source after the commit and before it, where it existed at both times and its code changed."""
        after, before = self._text(commit.sha, source), self._text(commit.parent, source)
        if after is None or before is None or after == before or _code(after) == _code(before):
            return None
        return after, before

    def _text(self, sha: str, source: str) -> str | None:
        for name in self._names[source]:
            if (data := self._git("cat-file", "blob", f"{sha}:{name}")) is not None:
                with suppress(XcbError):
                    if _code(text := decode_source(data, source)) is not None:
                        return text
                raise PassedOver("the source of that time does not parse")
        return None

    def _changes_tests(self, commit: Commit) -> bool:
        listing = self._git("diff-tree", "-r", "--name-only", "-z", commit.parent, commit.sha) or b""
        return any(is_named_as_test(p) or folder_of_tests(p, ()) for p in os.fsdecode(listing).split("\0"))


def _code_blocks(after: str, before: str) -> Iterator[Block]:
    """The reversal's blocks, without those that change only comments, docstrings or layout."""
    old, new = split_lines(after), split_lines(before)
    code = _code(after)
    # A comparison takes time by the square of its length.
    first = _equal_lines(old, new)
    last = _equal_lines(old[first:][::-1], new[first:][::-1])
    matcher = difflib.SequenceMatcher(None, old[first : len(old) - last], new[first : len(new) - last], False)
    for tag, *bounds in matcher.get_opcodes():
        start, end, new_start, new_end = (first + bound for bound in bounds)
        block = Block(old[:start], old[start:end], new[new_start:new_end], old[end:])
        if tag != "equal" and _code("".join([*block.above, *block.new, *block.below])) != code:
            yield block


def _equal_lines(one: Sequence[str], other: Sequence[str]) -> int:
    """How many they begin with."""
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def _parsed(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


@lru_cache(maxsize=8)
def _code(text: str) -> list[str] | None:
    """Blind to comments, docstrings and layout. `None` if it does not parse."""
    try:
        statements = _parsed(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    lines, shapes = split_lines(text), []
    for statement in statements:
        first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
        key = "".join(lines[first - 1 : statement.end_lineno]), statement.col_offset
        if key not in _SHAPES:
            for node in ast.walk(statement):
                if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                    node.value.value = ""
            _SHAPES[key] = ast.dump(statement)
        shapes.append(_SHAPES[key])
    return shapes


@lru_cache(maxsize=8)
def _unbound(text: str) -> set[str]:
    """The global names that a module uses and never defines."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tables = [symtable.symtable(text, "", "exec")]
    except SyntaxError:
        return set()  # `FaultSelection.offer` reports that it does not compile.
    bound = {symbol.get_name() for symbol in tables[0].get_symbols() if symbol.is_local()}
    used = set()
    for table in tables:
        tables += table.get_children()
        used |= {symbol.get_name() for symbol in table.get_symbols() if symbol.is_global()}
    return used - bound - set(dir(builtins))


@lru_cache(maxsize=8)
def _interface(text: str) -> set[str]:
    """The public names of a module, and their parameters."""
    names = set()
    for name, node in definitions(_parsed(text)):
        if not re.search(r"(?:^|\.)_(?!_)", name):
            names.add(name)
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                names |= {f"{name}({arg.arg})" for arg in ast.walk(node.args) if isinstance(arg, ast.arg)}
    return names


def _touches_functions(contract: LoadedContract, faulted: Mapping[str, str]) -> bool:
    def chosen(sources: Mapping[str, str]) -> list[str]:
        found = (item for path, text in sources.items() for item in definitions(parse_source(text, path)))
        return [ast.dump(node) for name, node in found if name in contract.functions]

    try:
        return not contract.functions or chosen(faulted) != chosen(contract.sources)
    except XcbError:
        return True  # `FaultSelection.offer` reports that it does not compile.
