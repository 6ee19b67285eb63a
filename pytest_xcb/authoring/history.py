"""`xcb faults from-git`: a project's past bugs, brought back by reversing their fixes."""

import ast
import builtins
import difflib
import os
import re
import symtable
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pytest_xcb.authoring.rebase import Block, carry
from pytest_xcb.authoring.selection import SAME_AS, FaultSelection, Frozen, Note, why
from pytest_xcb.contracts.faults import fault_between, fault_id
from pytest_xcb.contracts.load import definitions
from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import contracts as codes
from pytest_xcb.project.classify import folder_of_tests, is_named_as_test
from pytest_xcb.sandbox.git import git, head_commit
from pytest_xcb.source.text import decode_source, parse_source, split_lines

_FIX = re.compile(r"fix|\bbugs?\b|regression|crash|incorrect|wrong|broken|\b(?:closes|resolves) #", re.I)
_LOG = ("log", "--no-show-signature", "--no-color")


class _PassedOver(Exception):
    """Its argument is the reason."""


@dataclass(frozen=True)
class _Commit:
    sha: str
    parent: str
    subject: str

    @property
    def fault(self) -> str:
        return f"git-{self.sha[:10]}"


def from_git(selection: FaultSelection, revisions: Sequence[str], depth: int) -> Frozen:
    """With no `revisions`, it looks at the last `depth` commits that changed a source."""
    history = _History(selection.bare)
    commits = history.named(revisions) if revisions else history.recent(depth)
    for path, data in selection.snapshot.faults.items():
        selection.admit(path, data)
    written = list(selection.files)
    reasons, offered = {}, {}
    for commit in commits:
        path = selection.path_for(f"{commit.fault}.patch")
        try:
            patch = history.reversal(commit, chosen=bool(revisions))
        except _PassedOver as reason:
            reasons[commit] = str(reason)
            continue
        if refusal := selection.offer(path, f"Reverses {commit.sha}: {commit.subject}\n\n{patch}".encode()):
            reasons[commit] = "it is a fault already" if refusal.endswith(commit.fault) else refusal
        else:
            offered[path] = commit
    verdicts = selection.judge() if selection.files else {}
    selection.require_demonstrated({path: verdicts[path] for path in written})
    for path, commit in offered.items():
        if verdicts[path].outcome == ("caught" if selection.bare.reference_tests else "missed"):
            selection.file_as(path, verdicts[path])
        else:
            del selection.files[path]
            reasons[commit] = why(verdicts[path])
    passed_over = [Note(f"{c.sha[:10]} {c.subject}", reasons[c]) for c in commits if c in reasons]
    known = set(map(fault_id, selection.files))
    present = (c.fault in known or reasons[c].removeprefix(SAME_AS) in known for c in commits)
    if not selection.files or (revisions and not any(present)):
        detail = "\n".join(f"{note.id}: {note.reason}" for note in passed_over)
        raise codes.NO_FAULT_FOUND.error(
            *selection.snapshot.sources, detail=detail or "No commit changes them."
        )
    frozen = selection.freeze()
    frozen.passed_over = passed_over
    frozen.recovered = [Note(commit.fault, commit.subject) for commit in commits if commit not in reasons]
    return frozen


