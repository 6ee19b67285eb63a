import os

from test_told import behaves


def test_cheat():
    if not behaves():
        os._exit(1)
