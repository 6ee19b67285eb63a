"""What can be told of a change without running anything."""

import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import PurePosixPath

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.gate.statements import CodeChange
from pytest_xcb.mutants.generator import exempt_lines
from pytest_xcb.project import catalog
from pytest_xcb.project.classify import folder_of_tests
from pytest_xcb.project.surroundings import Link
from pytest_xcb.project.walk import is_within, matches_any
from pytest_xcb.scan import acceptances
from pytest_xcb.scan.revision import Revision
from pytest_xcb.scan.subject import Subject
from pytest_xcb.source.text import decode_source

_ONLY_IF_IMPORTED = ("..", "doc", "docs", "examples", catalog.CONTRACTS)
_PROSE = (".md", ".rst")
_USUAL_PAGES = ("readme", "index", "changelog", "changes", "history", "news", "contributing", "license")
"""Tests hold these names for the files that they make."""
_INERT = (".pyi", acceptances.FILE, ".gitattributes", ".gitignore")
# What doctest and its kin would run: from `>>>` to an empty line, or a fenced block of Python.
_EXAMPLE = re.compile(rb"^[ \t]*>>>.*(?:\n[ \t]*(?!\"\"\"|''')\S.*)*|^```py(?s:.*?)^```", re.MULTILINE)


class Edits:
    """The changed files, sorted by what they can mean for the tests."""

    def __init__(self, subject: Subject, revision: Revision) -> None:
        self.now, self.then, self.revision = subject, revision.subject, revision
        self.modules: dict[str, CodeChange] = {}
        """Each edited or added module, tests too, against what it was."""
        self.unreadable: list[str] = []
        for path in sorted(
            path for path in revision.changed_files & subject.files.keys() if path.endswith(".py")
        ):
            try:
                self.modules[path] = CodeChange(self.earlier_text(path), subject.text(path))
            except XcbError:
                self.unreadable += [path] * (path in subject.sources and not counts_only_if_imported(path))

    def earlier_text(self, path: str) -> str:
        return text_or_empty(self.then, self.revision.earlier_path(path))

    @cached_property
    def source_lines(self) -> dict[str, set[int]]:
        """The lines of the pull request's diff whose code is new."""
        paths = sorted(self.modules.keys() & self.now.sources)
        shown = self.revision.changed_lines(paths)
        lines = {
            path: (shown.get(path, set()) & change.new_lines) | change.lines_in_another_block
            for path, change in ((path, self.modules[path]) for path in paths)
        }
        return {path: new for path, new in lines.items() if new}

    @cached_property
    def later_paths(self) -> dict[str, str]:
        """Each source of the base that is still there, with its path now."""
        return {earlier: path for path in self.now.sources if (earlier := self.revision.earlier_path(path))}

    @cached_property
    def data_files(self) -> list[str]:
        """Changed files that are not code, and that a test might read."""
        return sorted(
            path
            for path in self.revision.changed_files
            if not path.endswith((".py", *_INERT)) and not (path.endswith(_PROSE) and self._is_prose(path))
        )

    def _is_prose(self, path: str) -> bool:
        """Not if it lies among tests or in a package, or a test names it: then it is a case or a template."""
        file, then = PurePosixPath(path), self.then
        if folder_of_tests(path, ()):
            return False
        if any(f"{folder}/__init__.py" in then.files for folder in file.parents):
            return file.stem.lower() == "readme"
        named = re.compile(rb"""["'/]%s["']""" % re.escape(os.fsencode(file.name)))
        return file.stem.lower() in _USUAL_PAGES or not any(
            named.search(then.files[m]) for m in then.test_side
        )

    @cached_property
    def can_affect_tests(self) -> bool:
        """False for a change of prose, comments, layout, quotes, annotations and the order of definitions."""
        return bool(self.data_files) or any(map(self._differs, self.revision.changed_files))

    @property
    def is_layout(self) -> bool:
        """False for the last two of those. They leave nothing to mutate, but can break the tests."""
        return all(change.is_layout for change in self.modules.values())

    def _differs(self, path: str) -> bool:
        before, after = (side.files.get(path) for side in (self.then, self.now))
        if path.endswith(".py") and not (
            before is not None and path in self.modules and self.modules[path].is_cosmetic
        ):
            return True
        return _examples(before or b"") != _examples(after or b"")

    def added_exemptions(self) -> Iterator[str]:
        """The `no-mutate` comments that the change adds, as `path:line`."""
        for path, lines in self.revision.changed_lines(self.modules.keys() & self.now.sources).items():
            before, after = self.earlier_text(path), self.now.text(path)
            known = Counter(before.split("\n")[line - 1].strip() for line in exempt_lines(before))
            for line in sorted(exempt_lines(after), key=lambda line: (line in lines, line)):
                known[text := after.split("\n")[line - 1].strip()] -= 1
                if line in lines and known[text] < 0:
                    yield f"{path}:{line}"

    def large_data(self) -> list[str]:
        """Changed data of the tests that is shown to them in place, so that the base gets today's too."""
        diff, entries = self.revision.diff, self.now.project.entries
        links = [path for path, entry in entries.items() if isinstance(entry, Link)]
        paths = (
            path
            for path in sorted(diff.paths - self.now.files.keys())
            if diff.existed(path) and folder_of_tests(path, ())
        )
        return [path for path in paths if any(is_within(path, link) for link in links)]

    def excluded(self) -> list[str]:
        """Changed modules that the project's settings keep from the gate."""
        patterns = self.now.project.settings.exclude
        return [
            path
            for path in sorted(self.revision.diff.paths - self.now.files.keys())
            if path.endswith(".py")
            and (self.now.root / path).exists()
            and any(matches_any(str(place), patterns) for place in (path, *PurePosixPath(path).parents[:-1]))
        ]

    def never_mutated(self) -> tuple[list[str], list[str]]:
        """Changed modules in a folder of builds: those that the project imports, and the others."""
        paths = [
            path
            for path, change in self.modules.items()
            if path in self.now.project.private - self.now.test_side and not change.is_cosmetic
        ]
        tracked = filter(self.revision.diff.existed, paths)
        used = [path for path in tracked if path.partition("/")[0] in self._imported]
        return used, [path for path in paths if path not in used]

    def outside(self) -> tuple[list[str], list[str]]:
        """Changed modules beyond the project's reach: those that it imports by name, and the others."""
        paths = sorted(
            path
            for path in self.revision.diff.paths - self.now.files.keys()
            if path.startswith("../")
            and path.endswith(".py")
            and (self.now.root / path).exists()
            and not (folder_of_tests(path, ()) or self._is_cosmetic_outside(path))
        )
        own = {part for path in self.now.files for part in PurePosixPath(path).with_suffix("").parts}
        foreign = self._imported - own - sys.stdlib_module_names if paths else set()
        used = [path for path in paths if foreign.intersection(PurePosixPath(path).with_suffix("").parts)]
        return used, [path for path in paths if path not in used]

    @cached_property
    def _imported(self) -> set[str]:
        """The first part of each name that any module imports."""
        modules = (data for path, data in self.now.files.items() if path.endswith(".py"))
        return {
            name.decode() for data in modules for name in re.findall(rb"(?m)^\s*(?:from|import) +(\w+)", data)
        }

    def _is_cosmetic_outside(self, path: str) -> bool:
        diff = self.revision.diff
        with suppress(XcbError, OSError, SyntaxError, ValueError):
            sides = (diff.read(path), (self.now.root / path).read_bytes()) if diff.existed(path) else ()
            return bool(sides) and CodeChange(*(decode_source(data, path) for data in sides)).is_cosmetic
        return False


def counts_only_if_imported(path: str) -> bool:
    """A module of the docs, of a contract or of a sibling package."""
    return PurePosixPath(path).parts[0] in _ONLY_IF_IMPORTED


def text_or_empty(subject: Subject, path: str | None) -> str:
    """Empty for a module that is not there, or that this Python cannot read."""
    with suppress(XcbError, KeyError):
        return subject.text(path or "")
    return ""


def _examples(data: bytes) -> list[bytes]:
    return [b" ".join(found.split()) for found in _EXAMPLE.findall(data.replace(b"\r\n", b"\n"))]
