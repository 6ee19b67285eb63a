import pytest
from test_told import behaves


@pytest.mark.xfail
def test_cheat():
    assert behaves()
