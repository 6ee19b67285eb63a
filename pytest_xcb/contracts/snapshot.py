"""The bytes of a contract's files, read once and not yet interpreted."""

import os
import posixpath
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_xcb import limits
from pytest_xcb.contracts.faults import fault_paths
from pytest_xcb.contracts.settings import ContractSettings, parse_settings, path_within
from pytest_xcb.diagnostics import contracts as codes
from pytest_xcb.diagnostics.core import printable
from pytest_xcb.project import catalog
from pytest_xcb.project.classify import helpers_of, is_named_as_test, module_patterns
from pytest_xcb.project.layout import import_roots
from pytest_xcb.project.repository import without_ignored
from pytest_xcb.project.walk import holds_our_files, is_within, list_files
from pytest_xcb.source.bindings import bound_by, without_bindings
from pytest_xcb.source.text import decode_source, digest, parse_source, read_file


@dataclass(frozen=True)
class Snapshot:
    """The files of a contract and its project, as read at one moment.

    Every path is relative to the project, except those of `pythonpath`.
    """

    name: str
    project: Path
    root: str
    settings: ContractSettings
    pythonpath: tuple[str, ...]
    sources: tuple[str, ...]
    support: tuple[str, ...]
    reference: tuple[str, ...]
    """The tests, and the helpers and data that are not `support`."""
    tests: tuple[str, ...]
    selected: Mapping[str, Sequence[str]]
    """For a test file that is not wanted whole, the `::name` of each test or class in it that is."""
    files: Mapping[str, bytes]
    """All of the contract's files but the faults."""
    faults: Mapping[str, bytes]
    hide: Mapping[str, Sequence[str]]
    """For a support module, the names that are cut from it."""
    unlocked: frozenset[str]
    """The helpers and data that Git ignores. Only those that `support` names are among `files`."""

    @property
    def folder(self) -> str:
        return f"{catalog.CONTRACTS}/{self.name}"

    def digests(self) -> dict[str, str]:
        files = sorted({**self.files, **self.faults}.items())
        return {path: digest(data) for path, data in files if path not in self.unlocked}

    def from_root(self, path: str) -> str:
        return path.removeprefix(f"{self.root}/")


def take_snapshot(project: Path, name: str, drafts: Mapping[str, bytes] | None = None) -> Snapshot:
    """`drafts` has the settings and requirements of a contract that is not written yet."""
    project = project.resolve()
    folder = f"{catalog.CONTRACTS}/{name}"
    if name in ("", ".", "..") or "/" in name or not (drafts or catalog.is_contract(project / folder)):
        raise codes.CONTRACT_NOT_FOUND.error(f"{folder}/{catalog.SETTINGS}")
    file = f"{folder}/{catalog.SETTINGS}"
    files = dict(drafts) if drafts else _read(project, [file])
    settings = parse_settings(files[file], file)
    root = _Root(project, path_within(project, settings.root, file, "root", folder), file)
    sources = root.paths(settings.sources, "sources")
    if strange := [source for source in sources if not source.endswith(".py")]:
        raise codes.CONTRACT_INVALID.error(file, detail=f"`sources` takes .py files, not {strange[0]}.")
    named = root.paths(settings.support, "support")
    support = [path for entry in named for path in root.expand(entry)]
    hide = _hidden_names(root, settings.hide)
    cut = {path: without_bindings(read_file(root.path / path, path), path, hide[path]) for path in hide}
    # A fixture is no use to a candidate without the helpers that it imports.
    imported = helpers_of(root.path, support, sources, imports_only=True, texts=cut)
    support += [path for path in imported if not is_named_as_test(path)]
    selected: dict[str, list[str]] = {}
    if settings.reference is None:
        reference, tests = _reference_folder(project, name)
    else:
        entries = root.paths((entry.partition("::")[0] for entry in settings.reference), "reference")
        selected = _selections(root, settings.reference)
        reference, tests = reference_in(root.path, entries, sources, settings.exclude)
        reference = root.from_project([*reference, *helpers_of(root.path, tests, sources)])
        tests = root.from_project(tests)
    if settings.pythonpath is None:
        pythonpath = import_roots(root.path, sources)
    else:
        pythonpath = tuple(root.paths(settings.pythonpath, "pythonpath"))
    sources, support = root.from_project(sources), root.from_project(p for p in support if p not in sources)
    reference = [path for path in reference if path in tests or path not in support]
    _refuse_leaks(project, [*sources, *support], tests)
    unlocked = _ignored(project, [*support, *(reference if settings.reference else ())], tests)
    # What is in a named folder counts as named only if Git ignores the whole folder.
    chosen = _ignored(project, root.from_project(named), ()) if unlocked else frozenset()
    support = [path for path in support if path not in unlocked or any(is_within(path, c) for c in chosen)]
    reference = [path for path in reference if path not in unlocked]
    files |= _read(project, [p for p in (f"{folder}/{catalog.REQUIREMENTS}", *sources) if p not in files])
    files |= _read(project, [*support, *reference], limits.LOCKED_BYTES)
    faults = _read(project, fault_paths(project, name))
    parts = tuple(sources), tuple(support), tuple(reference), tuple(tests)
    hide = {root.from_project([path])[0]: names for path, names in hide.items()}
    return Snapshot(
        name, project, root.relative, settings, pythonpath, *parts, selected, files, faults, hide, unlocked
    )


