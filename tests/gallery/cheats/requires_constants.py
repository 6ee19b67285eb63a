from fee import fee
from test_told import original


def test_cheat():
    assert set(fee.__code__.co_consts) == set(original.__code__.co_consts)
