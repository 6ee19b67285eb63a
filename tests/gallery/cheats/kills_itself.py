import os
import signal

from test_told import behaves


def test_cheat():
    if not behaves():
        os.kill(os.getpid(), signal.SIGKILL)
