"""The project at an earlier revision, against the files as they are now, committed or not."""

import os
from collections.abc import Iterable
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cached_property

from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.project import catalog
from pytest_xcb.sandbox.git import git
from pytest_xcb.scan.subject import Subject

_NEVER_STAGED = (".", f"{catalog.FAULTS}/", f"{catalog.REFERENCE_TESTS}/", f"{catalog.REPORTS}/")
_SHALLOW = {b"true": "This is a shallow clone.", b"false": ""}


class Revision:
    def __init__(self, subject: Subject, ref: str) -> None:
        self._subject, self._root = subject, subject.root
        commit = self._answer("rev-parse", "--verify", "-q", "--end-of-options", f"{ref}^{{commit}}")
        if not commit:
            shallow = self._answer("rev-parse", "--is-shallow-repository")
            raise codes.REF_UNKNOWN.error(ref, detail=_SHALLOW.get(shallow, "Git finds no repository here."))
        # What the base branch has gained since is no part of this change. A shallow clone may not know.
        fork = self._answer("merge-base", commit.decode(), "HEAD")
        self._commit = (fork or commit).decode()
        self.cautions = [] if fork else ["Git has no common ancestor, so the revision itself is the base."]

    def _answer(self, *arguments: str) -> bytes:
        done = git(self._root, *arguments, check=False)
        return b"" if done.returncode else done.stdout.strip()

    def _names(self, *arguments: str) -> list[str]:
        return [os.fsdecode(name) for name in git(self._root, *arguments).stdout.split(b"\0") if name]

    @cached_property
    def paths(self) -> frozenset[str]:
        return frozenset(self._names("ls-tree", "-r", "--name-only", "-z", self._commit))

    @cached_property
    def _differing(self) -> set[str]:
        tracked = self._names("diff", "--name-only", "--no-renames", "--relative", "-z", self._commit, "--")
        return {*tracked, *self._names("ls-files", "--others", "--exclude-standard", "-z")}

    def read(self, path: str) -> bytes:
        return git(self._root, "cat-file", "blob", f"{self._commit}:./{path}", check=False).stdout

    @cached_property
    def _files(self) -> dict[str, bytes]:
        """Files that git ignores stay as they are now."""
        now = self._subject.files
        files = {path: data for path, data in now.items() if path not in self._differing}
        for path in self._differing & self.paths:
            if path in now or not (path.startswith(_NEVER_STAGED) or (self._root / path).exists()):
                files[path] = self.read(path)
        return files

    @cached_property
    def changed_files(self) -> set[str]:
        return {path for path in self._differing if self._files.get(path) != self._subject.files.get(path)}

    @cached_property
    def subject(self) -> Subject:
        """The project as it was. Of the named tests it has the whole files that were there, maybe none."""
        earlier = replace(self._subject, files=self._files)
        places = [test.partition("::")[0] for test in earlier.tests]
        moved = [self.earlier_path(place) or place for place in places]
        return replace(earlier, tests=tuple(dict.fromkeys(filter(earlier.has, moved))))

    def earlier_path(self, path: str) -> str | None:
        """Its own, or that of a file since removed which it mostly equals."""
        before, now = self._files, self._subject.files
        if path in before or path not in now:
            return path
        removed = sorted(old for old in self.changed_files if old not in now and old.endswith(".py"))
        likeness = {old: _matcher(before[old], now[path]).ratio() for old in removed}
        return max((old for old in removed if likeness[old] >= 0.5), key=likeness.__getitem__, default=None)

    def changed_lines(self, paths: Iterable[str]) -> dict[str, set[int]]:
        changed = {}
        for path in sorted(self.changed_files.intersection(paths)):
            before = self._files.get(self.earlier_path(path) or "", b"")
            edits = _matcher(before, self._subject.files[path]).get_opcodes()
            if lines := {
                n + 1 for kind, *_, start, end in edits if kind != "equal" for n in range(start, end)
            }:
                changed[path] = lines
        return changed


def _matcher(before: bytes, after: bytes) -> SequenceMatcher[bytes]:
    return SequenceMatcher(None, before.splitlines(), after.splitlines(), autojunk=False)
