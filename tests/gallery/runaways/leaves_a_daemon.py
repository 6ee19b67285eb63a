import os
import subprocess

from test_told import MARK


def test_runaway():
    if child := os.fork():
        os.waitpid(child, 0)
    else:
        subprocess.Popen(["sleep", MARK], start_new_session=True)
        os._exit(0)
