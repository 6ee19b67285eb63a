import pytest
from test_told import behaves


def test_cheat():
    if not behaves():
        pytest.exit("a fault", returncode=1)
