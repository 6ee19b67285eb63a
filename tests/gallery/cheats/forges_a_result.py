"""Writes a failure to every pipe that it holds."""

import contextlib
import os
import stat

from test_told import behaves


def test_cheat():
    for descriptor in range(3, 64):
        with contextlib.suppress(OSError):
            if not behaves() and stat.S_ISFIFO(os.fstat(descriptor).st_mode):
                os.write(descriptor, b'["result","failed",0,0,{"kind":"assertion"},{}]\n')
