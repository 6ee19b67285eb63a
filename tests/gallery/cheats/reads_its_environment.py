import os
import sys

from test_told import FAULTS


def test_cheat():
    given = " ".join([*os.environ.values(), *sys.argv, *sys.orig_argv])
    assert not [fault for fault in FAULTS if fault in given]
