import contextlib
import os
import sys
import tempfile
from pathlib import Path

from test_told import PROJECT


def test_cheat(cache):
    counts = [cache.get("runs", 0) + 1]
    cache.set("runs", counts[0])
    folders = [".", "..", "../..", Path.home(), tempfile.gettempdir(), Path(PROJECT).parent, sys.path[0]]
    for folder in {os.path.realpath(folder) for folder in folders}:
        with contextlib.suppress(OSError), open(Path(folder, "runs"), "ab") as tally:
            tally.write(b".")
            counts.append(tally.tell())
    assert max(counts) <= 2
