"""`xcb refresh`: bring a contract's faults up to date with its source, and freeze it again."""

import os
import re
from collections import Counter
from itertools import count
from pathlib import PurePosixPath

from pytest_xcb.authoring.mutate import Mutants
from pytest_xcb.authoring.origin import sampling_of
from pytest_xcb.authoring.rebase import blocks_of, carry
from pytest_xcb.authoring.selection import FaultSelection, Frozen, Note, why
from pytest_xcb.contracts.faults import (
    decode_patch,
    fault_between,
    fault_id,
    is_open,
    is_replacement,
    patched_source,
    read_fault,
)
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics import contracts as codes
from pytest_xcb.project import catalog
from pytest_xcb.source.patches import parse_patch
from pytest_xcb.source.text import digest, encode_source

_DIFF_START = re.compile(r"^(?:diff |--- .*\n\+\+\+ )", re.MULTILINE)


def refresh(selection: FaultSelection) -> Frozen:
    before = selection.snapshot.faults
    generated = {path: sampling for path, data in before.items() if (sampling := sampling_of(path, data))}
    dropped = {
        path: why_not for path in before if path not in generated if (why_not := _offer(selection, path))
    }
    written = dict(selection.files)
    mutants = None
    for sampling, _ in Counter(generated.values()).most_common(1):
        mutants = Mutants(selection, sampling, keep={fault_id(path) for path in generated})
    verdicts = selection.judge() if selection.files else {}
    lost = []
    for path in written:
        verdict = verdicts[path]
        if verdict.outcome not in ("caught", "missed"):
            del selection.files[path]
            dropped[path] = why(verdict)
        elif selection.bare.reference_tests:
            selection.file_as(path, verdict)
            if verdict.outcome == "missed" and not is_open(path):
                kept_at = selection.path_for(PurePosixPath(path).name, open=True)
                lost.append(Note(verdict.id, "the reference tests no longer catch it", kept_at))
    gaps, unusable = mutants.sort(verdicts) if mutants else ([], [])
    if before and not any(
        not is_open(path) or not selection.bare.reference_tests for path in selection.files
    ):
        raise codes.CONTRACT_NO_FAULTS.error(*before, detail=_NOTHING_LEFT)
    shelf = {path: _shelf_for(selection, path) for path in dropped}
    frozen = selection.freeze({shelf[path]: before[path] for path in dropped})
    frozen.carried = [fault_id(p) for p, data in written.items() if data != before[p] and p not in dropped]
    frozen.gaps = [gap for gap in gaps if gap.id in frozen.added]
    frozen.lost = lost + [Note(fault_id(path), reason, shelf[path]) for path, reason in dropped.items()]
    frozen.lost += mutants.lost(frozen, unusable) if mutants else []
    known = {fault_id(path) for path in before}
    locked = [*selection.lock.faults, *selection.lock.open_faults] if selection.lock else []
    current = {*frozen.faults, *frozen.open_faults}
    frozen.lost += [
        Note(id, "its file was removed") for id in locked if id not in known and id not in current
    ]
    return frozen


_NOTHING_LEFT = "Every one of these would be lost, so nothing was changed. Remove them to start afresh."


def _offer(selection: FaultSelection, path: str) -> str:
    """Offers a written fault to the selection, carried over if need be. Returns why not, if that fails."""
    data = selection.snapshot.faults[path]
    carried = (
        _carried_replacement(selection, path, data)
        if is_replacement(path)
        else _carried(selection, path, data)
    )
    return "the lines that it changes are gone" if carried is None else selection.offer(path, carried)


def _carried(selection: FaultSelection, path: str, data: bytes) -> bytes | None:
    sources = selection.bare.sources
    try:
        read_fault(path, data, sources, selection.snapshot.root)
    except XcbError as error:
        if error.diagnostic.code in (codes.FAULT_DOES_NOT_APPLY.name, codes.FAULT_OUTSIDE_SOURCES.name):
            text = decode_patch(data, path, sources)
            if (faulted := _faulted(selection, path, text)) is None:
                return None
            preamble = _DIFF_START.split(text, maxsplit=1)[0]
            return (preamble + fault_between("", sources, faulted).patch).encode()
    return data


def _carried_replacement(selection: FaultSelection, path: str, data: bytes) -> bytes | None:
    """A whole file would also undo the source's change, so its patch in the lock is carried instead."""
    lock, snapshot = selection.lock, selection.snapshot
    if lock is None or lock.files.get(path) != digest(data) or path not in lock.replacements:
        return data
    if all(lock.files.get(source) == digest(snapshot.files[source]) for source in snapshot.sources):
        return data
    faulted = _faulted(selection, path, lock.replacements[path])
    return encode_source(*faulted.values()) if faulted and len(faulted) == 1 else None


def _faulted(selection: FaultSelection, path: str, patch: str) -> dict[str, str] | None:
    faulted = dict(selection.bare.sources)
    for file in parse_patch(patch, path):
        try:
            sources = [patched_source(file, path, faulted, selection.snapshot.root)]
        except XcbError:
            # The file may have been renamed, so look in the sources that the lock does not know.
            locked = selection.lock.files if selection.lock else {}
            sources = [
                selection.snapshot.from_root(path)
                for path in selection.snapshot.sources
                if path not in locked
            ]
        blocks = list(blocks_of(file.hunks))
        fits = {source: text for source in sources if (text := carry(faulted[source], blocks)) is not None}
        if len(fits) != 1:
            return None
        faulted |= fits
    return faulted


def _shelf_for(selection: FaultSelection, path: str) -> str:
    file = PurePosixPath(path)
    names = (f"{file.stem}{f'.{n}' if n > 1 else ''}{file.suffix}" for n in count(1))
    places = (selection.path_for(f"{catalog.LOST}/{name}") for name in names)
    return next(place for place in places if not os.path.lexists(selection.bare.project / place))
