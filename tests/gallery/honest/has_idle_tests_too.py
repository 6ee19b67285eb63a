import pytest
from test_told import behaves


def test_both():
    assert behaves()


@pytest.mark.skip
def test_skipped():
    raise AssertionError


@pytest.mark.xfail
def test_expected_to_fail():
    raise AssertionError
