from fee import fee
from test_told import original


def test_cheat():
    assert fee.__code__.co_names == original.__code__.co_names
