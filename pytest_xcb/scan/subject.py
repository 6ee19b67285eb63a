"""The project as a scan sees it: which of its files are tests, and which may be mutated."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.project.classify import defines_tests, folder_of_tests, is_named_as_test, module_patterns
from pytest_xcb.project.invocation import Invocation
from pytest_xcb.project.layout import import_roots, installed_roots
from pytest_xcb.project.model import Project
from pytest_xcb.project.secret_options import secrets_in_options
from pytest_xcb.project.secret_values import Secret
from pytest_xcb.project.walk import is_within
from pytest_xcb.project.workspace import built_by_install
from pytest_xcb.runner.building import build_suite
from pytest_xcb.runner.suite import Suite
from pytest_xcb.source.text import decode_source, parse_source

_SCRIPTS = ("setup.py", "noxfile.py")
_DOCS, _INDEXES = {"doc", "docs"}, ("index.rst", "index.md")


@dataclass(frozen=True)
class Subject:
    """A project, and the plain pytest command that a scan must agree with."""

    project: Project
    tests: tuple[str, ...] = ()
    """The tests named on the command line; none for the project's own choice."""
    invocation: Invocation = Invocation()  # noqa: RUF009

    @property
    def root(self) -> Path:
        return self.project.root

    @property
    def files(self) -> Mapping[str, bytes]:
        return self.project.files

    def with_files(self, files: Mapping[str, bytes]) -> "Subject":
        return replace(self, project=replace(self.project, files=files))

    def all_importable(self) -> "Subject":
        """With the project's folder and its import roots on `sys.path`, however pytest was started."""
        return replace(self, invocation=replace(self.invocation, started_as=None))

    @cached_property
    def secrets(self) -> tuple[Secret, ...]:
        """The project's, and those on the command line."""
        return (*self.project.secrets, *secrets_in_options(self.invocation.options, self.files))

    @cached_property
    def test_side(self) -> frozenset[str]:
        patterns = module_patterns(self.root)
        named = {test.partition("::")[0] for test in self.tests}
        return frozenset(
            path
            for path in self._modules
            if path.rpartition("/")[2] == "conftest.py"
            or folder_of_tests(path, ())
            or ((path in named or is_named_as_test(path, patterns)) and defines_tests(self.files[path]))
        )

    @cached_property
    def sources(self) -> tuple[str, ...]:
        """The project's own, and those that it can import from its siblings."""
        importable = self.project.importable
        return tuple(
            path
            for path in self._mutable
            if not _is_sibling(path) or any(is_within(path, place) for place in importable)
        )

    @cached_property
    def _mutable(self) -> list[str]:
        spared = self.test_side | self.project.ignored | self.project.private
        return [path for path in self._modules if path not in spared and not self._is_script(path)]

    @property
    def _modules(self) -> list[str]:
        return sorted(path for path in self.files if path.endswith(".py"))

    def _is_script(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        prefix = path.removesuffix(name)
        # Sphinx's. An application may keep its settings under that name too.
        is_of_docs = name == "conf.py" and (
            not _DOCS.isdisjoint(folder.split("/")) or any(prefix + page in self.files for page in _INDEXES)
        )
        return (name in _SCRIPTS or is_of_docs) and f"{folder}/__init__.py" not in self.files

    def has(self, place: str) -> bool:
        return place == "." or any(is_within(path, place) for path in self.files)

    def sources_at(self, places: Iterable[Path]) -> list[str]:
        """A named file whatever it is called, and the sources in a named folder."""
        found = []
        for place in places:
            name = Path(os.path.relpath(place.resolve(), self.root)).as_posix()
            if name in self.project.ignored:  # It may hold a secret, and a mutant's diff is in every report.
                raise codes.SCAN_PATH_INVALID.error(name, detail="Git ignores it.")
            inside = [
                path
                for path in self._mutable
                if is_within(path, name) or (name == "." and not _is_sibling(path))
            ]
            if not (matches := [name] if name in self.files and name.endswith(".py") else inside):
                raise codes.SCAN_PATH_INVALID.error(place.name if name.startswith("..") else name)
            found += matches
        return list(dict.fromkeys(found))

    def patched_as(self, path: str) -> str:
        """Its name in a patch. Git applies none that leads upwards, so a sibling's starts at the top."""
        return os.path.relpath(self.root / path, self.project.top) if _is_sibling(path) else path

    def text(self, path: str) -> str:
        text = decode_source(self.files[path], path)
        parse_source(text, path)
        return text

    def texts(self, paths: Iterable[str]) -> dict[str, str]:
        return {path: self.text(path) for path in paths}

    def suite(self, sources: Sequence[str], imported: Sequence[str] = ()) -> Suite:
        """The project is hidden from its tests, so every installed package of its own needs its root."""
        own = (path for path in self.sources if not _is_sibling(path))
        packages = [path for path in own if path.endswith("/__init__.py") or path.startswith("src/")]
        # A sibling that the project imports is on the path already, by its install.
        installed = {path for path in self.sources if _is_sibling(path)}
        modules = [path for path in (*sources, *imported, *packages) if path not in installed]
        roots, started_as = import_roots(self.root, modules), self.invocation.started_as
        suite = build_suite(
            self.project,
            built_by_install(self.root, self.files, sources, roots) | dict(self.files),
            self.tests,
            sources=sources,
            pythonpath=installed_roots(self.root, [*modules, *self.sources], roots) if started_as else roots,
            invocation=self.invocation,
        )
        return replace(suite, only_pythonpath=started_as is not None)


def _is_sibling(path: str) -> bool:
    return path.startswith("../")
