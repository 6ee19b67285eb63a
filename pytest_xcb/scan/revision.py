"""The project at an earlier revision, against the files as they are now, committed or not."""

import os
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import cached_property

from pytest_xcb.contracts import catalog
from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.sandbox.git import git
from pytest_xcb.scan.subject import Subject

_NEVER_STAGED = (".", f"{catalog.FAULTS}/", f"{catalog.REFERENCE_TESTS}/", f"{catalog.REPORTS}/")


class Revision:
    def __init__(self, subject: Subject, ref: str) -> None:
        self._subject, self._root = subject, subject.root
        found = git(
            self._root, "rev-parse", "--verify", "-q", "--end-of-options", f"{ref}^{{commit}}", check=False
        )
        if found.returncode:
            raise codes.REF_UNKNOWN.error(ref)
        commit = found.stdout.decode().strip()
        # What the base branch has gained since is no part of this change. A shallow clone may not know.
        fork = git(self._root, "merge-base", commit, "HEAD", check=False)
        self._commit = commit if fork.returncode else fork.stdout.decode().strip()

    @cached_property
    def paths(self) -> frozenset[str]:
        return frozenset(self._names("ls-tree", "-r", "--name-only", "-z", self._commit))

    @cached_property
    def _differing(self) -> set[str]:
        tracked = self._names("diff", "--name-only", "--no-renames", "--relative", "-z", self._commit, "--")
        return {*tracked, *self._names("ls-files", "--others", "--exclude-standard", "-z")}

    def _names(self, *arguments: str) -> list[str]:
        return [os.fsdecode(name) for name in git(self._root, *arguments).stdout.split(b"\0") if name]

    def read(self, path: str) -> bytes:
        return git(self._root, "cat-file", "blob", f"{self._commit}:./{path}", check=False).stdout

    @cached_property
    def subject(self) -> Subject:
        """The project as it was. Files that git ignores stay as they are now."""
        now = self._subject.files
        files = {path: data for path, data in now.items() if path not in self._differing}
        for path in self._differing & self.paths:
            if path in now or not (path.startswith(_NEVER_STAGED) or (self._root / path).exists()):
                files[path] = self.read(path)
        known = [
            test for test in self._subject.tests if any(p.startswith(test.partition("::")[0]) for p in files)
        ]
        return Subject(self._root, files, tuple(known))

    def earlier_path(self, path: str) -> str | None:
        """Its own, or that of a file since removed which it mostly equals."""
        before, now = self.subject.files, self._subject.files
        if path in before:
            return path
        removed = [old for old in before if old not in now and old.endswith(".py")]
        likeness = {old: _matcher(before[old], now[path]).ratio() for old in removed}
        return max((old for old in removed if likeness[old] >= 0.5), key=likeness.__getitem__, default=None)

    def changed_lines(self, paths: Iterable[str]) -> dict[str, set[int]]:
        changed = {}
        for path in self._differing.intersection(paths):
            before = self.subject.files.get(self.earlier_path(path) or "", b"")
            edits = _matcher(before, self._subject.files[path]).get_opcodes()
            if lines := {
                n + 1 for kind, _, _, start, end in edits if kind != "equal" for n in range(start, end)
            }:
                changed[path] = lines
        return dict(sorted(changed.items()))


def _matcher(before: bytes, after: bytes) -> SequenceMatcher[bytes]:
    return SequenceMatcher(None, before.splitlines(), after.splitlines(), autojunk=False)
