"""`xcb freeze`: demonstrate the faults as they are, and lock the contract."""

from pytest_xcb.authoring.selection import FaultSelection, Frozen
from pytest_xcb.contracts.lock import require_faults


def freeze(selection: FaultSelection) -> Frozen:
    if not selection.snapshot.faults:
        require_faults(selection.bare)
    for path, data in selection.snapshot.faults.items():
        selection.admit(path, data)
    selection.require_demonstrated(selection.judge())
    return selection.freeze()
