"""The project at an earlier revision, against the files as they are now, committed or not."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from pytest_xcb.project import catalog
from pytest_xcb.project.invocation import invocation_for
from pytest_xcb.project.pytest_config import CONFIG_FILES
from pytest_xcb.project.walk import is_within, matches_any
from pytest_xcb.reporting.wording import some
from pytest_xcb.scan.gitdiff import FileEdit, GitDiff, compare_texts
from pytest_xcb.scan.subject import Subject


class Revision:
    """The base of a change, limited to the files that the project's tests can see."""

    def __init__(self, subject: Subject, ref: str) -> None:
        self._subject, self._root = subject, subject.root
        self.diff = GitDiff(subject.root, ref)
        self.cautions = []
        if not self.diff.has_fork:
            self.cautions.append("Git has no common ancestor, so the revision itself is the base.")
        if self.diff.uncompared:
            self.cautions.append(f"These submodules could not be compared: {some(self.diff.uncompared)}.")

    @cached_property
    def _files(self) -> dict[str, bytes]:
        """Files that git ignores stay as they are now."""
        now = self._subject.files
        files = {path: data for path, data in now.items() if path not in self.diff.paths}
        for path in filter(self.diff.existed, self.diff.paths):
            if path in now or (self._was_staged(path) and not (self._root / path).exists()):
                files[path] = self.diff.read(path)
        return files

    def _was_staged(self, path: str) -> bool:
        project = self._subject.project
        is_inside = not path.startswith("../") or any(is_within(path, place) for place in project.siblings)
        return is_inside and not (self._is_of_a_contract(path) or matches_any(path, self._excluded))

    @cached_property
    def _excluded(self) -> list[str]:
        """Without the patterns that the change adds, since one could hide a test that it deletes."""
        changed = [path for path in self.diff.paths if path.rpartition("/")[2] in CONFIG_FILES]
        now = b"\n".join(self._subject.files.get(path, b"") for path in changed)
        then = b"\n".join(map(self.diff.read, filter(self.diff.existed, changed)))
        patterns = self._subject.project.settings.exclude
        return [each for each in patterns if now.count(word := each.encode()) <= then.count(word)]

    def _is_of_a_contract(self, path: str) -> bool:
        """A fault or a reference test, and not a file of the project's own package with that name."""
        top, name, *_ = *path.split("/"), ""
        contract = f"{catalog.CONTRACTS}/{name}"
        return top in (catalog.FAULTS, catalog.REFERENCE_TESTS) and (
            catalog.is_contract(self._root / contract) or f"{contract}/{catalog.SETTINGS}" in self.diff.paths
        )

    @cached_property
    def changed_files(self) -> set[str]:
        return {path for path in self.diff.paths if self._files.get(path) != self._subject.files.get(path)}

    @cached_property
    def subject(self) -> Subject:
        """The project as it was. Of the named tests it has the whole files that were there, maybe none."""
        earlier = self._subject.with_files(self._files)
        places = [test.partition("::")[0] for test in earlier.tests]
        moved = [self.earlier_path(place) or place for place in places]
        tests, invocation = tuple(dict.fromkeys(filter(earlier.has, moved))), earlier.invocation
        if any(path.rpartition("/")[2] in CONFIG_FILES for path in self.changed_files):
            then, now = (invocation_for(side.files, tests) for side in (earlier, self._subject))
            if then.config != now.config:  # Another file configured pytest at the base.
                invocation = replace(invocation, config=then.config)
        return replace(earlier, tests=tests, invocation=invocation)

    @cached_property
    def _edits(self) -> dict[str, FileEdit]:
        modules = [path for path in self.changed_files if path.endswith(".py")]
        before, after = (
            {path: side[path] for path in modules if path in side}
            for side in (self._files, self._subject.files)
        )
        return compare_texts(before, after) if after else {}

    def earlier_path(self, path: str) -> str | None:
        """Its own, or the one from which it was renamed. None for a new module."""
        return self._edits[path].earlier if path in self._edits else path

    def changed_lines(self, paths: Iterable[str]) -> dict[str, set[int]]:
        edits = ((path, self._edits[path]) for path in sorted(self._edits.keys() & paths))
        return {path: set(edit.lines) for path, edit in edits if edit.lines}
