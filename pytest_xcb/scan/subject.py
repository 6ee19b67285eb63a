"""The project as a scan sees it: a snapshot of its files, and which of them are source."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.project.classify import defines_tests, folder_of_tests, is_named_as_test, module_patterns
from pytest_xcb.project.invocation import Invocation
from pytest_xcb.project.layout import import_roots
from pytest_xcb.project.walk import is_within
from pytest_xcb.runner.suite import Suite
from pytest_xcb.source.text import decode_source, parse_source

_SCRIPTS = ("setup.py", "noxfile.py", "conf.py")


@dataclass(frozen=True)
class Subject:
    root: Path
    files: Mapping[str, bytes]
    tests: tuple[str, ...] = ()
    """The tests named on the command line; none for the project's own choice."""
    invocation: Invocation = Invocation()  # noqa: RUF009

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
        return tuple(
            path for path in self._modules if path not in self.test_side and not self._is_script(path)
        )

    @property
    def _modules(self) -> list[str]:
        return sorted(path for path in self.files if path.endswith(".py"))

    def _is_script(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        return name in _SCRIPTS and f"{folder}/__init__.py" not in self.files

    def has(self, place: str) -> bool:
        return place == "." or any(is_within(path, place) for path in self.files)

    def sources_at(self, places: Iterable[Path]) -> list[str]:
        """A named file whatever it is called, and the sources in a named folder."""
        found = []
        for place in places:
            name = Path(os.path.relpath(place.resolve(), self.root)).as_posix()
            inside = [path for path in self.sources if name == "." or is_within(path, name)]
            if not (matches := [name] if name in self.files and name.endswith(".py") else inside):
                raise codes.SCAN_PATH_INVALID.error(place.name if name.startswith("..") else name)
            found += matches
        return list(dict.fromkeys(found))

    def text(self, path: str) -> str:
        text = decode_source(self.files[path], path)
        parse_source(text, path)
        return text

    def texts(self, paths: Iterable[str]) -> dict[str, str]:
        return {path: self.text(path) for path in paths}

    def suite(self, sources: Sequence[str], imported: Sequence[str] = ()) -> Suite:
        """The project is hidden from its tests, so every package that they may import needs its root."""
        packages = [path for path in self.sources if path.endswith("/__init__.py") or path.startswith("src/")]
        pythonpath = import_roots(self.root, [*sources, *imported, *packages])
        return Suite(
            {**self.invocation.files_above(self.root), **self.files},
            self.tests,
            pythonpath,
            tuple(sources),
            hidden=(self.root,),
            invocation=self.invocation,
        )
