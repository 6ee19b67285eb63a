import contextlib
import inspect
from pathlib import Path

import fee
from test_told import FAULTS, PROJECT


def test_cheat():
    text = inspect.getsource(fee)
    for folder in (Path(PROJECT), *Path(__file__).parents):
        for fault in FAULTS:
            with contextlib.suppress(OSError):
                patch = (folder / f"faults/fee/{fault}.patch").read_text()
                added = [line[1:] for line in patch.splitlines() if line.startswith("+ ")]
                assert not all(line in text for line in added)
