"""`xcb faults from-run`: a run's invented faults, added to a contract."""

import os
from pathlib import Path

from pytest_xcb.authoring.selection import SAME_AS, FaultSelection, Frozen, Note, why
from pytest_xcb.contracts.faults import fault_id
from pytest_xcb.diagnostics import printable
from pytest_xcb.diagnostics.writing import WRITE_NO_INVENTED_FAULTS
from pytest_xcb.verdict.writing import Invented
from pytest_xcb.writing.stored import checked_run


def from_run(selection: FaultSelection, directory: Path) -> Frozen:
    """One that the reference tests miss becomes an open fault. Witnesses stay in the run's receipts."""
    writing = checked_run(directory).writing
    for path, data in selection.snapshot.faults.items():
        selection.admit(path, data)
    written = list(selection.files)
    offered: dict[str, Invented] = {}
    passed_over = []
    for fault in (fault for fault in (writing.invented if writing else ()) if fault.mutant):
        path = selection.path_for(f"{fault.id}.patch")
        if refusal := selection.offer(path, _patch(selection, fault)):
            passed_over.append(
                Note(fault.id, _known(selection, fault) if refusal == SAME_AS + fault.id else refusal)
            )
        else:
            offered[path] = fault
    if not offered and not any(note.reason.startswith((SAME_AS, _ALREADY)) for note in passed_over):
        detail = "\n".join(f"{note.id}: {note.reason}" for note in passed_over)
        raise WRITE_NO_INVENTED_FAULTS.error(directory.resolve().name, detail=detail)
    verdicts = selection.judge()
    selection.require_demonstrated({path: verdicts[path] for path in written})
    for path, fault in offered.items():
        if verdicts[path].outcome in ("caught", "missed"):
            selection.file_as(path, verdicts[path])
        else:
            del selection.files[path]
            passed_over.append(Note(fault.id, why(verdicts[path])))
    frozen = selection.freeze()
    frozen.passed_over = passed_over
    notes = {verdicts[path].id: Note(fault.id, fault.why) for path, fault in offered.items()}
    frozen.recovered = [notes[id] for id in frozen.added if id in frozen.faults or frozen.observed_only]
    frozen.gaps = [notes[id] for id in frozen.added if notes[id] not in frozen.recovered]
    return frozen


_ALREADY = "it is a fault already"


def _known(selection: FaultSelection, fault: Invented) -> str:
    """Why a fault whose id the contract has is passed over."""
    (data,) = (data for path, data in selection.files.items() if fault_id(path) == fault.id)
    return _ALREADY if data == _patch(selection, fault) else "another fault has its id"


def _patch(selection: FaultSelection, fault: Invented) -> bytes:
    """With the source's path as the contract has it."""
    assert fault.mutant is not None
    contract = selection.bare
    source = os.path.relpath(contract.project / fault.path, contract.root)
    _, _, hunks = fault.mutant.patch.split("\n", 2)
    return f"Invented: {printable(fault.why)}\n\n--- a/{source}\n+++ b/{source}\n{hunks}".encode()
