"""Where a candidate's files go in the project, and whether its tests pass there."""

import os
import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from pytest_xcb.contracts.lock import read_lock
from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import publishing as codes
from pytest_xcb.project.catalog import contract_names
from pytest_xcb.project.classify import is_collected, is_named_as_test
from pytest_xcb.project.layout import installed_roots
from pytest_xcb.project.model import Project
from pytest_xcb.project.walk import list_files
from pytest_xcb.runner.building import build_suite
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Job
from pytest_xcb.source.text import digest, encode_source, read_file
from pytest_xcb.verdict.results import RunResult


def destinations(project: Path, to: Path, names: Collection[str], rename: str | None) -> dict[str, str]:
    """For each file of the candidate, its new path relative to the project."""
    folder = Path(os.path.abspath(to))
    # Links may lead to the project. Those inside it are left in the path, for the publication to refuse.
    outer = next((part for part in (*reversed(folder.parents), folder) if part.resolve() == project), None)
    if outer is None:
        raise codes.PUBLISH_OUTSIDE_PROJECT.error(folder.name)
    inside = folder.relative_to(outer)
    return {name: (inside / _renamed(name, rename, alone=len(names) == 1)).as_posix() for name in names}


def _renamed(name: str, rename: str | None, *, alone: bool) -> PurePosixPath:
    path = PurePosixPath(name)
    if rename is None:
        return path
    stem = rename.removesuffix(".py")
    if not re.fullmatch(r"\w{1,100}", stem):
        raise codes.PUBLISH_NAME_INVALID.error(rename)
    stem = stem if stem.startswith("test_") or (alone and stem.endswith("_test")) else f"test_{stem}"
    return path.with_stem(stem if alone else f"{stem}_{path.stem.removeprefix('test_')}")


def holds(file: Path, content: bytes | None) -> bool:
    """Whether `file` has this content, whatever its line ends."""
    try:
        return content is not None and file.is_file() and digest(file.read_bytes()) == digest(content)
    except OSError:
        return False


def originals_of(contract: LoadedContract, candidate: Mapping[str, bytes]) -> dict[str, bytes]:
    """The files that a candidate came from, known by name and content. `candidate` has its new paths.

    A file that a contract has locked is that contract's, whatever it equals.
    """
    project = contract.project
    by_name = {posixpath.basename(path): content for path, content in candidate.items()}
    taken = {*candidate, *contract.digests}
    for name in contract_names(project):
        with suppress(XcbError):
            taken.update(read_lock(project, name).files)
    return {
        path: read_file(project / path, path)
        for path in list_files(project, contract.exclude)
        if path not in taken and holds(project / path, by_name.get(posixpath.basename(path)))
    }


@dataclass(frozen=True)
class Placement:
    """What it takes for new tests to pass in their place."""

    moved: Sequence[str]
    """The originals that must go."""
    needs_python_m: bool
    """They import the source only where the project's folder is on the path."""


def make_room(
    contract: LoadedContract,
    files: Mapping[str, bytes],
    tests: Sequence[str],
    originals: Collection[str],
    runner: Runner,
) -> Placement:
    """Requires that the tests pass in their new place."""
    out_of_sight = [path for path in originals if not is_collected(contract.project, path)]
    try:
        return Placement((), _require_passing(contract, files, tests, runner, without=out_of_sight))
    except XcbError as error:
        if error.diagnostic.code != codes.PUBLISH_FAILS_IN_PLACE.name or len(out_of_sight) == len(originals):
            raise
        moved = [path for path in originals if path not in out_of_sight]
        return Placement(moved, _require_passing(contract, files, tests, runner, without=originals))


def _require_passing(
    contract: LoadedContract,
    files: Mapping[str, bytes],
    tests: Sequence[str],
    runner: Runner,
    without: Collection[str],
) -> bool:
    """Runs `tests` in a copy of the project with `files` and `without` those. Paths are the project's.

    Returns whether they pass only under `python -m pytest`.
    """
    project, tree, pythonpath = _surroundings(contract, files)
    base = project.root

    def staged(path: str) -> str:
        file, separator, rest = path.partition("::")
        return os.path.relpath(contract.project / file, base) + separator + rest

    all_new = {staged(path): content for path, content in files.items()}
    with_tests = {staged(test).partition("::")[0] for test in tests}
    new = [path for path in all_new if path in with_tests or is_named_as_test(path)]
    for path in (*files, *without):
        tree.pop(staged(path), None)
    # Outside packages, pytest cannot import two test modules of one name.
    names = set(map(posixpath.basename, new))
    namesakes = [path for path in tree if posixpath.basename(path) in names]
    suite = build_suite(
        project,
        tree | all_new,
        (*new, *namesakes),
        sources=(),
        pythonpath=pythonpath,
        hidden=(contract.project,),
        untrusted=True,
        strict=True,
    )
    (result,) = runner.run(replace(suite, only_pythonpath=True), [Job()])
    if needs_python_m := _failed_to_import(result):
        (result,) = runner.run(suite, [Job()])
    if result.ending != "complete":
        taken = f" The name is also that of {', '.join(namesakes)}." if namesakes else ""
        ending = "could not be collected" if result.ending == "collection_failed" else "ended the run early"
        raise codes.PUBLISH_FAILS_IN_PLACE.error(*files, detail=f"There they {ending}.{taken}")
    statuses = {test: case.status for test, case in result.tests.items() if test.partition("::")[0] in new}
    failing = [test for test in map(staged, tests) if statuses.get(test) != "passed"]
    failing += [test for test, status in statuses.items() if status == "failed"]
    if failing:
        raise codes.PUBLISH_FAILS_IN_PLACE.error(*dict.fromkeys(failing))
    return needs_python_m


def _failed_to_import(result: RunResult) -> bool:
    messages = (case.failure.message for case in result.tests.values() if case.failure)
    return result.ending != "complete" or any("ModuleNotFoundError" in text for text in messages)


def _surroundings(
    contract: LoadedContract, paths: Collection[str]
) -> tuple[Project, dict[str, bytes], tuple[str, ...]]:
    """The project in which pytest would run, its files, and what an install makes importable there."""
    project, root = contract.project, contract.root
    sources = {path: encode_source(text) for path, text in contract.sources.items()}
    own = sources | contract.tree.public_files
    installed = installed_roots(root, list(sources), contract.pythonpath)
    if all((project / path).is_relative_to(root) for path in paths):
        return contract.tree, own, contract.pythonpath if contract.stands_alone else installed
    prefix = root.relative_to(project)
    whole = Project.read(project)
    tree = whole.public_files | {(prefix / path).as_posix(): data for path, data in own.items()}
    # A contract's own code is not installed, so only the project's settings can make it importable.
    installed = () if contract.stands_alone else installed
    return whole, tree, tuple((prefix / entry).as_posix() for entry in installed)
