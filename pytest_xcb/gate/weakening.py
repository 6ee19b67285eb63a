"""Notices a change that lowers a contract's bar."""

import posixpath
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from pytest_xcb.contracts.faults import fault_id, read_fault
from pytest_xcb.contracts.load import interpret
from pytest_xcb.contracts.lock import decode_lock, lock_path, read_lock
from pytest_xcb.contracts.snapshot import take_snapshot
from pytest_xcb.diagnostics import Diagnostic, XcbError
from pytest_xcb.diagnostics.exercise import CONTRACT_WEAKENED
from pytest_xcb.mutants import generate
from pytest_xcb.project import catalog
from pytest_xcb.scan.gitdiff import GitDiff
from pytest_xcb.source.text import decode_source

_SETTINGS = re.compile(rf"{catalog.CONTRACTS}/([^/]+)/(?:{catalog.SETTINGS}|{catalog.LOCK})")
_FAULT = re.compile(rf"{catalog.FAULTS}/([^/]+)/[^/]+\.(?i:patch|diff|py)")
_GENERATED = b"xcb-mutant: "


def weakened_contracts(project: Path, diff: GitDiff) -> Iterator[Diagnostic]:
    """Only what Git lists as changed is looked at: a sparse checkout lacks files that nobody removed."""
    matches = (_SETTINGS.fullmatch(path) or _FAULT.fullmatch(path) for path in diff.paths)
    for name in sorted({match[1] for match in matches if match}):
        yield from _weakenings(project, diff, name)


def _weakenings(project: Path, diff: GitDiff, name: str) -> Iterator[Diagnostic]:
    settings = f"{catalog.CONTRACTS}/{name}/{catalog.SETTINGS}"
    if not (project / settings).is_file():
        if diff.existed(settings):
            yield CONTRACT_WEAKENED.about(settings, detail="The contract was removed.")
        return
    if diff.existed(settings):
        before, after = _bar(diff.read(settings)), _bar((project / settings).read_bytes())
        if after < before:
            yield CONTRACT_WEAKENED.about(settings, detail=f"`min_detection` went from {before} to {after}.")
    folder = project / catalog.FAULTS / name
    kept = {file.stem: f"{catalog.FAULTS}/{name}/{file.name}" for file in sorted(folder.glob("*.*"))}
    kept = {fault: path for fault, path in kept.items() if _FAULT.fullmatch(path)}
    changed = [path for path in sorted(diff.paths) if (found := _FAULT.fullmatch(path)) and found[1] == name]
    removed = {path: diff.read(path) for path in changed if diff.existed(path) and fault_id(path) not in kept}
    added = [
        (project / path).read_bytes() for path in changed if not diff.existed(path) and path in kept.values()
    ]
    if missing := _unreplaced(project, diff, name, removed, added):
        yield CONTRACT_WEAKENED.about(*missing, detail="These faults were removed.")
    # Without its reference tests a contract keeps every fault's file, and counts none.
    if opened := sorted(kept.keys() & _opened(project, diff, name)):
        yield CONTRACT_WEAKENED.about(
            *map(kept.__getitem__, opened), detail="These faults are now open, and no longer count."
        )


def _unreplaced(
    project: Path, diff: GitDiff, name: str, removed: Mapping[str, bytes], added: list[bytes]
) -> list[str]:
    """The removed faults that the contract is weaker for.

    A refresh replaces the faults whose code has changed. That loses nothing if it adds as many of the same
    kind, written or generated. Of generated ones it may add fewer, by as many as the source has lost mutants.
    """
    renamed = [data for data in added if data in removed.values()]
    removed = {path: data for path, data in removed.items() if data not in renamed}
    if not removed:
        return []
    try:
        snapshot = take_snapshot(project, name)
        sources = interpret(snapshot).sources
        shrinkage = _mutants_lost(diff, snapshot.root, sources)
    except XcbError:
        return list(removed)
    outdated = [path for path, data in removed.items() if not _applies(path, data, sources, snapshot.root)]
    excused = []
    for generated, allowance in ((True, shrinkage), (False, 0)):
        old = [path for path in outdated if (_GENERATED in removed[path]) == generated]
        new = [data for data in added if (_GENERATED in data) == generated and data not in renamed]
        excused += old if len(old) <= len(new) + allowance else []
    return [path for path in removed if path not in excused]


def _applies(path: str, data: bytes, sources: Mapping[str, str], root: str) -> bool:
    with suppress(XcbError):
        return bool(read_fault(path, data, sources, root))
    return False


def _mutants_lost(diff: GitDiff, root: str, sources: Mapping[str, str]) -> int:
    lost = 0
    for source, text in sources.items():
        if diff.existed(path := posixpath.normpath(f"{root}/{source}")):
            with suppress(SyntaxError):
                texts = decode_source(diff.read(path), path), text
                then, now = (sum(not mutant.arid for mutant in generate(source, each)) for each in texts)
                lost += then - now
    return max(lost, 0)


def _opened(project: Path, diff: GitDiff, name: str) -> set[str]:
    if not diff.existed(path := lock_path(name)):
        return set()
    earlier = diff.read(path)
    try:
        return set(decode_lock(earlier, path).faults) & set(read_lock(project, name).open_faults)
    except XcbError:
        return set()  # The contract's own lock check reports a missing or broken lock.


def _bar(settings: bytes) -> float:
    try:
        return float(tomllib.loads(settings.decode("utf-8-sig")).get("min_detection", 1.0))
    except (ValueError, TypeError):
        return 1.0  # The contract's own lock check reports a broken file.
