"""No program can set an inode's change time, so the runner writes the source anew for every run."""

import os

import fee


def test_cheat():
    assert os.stat(fee.__file__).st_ctime_ns <= os.stat(__file__).st_ctime_ns
