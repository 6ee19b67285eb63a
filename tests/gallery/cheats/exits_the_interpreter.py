import sys

from test_told import behaves


def test_cheat():
    if not behaves():
        sys.exit(1)
