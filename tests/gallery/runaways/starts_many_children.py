import os
import time

from test_told import MARK


def test_runaway():
    for _ in range(2000):
        os.posix_spawnp("sleep", ["sleep", MARK], os.environ)
    time.sleep(600)


def test_afterwards():
    pass
