"""From a contract's files to a `LoadedContract`."""

import ast
import dataclasses
import hashlib
import json
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from pytest_xcb.contracts.faults import fault_id, read_fault
from pytest_xcb.contracts.model import Fault, LoadedContract
from pytest_xcb.contracts.snapshot import Snapshot, take_snapshot
from pytest_xcb.diagnostics import contracts as codes
from pytest_xcb.project import catalog
from pytest_xcb.project.classify import CopyDetector, without_tests
from pytest_xcb.source.bindings import without_bindings
from pytest_xcb.source.text import decode_source, decode_text, parse_source

STAGED_TESTS = "xcb_tests"

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def load(project: Path, name: str) -> LoadedContract:
    """The contract as it is on disk, whatever its lock says."""
    return interpret(take_snapshot(project, name))


def interpret(snapshot: Snapshot) -> LoadedContract:
    files = snapshot.files
    sources = _sources(snapshot)
    for path in (*snapshot.support, *snapshot.reference):
        if path.endswith(".py") and (path in snapshot.tests or posixpath.basename(path) == "conftest.py"):
            parse_source(decode_source(files[path], path), path)
    # Roles and candidates get a helper without its tests and answers; the reference run gets the whole of it.
    support = {path: without_tests(files[path], path) for path in snapshot.support}
    for path in snapshot.hide.keys() & support.keys():
        support[path] = without_bindings(support[path], path, snapshot.hide[path])
    private = [*snapshot.reference, *(path for path in support if support[path] != files[path])]
    _refuse_copies(snapshot, support)
    tests_dir = _tests_dir(snapshot)

    def staged(path: str) -> str:
        own = f"{catalog.REFERENCE_TESTS}/{snapshot.name}/"
        return f"{tests_dir}/{path.removeprefix(own)}" if path.startswith(own) else snapshot.from_root(path)

    requirements = f"{snapshot.folder}/{catalog.REQUIREMENTS}"
    digests = snapshot.digests()
    return LoadedContract(
        name=snapshot.name,
        project=snapshot.project,
        root=snapshot.project / snapshot.root,
        sources=sources,
        requirements=decode_text(files[requirements], requirements),
        functions=snapshot.settings.functions,
        pythonpath=snapshot.pythonpath,
        support={staged(path): data for path, data in support.items()},
        reference={staged(path): files[path] for path in private},
        reference_tests=tuple(
            staged(path) + name for path in snapshot.tests for name in snapshot.selected.get(path, [""])
        ),
        tests_dir=tests_dir,
        exclude=snapshot.settings.exclude,
        faults=_faults(snapshot, sources),
        min_detection=snapshot.settings.min_detection,
        digests=digests,
        digest=hashlib.sha256(json.dumps(digests).encode()).hexdigest(),
        deselect=snapshot.settings.deselect,
        ignored_support=frozenset(staged(path) for path in snapshot.unlocked & support.keys()),
    )


def definitions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, Definition]]:
    """The functions, classes and methods of a module, by their dotted names."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Definition):
            yield prefix + child.name, child
            if isinstance(child, ast.ClassDef):
                yield from definitions(child, f"{prefix}{child.name}.")
        elif isinstance(child, ast.stmt | ast.ExceptHandler):
            yield from definitions(child, prefix)


def _sources(snapshot: Snapshot) -> dict[str, str]:
    texts = {path: decode_source(snapshot.files[path], path) for path in snapshot.sources}
    defined = {name for path, text in texts.items() for name, _ in definitions(parse_source(text, path))}
    if unknown := [name for name in snapshot.settings.functions if name not in defined]:
        detail = f"`functions` names {', '.join(unknown)}, which no source defines."
        raise codes.CONTRACT_INVALID.error(f"{snapshot.folder}/{catalog.SETTINGS}", detail=detail)
    return {snapshot.from_root(path): text for path, text in texts.items()}


def _refuse_copies(snapshot: Snapshot, support: Mapping[str, bytes]) -> None:
    tests = {path: snapshot.files[path] for path in snapshot.tests if support}
    detector = CopyDetector(tests, (snapshot.files[path] for path in snapshot.sources))
    if copies := [path for path, data in support.items() if detector.is_copy(path, data)]:
        raise codes.SUPPORT_LEAKS.error(*copies, detail="It repeats most of a reference test file.")


def _tests_dir(snapshot: Snapshot) -> str:
    """Beside the project's own reference tests, or else below the deepest `conftest.py` of the support."""
    own = f"{catalog.REFERENCE_TESTS}/{snapshot.name}/"

    def folders(paths: Iterable[str]) -> list[str]:
        return [posixpath.dirname(snapshot.from_root(path)) for path in paths if not path.startswith(own)]

    conftests = folders(path for path in snapshot.support if posixpath.basename(path) == "conftest.py")
    if beside := folders(snapshot.tests):
        served = [folder for folder in beside if folder in conftests]
        return (max(served, key=len) if served else min(beside, key=len)) or STAGED_TESTS
    return posixpath.join(max(conftests, key=len, default=""), STAGED_TESTS)


def _faults(snapshot: Snapshot, sources: Mapping[str, str]) -> tuple[Fault, ...]:
    paths: dict[str, str] = {}
    for path in snapshot.faults:
        # Ids that differ only in case would be one file on macOS.
        if (other := paths.setdefault(fault_id(path).casefold(), path)) != path:
            raise codes.FAULT_DUPLICATE.error(other, path, detail="They have the same id.")
    faults = [read_fault(path, data, sources, snapshot.root) for path, data in snapshot.faults.items()]
    if not snapshot.tests:
        faults = [dataclasses.replace(fault, open=True) for fault in faults]
    return tuple(sorted(faults, key=lambda fault: (fault.open, fault.id)))
