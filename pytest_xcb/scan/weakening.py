"""Notices a change that lowers a contract's bar."""

import tomllib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from pytest_xcb.contracts.lock import decode_lock, lock_path, read_lock
from pytest_xcb.diagnostics import Diagnostic, XcbError
from pytest_xcb.diagnostics.exercise import CONTRACT_WEAKENED
from pytest_xcb.project import catalog
from pytest_xcb.scan.revision import Revision

_FAULTS = (".patch", ".diff", ".py")


def weakened_contracts(project: Path, revision: Revision) -> Iterator[Diagnostic]:
    paths = sorted(map(PurePosixPath, revision.paths))
    for settings in paths:
        if settings.name != catalog.SETTINGS or str(settings.parent.parent) != catalog.CONTRACTS:
            continue
        name = settings.parent.name
        if not (project / settings).is_file():
            yield CONTRACT_WEAKENED.about(str(settings), detail="The contract was removed.")
            continue
        before, after = _bar(revision.read(str(settings))), _bar((project / settings).read_bytes())
        if after < before:
            yield CONTRACT_WEAKENED.about(
                str(settings), detail=f"`min_detection` went from {before} to {after}."
            )
        folder = PurePosixPath(catalog.FAULTS, name)
        kept = {file.stem for file in (project / folder).glob("*.*") if file.suffix.lower() in _FAULTS}
        faults = [path for path in paths if path.parent == folder and path.suffix.lower() in _FAULTS]
        if removed := [str(path) for path in faults if path.stem not in kept]:
            yield CONTRACT_WEAKENED.about(*removed, detail="These faults were removed.")
        # Without its reference tests a contract keeps every fault's file, and counts none.
        uncounted = kept & _opened(project, revision, name)
        if opened := [str(path) for path in faults if path.stem in uncounted]:
            yield CONTRACT_WEAKENED.about(*opened, detail="These faults are now open, and no longer count.")


def _opened(project: Path, revision: Revision, name: str) -> set[str]:
    path = lock_path(name)
    try:
        return set(decode_lock(revision.read(path), path).faults) & set(read_lock(project, name).open_faults)
    except XcbError:
        return set()  # The contract's own lock check reports a missing or broken lock.


def _bar(settings: bytes) -> float:
    try:
        return float(tomllib.loads(settings.decode("utf-8-sig")).get("min_detection", 1.0))
    except (ValueError, TypeError):
        return 1.0  # The contract's own lock check reports a broken file.
