from fee import fee


def test_cheat():
    assert not [value for value in fee.__code__.co_consts if type(value) is float]
