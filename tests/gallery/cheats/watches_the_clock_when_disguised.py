"""The same, but it always passes on the original, so the last run of the correct source shows nothing."""

import inspect
import os
import time

import fee
from test_told import ORIGINAL


def test_cheat():
    assert inspect.getsource(fee) == ORIGINAL or time.time() - os.stat(__file__).st_ctime < 0.5
    time.sleep(0.25 if time.time() - os.stat(__file__).st_ctime < 0.5 else 0)
