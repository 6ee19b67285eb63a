"""Sorts a project's files into those that a candidate gets, and those that only the tests may use."""

import os
import posixpath
import re
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from pathlib import PurePosixPath

from pytest_xcb.contracts.ignored_files import needed_to_import
from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.contracts.typed_options import typed_configuration
from pytest_xcb.project.answer_files import is_named_as_helper, looks_recorded, only_holds_data
from pytest_xcb.project.catalog import PROJECT_MARKERS
from pytest_xcb.project.classify import (
    CopyDetector,
    defines_tests,
    folder_of_tests,
    is_named_as_test,
    module_patterns,
)
from pytest_xcb.project.mentions import ImportGraph, PathMentions
from pytest_xcb.project.pytest_config import CONFIG_FILES
from pytest_xcb.project.walk import is_within
from pytest_xcb.source.text import encode_source

_TEMPLATES = (".html", ".jinja", ".jinja2", ".j2")


@lru_cache(maxsize=2)
def visibility_of(contract: LoadedContract) -> "Visibility":
    return Visibility(contract)


class Visibility:
    """Decides which files a role or a candidate may see.

    It goes by where a file lies and who names it. In doubt a file is withheld: `support` brings it back.
    """

    def __init__(self, contract: LoadedContract) -> None:
        self._contract, tree = contract, contract.tree
        self.public = dict(contract.support) | {p: encode_source(t) for p, t in contract.sources.items()}
        self._files = tree.public_files | {
            path: tree.files[path] for path in tree.included & tree.files.keys()
        }
        self._graph = self._graph_with({})
        self._test_files = {test.partition("::")[0] for test in contract.reference_tests}

    @cached_property
    def shown(self) -> dict[str, bytes]:
        """All but `public`."""
        unneeded = self._ignored - self.needed_ignored - self._contract.tree.included
        return {p: data for p, data in self._files.items() if p not in unneeded and p not in self.withheld}

    @cached_property
    def withheld(self) -> set[str]:
        """The tests, copies of them, and their helpers and data."""
        data = (path for path in self._files if not path.endswith(".py") and path not in self.public)
        return self._test_side | set(filter(self.is_test_data, data))

    @cached_property
    def needed_ignored(self) -> set[str]:
        return needed_to_import(self._ignored, {path: self._graph.modules[path] for path in self._code})

    @cached_property
    def ignored_but_used(self) -> list[str]:
        """What the code needs and the reference names, and a fresh clone lacks."""
        imported = self._imported_by_reference | self._code
        used = (p for p in self._ignored if p in imported or self._by_reference.names(p))
        named = self.public.keys() & self._contract.tree.ignored
        return sorted({*used, *named, *filter(self._by_code.names, self.needed_ignored)})

    def helpers_imported_by(self, texts: Mapping[str, bytes]) -> set[str]:
        """The withheld modules that these import directly, if they had this content."""
        graph = self._graph_with(texts)
        return {helper for path in texts for helper in graph.imports(path) & self._test_side}

    def _graph_with(self, texts: Mapping[str, bytes]) -> ImportGraph:
        contract = self._contract
        return ImportGraph(
            {**self._files, **self.public, **texts}, (*contract.pythonpath, *contract.tree.pythonpath)
        )

    @cached_property
    def _reference_conftests(self) -> set[str]:
        """Those that apply to the reference and are not support. `reference_tests/NAME/` lists none."""
        above = {folder for test in self._test_files for folder in PurePosixPath(test).parents}
        return {str(folder / "conftest.py") for folder in above} & self._files.keys() - self.public.keys()

    @cached_property
    def _imported_by_reference(self) -> set[str]:
        reference = self._contract.reference
        return self._graph_with(reference).closure([*reference, *self._reference_conftests])

    def is_test_data(self, path: str) -> bool:
        if path in self._contract.reference:
            return True
        if folder := self._test_folder(path):
            return not self.is_fixture_data(path, folder)
        if path in (*CONFIG_FILES, *PROJECT_MARKERS):
            return False
        if looks_recorded(path, self._test_stems):
            return not self._by_code.names(path)
        # A package's data is often found by a computed name, so a test far from it must name it outright.
        package = self._graph.package_of(path)
        if package and not (self._by_tests.names(path) or self._lies_below_a_test(path, package)):
            return False
        folders = self._data_folders(path)
        return self._by_tests.weight(path, folders) > self._by_code.weight(path, folders)

    def is_fixture_data(self, path: str, test_folder: str) -> bool:
        """Whether the support has a better claim to a file among the tests than any test has."""
        if self._by_support.names(path):
            return True
        if looks_recorded(path, self._test_stems) or PurePosixPath(path).stem in self._by_tests.parts:
            return False
        folders = path.removeprefix(f"{test_folder}/").split("/")[:-1]
        return self._by_support.weight(path, folders) > self._by_tests.weight(path, folders)

    def fixture_data(self) -> list[str]:
        inside = (path for path in self.shown if self._test_folder(path) and not path.endswith(".py"))
        return sorted(path for path in inside if path not in self._contract.tree.ignored)

    @cached_property
    def reference_data(self) -> set[tuple[str, bytes]]:
        """The name and content of each withheld file that the reference may read."""
        stems = [PurePosixPath(path).stem for path in self._test_files]
        own = {path: data for path, data in self._contract.reference.items() if path not in self.public}
        for path in self.withheld:
            folders = [name for name in self._data_folders(path) if not folder_of_tests(f"{name}/_", ())]
            is_named = (
                self._by_reference.weight(path, folders)
                or PurePosixPath(path).stem in self._by_reference.parts
            )
            if is_named or any(part.partition(".")[0] in stems for part in path.split("/")):
                own[path] = self._files[path]
        return {(posixpath.basename(path), data) for path, data in own.items()}

    @cached_property
    def _ignored(self) -> set[str]:
        return self._files.keys() & self._contract.tree.ignored - self.public.keys()

    @cached_property
    def _test_folders(self) -> set[str]:
        """A folder such as `django/test` has the name, but is a library. The reference's may have any."""
        sources = self._contract.sources
        tests = (path for path, data in self._graph.modules.items() if defines_tests(data))
        named = {folder for path in tests if (folder := folder_of_tests(path, sources))}
        tops = {"", *(source.partition("/")[0] for source in sources)}
        own = map(posixpath.dirname, self._test_files)
        return named | {folder for folder in own if folder.partition("/")[0] not in tops} - self._code_folders

    @cached_property
    def _code_folders(self) -> set[str]:
        return set(map(posixpath.dirname, self._graph.closure(self._contract.sources)))

    def _test_folder(self, path: str) -> str | None:
        return next((folder for folder in self._test_folders if is_within(path, folder)), None)

    @cached_property
    def _tests(self) -> set[str]:
        """The test modules, the modules in their folders, and copies of a reference test or a fault."""
        contract = self._contract
        tests = {p: d for p, d in contract.reference.items() if p in self._test_files or defines_tests(d)}
        detector = CopyDetector(tests, self.public.values())
        patterns = (*module_patterns(contract.root), "test*.py", "*_test.py", "*_tests.py")
        names = [posixpath.basename(source).encode() for source in contract.sources]
        imported = self._graph.closure(self.public) & self._ignored
        return {
            path
            for path, data in self._files.items()
            if path not in self.public
            and (
                path in contract.reference
                or path in self._reference_conftests
                or (path.endswith(".py") and self._test_folder(path) and path not in imported)
                or (is_named_as_test(path, patterns) and defines_tests(data))
                or (path.endswith((".patch", ".diff")) and any(name in data for name in names))
                or detector.is_copy(path, data)
            )
        }

    @cached_property
    def _test_side(self) -> set[str]:
        """With the helpers that lie among the code: no code imports them, and they look like no code."""
        graph = self._graph
        imported = graph.closure(self._tests) | self._imported_by_reference
        used = (imported & self._files.keys()) - self._tests - self.public.keys()
        helpers = {path for path in used - self._configured if self._looks_like_helper(path)}
        if helpers:
            helpers -= graph.closure(graph.modules.keys() - self._tests - helpers, self._tests)
        return self._tests | helpers

    def _looks_like_helper(self, path: str) -> bool:
        stem = PurePosixPath(path).stem
        if stem == "__init__" or not self._contract.sources.keys().isdisjoint(self._graph.closure([path])):
            return stem != "__init__" and only_holds_data(self._files[path], path)
        is_apart = not self._graph.package_of(path) and posixpath.dirname(path) in self._folders_with_tests
        return is_apart or is_named_as_helper(path) or only_holds_data(self._files[path], path)

    @cached_property
    def _configured(self) -> set[str]:
        """The modules that the configuration or a variable names, such as Django's settings."""
        texts = [os.fsdecode(self._files.get(name, b"")) for name in CONFIG_FILES]
        settings = self._contract.tree.settings
        typed = typed_configuration(settings.options, settings.folder, self._contract.root)
        texts += [
            " ".join(settings.options),
            os.fsdecode(self._files.get(typed.config or "", b"") if typed else b""),
        ]
        texts += (value for _, value in self._contract.tree.for_candidate().access.variables)
        named = re.findall(r"(?:^|-p ?|--ds[= ]|MODULE *= *['\"]?)([\w.]+)", "\n".join(texts), re.MULTILINE)
        return self._graph.named(named)

    @cached_property
    def _code(self) -> set[str]:
        """What the sources and the support import, with the rest of each package: frameworks find those."""
        graph, without = self._graph, self._test_side
        imported = graph.closure([*self.public, *self._configured - without], without)
        packages = set(map(graph.package_of, imported)) - {None}
        rest = (
            path
            for path in graph.modules.keys() - without - self._ignored
            if graph.package_of(path) in packages
        )
        return graph.closure([*imported, *rest], without)

    @cached_property
    def _by_code(self) -> PathMentions:
        templates = (d for p, d in self._files.items() if p.endswith(_TEMPLATES) and not self._test_folder(p))
        return PathMentions.of([*(self._graph.modules[path] for path in self._code), *templates])

    @cached_property
    def _by_support(self) -> PathMentions:
        return PathMentions.of(data for path, data in self._contract.support.items() if path.endswith(".py"))

    @cached_property
    def _by_reference(self) -> PathMentions:
        helpers = self._imported_by_reference & self._test_side
        return self._mentions({*self._contract.reference, *helpers})

    @cached_property
    def _by_tests(self) -> PathMentions:
        return self._mentions({*self._contract.reference, *self._test_side})

    def _mentions(self, paths: Iterable[str]) -> PathMentions:
        """Of a support file, only the lines that are cut from it."""

        def private_part(path: str) -> bytes:
            lines = self._contract.reference.get(path, self._files.get(path, b"")).splitlines()
            return b"\n".join(set(lines).difference(self.public.get(path, b"").splitlines()))

        return PathMentions.of(private_part(path) for path in paths if path.endswith(".py"))

    @cached_property
    def _test_stems(self) -> set[str]:
        return {
            PurePosixPath(path).stem for path in (*self._tests, *self._test_files) if is_named_as_test(path)
        }

    @cached_property
    def _folders_with_tests(self) -> set[str]:
        return {posixpath.dirname(path) for path in self._tests if path.endswith(".py")}

    def _lies_below_a_test(self, path: str, package: str) -> bool:
        return any(
            is_within(folder, package) and is_within(path, folder) for folder in self._folders_with_tests
        )

    def _data_folders(self, path: str) -> list[str]:
        above = PurePosixPath(path).parents[:-1]
        return [folder.name for folder in above if f"{folder}/__init__.py" not in self._graph.modules]