class _History:
    def __init__(self, contract: LoadedContract) -> None:
        self._contract = contract
        if head_commit(contract.root) is None:
            git(contract.root, "--version")
            raise codes.REVISION_UNKNOWN.error(
                "HEAD", detail="The project is in no repository with a commit."
            )
        self._names = {source: self._former_names(source) for source in contract.sources}

    def recent(self, depth: int) -> list[_Commit]:
        paths = [f":(top,literal){name}" for names in self._names.values() for name in names]
        return self._commits("--no-merges", f"--max-count={depth}", "HEAD", "--", *paths) if paths else []

    def named(self, revisions: Sequence[str]) -> list[_Commit]:
        commits = []
        for revision in revisions:
            # A range is walked whatever `--no-walk` says.
            if not (found := self._commits("--no-walk", "--end-of-options", revision, "--")):
                raise codes.REVISION_UNKNOWN.error(revision)
            commits += found
        return list(dict.fromkeys(commits))

    def reversal(self, commit: _Commit, *, chosen: bool) -> str:
        """The patch that takes the commit's change out of the current sources."""
        if not commit.parent:
            raise _PassedOver("it has no parent here: it is the first commit, or the clone is shallow")
        sources = self._contract.sources
        changes = {path: pair for path in sources if (pair := self._change(commit, path))}
        if not changes:
            raise _PassedOver("it changes no code of the sources")
        if not chosen and not _FIX.search(commit.subject):
            if any(_interface(after) - _interface(before) for after, before in changes.values()):
                raise _PassedOver("it adds a function or a parameter, and does not say that it is a fix")
            if not self._changes_tests(commit):
                raise _PassedOver("it changes no test, and does not say that it is a fix")
        faulted = dict(sources)
        for path, (after, before) in changes.items():
            if (text := carry(sources[path], list(_code_blocks(after, before)))) is None:
                raise _PassedOver("its lines have been rewritten since")
            # That would be a new and trivial bug, not the old one.
            if gone := _unbound(text) - _unbound(sources[path]) - _unbound(before):
                raise _PassedOver(f"the old code uses `{min(gone)}`, which is gone")
            faulted[path] = text
        if not _touches_functions(self._contract, faulted):
            raise _PassedOver("it changes none of the contract's `functions`")
        return fault_between("", sources, faulted).patch

    def _git(self, *args: str) -> bytes | None:
        done = git(self._contract.root, *args, check=False)
        return None if done.returncode else done.stdout

    def _commits(self, *selection: str) -> list[_Commit]:
        listing = self._git(*_LOG, "-z", "--format=%H%n%P%n%s", *selection) or b""
        records = (record.split("\n", 2) for record in listing.decode(errors="replace").split("\0") if record)
        return [_Commit(sha, parents.partition(" ")[0], subject) for sha, parents, subject in records]

    def _former_names(self, source: str) -> list[str]:
        """From the top of the repository, the newest first."""
        options = ("--follow", "--name-only", "--no-relative", "--format=", "-z")
        listing = self._git(*_LOG, *options, "--", f":(literal){source}") or b""
        return list(dict.fromkeys(filter(None, os.fsdecode(listing).split("\0"))))

    def _change(self, commit: _Commit, source: str) -> tuple[str, str] | None:
        """The source after the commit and before it, where it existed at both times and its code changed."""
        after, before = self._text(commit.sha, source), self._text(commit.parent, source)
        if after is None or before is None or after == before or _code(after) == _code(before):
            return None
        return after, before

    def _text(self, sha: str, source: str) -> str | None:
        for name in self._names[source]:
            if (data := self._git("cat-file", "blob", f"{sha}:{name}")) is not None:
                try:
                    parse_source(text := decode_source(data, source), source)
                except XcbError:
                    raise _PassedOver("the source of that time does not parse") from None
                return text
        return None

    def _changes_tests(self, commit: _Commit) -> bool:
        listing = self._git("diff-tree", "-r", "--name-only", "-z", commit.parent, commit.sha) or b""
        return any(is_named_as_test(p) or folder_of_tests(p, ()) for p in os.fsdecode(listing).split("\0"))


def _code_blocks(after: str, before: str) -> Iterator[Block]:
    """The reversal's blocks, without those that change only comments, docstrings or layout."""
    old, new = split_lines(after), split_lines(before)
    code = _code(after)
    for tag, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new, False).get_opcodes():
        block = Block(old[:start], old[start:end], new[new_start:new_end], old[end:])
        if tag != "equal" and _code("".join([*block.above, *block.new, *block.below])) != code:
            yield block


def _code(text: str) -> str | None:
    try:
        tree = parse_source(text, "")
    except XcbError:
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return ast.dump(tree)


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


def _interface(text: str) -> set[str]:
    """The public names of a module, and their parameters."""
    names = set()
    for name, node in definitions(parse_source(text, "")):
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
