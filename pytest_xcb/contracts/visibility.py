"""Sorts a project's files into those that a candidate gets, and those that only the tests may use."""

import posixpath
from collections.abc import Iterable
from functools import cached_property, lru_cache
from pathlib import PurePosixPath

from pytest_xcb.contracts.ignored_files import needed_to_import
from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.contracts.module_sides import ModuleSides
from pytest_xcb.project.answer_files import looks_recorded
from pytest_xcb.project.catalog import PROJECT_MARKERS
from pytest_xcb.project.classify import folder_of_tests
from pytest_xcb.project.mentions import PathMentions
from pytest_xcb.project.pytest_config import CONFIG_FILES
from pytest_xcb.project.walk import is_within

_TEMPLATES = (".html", ".jinja", ".jinja2", ".j2")


@lru_cache(maxsize=2)
def visibility_of(contract: LoadedContract) -> "Visibility":
    return Visibility(contract)


class Visibility:
    """Decides which files a role or a candidate may see.

    It goes by where a file lies and who names it. In doubt a file is withheld: `support` brings it back.
    """

    def __init__(self, contract: LoadedContract) -> None:
        self._contract, self.sides = contract, ModuleSides(contract)
        self.public = self.sides.public

    @cached_property
    def shown(self) -> dict[str, bytes]:
        """All but `public`."""
        unneeded = self.sides.ignored - self.needed_ignored - self._contract.tree.included
        return {
            p: data for p, data in self.sides.files.items() if p not in unneeded and p not in self.withheld
        }

    @cached_property
    def withheld(self) -> set[str]:
        """The tests, copies of them, and their helpers and data."""
        data = (path for path in self.sides.files if not path.endswith(".py") and path not in self.public)
        return self.sides.test_side | set(filter(self.is_test_data, data))

    @cached_property
    def needed_ignored(self) -> set[str]:
        return needed_to_import(
            self.sides.ignored, {path: self.sides.graph.modules[path] for path in self.sides.code}
        )

    @cached_property
    def ignored_but_used(self) -> list[str]:
        """What the code needs and the reference names, and a fresh clone lacks."""
        imported = self.sides.imported_by_reference | self.sides.code
        used = (p for p in self.sides.ignored if p in imported or self._by_reference.names(p))
        named = self.public.keys() & self._contract.tree.ignored
        return sorted({*used, *named, *filter(self._by_code.names, self.needed_ignored)})

    def is_test_data(self, path: str) -> bool:
        if path in self._contract.reference or path in self._contract.reference_reads:
            return True
        if folder := self.sides.test_folder(path):
            return not self.is_fixture_data(path, folder)
        if path in (*CONFIG_FILES, *PROJECT_MARKERS):
            return False
        if looks_recorded(path, self.sides.test_stems):
            return not self._by_code.names(path)
        # A package's data is often found by a computed name, so a test far from it must name it outright.
        package = self.sides.graph.package_of(path)
        if package and not (self._by_tests.names(path) or self._lies_below_a_test(path, package)):
            return False
        folders = self._data_folders(path)
        return self._by_tests.weight(path, folders) > self._by_code.weight(path, folders)

    def is_fixture_data(self, path: str, test_folder: str) -> bool:
        """Whether the support has a better claim to a file among the tests than any test has."""
        if self._by_support.names(path):
            return True
        if looks_recorded(path, self.sides.test_stems) or PurePosixPath(path).stem in self._by_tests.parts:
            return False
        folders = path.removeprefix(f"{test_folder}/").split("/")[:-1]
        return self._by_support.weight(path, folders) > self._by_tests.weight(path, folders)

    def fixture_data(self) -> list[str]:
        inside = (path for path in self.shown if self.sides.test_folder(path) and not path.endswith(".py"))
        return sorted(path for path in inside if path not in self._contract.tree.ignored)

    @cached_property
    def reference_data(self) -> set[tuple[str, bytes]]:
        """The name and content of each withheld file that the reference may read."""
        stems = [PurePosixPath(path).stem for path in self.sides.test_files]
        own = {path: data for path, data in self._contract.reference.items() if path not in self.public}
        for path in self.withheld:
            folders = [name for name in self._data_folders(path) if not folder_of_tests(f"{name}/_", ())]
            is_named = self._by_reference.weight(path, folders) or self._is_named_by_stem(path, folders)
            is_read = is_named or path in self._contract.reference_reads
            if is_read or any(part.partition(".")[0] in stems for part in path.split("/")):
                own[path] = self.sides.files[path]
        return {(posixpath.basename(path), data) for path, data in own.items()}

    def _is_named_by_stem(self, path: str, folders: list[str]) -> bool:
        """As a fixture or plugin would find it: beside the reference, or where the support looks."""
        if PurePosixPath(path).stem not in self._by_reference.parts:
            return False
        homes = {self.sides.test_folder(test) or posixpath.dirname(test) for test in self._contract.reference}
        is_beside = any(is_within(path, home) if home else "/" not in path for home in homes)
        return is_beside or bool(self._by_support.weight(path, folders))

    def claim_of_code(self, path: str) -> int:
        return self._by_code.weight(path, self._data_folders(path))

    @cached_property
    def _by_code(self) -> PathMentions:
        templates = (
            d for p, d in self.sides.files.items() if p.endswith(_TEMPLATES) and not self.sides.test_folder(p)
        )
        return PathMentions.of([*(self.sides.graph.modules[path] for path in self.sides.code), *templates])

    @cached_property
    def _by_support(self) -> PathMentions:
        return PathMentions.of(data for path, data in self._contract.support.items() if path.endswith(".py"))

    @cached_property
    def _by_reference(self) -> PathMentions:
        helpers = self.sides.imported_by_reference & self.sides.test_side
        return self._mentions({*self._contract.reference, *helpers})

    @cached_property
    def _by_tests(self) -> PathMentions:
        return self._mentions({*self._contract.reference, *self.sides.test_side})

    def _mentions(self, paths: Iterable[str]) -> PathMentions:
        """Of a support file, only the lines that are cut from it."""

        def private_part(path: str) -> bytes:
            lines = self._contract.reference.get(path, self.sides.files.get(path, b"")).splitlines()
            return b"\n".join(set(lines).difference(self.public.get(path, b"").splitlines()))

        return PathMentions.of(private_part(path) for path in paths if path.endswith(".py"))

    def _lies_below_a_test(self, path: str, package: str) -> bool:
        return any(
            is_within(folder, package) and is_within(path, folder) for folder in self.sides.folders_with_tests
        )

    def _data_folders(self, path: str) -> list[str]:
        above = PurePosixPath(path).parents[:-1]
        return [folder.name for folder in above if f"{folder}/__init__.py" not in self.sides.graph.modules]