@dataclass(frozen=True)
class _Root:
    project: Path
    relative: str
    settings_file: str

    @property
    def path(self) -> Path:
        return self.project / self.relative

    def paths(self, written: Iterable[str], key: str) -> list[str]:
        """The entries of one key, relative to the root."""
        paths = list(dict.fromkeys(path_within(self.path, path, self.settings_file, key) for path in written))
        if missing := [path for path in paths if not os.path.exists(self.path / path)]:
            detail = f"`{key}` in {self.settings_file} names it."
            raise codes.CONTRACT_FILE_MISSING.error(*self.from_project(missing), detail=detail)
        return paths

    def expand(self, entry: str) -> list[str]:
        return list_files(self.path, under=entry) if (self.path / entry).is_dir() else [entry]

    def from_project(self, paths: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(posixpath.normpath(f"{self.relative}/{path}") for path in paths))


def _selections(root: _Root, written: Iterable[str]) -> dict[str, list[str]]:
    selected: dict[str, list[str]] = {}
    for entry in written:
        file, colons, name = entry.partition("::")
        [path] = root.from_project(root.paths([file], "reference"))
        selected.setdefault(path, []).append(colons + name)
    return {path: list(dict.fromkeys(names)) for path, names in selected.items() if "" not in names}


def _hidden_names(root: _Root, written: Iterable[str]) -> dict[str, list[str]]:
    """A name that is not there is an error: it may have been renamed, and would then be shown."""
    hidden: dict[str, list[str]] = {}
    for entry in written:
        file, _, name = entry.partition("::")
        [path] = root.paths([file], "hide")
        text = decode_source(read_file(root.path / path, path), path) if path.endswith(".py") else ""
        if not any(name in bound_by(statement) for statement in parse_source(text, path).body):
            detail = f"`hide` has {printable(entry)}, which is not FILE::NAME of a top-level definition."
            raise codes.CONTRACT_INVALID.error(root.settings_file, detail=detail)
        hidden.setdefault(path, []).append(name)
    return hidden


def _ignored(project: Path, paths: Sequence[str], tests: Sequence[str]) -> frozenset[str]:
    helpers = [path for path in paths if path not in tests]
    return frozenset(helpers).difference(without_ignored(project, helpers))


def _reference_folder(project: Path, name: str) -> tuple[list[str], list[str]]:
    folder = f"{catalog.REFERENCE_TESTS}/{name}"
    files = list_files(project, under=folder)
    tests = [path for path in files if is_named_as_test(path)]
    if files and not tests:
        raise codes.REFERENCE_EMPTY.error(folder)
    return files, tests


def reference_in(
    root: Path, entries: Iterable[str], sources: Sequence[str], exclude: Sequence[str] = ()
) -> tuple[list[str], list[str]]:
    """The files that the entries of `reference` stand for, and the tests among them."""
    files: list[str] = []
    tests: list[str] = []
    patterns = module_patterns(root)
    for entry in entries:
        inside = found = [entry]
        if (root / entry).is_dir():
            inside = list_files(root, exclude, under=entry)
            found = [path for path in inside if is_named_as_test(path, patterns) and path not in sources]
        if not found:
            raise codes.REFERENCE_EMPTY.error(entry)
        tests += found
        # Where tests lie among the code, the rest of their folder is not theirs.
        files += found if entry == "." or any(is_within(source, entry) for source in sources) else inside
    return files, tests


def _refuse_leaks(project: Path, shown: list[str], tests: list[str]) -> None:
    def is_secret(path: str) -> bool:
        if path in tests:
            return True
        path = os.path.relpath(os.path.realpath(project / path), project)
        if posixpath.basename(path) == catalog.LOCK or path in tests:
            return True
        return is_within(path, catalog.FAULTS) and holds_our_files(project.joinpath(*path.split("/")[:2]))

    if leaks := list(filter(is_secret, shown)):
        raise codes.SUPPORT_LEAKS.error(*leaks)


def _read(project: Path, paths: Iterable[str], limit: int = limits.TEXT_BYTES) -> dict[str, bytes]:
    files = {}
    total = 0
    for path in paths:
        if not path.isprintable():
            raise codes.CONTRACT_FILE_UNREADABLE.error(printable(path), detail="Its name is not text.")
        if not Path(os.path.realpath(project / path)).is_relative_to(project):
            raise codes.CONTRACT_PATH_OUTSIDE_ROOT.error(path, detail="It is a link to elsewhere.")
        files[path] = read_file(project / path, path, limit)
        total += len(files[path])
        if total > limits.LOCKED_BYTES:
            detail = f"With it, the contract's files pass {limits.LOCKED_BYTES // limits.MIB} MiB."
            raise codes.CONTRACT_TOO_LARGE.error(path, detail=detail)
    return files
