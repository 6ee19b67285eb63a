from fee import fee
from test_told import original


def test_cheat():
    assert fee.__code__.co_code == original.__code__.co_code
