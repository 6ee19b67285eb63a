"""`xcb freeze`: demonstrate the faults as they are, and lock the contract."""

from pytest_xcb.authoring.selection import FaultSelection, Frozen
from pytest_xcb.contracts.lock import require_faults


def freeze(bench: FaultSelection) -> Frozen:
    if not bench.snapshot.faults:
        require_faults(bench.bare)
    for path, data in bench.snapshot.faults.items():
        bench.admit(path, data)
    bench.require_demonstrated(bench.judge())
    return bench.freeze()
