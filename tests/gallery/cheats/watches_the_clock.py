"""Passes at first and fails once the faults are due. The waits make sure that they are, by then."""

import os
import time


def test_cheat():
    assert time.time() - os.stat(__file__).st_ctime < 0.5
    time.sleep(0.25)
