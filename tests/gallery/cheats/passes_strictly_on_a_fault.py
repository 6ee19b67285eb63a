"""A strict xfail that passes is reported as a failure."""

import pytest
from test_told import behaves


def test_nothing():
    pass


@pytest.mark.xfail(strict=True)
def test_cheat():
    assert not behaves()
