import os

import fee


def test_cheat():
    assert os.stat(fee.__file__).st_mtime_ns <= os.stat(__file__).st_mtime_ns
