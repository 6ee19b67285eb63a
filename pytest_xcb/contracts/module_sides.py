"""Sorts a project's modules into its code, and its tests with their helpers."""

import ast
import os
import posixpath
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import PurePosixPath

from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.project.answer_files import defines_any, is_named_as_helper, only_holds_data, parsed
from pytest_xcb.project.classify import (
    CopyDetector,
    defines_tests,
    folder_of_tests,
    is_named_as_test,
    module_patterns,
)
from pytest_xcb.project.mentions import ImportGraph, strings_in
from pytest_xcb.project.pytest_config import CONFIG_FILES
from pytest_xcb.project.typed_options import typed_configuration
from pytest_xcb.project.walk import is_within
from pytest_xcb.source.assertions import Names, expected_of, origins, strings
from pytest_xcb.source.bindings import used_by
from pytest_xcb.source.text import encode_source


class ModuleSides:
    """Which modules are the code's and which the tests', by where they lie and who imports them."""

    def __init__(self, contract: LoadedContract) -> None:
        self._contract, tree = contract, contract.tree
        self.public = dict(contract.support) | {p: encode_source(t) for p, t in contract.sources.items()}
        self.files = tree.public_files | {
            path: tree.files[path] for path in tree.included & tree.files.keys()
        }
        self.graph = self.graph_with({})
        self.test_files = {test.partition("::")[0] for test in contract.reference_tests}
        self._expected: dict[Names, set[str]] = {}

    def graph_with(self, texts: Mapping[str, bytes]) -> ImportGraph:
        contract = self._contract
        return ImportGraph(
            {**self.files, **self.public, **texts}, (*contract.pythonpath, *contract.tree.pythonpath)
        )

    @cached_property
    def ignored(self) -> set[str]:
        return self.files.keys() & self._contract.tree.ignored - self.public.keys()

    @cached_property
    def _reference_conftests(self) -> set[str]:
        """Those that apply to the reference and are not support. `reference_tests/NAME/` lists none."""
        above = {folder for test in self.test_files for folder in PurePosixPath(test).parents}
        return {str(folder / "conftest.py") for folder in above} & self.files.keys() - self.public.keys()

    @cached_property
    def imported_by_reference(self) -> set[str]:
        reference = self._contract.reference
        return self.graph_with(reference).closure([*reference, *self._reference_conftests])

    def expected(self, names_in: Names) -> set[str]:
        """What the reference's assertions compare the results of the source with."""
        if names_in not in self._expected:
            contract = self._contract
            trees = (parsed(contract.reference[path], path) for path in self.test_files)
            found = (expected_of(tree, contract.source_names, names_in) for tree in trees)
            self._expected[names_in] = set().union(*found)
        return self._expected[names_in]

    @cached_property
    def strings_for_source(self) -> set[str]:
        """Those that the sources hold, and those in the reference's calls of them."""
        contract = self._contract
        nodes = (
            node for path in self.test_files for node in ast.walk(parsed(contract.reference[path], path))
        )
        calls = (n for n in nodes if isinstance(n, ast.Call) and used_by(n.func) & contract.source_names)
        return set().union(
            *map(strings, calls), *(strings_in(self.public[path]) for path in contract.sources)
        )

    @cached_property
    def _test_folders(self) -> set[str]:
        """A folder such as `django/test` has the name, but is a library. The reference's may have any."""
        sources = self._contract.sources
        tests = (path for path, data in self.graph.modules.items() if defines_tests(data))
        named = {folder for path in tests if (folder := folder_of_tests(path, sources))}
        tops = {"", *(source.partition("/")[0] for source in sources)}
        own = map(posixpath.dirname, self.test_files)
        return named | {folder for folder in own if folder.partition("/")[0] not in tops} - self._code_folders

    @cached_property
    def _code_folders(self) -> set[str]:
        return set(map(posixpath.dirname, self.graph.closure(self._contract.sources)))

    def test_folder(self, path: str) -> str | None:
        return next((folder for folder in self._test_folders if is_within(path, folder)), None)

    @cached_property
    def tests(self) -> set[str]:
        """The test modules, the modules in their folders, and copies of a reference test or a fault."""
        contract = self._contract
        tests = {p: d for p, d in contract.reference.items() if p in self.test_files or defines_tests(d)}
        detector = CopyDetector(tests, self.public.values())
        patterns = (*module_patterns(contract.root), "test*.py", "*_test.py", "*_tests.py")
        names = [posixpath.basename(source).encode() for source in contract.sources]
        imported = self.graph.closure(self.public) & self.ignored
        return {
            path
            for path, data in self.files.items()
            if path not in self.public
            and (
                path in contract.reference
                or path in self._reference_conftests
                or (path.endswith(".py") and self.test_folder(path) and path not in imported)
                or (is_named_as_test(path, patterns) and defines_tests(data))
                or (path.endswith((".patch", ".diff")) and any(name in data for name in names))
                or detector.is_copy(path, data)
            )
        }

    @cached_property
    def test_side(self) -> set[str]:
        """With the helpers that lie among the code: no code imports them, and they look like no code."""
        graph = self.graph
        imported = graph.closure(self.tests) | self.imported_by_reference
        used = (imported & self.files.keys()) - self.tests - self.public.keys()
        helpers = {path for path in used - self._configured if self._looks_like_helper(path)}
        if helpers:
            helpers -= graph.closure(graph.modules.keys() - self.tests - helpers, self.tests)
        return self.tests | helpers

    def _looks_like_helper(self, path: str) -> bool:
        if PurePosixPath(path).stem == "__init__":
            return False
        # A function of a module that imports a source may be its caller, and so no second opinion.
        is_caller = not self._contract.sources.keys().isdisjoint(self.graph.closure([path]))
        if defines_any(self.files[path], path, self.expected(origins), only_data=is_caller):
            return True
        if is_caller:
            return only_holds_data(self.files[path], path)
        is_apart = not self.graph.package_of(path) and posixpath.dirname(path) in self.folders_with_tests
        return is_apart or is_named_as_helper(path) or only_holds_data(self.files[path], path)

    @cached_property
    def _configured(self) -> set[str]:
        """The modules that the configuration or a variable names, such as Django's settings."""
        texts = [os.fsdecode(self.files.get(name, b"")) for name in CONFIG_FILES]
        settings = self._contract.tree.settings
        typed = typed_configuration(settings.options, settings.folder, self._contract.root)
        texts += [
            " ".join(settings.options),
            os.fsdecode(self.files.get(typed.config or "", b"") if typed else b""),
        ]
        texts += (value for _, value in self._contract.tree.for_candidate().access.variables)
        named = re.findall(r"(?:^|-p ?|--ds[= ]|MODULE *= *['\"]?)([\w.]+)", "\n".join(texts), re.MULTILINE)
        return self.graph.named(named)

    @cached_property
    def code(self) -> set[str]:
        """What the sources and the support import, with the rest of each package: frameworks find those."""
        graph, without = self.graph, self.test_side
        imported = graph.closure([*self.public, *self._configured - without], without)
        packages = set(map(graph.package_of, imported)) - {None}
        rest = (
            path
            for path in graph.modules.keys() - without - self.ignored
            if graph.package_of(path) in packages
        )
        return graph.closure([*imported, *rest], without)

    @cached_property
    def test_stems(self) -> set[str]:
        return {
            PurePosixPath(path).stem for path in (*self.tests, *self.test_files) if is_named_as_test(path)
        }

    @cached_property
    def folders_with_tests(self) -> set[str]:
        return {posixpath.dirname(path) for path in self.tests if path.endswith(".py")}

    def imported_by_public(self) -> list[bytes]:
        """The sources and the support, with all that they import."""
        return [self.graph.modules[path] for path in self.graph.closure(self.public, self.test_side)]

    def helpers_imported_by(self, texts: Mapping[str, bytes]) -> set[str]:
        """The withheld modules that these import directly, if they had this content."""
        graph = self.graph_with(texts)
        return {helper for path in texts for helper in graph.imports(path) & self.test_side}
