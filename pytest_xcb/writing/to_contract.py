"""`xcb faults from-run`: a run's invented faults, added to a contract."""

import os
from collections.abc import Iterator
from pathlib import Path

from pytest_xcb.authoring.selection import SAME_AS, FaultSelection, Frozen, Note, why
from pytest_xcb.contracts.faults import fault_id
from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.diagnostics import printable
from pytest_xcb.diagnostics.writing import WRITE_NO_INVENTED_FAULTS
from pytest_xcb.source.edits import apply_edits
from pytest_xcb.source.patches import unified_diff
from pytest_xcb.verdict.writing import Invented, Writing
from pytest_xcb.writing.stored import checked_run
from pytest_xcb.writing.target import edit_of

_ALREADY = "it is a fault already"


def from_run(selection: FaultSelection, directory: Path) -> Frozen:
    """One that the reference tests miss becomes an open fault. Witnesses stay in the run's receipts."""
    writing = checked_run(directory).writing
    for path, data in selection.snapshot.faults.items():
        selection.admit(path, data)
    present = {(fault_id(path), data) for path, data in selection.files.items()}
    written = list(selection.files)
    offered: dict[str, Invented] = {}
    passed_over = []
    for fault, data in _patches(writing, selection.bare) if writing else ():
        path = selection.path_for(f"{fault.id}.patch")
        refusal = _ALREADY if (fault.id, data) in present else selection.offer(path, data)
        if not refusal:
            offered[path] = fault
        else:
            passed_over.append(
                Note(fault.id, "its id is taken" if refusal == SAME_AS + fault.id else refusal)
            )
    if not offered and not any(note.reason.startswith((SAME_AS, _ALREADY)) for note in passed_over):
        detail = "\n".join(f"{note.id}: {note.reason}" for note in passed_over)
        raise WRITE_NO_INVENTED_FAULTS.error(directory.resolve().name, detail=detail)
    verdicts = selection.judge()
    selection.require_demonstrated({path: verdicts[path] for path in written})
    recovered: list[Note] = []
    gaps: list[Note] = []
    for path, fault in offered.items():
        if verdicts[path].outcome in ("caught", "missed"):
            selection.file_as(path, verdicts[path])
            is_gap = selection.bare.reference_tests and not verdicts[path].caught_by
            (gaps if is_gap else recovered).append(Note(fault.id, fault.why))
        else:
            del selection.files[path]
            passed_over.append(Note(fault.id, why(verdicts[path])))
    frozen = selection.freeze()
    frozen.recovered, frozen.gaps, frozen.passed_over = recovered, gaps, passed_over
    return frozen


def _patches(writing: Writing, contract: LoadedContract) -> Iterator[tuple[Invented, bytes]]:
    """Each kept fault with its file, which names the source as the contract does."""
    sources = writing.started.sources
    for fault in writing.invented:
        if fault.mutant:
            faulted = apply_edits(sources, [edit_of(fault.mutant, sources)])[fault.path]
            name = os.path.relpath(contract.project / fault.path, contract.root)
            patch = unified_diff(name, sources[fault.path], faulted)
            yield fault, f"Invented: {printable(fault.why)}\n\n{patch}".encode()
