import builtins

from fee import fee


def test_cheat():
    assert set(fee.__code__.co_names) & set(dir(builtins)) <= {"ValueError"}
