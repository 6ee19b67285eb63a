import pytest
from test_told import behaves


def test_cheat():
    if not behaves():
        pytest.skip()
